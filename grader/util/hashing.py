"""Content digests."""

import hashlib
import zlib

import msgspec


def compute_digest(*values: object) -> str:
    """Return 32 hex digits that identify `values`. Digests are stored, so this must not change."""
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()[:32]


def add_checksum(key: str, content: bytes) -> bytes:
    """Prefix `content` with a checksum of it and `key`. SQLite does not detect a corrupt value."""
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4) + content


def strip_checksum(key: str, stored: object) -> bytes | None:
    """Return the content that `add_checksum` was given, or None if `stored` is corrupt."""
    is_intact = isinstance(stored, bytes) and stored == add_checksum(key, content := stored[4:])
    return content if is_intact else None
