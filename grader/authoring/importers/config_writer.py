"""Rendering a `Config` as a config.yaml that a person can maintain."""

from typing import Any

import msgspec
import yaml
from msgspec import Struct

from grader.model.config import Config

_COMMENTS = {
    "follow_through": (
        "false gives the scores of the original grader. Set it to true, and a part that fails\n"
        "only because it uses another part's wrong answer still earns its points."
    ),
    "shared_state": "All tests run in order in one process, so each sees the others' side effects.",
    "provided": "In assignment/. Students get these files.",
    "data": "In data/. Students get these files.",
    "notebook_tests": "How the tests in the notebooks run.",
    "hand_in": "The files that students hand in.",
    "test_files": "In solutions/. The public tests need these files, so students can read them.",
    "hidden_test_files": "In solutions/. Students never get these files.",
    "limits": "cpu_seconds is for each test, and for each statement of a notebook.",
}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # indents a list under its key

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def render_config(config: Config, unused_requirements: list[str]) -> str:
    """Return the YAML of `config` without its defaults. `unused_requirements` become comments."""
    document = {"title": "", "follow_through": False} | _convert_value(config)
    document["parts"] = document.pop("parts")  # the longest section comes last
    sections = []
    for key, value in document.items():
        comment = "".join(f"# {line}\n" for line in _COMMENTS.get(key, "").splitlines())
        text = yaml.dump(
            {key: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100
        )
        sections.append(comment + text)
    if unused_requirements:
        lines = ["# Neither installed nor needed when this assignment was imported:"]
        lines += [] if config.requirements else ["# requirements:"]
        lines += [f"#  - {text}" for text in unused_requirements]
        index = list(document).index("requirements") + 1 if config.requirements else -1
        sections.insert(index, "\n".join([*lines, ""]))
    return "\n".join(sections)


def _convert_value(value: Any) -> Any:
    match value:
        case Struct():
            return {
                field.encode_name: _convert_value(getattr(value, field.name))
                for field in msgspec.structs.fields(value)
                if getattr(value, field.name) != _get_default(field)
            }
        case list() | tuple():
            return [_convert_value(item) for item in value]
        case dict():
            return {key: _convert_value(item) for key, item in value.items()}
        case float():
            return int(value) if value.is_integer() else round(value, 10)
        case _:
            return value


def _get_default(field: msgspec.structs.FieldInfo) -> object:
    return field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
