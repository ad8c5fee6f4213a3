"""A report as an HTML fragment, for the output of a notebook cell."""

from grader.model.report import Report
from grader.reports.html import render_template
lazy from grader.reports.images import RenderedImage


def render_cell_html(report: Report, images: dict[str, list[RenderedImage]]) -> str:
    return render_template("cell.html", report=report, images_by_part=images)
