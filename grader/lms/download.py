"""Attributing every entry of a download to a student, or recording why that is impossible.

Each entry is one student, unless it is an LMS's download or `Layout` makes it a section.
"""

import posixpath
import unicodedata
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from grader.analysis.names import get_stem
from grader.lms.layout import Layout
from grader.lms.listing import DirectoryListing, EntrySummary, HandoutNames
from grader.lms.registry import get_lms
from grader.lms.uploads import Upload
from grader.model.answer_key import AnswerKey
from grader.submissions.archives import FileNode, UnreadableSubmissionError, open_path
from grader.util.errors import AmbiguousInputError, InputError
from grader.util.text import truncate_text

_MAX_LISTED_COUNT = 5


@dataclass(slots=True)
class DownloadEntry:
    """One student in one download."""

    name: str
    uploads: list[Upload]
    lms: str = ""
    id: str = ""
    account: str = ""  # identifies the student in every download from this LMS
    section: str = ""
    unmatched_reason: str = ""  # why it belongs to no student
    section_path: str = ""  # the directory that was read as a class or section, relative to SOURCE
    inner_name: str = ""  # of the one directory or zip that holds all of a plain entry's files

    def __post_init__(self) -> None:
        self.name = unicodedata.normalize("NFC", self.name)  # macOS decomposes accents


def read_download(
    source: Path, key: AnswerKey, layout: Layout | None = None, title: str = ""
) -> list[DownloadEntry]:
    """Return the students and unmatched entries in the directory or zip `source`.

    `title` is that of config.yaml. It selects the assignment if `source` holds several.
    """
    if not (root := open_path(source)).is_container:
        raise InputError(f"{source} is neither a directory nor a zip.")
    layout = layout or Layout()
    reader = _DownloadReader(HandoutNames(key), layout, title)
    try:
        entries = reader.read_directory(root, "", layout.section, layout.has_sections)
    except UnreadableSubmissionError as error:
        raise InputError(f"{error}.") from None
    missing_paths = (layout.section_paths | layout.student_paths) - reader.visited_paths
    if missing_paths and layout.is_only_source:
        raise InputError(
            f"{source} has no entry {min(missing_paths)}. --as-section and --as-student take the "
            "path of a directory or zip, relative to SOURCE."
        )
    if not entries:
        raise InputError(f"{source} holds no submissions.")
    return entries


class _DownloadReader:
    def __init__(self, handout: HandoutNames, layout: Layout, title: str) -> None:
        self._handout, self._layout, self._title = handout, layout, title
        self.visited_paths: set[str] = set()

    def read_directory(
        self, directory: FileNode, path: str, section: str, has_sections: bool
    ) -> list[DownloadEntry]:
        """Return the entries of `directory`, which is at `path` in SOURCE."""
        listing = DirectoryListing(directory, self._handout)
        if listing.is_single_submission:
            raise InputError(
                f"{path or listing.name} looks like one student's work, and not like a class or a "
                "section. Grade it with submit, or give batch the directory around it, without "
                "--sections."
            )
        paths = {node: posixpath.join(path, node.name) for node in listing.containers}
        self.visited_paths.update(paths.values())
        summaries = {
            node: summary
            for node, summary in listing.summarize_containers().items()
            if paths[node] not in self._layout.student_paths
        }
        wrappers = downloads = _find_downloads(listing, summaries)
        if listing.has_single_entry and summaries and _is_wrapped(listing, has_sections):
            wrappers = set(summaries)
        entries = _group_uploads(self._select_uploads(listing.uploads), path)
        loose_file_reason = (
            "it is outside every section"
            if has_sections
            else _explain_loose_files(listing, [summaries[node] for node in downloads])
        )
        students = {}
        for node in listing.other_nodes:
            node_path = paths.get(node, "")
            is_section = has_sections and node_path and node_path not in self._layout.student_paths
            if node_path in self._layout.section_paths or (is_section and node not in wrappers):
                name = posixpath.join(section, get_stem(node.name) if node.is_zip else node.name)
                entries += self.read_directory(node, node_path, name, has_sections=False)
            elif node in wrappers:
                entries += self.read_directory(
                    node, node_path, section, has_sections and not downloads
                )
            else:
                entry = self._create_plain_entry(node, listing.clone_prefix, loose_file_reason)
                entry.section, entry.section_path = unicodedata.normalize("NFC", section), path
                entries.append(entry)
                if node in summaries and not listing.clone_prefix:
                    students[node] = summaries[node]
                    entry.inner_name = unicodedata.normalize("NFC", summaries[node].inner_name)
        if ambiguous := _find_ambiguous_entries(listing, students):
            has_only_directories = len(students) == sum(not e.unmatched_reason for e in entries)
            raise _create_layout_error(
                {paths[node]: names for node, names in ambiguous.items()},
                has_only_directories and not section and self._can_all_be_sections(listing),
            )
        return entries

    def _select_uploads(self, uploads: list[Upload]) -> list[Upload]:
        return [
            *get_lms(name).select_uploads(list(group), self._title, self._handout.has_file)
            for name, group in groupby(uploads, lambda upload: upload.lms)
        ]

    def _create_plain_entry(
        self, node: FileNode, clone_prefix: str, loose_file_reason: str
    ) -> DownloadEntry:
        """A `node` that no LMS named is a student if it is a directory, a zip or a source file."""
        name, login, reason = node.name, "", ""
        if name == "..":
            reason = "paths that leave the download are not followed"
        elif node.is_directory:
            if clone_prefix and name.startswith(clone_prefix):
                login = name.removeprefix(clone_prefix)
        elif node.kind == "file":
            if self._handout.has_file(node):
                reason = "its name does not say whose it is"
            elif not node.may_contain_code:
                reason = "it is not a directory, .zip, .py or .ipynb"
            elif loose_file_reason and not node.is_zip:
                reason = loose_file_reason
            else:
                name = get_stem(name)
        if reason:
            return DownloadEntry(name, [], unmatched_reason=reason)
        return DownloadEntry(name, [Upload("", name, login, node, account="")], id=login)

    def _can_all_be_sections(self, listing: DirectoryListing) -> bool:
        with suppress(UnreadableSubmissionError):
            return self._layout.is_only_source and not any(
                DirectoryListing(node, self._handout).is_single_submission
                for node in listing.containers
            )
        return False


