"""Filling the templates of autotests.yml with the solution's values.

Only the sandbox runs this file, since the templates and the expressions are the assignment's code.
"""

from typing import Any

import jinja2
from IPython.lib.pretty import pretty

_checks: dict[int, list[str]] = {}


def get_checks() -> dict[int, list[str]]:
    return _checks


def record_checks(
    namespace: dict[str, Any], index: int, templates: dict[str, Any], expression: str, salt: str
) -> None:
    """Store under `index` the checks that `expression` has its current value in `namespace`.

    The expected values are hashed if `salt` is not empty.
    """
    dispatch_code = _render(templates["dispatch"], snippet=expression)
    type_name = _format_value(eval(dispatch_code, namespace))
    checks = []
    for test in templates["templates"].get(type_name, templates["templates"]["default"]):
        template = _render(templates["normalize"], snippet=test["test"])
        if salt:
            template = _render(templates["hash"], snippet=template, salt=salt)
        code = _render(template, snippet=expression)
        value = _format_value(eval(code, namespace))
        message = _escape_text(_render(test["fail"], snippet=expression))
        checks.append(_render(templates["check"], snippet=code, value=value, message=message))
    _checks[index] = checks


def _render(template: str, **variables: str) -> str:
    return str(jinja2.Template(template).render(variables))


def _format_value(value: object) -> str:
    """Return `value` as a notebook displays it, and a string without its quotes."""
    return _escape_text(value) if isinstance(value, str) else str(pretty(value))


def _escape_text(text: str) -> str:
    """Return `text` as the inside of a string literal."""
    return repr(str(text))[1:-1].replace('"', '\\"')
