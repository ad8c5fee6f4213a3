"""The entries of one directory in a download, and whether they can be one student's work."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from grader.analysis.names import get_stem, normalize_name
from grader.lms.registry import get_lms, parse_uploads
from grader.model.answer_key import AnswerKey
from grader.submissions.archives import (
    FileNode,
    UnreadableSubmissionError,
    open_if_zip,
    split_copy_suffix,
)
from grader.submissions.discovery import find_definition_ids
from grader.submissions.files import read_submission_files

# GitHub Classroom and Classroom 50 download into these. Group 1 is the prefix of each clone.
_CLASSROOM_DIRECTORY = re.compile(r"(.+)(?:-submissions|_submissions_.+)")
_MAX_WRAPPER_DEPTH = 5
# Words for one's own work and its versions, with their number. They name no student.
_WORK_WORD = re.compile(
    r"\b(?:v|ver|version|try|attempt|part|draft|old|new|final|copy|backup|orig|original|fixed"
    r"|starter|solution|src|hw|homework|ex|exercise|lab|assignment|project|submission|notebook"
    r"|untitled|code|work|main|test|scratch)s?(?: ?\d{1,2})?\b"
)
# A directory with such a name is never read as a section without a flag, but prompts a question.
_SECTION_NAME = re.compile(
    r"(?:late|extension|resubmission|section|(?:mon|tues|wednes|thurs|fri)day|mon|tue|wed|thu|fri)s?"
    r"(?:[\W_]*(?:\d+|work|submissions?)|[\W_]+\w)?",
    re.IGNORECASE,
)


class HandoutNames:
    """The names in the handout, which mark a directory as one student's."""

    def __init__(self, key: AnswerKey) -> None:
        self.key = key
        self.stubs = {normalize_name(path.rpartition("/")[2]) for path in key.stubs}
        self.files = self.stubs | set(map(normalize_name, key.provided))
        self.directories = {"assignment", *(p.partition("/")[0] for p in key.stubs if "/" in p)}

    def has_file(self, node: FileNode) -> bool:
        return normalize_name(node.name) in self.files


class EntrySummary(NamedTuple):
    """What a directory or zip contains. Unlike a listing, it does not keep a zip open."""

    accounts: set[tuple[str, str]]  # the LMS and account of each upload
    has_clones: bool
    owner_names: list[str]  # empty if it has a file of the handout
    inner_owner_name: str  # from the innermost directory around all of its files, if any
    inner_name: str  # of the outermost such directory or zip with another name than its own
    section_members: list[str]  # its entries, if it is named like a section and could be one


