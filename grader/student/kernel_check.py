"""Answer the requests of the notebook client, `grader.notebook`, with sandboxes that stay warm."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import Requirement

from grader.model.report import Report
from grader.model.workspace import CONFIG_FILE, PUBLIC_KEY_FILE, Workspace
from grader.reports.images import ImageRenderer
from grader.reports.json import render_json
from grader.reports.notebook_cell import render_cell_html
from grader.reports.text import render_text
from grader.student.cell_history import CellHistory, build_submission
from grader.student.local_resources import LIBRARIES_OF_EVERY_ASSIGNMENT
from grader.student.saved_check import SavedNotebook, check_saved_notebook
from grader.student.self_check import SelfCheck
from grader.util.errors import InputError


class _Request(Struct):
    """The workspace is searched for at and above each of these directories, in turn."""

    current_directory: str
    initial_directory: str


class CheckRequest(_Request, tag="check"):
    names: list[str]  # ids of parts, or names of definitions
    history: CellHistory
    notebook: SavedNotebook | None = None  # if set, it is graded too


class RenderRequest(_Request, tag="render"):
    """Part of a check's reply. The client returns it only if the report is displayed."""

    report: Report
    picture_values: dict[str, list[bytes | None]]


class LibrariesRequest(_Request, tag="list_libraries"):
    pass


type KernelRequest = CheckRequest | RenderRequest | LibrariesRequest


class KernelChecker(ExitStack):
    """Holds one `SelfCheck`, and replaces it when the workspace's files change."""

    def __init__(self) -> None:
        super().__init__()
        self._workspace_state: object = None
        self._self_check: SelfCheck
        self._renderer: ImageRenderer

    def handle_request(self, request: KernelRequest) -> dict[str, object]:
        os.chdir(request.current_directory)
        workspace = Workspace.find_nearest(Path(request.initial_directory))
        if isinstance(request, LibrariesRequest):
            return {"libraries": _list_libraries(workspace)}
        self._load_workspace(workspace)
        if isinstance(request, RenderRequest):
            images = self._renderer.render_images(request.picture_values)
            return {"html": render_cell_html(request.report, images)}
        return self._check_history(request)

    def _load_workspace(self, workspace: Workspace) -> None:
        paths = (workspace.root / name for name in (CONFIG_FILE, PUBLIC_KEY_FILE))
        state = (
            [(path, path.stat().st_mtime_ns) for path in paths if path.exists()],
            workspace.has_solutions
            and workspace.compute_fingerprint(workspace.read_solution_files()),
        )
        if state != self._workspace_state:
            self._workspace_state = None
            self.close()
            self._self_check = self.enter_context(SelfCheck(workspace, warm=True))
            self._renderer = ImageRenderer(self._self_check.answer_key)
            self._workspace_state = state

    def _check_history(self, request: CheckRequest) -> dict[str, object]:
        self_check, part_ids = self._self_check, self._resolve_part_ids(request.names)
        submission = build_submission(
            request.history,
            Path.cwd(),
            self_check.answer_key,
            self_check.workspace.config.submitted_files,
        )
        result = self_check.grade_submission(submission, part_ids)
        warnings: list[str] = []
        if notebook := request.notebook:
            result, warnings = check_saved_notebook(self_check, notebook, request.history, result)
        report = self_check.build_report(submission, result)
        report = replace(report, warnings=warnings + report.warnings)
        self_check.prestart_children()
        render_request = RenderRequest(
            request.current_directory, request.initial_directory, report, result.picture_values
        )
        return {
            "report": json.loads(render_json(report, None)),
            "full_marks": report.full_marks,
            "warnings": report.warnings,
            "text": render_text(report),
            "render_request": render_request,
        }

    def _resolve_part_ids(self, names: list[str]) -> list[str]:
        """Replace each definition's name in `names` by the ids of the parts that grade it."""
        workspace, answer_key = self._self_check.workspace, self._self_check.answer_key
        known_ids, part_ids = [part.id for part in workspace.config.automatic_parts], []
        for name in names:
            if any(part.manual and part.id == name for part in workspace.config.parts):
                raise InputError(f"{name} is marked by hand, so it cannot be checked.")
            matches = [
                part_id
                for part_id in known_ids
                for definition_id in answer_key.parts[part_id].target_definitions
                if answer_key.definitions[definition_id].name == name
            ]
            part_ids += matches if matches and name not in known_ids else [name]
        workspace.require_known_ids("check", part_ids, known_ids)
        return part_ids


def _list_libraries(workspace: Workspace) -> dict[str, str]:
    """Return the requirements of the student's own cells, by distribution name."""
    texts = [*LIBRARIES_OF_EVERY_ASSIGNMENT, *workspace.config.requirements]
    return {Requirement(text).name: text for text in texts}
