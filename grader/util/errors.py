"""The exceptions that abort a command. An error in student code is a result instead."""


class InputError(Exception):
    """The user must change a command, setting or file. The message explains how."""


class AmbiguousInputError(InputError):
    """The input has several readings. `choices` maps each to the arguments that select it."""

    def __init__(self, question: str, choices: dict[str, list[str]]) -> None:
        super().__init__(question)
        self.choices = choices


class InternalError(Exception):
    """The grader or its machine failed, so nothing is known about the submission."""


class HostLimitationError(InternalError):
    """The machine lacks something that this submission needs, though others may not."""
