"""The grader's half of a test's assertion."""

from msgspec import Struct


class Assertion(Struct, frozen=True, omit_defaults=True):
    """An assertion at `line` of the source named `label`.

    Attributes:
        text: The original statement.
        whole_reason: Why the assertion runs whole in the child, or "" if it is split.
        expression: The condition, in the subset of Python that `assertions.interpreter`
            evaluates. `_0`, `_1` and so on are the operands that the child sends.
        message: The author's failure message. `{0}`, `{1}` and so on are its variables.
    """

    label: str
    line: int
    text: str
    whole_reason: str = ""
    expression: str = ""
    message: str = ""
