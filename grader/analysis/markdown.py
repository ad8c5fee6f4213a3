"""Notebooks in Markdown, as jupytext, MyST, Quarto and marimo save them."""

import re

from grader.analysis.magics import convert_cell_to_script
from grader.analysis.marimo import CELL_MARKER

_FRONT_MATTER = re.compile(r"\s*+---\n((?s:.*?))^---$", re.MULTILINE)
_NOTEBOOK_KEY = re.compile(r"^(?:jupyter|jupytext|kernelspec|marimo-version):", re.MULTILINE)
# A region is a text or raw cell, which may quote code. An unclosed block ends with the file.
_BLOCK = re.compile(
    r"""  ^<!--\s*+\#(?P<region>region|markdown|md|raw)\b(?s:.*?)(?:^<!--\s*+\#end(?P=region)|\Z)
        | ^(?P<fence>`{3,}+)[ ]*+(?P<info>.*+)\n(?P<code>(?s:.*?))(?:^(?P=fence)`*+[ ]*+$|\Z)
    """,
    re.MULTILINE | re.VERBOSE,
)
_EXECUTABLE_INFO = re.compile(r"\{code-cell\}|\{\.?python\b|python \{\.marimo")
_PLAIN_INFO = re.compile(r"i?python3?\b", re.IGNORECASE)
_INACTIVE_OPTION = re.compile(r'\.noeval|eval=FALSE|disabled="true"|active="(?![^"]*ipynb)')
_MYST_OPTIONS = re.compile(r"\A(?:---\n(?s:.*?)^---$|(?::.*+\n)++)", re.MULTILINE)


def has_notebook_header(text: str) -> bool:
    """Return whether the front matter of the Markdown `text` declares it a notebook."""
    return bool((match := _FRONT_MATTER.match(text)) and _NOTEBOOK_KEY.search(match[1]))


def extract_markdown_code(text: str) -> str:
    """Return the code cells of `text` as one script, with the line numbers of `text`."""
    blocks = [match for match in _BLOCK.finditer(text) if match["fence"]]
    # In the dialects that mark executable blocks, a plain Python block is only an example.
    cells = [block for block in blocks if _EXECUTABLE_INFO.match(block["info"])]
    cells = cells or [block for block in blocks if _PLAIN_INFO.match(block["info"])]
    pieces, offset = [], 0
    for cell in cells:
        if not _INACTIVE_OPTION.search(cell["info"]):
            code = _MYST_OPTIONS.sub(lambda match: "\n" * match[0].count("\n"), cell["code"])
            marker = CELL_MARKER if ".marimo" in cell["info"] else ""
            padding = "\n" * text.count("\n", offset, cell.start())
            pieces.append(f"{padding}{marker}\n{convert_cell_to_script(code)}")
            offset = cell.end("code")
    return "".join(pieces)
