"""The registry of mutation operators. A new operator is one function and one line here."""

from collections.abc import Callable, Iterator

from grader.model.mutation import OperatorGroup
from grader.runtime.mutation import (
    expression_operators,
    insertion_operators,
    statement_operators,
    term_operators,
)
from grader.runtime.mutation.scope import MutationScope
from grader.runtime.mutation.sites import Mutation, MutationSite

# An operator is called with every site of a function, and yields the mutations that apply there.
type MutationOperator = Callable[[MutationSite, MutationScope], Iterator[Mutation]]

# Likeliest fault first: if several mutations repair a function, the earliest operator's is shown.
MUTATION_OPERATORS: list[tuple[OperatorGroup, MutationOperator]] = [
    ("replacement", expression_operators.replace_operator),
    ("replacement", expression_operators.replace_literal),
    ("replacement", expression_operators.replace_function),
    ("structure", statement_operators.change_statement_type),
    ("structure", statement_operators.change_indentation),
    ("structure", expression_operators.swap_operands),
    ("structure", expression_operators.remove_subexpression),
    ("structure", expression_operators.move_parentheses),
    ("variable", insertion_operators.insert_minus_sign),
    ("variable", expression_operators.replace_name),
    ("variable", expression_operators.replace_assignment_target),
    ("statement", insertion_operators.insert_keyword_argument),
    ("statement", statement_operators.insert_return_or_break),
    ("statement", statement_operators.delete_statement),
    ("statement", statement_operators.move_statement),
    ("statement", insertion_operators.insert_offset_or_negation),
    ("statement", insertion_operators.wrap_comparison_operands),
    ("insertion", insertion_operators.insert_sequence_operation),
    ("insertion", insertion_operators.insert_arithmetic_operation),
    ("insertion", insertion_operators.insert_array_operation),
    ("insertion", insertion_operators.replace_with_variable),
    ("insertion", insertion_operators.replace_with_expression),
    ("term", insertion_operators.insert_term_or_factor),
    ("perturbation", term_operators.perturb_term),
    ("correction", term_operators.correct_term),
]
