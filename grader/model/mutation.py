"""The request that has a sandboxed process run mutants. It contains no expected value."""

from typing import Literal, get_args

from msgspec import Struct

MAX_MUTANT_RESULT_BYTES = 4 * 2**20  # of all values in one reply

# The operator's index, the function's id, and the index among that operator's mutations of it.
type MutationId = tuple[int, int, int]
type StatementId = tuple[int, int]  # the function's id, and the statement's first line number
# A stage is a group of mutation operators. The stages with fewer and likelier mutants come first.
MutationStage = Literal["replacement", "structure", "variable", "statement", "insertion", "term"]
MUTATION_STAGES: tuple[MutationStage, ...] = get_args(MutationStage)
# These two serve only the line of a named mistake.
type OperatorGroup = MutationStage | Literal["perturbation", "correction"]


class MutantBatch(Struct, frozen=True):
    """The mutant with `mutation_ids`, or, with a `stage`, that mutant plus each of its mutations.

    A stage mutates only statements that some call of the request covers.

    Attributes:
        mutation_ids: The mutations to apply. Without any, the original code runs.
        call_indices: The calls to make, as indices into the request's `CallBatch`.
        stage: The stage whose mutations are added, one at a time.
        skips_unchanged: Whether to keep only mutations that change the first call's result.
        excluded_statements: Statements that the stage does not mutate.
    """

    mutation_ids: tuple[MutationId, ...]
    call_indices: tuple[int, ...]
    stage: OperatorGroup | None = None
    skips_unchanged: bool = False
    excluded_statements: tuple[StatementId, ...] = ()


class MutationRequest(Struct, frozen=True):
    """Batches of mutants of one function.

    Attributes:
        target_definitions: The definitions to mutate, with the student's functions that they call.
        excluded_names: The normalized names of the definitions that other parts grade.
        stub_lines: By normalized name, the lines that students are given. They are not mutated.
        forbidden_names: Names that no mutation may introduce.
        batches: The mutants to run, in order.
        max_cost: The cost at which to stop, roughly in executed lines.
        includes_descriptions: Whether to describe each mutation. Never set it for a student.
    """

    target_definitions: list[str]
    excluded_names: list[str]
    stub_lines: dict[str, list[str]]
    forbidden_names: list[str]
    batches: list[MutantBatch]
    max_cost: int
    includes_descriptions: bool = False
