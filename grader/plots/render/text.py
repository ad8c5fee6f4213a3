"""Rendering untrusted text literally: without math parsing, and with fonts for Chinese."""

import unicodedata
from typing import Any

from matplotlib import font_manager

_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC"),
    *("Microsoft YaHei", "SimHei", "PingFang SC", "Hiragino Sans GB", "Heiti TC"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Arial Unicode MS"),
)


def clean_text(text: str, max_length: int = 60) -> str:
    """Return `text` as one line, without control characters."""
    characters = (" " if unicodedata.category(c)[0] == "C" else c for c in text)
    return " ".join("".join(characters).split())[:max_length]


def get_text_options() -> dict[str, Any]:
    return {"parse_math": False, "fontfamily": list_font_families()}


def list_font_families() -> list[str]:
    """Return the fallback chain. Matplotlib takes each glyph from the first font that has it."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]
