"""The one exception that the notebook client raises."""


class CheckError(Exception):
    """A check could not run. Jupyter shows the message without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [f"grader: {self}"]
