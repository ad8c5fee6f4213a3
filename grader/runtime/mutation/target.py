"""The function under test, and the mutant of it that is currently active."""

import io
import sys

from grader.model.answer_key import CallBatch
from grader.model.mutation import MutationId, MutationRequest
from grader.runtime.calls import run_call
from grader.runtime.loader import SubmissionLoader
from grader.runtime.mutation.functions import MutableFunction, find_mutable_functions
from grader.runtime.mutation.side_effects import block_side_effects
from grader.runtime.mutation.sites import Mutation
from grader.runtime.mutation.snapshot import StateSnapshot


class MutationTarget:
    """Loads the function of `call_batch` for mutation. One instance serves a whole process."""

    def __init__(
        self, call_batch: CallBatch, request: MutationRequest, loader: SubmissionLoader
    ) -> None:
        self.sources = loader.sources
        self.function = loader.functions[call_batch.function]
        self.callable = loader.load_function(call_batch.function)
        for definition_id in request.target_definitions:
            loader.load_definition(definition_id)
        self._snapshot = StateSnapshot(self.sources)
        self.active_mutations: dict[MutableFunction, list[Mutation]] = {}
        # A warm-up call triggers lazy imports, which must not count toward any call's cost.
        sys.stdout = sys.stderr = io.StringIO()
        warm_up_call = call_batch.calls[request.batches[0].call_indices[0]]
        run_call(self.callable, self.function, warm_up_call, self.sources)
        self.mutable_functions = {f.id: f for f in find_mutable_functions(self.sources, request)}
        block_side_effects()

    def get_mutation(self, mutation_id: MutationId) -> tuple[MutableFunction, Mutation]:
        operator_index, function_id, mutation_index = mutation_id
        function = self.mutable_functions[function_id]
        return function, function.get_mutations(operator_index)[mutation_index]

    def activate_mutant(self, mutation_ids: tuple[MutationId, ...]) -> bool:
        """Undo earlier mutations and calls, apply `mutation_ids`; return whether they compile."""
        for function in self.active_mutations:
            function.restore_code()
        self.active_mutations = {}
        try:
            for function, mutation in map(self.get_mutation, mutation_ids):
                self.active_mutations.setdefault(function, []).append(mutation)
            for function, mutations in self.active_mutations.items():
                function.apply_mutations(mutations)
        except Exception:  # compile() raises several types for an invalid tree
            return False
        self._snapshot.restore_state()
        sys.stdout = sys.stderr = io.StringIO()
        return True
