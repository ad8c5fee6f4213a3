"""Read key.json in any released format."""

from pathlib import Path

import msgspec

from grader.model.answer_key import KEY_FORMAT_VERSION, AnswerKey
from grader.util.errors import InputError
lazy from grader.migrations.key_v1 import migrate_key_v1


class _KeyHeader(msgspec.Struct):
    format_version: int


def read_answer_key(path: Path) -> AnswerKey | None:
    """Return the key at `path` in the current format, or None if it is missing or corrupt."""
    try:
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=_KeyHeader).format_version
        if version > KEY_FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, from a newer grader. Upgrade this one.")
        if version == KEY_FORMAT_VERSION:
            return msgspec.json.decode(content, type=AnswerKey)
        return migrate_key_v1(msgspec.json.decode(content))
    except FileNotFoundError, ValueError, LookupError, TypeError, msgspec.DecodeError:
        return None
