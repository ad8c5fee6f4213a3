"""Blackboard: files named `<assignment>_<username>_attempt_<time>_<filename>`, and receipts.

The word `attempt` and the labels in a receipt are in the instructor's language.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from itertools import pairwise, takewhile
from typing import NamedTuple, override

from grader.lms.base import Lms
from grader.lms.sheet import Sheet
from grader.lms.uploads import Upload
from grader.submissions.archives import FileNode, UnreadableSubmissionError

_FILENAME = re.compile(r"(.+?)_([^_\d]+)_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))", re.DOTALL)
_LABEL = re.compile(r"^[^:\uff1a]*[:\uff1a]?")  # Chinese and Japanese use full-width punctuation
_NAME_AND_USERNAME = re.compile(r"(.*?)\s*[(\uff08]([^(\uff08]+)[)\uff09]")
_GRADE_TITLE = re.compile(r"\] ?\|\d+$|\[total pts")
_MAX_RECEIPT_BYTES = 1_000_000


class _AttemptFile(NamedTuple):
    node: FileNode
    account: str  # `<assignment>_<username>`; either half may contain underscores
    attempt_word: str  # "attempt", "poging", ...
    timestamp: str
    filename: str  # empty for a receipt


class Blackboard(Lms):
    name = "blackboard"
    title_suffix_pattern = r" ?\[total pts.*| ?\|\d+"
    max_points_pattern = r"total pts: (?:up to )?"

    @override
    def parse_uploads(self, nodes: list[FileNode]) -> list[Upload]:
        candidates = [
            _AttemptFile(node, *match.groups(""))
            for node in nodes
            if (match := _FILENAME.fullmatch(node.name))
        ]
        identities, original_names = _read_receipts(candidates)
        # Any filename may contain a time, so a word other than the English one needs evidence.
        words = {"attempt"}
        words.update(file.attempt_word for file in candidates if file.account in identities)
        if candidates and _is_entire_download(candidates, nodes):
            words.add(candidates[0].attempt_word)
        files = [file for file in candidates if file.attempt_word in words]
        prefix, uploads = _find_assignment_prefix(files), []
        for file in files:
            username = file.account.removeprefix(prefix)
            name, id = identities.get(file.account, (username, username))
            path = original_names.get(file.node.name) or file.filename or "a receipt"
            time = _parse_timestamp(file.timestamp)
            account = unicodedata.normalize("NFC", file.account)  # macOS decomposes accents
            uploads.append(
                Upload(self.name, name, id, file.node, path, time, file.timestamp, account=account)
            )
        return uploads

    @override
    def resembles_export(self, sheet: Sheet) -> bool:
        return any(map(_GRADE_TITLE.search, sheet.header))


def _parse_timestamp(timestamp: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(timestamp, "%Y-%m-%d-%H-%M-%S")
    return None


def _read_receipts(files: list[_AttemptFile]) -> tuple[dict[str, tuple[str, str]], dict[str, str]]:
    """Return the name and username by account, and each original filename by the stored one.

    A receipt's lines are `label: value`. The first identifies the student, and two name each file.
    """
    identities, original_names = {}, {}
    for receipt in (file for file in files if not file.filename):
        try:
            text = receipt.node.read(_MAX_RECEIPT_BYTES).decode("utf-8-sig", "replace")
        except UnreadableSubmissionError:
            continue
        values = [_LABEL.sub("", line).strip() for line in text.strip().splitlines()]
        # The student's comment comes later, so it cannot forge the first line.
        identity = _NAME_AND_USERNAME.fullmatch(values[0][:500]) if values else None
        if identity and receipt.account.endswith(f"_{identity[2]}"):
            identities[receipt.account] = identity[1] or identity[2], identity[2]
        for original_name, stored_name in pairwise(values):
            if stored_name.startswith(f"{receipt.account}_{receipt.attempt_word}_"):
                original_names[stored_name] = re.split(r"[/\\]", original_name)[-1]
    return identities, original_names


def _find_assignment_prefix(files: list[_AttemptFile]) -> str:
    """Return the longest prefix that ends in an underscore and is common to all accounts."""
    columns = zip(*(file.account.split("_")[:-1] for file in files), strict=False)
    return "".join(f"{words[0]}_" for words in takewhile(lambda words: len({*words}) == 1, columns))


def _is_entire_download(files: list[_AttemptFile], nodes: list[FileNode]) -> bool:
    """Return whether `files` share an assignment and a word, and include all code in `nodes`."""
    code_nodes = {node for node in nodes if not node.is_hidden and node.may_contain_code}
    return (
        bool(code_nodes and _find_assignment_prefix(files))
        and len({file.attempt_word for file in files}) == 1
        and code_nodes <= {file.node for file in files}
    )
