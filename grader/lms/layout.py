"""What the command line says about the sections in each SOURCE."""

from argparse import Namespace
from dataclasses import dataclass

from grader.util.errors import InputError


@dataclass(frozen=True)
class Layout:
    section: str = ""  # of the entire SOURCE
    has_sections: bool = False  # each directory or zip in SOURCE is a section
    section_paths: frozenset[str] = frozenset()  # relative to SOURCE
    student_paths: frozenset[str] = frozenset()
    is_only_source: bool = True  # otherwise `has_sections` and the paths apply to others too


def parse_layouts(options: Namespace) -> list[Layout]:
    """Return the layout of each of `options.sources`."""
    source_count = len(options.sources)
    names = [name.strip() for name in options.section]
    if not all(names):
        raise InputError("--section needs a NAME that is not empty.")
    if len(names) < 2:
        names = (names or [""]) * source_count
    if len(names) != source_count:
        raise InputError("Give --section once, or once for each SOURCE, in their order.")
    section_paths, student_paths = (
        frozenset(path.replace("\\", "/").removeprefix("./").rstrip("/") for path in paths)
        for paths in (options.as_section, options.as_student)
    )
    if paths := section_paths & student_paths:
        raise InputError(f"{min(paths)} is given to both --as-section and --as-student.")
    return [
        Layout(name, options.sections, section_paths, student_paths, source_count == 1)
        for name in names
    ]
