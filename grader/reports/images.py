"""The images in a report: a student's plots, and the pictures that the assignment defines."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from grader.checks.numeric import to_numeric_array
from grader.evaluation.outputs import split_outputs
from grader.model.answer_key import AnswerKey, FunctionSpec, PictureSpec
from grader.plots.model import Drawing
from grader.runtime.calls import decode_arguments
from grader.runtime.provided import ProvidedImporter, create_standalone_importer
from grader.util.hashing import compute_digest
from grader.values.codec import decode
from grader.values.display import is_pandas_instance
lazy from grader.plots.render import render_drawing
lazy from grader.plots.render.png import add_axes, render_png

_MAX_CACHED_IMAGES = 500
_VISIBLE_BITS = 12  # of a mantissa; several times finer than a pixel

# By part id, encoded results of public cases. A part that draws starts with the actual and the
# expected plot. One value follows for each of the part's pictures.
type PictureValues = dict[str, list[bytes | None]]


@dataclass(frozen=True)
class RenderedImage:
    title: str
    source: str | None  # a data URI, or None if rendering raised `error`
    error: str = ""


def render_images(answer_key: AnswerKey, values: PictureValues) -> dict[str, list[RenderedImage]]:
    return ImageRenderer(answer_key).render_images(values)


class ImageRenderer:
    """Renders images through an LRU cache. It is not thread-safe."""

    def __init__(self, answer_key: AnswerKey) -> None:
        self._answer_key = answer_key
        self._cache: dict[str, RenderedImage] = {}  # least recently used first

    def render_images(self, values: PictureValues) -> dict[str, list[RenderedImage]]:
        return {part_id: self._render_part(part_id, items) for part_id, items in values.items()}

    def prerender_expected(self, part_ids: list[str]) -> None:
        """Do the work that needs no results: import Matplotlib, and render the expected plots."""
        for part_id in part_ids:
            part = self._answer_key.parts[part_id]
            if self._answer_key.functions[part.function].draws_plot:
                self._render_part(part_id, [None] * (2 + len(part.pictures)))
            elif part.pictures:
                _ = render_png  # resolves the lazy import

    @cached_property
    def _importer(self) -> ProvidedImporter:
        key = self._answer_key
        return create_standalone_importer(key.provided, "", key.definitions)

    def _render_part(self, part_id: str, values: list[bytes | None]) -> list[RenderedImage]:
        part, images = self._answer_key.parts[part_id], []
        function = self._answer_key.functions[part.function]
        if function.draws_plot:
            actual, expected, *values = values
            expected = expected or part.case_groups["public"].cases[0].value
            expected = None if self._answer_key.conceals_expected(part_id) else expected
            for title, value in [("Your plot", actual), ("Expected, in any style", expected)]:
                if isinstance(drawing := decode(value or b""), Drawing):
                    draw = partial(render_drawing, drawing=drawing)
                    images.append(self._render_cached(title, value, draw))
        for picture, value in zip(part.pictures, values, strict=True):
            if value:
                images.append(self._render_picture(function, picture, value))
        return images

    def _render_picture(
        self, function: FunctionSpec, picture: PictureSpec, value: bytes
    ) -> RenderedImage:
        draw = getattr(self._importer.import_module(picture.module), picture.function)
        result = _normalize_result(decode(value), bool(function.outputs))
        call = self._answer_key.get_calls(function.id, "public")[picture.call_index]
        args, kwargs = decode_arguments(call)
        return self._render_cached(
            picture.title,
            (function.id, picture, _compute_visual_digest(result) or value),
            lambda figure: draw(add_axes(figure), result, *args, **kwargs),
        )

    def _render_cached(
        self, title: str, inputs: object, draw: Callable[[Figure], None]
    ) -> RenderedImage:
        key = compute_digest(title, inputs)
        image = self._cache.pop(key, None)
        self._cache[key] = image or _render_image(title, draw)
        if len(self._cache) > _MAX_CACHED_IMAGES:
            del self._cache[next(iter(self._cache))]
        return self._cache[key]


def _render_image(title: str, draw: Callable[[Figure], None]) -> RenderedImage:
    try:
        png = render_png(draw)
    except Exception as error:  # a wrong result can have any shape, and still needs a report
        return RenderedImage(title, None, repr(error))
    return RenderedImage(title, "data:image/png;base64," + base64.b64encode(png).decode())


def _normalize_result(result: Any, has_named_outputs: bool) -> Any:
    """Convert numeric results to squeezed arrays, so that a picture accepts any correct shape."""
    if has_named_outputs and isinstance(result, dict | tuple | list):
        outputs = split_outputs(result)
        return {name: _normalize_result(output, False) for name, output in outputs.items()}
    array = None if is_pandas_instance(result, "DataFrame") else to_numeric_array(result)
    return result if array is None else array.squeeze()[()]


def _compute_visual_digest(result: Any) -> str:
    """Return a digest that ignores invisible differences, or "" if `result` is not numeric."""
    if isinstance(result, dict):
        digests = [_compute_visual_digest(item) for item in result.values()]
        return compute_digest(list(map(repr, result)), digests) if all(digests) else ""
    if not (isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "biuf"):
        return ""
    numbers = np.ravel(result).astype(float)
    with np.errstate(all="ignore"):
        # Include differences, since autoscaling magnifies a narrow range, such as timestamps.
        mantissas, exponents = np.frexp([numbers, numbers - numbers[:1]])
        rounded = np.ldexp(np.round(mantissas * 2**_VISIBLE_BITS), exponents - _VISIBLE_BITS)
        integers = np.where(numbers % 1 == 0, numbers, 0)  # counts and labels may appear as text
    return compute_digest(result.dtype.str, result.shape, rounded.tobytes(), integers.tobytes())