class DirectoryListing:
    """A directory's entries, split into the uploads that an LMS named and the other nodes."""

    def __init__(self, directory: FileNode, handout: HandoutNames) -> None:
        self.name, self._handout = directory.name, handout
        self._unwrapped_names: list[str] = []  # that `list_unwrapped` descended through
        self.uploads, self.other_nodes = parse_uploads(open_if_zip(directory))
        if self.uploads and self._is_false_lms_match():
            self.uploads, self.other_nodes = [], open_if_zip(directory).list_children()
        self.containers = [node for node in self.other_nodes if node.is_container]
        self.handout_file_count = sum(map(handout.has_file, self.other_nodes))
        self.is_single_submission = not self.uploads and (
            self.handout_file_count > len(self.containers)
            or any(node.name in handout.directories for node in self.containers)
        )

    @property
    def clone_prefix(self) -> str:
        """What precedes the login in the name of each clone, if a Classroom tool made this."""
        match = _CLASSROOM_DIRECTORY.fullmatch(self.name)
        return f"{match[1]}-" if match and not self.is_single_submission else ""

    @property
    def has_single_entry(self) -> bool:
        """Whether one directory or zip is all that may contain code."""
        return (
            len(self.containers) == 1
            and not (self.uploads or self.clone_prefix or self.is_single_submission)
            and not any(node.has_source_suffix for node in self.other_nodes)
        )

    def list_unwrapped(self, node: FileNode) -> DirectoryListing | None:
        """List the first level of `node` that has more than a single entry, if it is readable."""
        names: list[str] = []
        with suppress(UnreadableSubmissionError):
            for _ in range(_MAX_WRAPPER_DEPTH):
                if not (listing := DirectoryListing(node, self._handout)).has_single_entry:
                    listing._unwrapped_names = names
                    return listing
                (node,) = listing.containers
                names.append(_get_entry_stem(node))
        return None

    def summarize_containers(self) -> dict[FileNode, EntrySummary]:
        return {
            node: child.create_summary(node)
            for node in self.containers
            if not self._is_mostly_handout_files(node) and (child := self.list_unwrapped(node))
        }

    def create_summary(self, node: FileNode) -> EntrySummary:
        """Summarize `node`, of which this is the unwrapped listing."""
        inner_names = [name for name in self._unwrapped_names if name != _get_entry_stem(node)]
        code_names = [item.name for item in self.other_nodes if item.may_contain_code]
        member_names = inner_names[:1] or ([] if self.is_single_submission else code_names)
        return EntrySummary(
            {(upload.lms, upload.account) for upload in self.uploads},
            bool(self.clone_prefix),
            [] if self.handout_file_count else list(self.nodes_by_owner),
            "" if self.name == node.name else _extract_owner_name(self.name, node.name),
            next(iter(inner_names), ""),
            member_names if _SECTION_NAME.fullmatch(_get_entry_stem(node)) else [],
        )

    @cached_property
    def nodes_by_owner(self) -> dict[str, FileNode]:
        """One entry for each name that could be a student's.

        `ada.py`, `ada (2).zip` and `ada_old/` have one name, and `draft/` has none.
        """
        nodes: dict[str, FileNode] = {}
        for node in self.other_nodes:
            if node.may_contain_code and not self._handout.has_file(node):
                nodes.setdefault(_extract_owner_name(_get_entry_stem(node), self.name), node)
        return {
            name: node
            for name, node in nodes.items()
            if name and not any(name[: space.start()] in nodes for space in re.finditer(" ", name))
        }

    @cached_property
    def has_several_owners(self) -> bool:
        """Whether entries with different names define the same function, as students would."""
        return not self.is_single_submission and _have_common_definition(
            list(self.nodes_by_owner.values()), self._handout.key
        )

    def _is_mostly_handout_files(self, node: FileNode) -> bool:
        """A shortcut for the usual student's directory, of which a class may have thousands."""
        with suppress(UnreadableSubmissionError):
            children = node.list_children() if node.is_directory else []
            return 2 * sum(map(self._handout.has_file, children)) > len(children)
        return False

    def _is_false_lms_match(self) -> bool:
        """Canvas's pattern also matches fig_1_2_a.png, and lab_2_1_ada.zip with lab_2_2_bo.zip."""
        if not all(get_lms(upload.lms).has_ambiguous_filenames for upload in self.uploads):
            return False
        if not any(upload.node and upload.node.may_contain_code for upload in self.uploads):
            return any(node.may_contain_code for node in self.other_nodes)
        nodes = {
            (upload.name, split_copy_suffix(upload.path)[0]): upload.node
            for upload in self.uploads
            if upload.node and upload.id and normalize_name(upload.path) not in self._handout.stubs
        }
        return len({upload.id for upload in self.uploads}) == 1 and _have_common_definition(
            list(nodes.values()), self._handout.key
        )


def _get_entry_stem(node: FileNode) -> str:
    return node.name if node.is_directory else get_stem(node.name)


def _extract_owner_name(name: str, parent_name: str) -> str:
    """Return the words of `name` that could identify a student other than `parent_name`."""
    parent_words = _split_words(parent_name.removesuffix(".zip"))
    words = [
        word
        for word in _split_words(name.removesuffix(".zip"))
        if word not in parent_words or word.isdigit()
    ]
    return " ".join(_WORK_WORD.sub("", " ".join(words)).split())


def _split_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _have_common_definition(nodes: list[FileNode], key: AnswerKey) -> bool:
    if len(nodes) < 2:
        return False
    seen_ids: set[str] = set()
    for node in nodes:
        if not seen_ids.isdisjoint(ids := _find_first_definition_ids([node], key)):
            return True
        seen_ids |= ids
    return False


def _find_first_definition_ids(
    nodes: Iterable[FileNode], key: AnswerKey, max_depth: int = 2
) -> set[str]:
    """A whole section may exceed the limits of one submission, so its entries are tried too."""
    for node in nodes:
        ids = find_definition_ids(read_submission_files([("", node)]), key)
        if not ids and node.is_container and max_depth:
            with suppress(UnreadableSubmissionError):
                children = open_if_zip(node).list_children()[:10]
                ids = _find_first_definition_ids(children, key, max_depth - 1)
        if ids:
            return ids
    return set()
