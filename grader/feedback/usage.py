"""Which definitions a part's code refers to. This decides wording, and never a grade."""

import keyword
import re
from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import islice

from grader.analysis.dependencies import find_reachable
from grader.analysis.names import normalize_name
from grader.evaluation.evaluator import PartEvaluator
from grader.model.request import SubmissionCode

_MAX_TARGETS = 50  # of one statement
_COMMENT = re.compile(r"#.*")
_TRIPLE_QUOTE = re.compile(r"\"{3}|'{3}")
_STATEMENT_START = re.compile(r"^(?=[^\W\d])", re.MULTILINE)
_HEADER = re.compile(r"(?:async +)?(?:def|class) +(\w+)(?:\(([^)]*))?")
_TARGETS = re.compile(
    r"^[ \t]{0,200}(\w[\w, ]{0,200})(?:\[[^\n=]{0,200}\] ?)?(?:[-+*/@]?=(?!=)| in )|\bas +(\w+)",
    re.MULTILINE,
)


class UsageGraph:
    """The names that each top-level statement of `code` binds and reads."""

    def __init__(self, code: SubmissionCode) -> None:
        self._code = code

    def uses_part(self, evaluator: PartEvaluator, dependency: PartEvaluator) -> bool:
        """Return whether the code that `evaluator` runs can reach what `dependency` grades."""
        roots = {normalize_name(evaluator.function.name), *evaluator.target_names}
        graphs = [self._graph, *map(_build_graph, evaluator.answer_key.provided.values())]
        reachable = find_reachable(roots, lambda name: [*graph.get(name, ()) for graph in graphs])
        return not dependency.target_names.isdisjoint(reachable)

    @cached_property
    def _graph(self) -> dict[str, set[str]]:
        code = self._code
        modules = [text for path, text in code.modules.items() if path not in code.scripts]
        return _find_reads([*modules, *(*cells for cells in code.scripts.values())])


@lru_cache(256)
def _build_graph(provided_source: str) -> dict[str, set[str]]:
    return _find_reads([provided_source])


def _find_reads(sources: list[str]) -> dict[str, set[str]]:
    """Return, by normalized top-level name, the global names in the statements that bind it."""
    reads_by_name: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        code = _COMMENT.sub("", "".join(_TRIPLE_QUOTE.split(source)[::2]))
        for statement in _STATEMENT_START.split(code):
            names = _find_names(statement)
            targets = _find_names(" ".join(map("".join, _TARGETS.findall(statement))))
            if header := _HEADER.match(statement):
                parameters = re.sub(r"=[^,]*", "", header[2] or "")
                is_class = statement.startswith("class")  # it lists bases, not parameters
                names -= targets | (set() if is_class else _find_names(parameters))
                targets = {normalize_name(header[1])}
            for target in islice(sorted(targets), _MAX_TARGETS):
                reads_by_name[target] |= names
    return reads_by_name


def _find_names(text: str) -> set[str]:
    return {normalize_name(w) for w in re.findall(r"\w+", text) if not keyword.iskeyword(w)}
