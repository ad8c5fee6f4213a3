"""Gradescope: a directory for each submission, and a manifest that lists the submitters."""

from typing import Literal, override

import msgspec
import yaml
from msgspec import Struct

from grader.lms.base import Lms
from grader.lms.dates import parse_english_time
from grader.lms.uploads import Upload
from grader.submissions.archives import MAX_DOWNLOAD_FILE_BYTES, FileNode, UnreadableSubmissionError
from grader.util.errors import InputError

_MANIFEST = "submission_metadata.yml"


class _Submitter(Struct, rename=":{}".format):  # the keys are Ruby symbols
    name: str = ""
    email: str = ""
    sid: str = ""


class _ManifestEntry(Struct, rename=":{}".format):
    submitters: list[_Submitter] | Literal[""] = ""
    created_at: str = ""


class Gradescope(Lms):
    name = "gradescope"
    has_manifest = has_shared_attempt_ids = True

    @override
    def parse_uploads(self, nodes: list[FileNode]) -> list[Upload]:
        nodes_by_name = {node.name: node for node in nodes}
        if _MANIFEST not in nodes_by_name:
            return []
        uploads = []
        for directory, entry in _read_manifest(nodes_by_name[_MANIFEST]).items():
            node, time = nodes_by_name.get(directory), parse_english_time(entry.created_at)
            for submitter in entry.submitters or []:
                id = submitter.email if submitter.sid in ("", "~", "null") else submitter.sid
                name = submitter.name or id
                uploads.append(
                    Upload(self.name, name, id, node, "", time, directory, account=id or name)
                )
        return uploads

    @override
    def is_metadata_file(self, node: FileNode, uploads: list[Upload]) -> bool:
        return node.name == _MANIFEST


def _read_manifest(node: FileNode) -> dict[str, _ManifestEntry]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # constructs no objects from tags
    try:
        document = yaml.load(node.read(MAX_DOWNLOAD_FILE_BYTES), loader)
        return msgspec.convert(document, dict[str, _ManifestEntry])
    except (yaml.YAMLError, msgspec.ValidationError, UnreadableSubmissionError) as error:
        raise InputError(f"{_MANIFEST} cannot be read: {error}") from None
