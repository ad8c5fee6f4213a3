"""A parsed Otter master notebook, whichever of the two formats it is written in."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from grader.analysis.notebook import Cell
from grader.authoring.importers.otter.settings import (
    QuestionSettings,
    convert_settings,
    merge_settings,
    parse_yaml,
)

type CellRole = Literal["text", "prompt", "solution", "test"]
_IGNORED_CELL = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.IGNORECASE)


@dataclass
class MasterCell:
    label: str  # names it in messages
    cell: Cell
    role: CellRole = "text"
    question_id: str = ""  # empty outside a question


@dataclass
class Master:
    is_old_format: bool
    cells: list[MasterCell] = field(default_factory=list)
    questions: dict[str, QuestionSettings] = field(default_factory=dict)  # by id
    settings: dict[Any, Any] = field(default_factory=dict)  # the assignment's, not yet validated
    omissions: list[str] = field(default_factory=list)

    def add_settings(self, label: str, text: str) -> None:
        self.settings = merge_settings(self.settings, parse_yaml(label, text))

    def add_question(self, label: str, text: str) -> str:
        """Record the question that the YAML `text` describes, and return its id."""
        question, ignored_names = convert_settings(label, parse_yaml(label, text), QuestionSettings)
        id = str(question.name)
        if ignored_names:
            self.omissions.append(
                f"{label}: these settings of {id} have no equivalent: {', '.join(ignored_names)}."
            )
        if id in self.questions:
            self.omissions.append(
                f"{label}: {id} is the name of several questions. They are one part with the last "
                "one's settings, and it runs all their tests."
            )
        self.questions[id] = question
        return id

    def skip_if_ignored(self, label: str, cell: Cell) -> bool:
        """Return whether Otter drops `cell`. Report it if the marker may be a plain comment."""
        first_line = cell.text.partition("\n")[0]
        match = _IGNORED_CELL.match(first_line)
        if match and first_line[match.end() :].strip("# "):
            self.omissions.append(
                f"{label} was left out, as Otter drops any cell that starts like {first_line!r}."
            )
        return bool(match)
