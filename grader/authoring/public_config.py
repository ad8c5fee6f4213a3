"""The config.yaml that leaves the instructor's workspace: without comments or staff settings."""

from collections.abc import Collection
from typing import Any

import yaml

from grader.model.answer_key import AnswerKey


class _IndentedDumper(yaml.BaseDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def strip_private_settings(config: bytes, key: AnswerKey, for_autograder: bool = False) -> bytes:
    """Return `config` without its comments, and without the settings that only staff may read.

    An autograder keeps the settings that it grades with. This rewrites YAML's node tree, which has
    no comments, but does keep the order and the spelling of values.
    """
    root: Any = yaml.compose(config, yaml.BaseLoader)
    settings = _index_values(root)
    _remove_keys(root, ["container_image", *([] if for_autograder else ["gradescope_visibility"])])
    _remove_keys(root, ["test_files", "hidden_test_files"])  # the key has the files and the tests
    if late := settings.get("late"):
        _remove_keys(late, ["earlier_results"])
    for part in settings["parts"].value:
        _remove_keys(part, ["tests", "hidden_tests", "rubric", "marker_note"])
        part_key = key.parts.get(_index_values(part)["id"].value)
        if part_key and part_key.only_hidden and not for_autograder:
            _remove_keys(part, ["partial_credit"])  # the ids of its mistakes hint at the answer
    return yaml.serialize(root, Dumper=_IndentedDumper, allow_unicode=True, width=100).encode()


def _index_values(mapping: yaml.MappingNode) -> dict[str, Any]:
    return {key.value: value for key, value in mapping.value}


def _remove_keys(mapping: yaml.MappingNode, names: Collection[str]) -> None:
    mapping.value = [(key, value) for key, value in mapping.value if key.value not in names]
