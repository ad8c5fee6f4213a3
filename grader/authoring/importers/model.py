"""What an importer returns."""

from dataclasses import dataclass, field

from grader.analysis.notebook import Cell
from grader.authoring.markers import BEGIN_MARKER, END_MARKER
from grader.model.config import Config, LimitsConfig

# The other tools have loose limits or none, so their assignments were not written for our defaults.
IMPORTED_LIMITS = LimitsConfig(
    cpu_seconds=30, total_cpu_seconds=300, wall_seconds=1800, memory_mb=2048, disk_mb=256
)


@dataclass
class ImportedAssignment:
    config: Config  # the writer sets `provided`, `data`, `requirements` and `follow_through`
    files: dict[str, bytes]  # by path in the workspace
    requirements: list[str] = field(default_factory=list)  # lines of a requirements.txt
    omissions: list[str] = field(default_factory=list)  # what was left out or changed


def get_support_path(name: str) -> str:
    """Return the workspace path for the file `name`, which students get with the handout."""
    return f"assignment/{name}" if name.endswith(".py") else f"data/{name}"


def make_jupyter_cell(files: dict[str, bytes]) -> list[Cell]:
    """Return a first cell, if one is needed, with which a master finds its `files` in Jupyter."""
    directories = {path.partition("/")[0] for path in files}
    lines = ["%cd -q ../data"] if "data" in directories else []
    if "assignment" in directories:
        lines.append('__import__("sys").path.append("../assignment")')
    comment = "# Only for running this notebook in Jupyter. Students do not get this cell."
    code = "\n".join([BEGIN_MARKER, comment, *lines, "# STUB:", END_MARKER])
    return [Cell("code", code, "jupyter-paths")] if lines else []
