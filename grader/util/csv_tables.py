"""Read and write CSV files in any dialect: data files, overrides and gradebooks."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.util.errors import InputError

MAX_TABLE_BYTES = 50_000_000
SEPARATORS = ("\t", ";", ",", "|", " ")
_MAX_START_ROW = 50
_BOM_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_ENCODING_HINT = (
    'Save the file as "CSV UTF-8", or name its encoding, as in --encoding cp1252 (Western Europe '
    "and the Americas), cp1250 (Central Europe) or gbk (China)."
)
csv.field_size_limit(MAX_TABLE_BYTES)


@dataclass
class CsvTable:
    """The rows of a file, with the dialect and encoding that reproduce it."""

    path: Path
    rows: list[list[str]]
    start_row: int  # the index of the header or first data row; titles precede it
    separator: str
    encoding: str
    bom: str
    line_terminator: str
    all_quoted: bool
    is_decoded: bool  # if False, non-ASCII bytes can be copied but not interpreted

    def require_decoded(self, row_index: int, cell: str) -> str:
        """Return `cell` for display or matching, or raise InputError if it could not be decoded."""
        if self.is_decoded or cell.isascii():
            return cell
        preview = re.sub(r"[^ -~]", "?", cell[:60])
        problem = f"{preview!r} is not {self.encoding.upper()}. {_ENCODING_HINT}"
        raise self.create_error(row_index, problem)

    def encode(self) -> bytes:
        text = io.StringIO()
        quoting: Any = csv.QUOTE_ALL if self.all_quoted else csv.QUOTE_MINIMAL
        csv.writer(
            text, delimiter=self.separator, lineterminator=self.line_terminator, quoting=quoting
        ).writerows(self.rows)
        return (self.bom + text.getvalue()).encode(self.encoding, "surrogateescape")

    def create_error(self, row_index: int, problem: str) -> InputError:
        return InputError(f"{self.path}, row {row_index + 1}: {problem}")


def read_csv_table(
    path: Path,
    is_start_row: Callable[[list[str]], bool],
    start_row_description: str,
    encoding: str | None = None,
) -> CsvTable:
    """Read `path` with the first separator under which an early row satisfies `is_start_row`.

    `start_row_description` names that row in errors. A byte-order mark overrides `encoding`.
    """
    text, encoding = _read_text(path, encoding or "utf-8")
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    text, is_decoded = text.removeprefix(bom), not _UNDECODED_BYTE.search(text)
    terminator = match[0] if (match := re.search(r"\r\n|\n|\r", text)) else "\r\n"
    for separator in SEPARATORS:
        lines = io.StringIO(text, newline="")
        # Without `strict`, an unclosed quote would consume all later rows.
        reader = csv.reader(
            lines, delimiter=separator, skipinitialspace=separator == " ", strict=True
        )
        rows: list[list[str]] = []
        try:
            rows.extend(reader)  # keeps the rows before an error
        except csv.Error as error:
            if any(map(is_start_row, rows[:_MAX_START_ROW])):
                raise InputError(
                    f"{path}, row {len(rows) + 1}: {error}. Check its quotes."
                ) from None
        for index, row in enumerate(rows[:_MAX_START_ROW]):
            if is_start_row(row):
                all_quoted = separator.join(f'"{cell}"' for cell in row) in text
                return CsvTable(
                    path, rows, index, separator, encoding, bom, terminator, all_quoted, is_decoded
                )
    hint = "" if is_decoded else f" It is not {encoding.upper()}. {_ENCODING_HINT}"
    raise InputError(f"{path}: found no {start_row_description}.{hint}")


def _read_text(path: Path, default_encoding: str) -> tuple[str, str]:
    """Return the text of `path`, with invalid bytes as surrogates, and its encoding."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is larger than {MAX_TABLE_BYTES:,} bytes.")
    content = path.read_bytes()
    declared = (name for bom, name in _BOM_ENCODINGS.items() if content.startswith(bom))
    encoding = next(declared, default_encoding)
    try:
        text = content.decode(encoding, "surrogateescape")
    except UnicodeError:
        text = None
    if text is None or "\0" in text:  # every binary workbook contains NUL
        raise InputError(f"{path} is not a text table. Save it as CSV (UTF-8).")
    return text, encoding


def normalize_text(cell: str) -> str:
    """Normalize the case, whitespace and Unicode form of a heading or name, for comparison."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def parse_number(cell: str) -> float | None:
    """Return the number in `cell`, or None. The decimal separator is a point or a comma."""
    text = normalize_text(cell).replace("\N{MINUS SIGN}", "-")
    # If both occur, the first is the thousands separator.
    if grouped := re.fullmatch(r"[-+]?\d{1,3}(?:([,.])\d{3})+(?!\1)[,.]\d+", text):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", text) else None


def read_numeric_table(path: Path) -> list[list[float]]:
    """Read a rectangular table of numbers, skipping titles, a header, and empty rows or columns."""
    table = read_csv_table(path, _is_data_row, "row with two or more numbers")
    rows = {
        index: row
        for index, row in enumerate(table.rows)
        if index >= table.start_row and "".join(row).strip()
    }
    columns = sorted({n for row in rows.values() for n, cell in enumerate(row) if cell.strip()})
    numbers = []
    for index, row in rows.items():
        cells = [row[column] if column < len(row) else "" for column in columns]
        values = [value for cell in cells if (value := parse_number(cell)) is not None]
        if len(values) < len(columns):
            preview = table.separator.join(row)[:80]
            raise table.create_error(index, f"expected {len(columns)} numbers, found {preview!r}")
        numbers.append(values)
    return numbers


def _is_data_row(row: list[str]) -> bool:
    # A row with one invalid cell counts as data, so that it is reported and not silently skipped.
    number_count = sum(parse_number(cell) is not None for cell in row)
    return number_count >= 2 and 2 * number_count > sum(bool(cell.strip()) for cell in row)


def escape_formula(cell: str) -> str:
    """Escape what a spreadsheet would run as a formula, also after another locale's separator."""
    return re.sub(r"(^|[;\t])(?=[\s\"]*[=+\-@])", r"\1'", cell)
