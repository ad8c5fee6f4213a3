"""Checking an assignment's requirements. A missing package is never a student's fault."""

lazy from importlib import metadata

lazy from packaging.requirements import InvalidRequirement, Requirement

from grader.util.errors import InputError, InternalError


def require_installed(requirements: list[str]) -> None:
    """Raise InternalError unless each of the PEP 508 `requirements` is satisfied."""
    for text in requirements:
        try:
            requirement = Requirement(text)
            if requirement.marker and not requirement.marker.evaluate():
                continue
            version = metadata.version(requirement.name)
        except InvalidRequirement:
            raise InputError(
                "config.yaml: requirements: expected a package such as scikit-learn>=1.4, "
                f"found {text!r}"
            ) from None
        except metadata.PackageNotFoundError:
            version = None
        if not (version and requirement.specifier.contains(version, prereleases=True)):
            status = f"version {version} is installed" if version else "it is not installed"
            raise InternalError(
                f'the assignment needs {text}, but {status}. Run: pip install "{text}"'
            )
