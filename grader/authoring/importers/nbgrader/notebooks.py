"""Converting nbgrader's notebooks into master notebooks and their parts."""

import re
from collections import Counter

from msgspec.structs import replace

from grader.analysis.notebook import Cell, CellMetadata
from grader.authoring.importers.nbgrader.cells import (
    CellKind,
    get_cell_kind,
    get_grade_id,
    parse_points,
)
from grader.authoring.importers.nbgrader.regions import (
    Region,
    RegionKind,
    escape_marker,
    extract_text,
    render_regions,
    split_regions,
)
from grader.authoring.importers.nbgrader.settings import Settings
from grader.model.config import PartConfig
from grader.util.text import truncate_text

_MAX_NOTE_LENGTH = 5000  # for each section; the master notebook keeps the complete text
_GRADED_KINDS = (CellKind.TEST, CellKind.MANUAL_ANSWER, CellKind.TASK)
_ANSWER_KINDS = (CellKind.ANSWER, CellKind.MANUAL_ANSWER)
_GENERATED_ID = re.compile(r"cell-[0-9a-f]{8,}\w*")  # from nbgrader's toolbar
# A part's id is also its column in grades.csv and overrides.csv, which have these too.
_COLUMN_NAME = re.compile(
    r"student|(?:max_|automatic_)?score|status|protection|extension|waiver|submitted|bonus|comment"
    r"|notes?|remarks?|reason|name|email|section",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^#{1,6} +(\S.*)", re.MULTILINE)
# Tags that mean something in a master notebook, but nothing to nbgrader.
_RESERVED_TAG = re.compile(r"solutions?|hidden.*|remove.cell|locked|test:.*", re.IGNORECASE)


class NotebookConverter:
    """Converts `notebooks`, which are given by file name, and collects their parts in order.

    `new_names` are the file names that nbgrader's handout does not have.
    """

    def __init__(
        self, notebooks: dict[str, list[Cell]], new_names: set[str], settings: Settings
    ) -> None:
        self._notebooks, self._new_names, self._settings = notebooks, new_names, settings
        graded_cells = [
            cell
            for cell in [*cells for cells in notebooks.values()]
            if get_cell_kind(cell) in _GRADED_KINDS
        ]
        self._id_counts = Counter(map(get_grade_id, graded_cells))
        self.parts: list[PartConfig] = []
        self.omissions = [
            f"{name} has a new name, since a notebook's must be usable as a module's. Work under "
            "the old name is graded too."
            for name in sorted(new_names)
        ]

    def convert_notebook(self, name: str) -> list[Cell]:
        cells, converted_cells, heading = self._notebooks[name], [], ""
        cell_ids = self._assign_cell_ids(name, cells)
        for number, (cell, cell_id) in enumerate(zip(cells, cell_ids, strict=True), 1):
            kind, label = get_cell_kind(cell), f"{name}, cell {number}"
            regions = split_regions(cell, kind in _ANSWER_KINDS, self._settings, label)
            self._report_changes(cell, regions, label)
            points = parse_points(cell, label) if kind in _GRADED_KINDS else 0
            if kind is CellKind.LOCKED and any(region.kind for region in regions):
                # Only a test is restored with a hidden region, and a solution is never restored.
                has_hidden_code = any(region.kind is RegionKind.HIDDEN_TESTS for region in regions)
                kind = CellKind.TEST if has_hidden_code else CellKind.ANSWER
            if not cell.is_code:
                heading = (_HEADING.findall(extract_text(regions, None)) or [heading])[-1]
            tags = [tag for tag in cell.metadata.tags if not _RESERVED_TAG.fullmatch(tag)]
            if kind in _GRADED_KINDS:
                part = PartConfig(
                    self._choose_part_id(name, cell_id),
                    self._choose_part_name(name, cell, heading),
                    points,
                )
                if kind is CellKind.TEST:
                    tags.append(f"test:{part.id}")
                else:
                    answer_label = cell_id if kind is CellKind.MANUAL_ANSWER else None
                    file = name if answer_label or name not in self._new_names else None
                    note = _build_marker_note(regions, kind)
                    part = replace(
                        part, manual=True, file=file, cell=answer_label, marker_note=note
                    )
                self.parts.append(part)
            elif kind is CellKind.LOCKED:
                tags.append("locked")
            text = render_regions(regions, cell.is_code, kind is CellKind.TEST)
            metadata = CellMetadata(tags)
            if kind is CellKind.TASK:  # another notebook may have an answer cell with its grade_id
                cell_id = f"task-text-{number}"
            if kind is not CellKind.PLAIN and not re.fullmatch(r"[\w-]{1,64}", cell_id, re.ASCII):
                metadata.nbgrader = {"grade_id": cell_id}  # it is not valid as a cell's id
            converted_cells.append(Cell(cell.cell_type, text, cell_id, metadata, cell.attachments))
        return converted_cells

    def _assign_cell_ids(self, name: str, cells: list[Cell]) -> list[str]:
        """Return unique ids for `cells`. Hand-ins are matched by grade_id, so that comes first."""
        indexes_by_id = {
            get_grade_id(cell): index
            for index, cell in enumerate(cells)
            if get_grade_id(cell) and get_cell_kind(cell) is not CellKind.PLAIN
        }
        for index, cell in enumerate(cells):
            if indexes_by_id.get(get_grade_id(cell)) == index:
                continue
            if get_cell_kind(cell) in _GRADED_KINDS:
                self.omissions.append(
                    f"{name}, cell {index + 1} has no grade_id of its own, so it cannot be "
                    "located in work that began on nbgrader's handout."
                )
            id = cell.id or f"cell-{index + 1}"
            while indexes_by_id.setdefault(id, index) != index:
                id += "_"
        return sorted(indexes_by_id, key=indexes_by_id.__getitem__)

    def _choose_part_id(self, name: str, cell_id: str) -> str:
        """A grade_id is unique only in its notebook."""
        stem = name.removesuffix(".ipynb")
        is_repeated = self._id_counts[cell_id] > 1 and len(self._notebooks) > 1
        needs_prefix = is_repeated or _COLUMN_NAME.fullmatch(cell_id)
        id = re.sub(r"[^\w-]+", "_", f"{stem}-{cell_id}" if needs_prefix else cell_id)
        while any(part.id == id for part in self.parts):
            id += "_"
        return id

    def _choose_part_name(self, name: str, cell: Cell, heading: str) -> str:
        title = get_grade_id(cell)
        if not title or _GENERATED_ID.fullmatch(title):
            title = truncate_text(heading.strip("#*_ ") or "Question", 60)
        if len(self._notebooks) > 1 or _COLUMN_NAME.fullmatch(title):
            title = f"{name.removesuffix('.ipynb')}: {title}"
        used_names = {part.name for part in self.parts}
        numbered_titles = (f"{title} ({number})" for number in range(2, len(used_names) + 2))
        return next(text for text in (title, *numbered_titles) if text not in used_names)

    def _report_changes(self, cell: Cell, regions: list[Region], label: str) -> None:
        kind, region_kinds = get_cell_kind(cell), {region.kind for region in regions}
        if RegionKind.MARK_SCHEME in region_kinds and kind not in _GRADED_KINDS[1:]:
            self.omissions.append(
                f"{label} has a mark scheme, but is not marked by hand. Students do not get it."
            )
        if RegionKind.HIDDEN_TESTS in region_kinds and kind is not CellKind.TEST:
            self.omissions.append(
                f"{label} has hidden tests, but is not a test cell. They earn no points."
            )
        self.omissions += [
            f"{label}: the line {truncate_text(line.strip(), 60)!r} resembles a marker, and was "
            "reworded. Students get it, as they did from nbgrader."
            for line in extract_text(regions, None).split("\n")
            if cell.is_code and escape_marker(line, is_code=True) != line
        ]
        if tags := list(filter(_RESERVED_TAG.fullmatch, cell.metadata.tags)):
            self.omissions.append(
                f"{label} lost the tag {tags[0]}, which hid nothing from students in nbgrader."
            )


def _build_marker_note(regions: list[Region], kind: CellKind) -> str:
    sections = {
        "Task": extract_text(regions, None) if kind is CellKind.TASK else "",
        "Mark scheme": extract_text(regions, RegionKind.MARK_SCHEME),
        "Model answer": extract_text(regions, RegionKind.SOLUTION),
    }
    return "\n\n".join(
        f"{title}:\n{truncate_text(text, _MAX_NOTE_LENGTH)}"
        for title, text in sections.items()
        if text
    )
