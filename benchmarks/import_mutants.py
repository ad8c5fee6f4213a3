"""Wrong submissions for import_corpus.py, each a solution with one token replaced.

The operators are independent of those in the repair search, but most have an inverse there.
"""

import io
import json
import random
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from grader.analysis.notebook import read_code_cells
from grader.model.results import SourceLocation
from import_peers import Files

_PAIRS = "+ -, += -=, * /, ** *, // %, < <=, > >=, == !=, and or, True False, min max, mean sum"
_REPLACEMENTS = dict(pair.split() for pair in _PAIRS.split(", "))
_REPLACEMENTS = {new: old for old, new in _REPLACEMENTS.items()} | _REPLACEMENTS


@dataclass
class Mutant:
    files: Files
    file: str
    cell: int  # 1-based, and 0 in a file that is no notebook
    line: int
    description: str

    def is_at(self, location: SourceLocation) -> bool:
        position = PurePath(location.file).name, location.cell, location.line
        return position == (PurePath(self.file).name, self.cell, self.line)


def generate_mutants(solution: Files, blank: Files, count: int, rng: random.Random) -> list[Mutant]:
    """Return up to `count` mutants of `solution`, in the lines that `blank` lacks."""
    given_lines = {line.strip() for _, _, code in _list_cells(blank) for line in code.split("\n")}
    sites = [
        (name, index, code, token, replacement)
        for name, index, code in _list_cells(solution)
        for token, replacement in _list_replacements(code)
        if token.line.strip() not in given_lines
    ]
    mutants = []
    for name, index, code, token, replacement in rng.sample(sites, min(count, len(sites))):
        lines, (line_number, column) = code.split("\n"), token.start
        line = lines[line_number - 1]
        lines[line_number - 1] = line[:column] + replacement + line[token.end[1] :]
        content, cell = "\n".join(lines), index + 1 if name.endswith(".ipynb") else 0
        if cell:
            notebook = json.loads(solution[name])
            notebook["cells"][index]["source"] = content
            content = json.dumps(notebook)
        description = f"{name}:{cell}:{line_number} {token.string} => {replacement}"
        files = solution | {name: content.encode()}
        mutants.append(Mutant(files, name, cell, line_number, description))
    return mutants


def _list_cells(files: Files) -> Iterator[tuple[str, int, str]]:
    """Yield the file name, index and code of each cell in `files` that is no test."""
    for name, content in files.items():
        if name.endswith((".py", ".ipynb")):
            cells = json.loads(content).get("cells", []) if name.endswith(".ipynb") else [{}]
            for index, code in enumerate(read_code_cells(name, content)[: len(cells)]):
                metadata = cells[index].get("metadata", {})
                is_test = any("test:" in tag for tag in metadata.get("tags", []))
                if not (is_test or metadata.get("nbgrader", {}).get("grade")):
                    yield name, index, code


def _list_replacements(code: str) -> Iterator[tuple[tokenize.TokenInfo, str]]:
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type == tokenize.NUMBER and token.string.isdecimal():
                yield token, str(int(token.string) + 1)
            elif token.type in (tokenize.OP, tokenize.NAME) and token.string in _REPLACEMENTS:
                yield token, _REPLACEMENTS[token.string]
