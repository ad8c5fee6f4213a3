"""Self-contained HTML pages. Jinja escapes every value, and a CSP blocks all external requests."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grader.model.report import PartReport, Report, format_points
from grader.reports.summaries import format_headline, format_next_step, format_status
lazy from grader.reports.images import RenderedImage

# What feedback.formatting.format_location writes for a location with columns.
_UNDERLINED_SOURCE = re.compile(
    r"(?<=\d:\n) {4}(?P<source>.*)\n {4}(?P<carets> *\^+)$", re.MULTILINE
)


def highlight_spans(feedback: str) -> Markup:
    """Escape `feedback`, and replace each line of carets by a <mark>, which wraps with its text."""
    pieces, position = [], 0
    for match in _UNDERLINED_SOURCE.finditer(feedback):
        offset, line_end = match.span("source")
        start = min(offset + match["carets"].index("^"), line_end)
        end = min(offset + len(match["carets"]), line_end)
        before, span, after = feedback[position:start], feedback[start:end], feedback[end:line_end]
        pieces.append(Markup("{}<mark>{}</mark>{}").format(before, span, after))
        position = match.end()
    return Markup("").join([*pieces, escape(feedback[position:])])


def create_environment(*directories: Path) -> Environment:
    """Return an environment for the templates in `directories` and those of this package.

    An undefined name or attribute in a template raises `UndefinedError`.
    """
    loader = FileSystemLoader([*directories, Path(__file__).with_name("templates")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )

    @cache
    def bundle_scripts(*names: str) -> dict[str, Markup]:
        """Return one inline script with a block for each file, and its hash for the CSP."""
        source = "".join(f"{{\n{loader.get_source(environment, name)[0]}}}\n" for name in names)
        digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        return {"source": Markup(source), "digest": Markup(digest)}

    environment.filters["highlight_spans"] = highlight_spans
    environment.globals.update(
        bundle_scripts=bundle_scripts,
        format_headline=format_headline,
        format_next_step=format_next_step,
        format_points=format_points,
        format_status=format_status,
        # Defaults for static pages, which the review server overrides.
        base_template="page.html",
        base_scripts=[],
        is_review=False,
        is_anonymous=False,
        script=None,
    )
    return environment


_ENVIRONMENT = create_environment()


def render_template(name: str, /, **context: object) -> str:
    return _ENVIRONMENT.get_template(name).render(context)


def render_student_page(
    report: Report, student: str = "", images: dict[str, list[RenderedImage]] | None = None
) -> str:
    sections = [
        _render_section(part, images.get(part.id, [])) if images else _render_cached_section(part)
        for part in report.parts
    ]
    return render_template("student.html", report=report, student=student, sections=sections)


def _render_section(part: PartReport, images: Sequence[RenderedImage] = ()) -> Markup:
    return Markup(render_template("part.html", part=part, images=images))


# Most students of a class have identical results for most parts.
_render_cached_section = lru_cache(512)(_render_section)
