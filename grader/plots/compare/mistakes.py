"""The named mistakes of plots, with the feedback that students read."""

from grader.checks.mismatch import Mismatch

PLOT_MISTAKE_HINTS = frozendict(
    axes_swapped="Your axes are swapped: what runs up your plot belongs on the horizontal axis.",
    class_missing="Your plot leaves out a whole class of points.",
    points_joined="Your points are joined by lines. Draw markers only.",
    points_not_joined="Your plot has a curve's points, but no line through them.",
    points_out_of_order="Your curve has the right points, but joins them in the wrong order.",
    classes_alike="Your classes cannot be told apart. Give each its own marker or colour.",
    legend_swapped="Your legend's labels are on the wrong data.",
    legend_missing="Your plot needs a legend that says which series is which.",
    wrong_bins="Your histogram's bins are not the ones that were asked for.",
    image_turned="Your image has the right values, but is flipped, turned or transposed.",
    separate_figures="Your plot is spread over several figures. Draw all of it on one, "
    "and call show() only at the end.",
    panels_out_of_order="Your subplots are right, but in the wrong order.",
)


def create_named_mismatch(mistake_id: str, message: str = "") -> Mismatch:
    return Mismatch(mistake_id, message=message or PLOT_MISTAKE_HINTS[mistake_id])


def create_mismatch(message: str) -> Mismatch:
    return Mismatch("plot", message=message)


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
