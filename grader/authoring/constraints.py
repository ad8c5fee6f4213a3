"""Pinning requirements to the installed versions, with which the key was built."""

import importlib.metadata
from collections.abc import Iterable, Iterator
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from grader.analysis.dependencies import find_reachable

type _Dependency = tuple[str, str]  # a distribution, and one of its extras or ""


def pin_requirements(requirements: Iterable[str]) -> list[str]:
    """Return `name==version` for `requirements` and their transitive dependencies, if installed.

    The result is a constraints file, so a pin for another platform's dependency installs nothing.
    """
    pins = set()

    def pin_distribution(dependency: _Dependency) -> Iterator[_Dependency]:
        """Record the pin of `dependency`, and yield its dependencies."""
        name, extra = dependency
        with suppress(importlib.metadata.PackageNotFoundError):
            distribution = importlib.metadata.distribution(name)
            # PyPI has no local versions, such as 2.9.0+cpu.
            pins.add(f"{name}=={Version(distribution.version).public}")
            yield from _select_dependencies(distribution.requires or [], extra)

    find_reachable(_select_dependencies(requirements, extra=""), pin_distribution)
    return sorted(pins)


def _select_dependencies(requirements: Iterable[str], extra: str) -> Iterator[_Dependency]:
    """Yield the `requirements` whose markers hold on this machine for `extra`."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
            name = canonicalize_name(requirement.name)
            yield from ((name, required_extra) for required_extra in ("", *requirement.extras))