def _group_uploads(uploads: list[Upload], path: str) -> list[DownloadEntry]:
    uploads_by_account = defaultdict(list)
    for upload in uploads:
        uploads_by_account[upload.lms, upload.account].append(upload)
    return [
        DownloadEntry(group[-1].name, group, lms, group[-1].id, account, section_path=path)
        for (lms, account), group in uploads_by_account.items()
    ]


def _find_downloads(
    listing: DirectoryListing, summaries: dict[FileNode, EntrySummary]
) -> set[FileNode]:
    """One student's uploads are a download only alone, or beside others from their LMS."""
    lms_names = {upload.lms for upload in listing.uploads}
    for summary in summaries.values():
        if len(summary.accounts) > 1 or listing.has_single_entry:
            lms_names.update(lms for lms, _ in summary.accounts)
    return {
        node
        for node, summary in summaries.items()
        if summary.has_clones or any(lms in lms_names for lms, _ in summary.accounts)
    }


def _is_wrapped(listing: DirectoryListing, has_sections: bool) -> bool:
    """Return whether the single entry of `listing` encloses the class, as zipping one does."""
    child = listing.list_unwrapped(listing.containers[0])
    if not child or child.is_single_submission:
        return False
    if not has_sections and child.has_several_owners:
        return True
    summaries = child.summarize_containers()
    if _find_downloads(child, summaries):
        return True
    # With --sections, it is the only section unless it has entries that could be sections.
    return has_sections and bool(_find_ambiguous_entries(child, summaries))


def _explain_loose_files(listing: DirectoryListing, downloads: list[EntrySummary]) -> str:
    """Return why a source file directly in `listing` is no student, or "" if it is one."""
    lms_names = [upload.lms for upload in listing.uploads]
    lms_names += [lms for download in downloads for lms, _ in download.accounts]
    if not lms_names:
        return ""
    lms = get_lms(max(lms_names))
    plain_count = sum(node.may_contain_code for node in listing.other_nodes) - len(downloads)
    # In a class of plain files, one student's filename may match Canvas's pattern by chance.
    is_plain_class = lms.has_ambiguous_filenames and plain_count > len(lms_names)
    return "" if is_plain_class else f"{lms.title} did not name it for a student"


def _find_ambiguous_entries(
    listing: DirectoryListing, summaries: dict[FileNode, EntrySummary]
) -> dict[FileNode, list[str]]:
    """Return the entries that could be a student or a section, with the names in each."""
    inner_names = {node: summary.inner_owner_name for node, summary in summaries.items()}
    entry_count = len(listing.uploads) + sum(node.may_contain_code for node in listing.other_nodes)
    if 1 < entry_count == len(set(inner_names.values()) - {""}):  # one student in each section
        return {node: [child.name] for node in summaries if (child := listing.list_unwrapped(node))}
    candidates = {node: s.owner_names for node, s in summaries.items() if len(s.owner_names) > 1}
    # The assignment may ask every student for the same several files, such as a.py and b.py.
    counts = Counter(name for names in candidates.values() for name in names)
    named_sections = {n: s.section_members for n, s in summaries.items() if s.section_members}
    return named_sections | {
        node: [owner.name for owner in child.nodes_by_owner.values()]
        for node, names in candidates.items()
        if any(counts[name] == 1 for name in names)
        and (child := listing.list_unwrapped(node))
        and child.has_several_owners
    }


def _create_layout_error(
    names_by_path: dict[str, list[str]], can_all_be_sections: bool
) -> AmbiguousInputError:
    lines = ["Each of these could be one student's work, or a section with its students:"]
    for path, names in list(names_by_path.items())[:_MAX_LISTED_COUNT]:
        lines.append(f"  {path}, which contains {truncate_text(', '.join(names), 80)}")
    if len(names_by_path) > _MAX_LISTED_COUNT:
        lines.append(f"  ... and {len(names_by_path) - _MAX_LISTED_COUNT:,} more")
    choices = {"If every directory is a section": ["--sections"]} if can_all_be_sections else {}
    for reading in ("section", "student"):
        arguments = [f"--as-{reading}={path}" for path in names_by_path]
        choices[f"If each of these is a {reading}"] = arguments
    return AmbiguousInputError("\n".join(lines), choices)
