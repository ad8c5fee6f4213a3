"""The API with which solutions/cases.py describes an assignment. See docs/authoring.md."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import grader.checks
from grader.model.answer_key import CheckSpec

type CaseGenerator = Callable[..., Iterable[Case]]

FROM_REFERENCE = sentinel("FROM_REFERENCE")


class Case:
    """The arguments of one call. The reference solution supplies its expected value.

    Args:
        arguments: The positional arguments: numbers, strings, bytes, None, dates, lists, tuples,
            sets, dicts, arrays, Series or DataFrames. To pass a function or any other object,
            grade a helper that creates it.
        keywords: The keyword arguments, of the same types.

    Example:
        Case({"W1": weights}, rate=0.1)
    """

    def __init__(self, /, *arguments: Any, **keywords: Any) -> None:
        self.arguments, self.keywords = arguments, keywords
        self.expected: Any = FROM_REFERENCE

    def expecting(self, answer: Any) -> Case:
        """Return a copy of this case that expects `answer` instead of the reference's result.

        Args:
            answer: The expected value, or the exception class that the call must raise.

        Example:
            Case(-1.0).expecting(ValueError)
            Case(X, y, X_test).expecting(y_test)  # the true labels, for accuracy_at_least
        """
        if isinstance(answer, BaseException):
            raise TypeError(
                f"answer must be an exception class, not the instance {answer!r}. "
                f"Write expecting({type(answer).__name__})."
            )
        case = Case(*self.arguments, **self.keywords)
        case.expected = answer
        return case


class MistakeSpec(NamedTuple):
    id: str
    hint: str
    function: Callable[..., Any]
    is_condition: bool  # `function` returns whether the faulty code passes, not what it returns


class Part:
    """A graded item: a function, its cases, and how its result is checked.

    Args:
        id: The part's id in config.yaml, which gives its name and points.
        function: A function that students write, or a helper in a provided file that calls it.
        output: The index or key of the result to grade, if `function` returns a tuple or dict.
        check: A check from `grader.checks`, or a function `(actual, expected, ...)` in a provided
            file that asserts what must hold. By default, the result must equal the reference's.
        changes: The parameters that `function` must change in place. Their final values are graded.
        builds_on: Parts that a solution may depend on, besides those that the reference uses.
        draws: Whether to grade the Matplotlib plot that `function` draws, instead of its result.
        legend: For each label in the reference's legend, a regular expression of accepted labels.

    Example:
        cost = Part("cost", linear_cost, output=0)
        gradient = Part("gradient", linear_cost, output=1)
    """

    def __init__(
        self,
        id: str,
        function: Callable[..., Any],
        *,
        output: int | str | None = None,
        check: CheckSpec | Callable[..., Any] | None = None,
        changes: Iterable[str] = (),
        builds_on: Iterable[Part] = (),
        draws: bool = False,
        legend: Mapping[str, str] | None = None,
    ) -> None:
        self.id, self.function, self.check, self.draws = id, function, check, draws
        self.output = None if output is None else str(output)
        self.changes = [changes] if isinstance(changes, str) else list(changes)
        self.builds_on = list(builds_on)
        self.legend = legend or {}
        self.generators: list[CaseGenerator] = []
        self.hidden_generators: list[CaseGenerator] = []
        self.mistakes: list[MistakeSpec] = []
        self.metrics: dict[str, tuple[Case, str | None]] = {}
        self.advice_entries: list[tuple[str, tuple[Case, ...], bool]] = []
        self.pictures: list[tuple[str, Callable[..., None], Case]] = []
        self._validate_arguments()

    def cases[F: CaseGenerator](self, generator: F) -> F:
        """Register a generator of public and hidden cases, and return it.

        Args:
            generator: A function that takes a NumPy `Generator` and yields each Case. It is called
                once with the public seed and once with the hidden seed.

        Example:
            @part.cases
            def varied(rng):
                for row_count in [3, 8, 50]:
                    yield Case(rng.uniform(-5, 5, row_count).round(2))
        """
        _validate_generator(generator)
        self.generators.append(generator)
        return generator

    def hidden_cases[F: CaseGenerator](self, generator: F) -> F:
        """Register a generator of cases that students never receive, and return it.

        Args:
            generator: As for `cases`. Use it for held-out rows or a fixed answer.

        Example:
            @part.hidden_cases
            def held_out(rng):
                yield Case(X, y, X_test).expecting(y_test)
        """
        _validate_generator(generator)
        self.hidden_generators.append(generator)
        return generator

    def mistake[F: Callable[..., Any]](self, function: F, id: str | None = None) -> F:
        """Register a known mistake, and return `function`.

        Args:
            function: A faulty solution with the same parameters. It returns this part's result, or
                yields one result for each variant. Its docstring is the hint that students read.
            id: The mistake's id under `partial_credit`. Defaults to the name of `function`.

        Example:
            @part.mistake
            def root_missing(x):
                "You return the mean square. One step is still missing."
                return np.mean(x**2)
        """
        self._add_mistake(function, id, is_condition=False)
        return function

    def works_only_if[F: Callable[..., Any]](self, condition: F, id: str | None = None) -> F:
        """Register the mistake of passing only some cases, and return `condition`.

        Args:
            condition: A predicate on a case's arguments that is true where the faulty code passes.
                Its docstring is the hint that students read.
            id: The mistake's id under `partial_credit`. Defaults to the name of `condition`.

        Example:
            @part.works_only_if
            def fixed_size(values):
                "Your code assumes 100 values."
                return len(values) == 100
        """
        self._add_mistake(condition, id, is_condition=True)
        return condition

    def figure(self, id: str, case: Case, output: int | str | None = None) -> None:
        """Register the call whose result must match a metric that config.yaml publishes.

        Args:
            id: The metric's id under `figures` in config.yaml.
            case: The call that computes it.
            output: The index or key of the result to compare. Defaults to the part's `output`.

        Example:
            part.figure("initial_cost", Case(np.zeros(3), X, y))
        """
        self.metrics[id] = case, self.output if output is None else str(output)

    def advice(self, text: str, *cases: Case, any_finite: bool = False) -> None:
        """Register a remark on a passing solution. It costs no points.

        Args:
            text: The remark, shown if the solution raises or differs from the reference on `cases`.
            cases: Additional, ungraded calls.
            any_finite: Whether any finite result is accepted on `cases`.

        Example:
            part.advice("Your code overflows for large inputs.", Case(-1000.0), any_finite=True)
        """
        self.advice_entries.append((text, cases, any_finite))

    def picture(self, title: str, draw: Callable[..., None], case: Case) -> None:
        """Register a picture of the student's result for HTML reports.

        Args:
            title: The picture's caption.
            draw: A function `(axes, result, *arguments)` at the top level of a provided file.
            case: The call whose result and arguments `draw` receives.

        Example:
            part.picture("Decision boundary", draw_boundary, Case(X, y))
        """
        self.pictures.append((title, draw, case))

    def _validate_arguments(self) -> None:
        if not (isinstance(self.id, str) and callable(self.function)):
            raise TypeError(
                'a Part takes an id and a function, as in Part("cost", cost), but got '
                f"{type(self.id).__name__} and {type(self.function).__name__}"
            )
        if self.check is grader.checks.accuracy_at_least:
            raise TypeError("check=accuracy_at_least needs a threshold: accuracy_at_least(0.9)")
        if not (self.check is None or isinstance(self.check, CheckSpec) or callable(self.check)):
            raise TypeError(
                f"check must be a function or come from grader.checks, not {self.check!r}"
            )
        for dependency in self.builds_on:
            if not isinstance(dependency, Part):
                raise TypeError(f"builds_on takes the Parts themselves, not {dependency!r}")
        if not isinstance(self.legend, Mapping):
            raise TypeError(
                'legend maps labels to patterns, as in {"loss": "loss|cost"}, '
                f"but got {self.legend!r}"
            )
        for label, pattern in self.legend.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"legend: the pattern for the label {label!r}: {error}") from None

    def _add_mistake(
        self, function: Callable[..., Any], id: str | None, is_condition: bool
    ) -> None:
        id = id or function.__name__
        hint = " ".join((inspect.getdoc(function) or "").split())
        if not hint:
            raise ValueError(f"mistake {id!r} needs a docstring, which becomes its hint")
        if any(other.id == id and other.hint != hint for other in self.mistakes):
            raise ValueError(f"part {self.id!r} has two mistakes with the id {id!r}")
        self.mistakes.append(MistakeSpec(id, hint, function, is_condition))


def _validate_generator(generator: object) -> None:
    if not (callable(generator) and inspect.signature(generator).parameters):
        raise TypeError(
            "generator must be a function that takes rng and yields each Case, "
            f"not {getattr(generator, '__name__', type(generator).__name__)}"
        )
