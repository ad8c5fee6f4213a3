"""Convert an author's failure message to a template that the grader fills in."""

import ast
import re
from collections.abc import Callable


def convert_message(
    message: ast.expr | None, get_literal: Callable[[ast.Name], ast.expr | None]
) -> tuple[str, list[ast.Name]]:
    """Return the template, and the variables that the child formats for its fields.

    Any other computed part of `message` becomes "...", since evaluating it could have an effect.
    """
    variables: list[ast.Name] = []

    def convert_node(node: ast.expr | None) -> str:
        match node:
            case None:
                return ""
            case ast.Constant(value):
                return str(value).replace("{", "{{").replace("}", "}}")
            case ast.JoinedStr(parts):
                return "".join(map(convert_node, parts))
            case ast.FormattedValue(inner) | ast.Call(ast.Name("str" | "repr"), [inner]):
                return convert_node(inner)
            case ast.BinOp(left, ast.Add(), right):
                return convert_node(left) + convert_node(right)
            case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
                return fill_fields(text, r"%[-\d.]*[a-z]", getattr(right, "elts", [right]))
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format"), arguments):
                return fill_fields(text, r"\{(?:[:!][^{}]*)?\}", arguments)
            case ast.Name() if literal := get_literal(node):
                is_converted = isinstance(literal, ast.Constant | ast.Name)
                return convert_node(literal if is_converted else ast.Constant(ast.unparse(literal)))
            case ast.Name():
                variables.append(node)
                return f"{{{len(variables) - 1}}}"
        return "..."

    def fill_fields(text: str, pattern: str, arguments: list[ast.expr]) -> str:
        first, *pieces = (convert_node(ast.Constant(piece)) for piece in re.split(pattern, text))
        values = [*map(convert_node, arguments), *["..."] * len(pieces)]
        return first + "".join(map(str.__add__, values, pieces, strict=False))

    return convert_node(message), variables
