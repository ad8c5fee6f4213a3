"""Releasing assignments, editing master notebooks and faking installed distributions."""

import zipfile

import nbformat

from support import run_grader, write_files

PLACEHOLDER = "raise NotImplementedError"


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def release_handout(workspace, *arguments):
    """Return the files of a new `workspace`/handout.zip."""
    run_grader("release", "--force", *arguments, cwd=workspace, status=0)
    return read_zip(workspace / "handout.zip")


def append_master_cells(workspace, *cells, **metadata):
    """Add `cells` and `metadata` to the master notebook of `init --new --notebook`."""
    master = nbformat.read(path := workspace / "solutions/rms.ipynb", 4)
    master.cells += cells
    master.metadata |= metadata
    nbformat.write(master, path)


def append_text(path, text):
    with open(path, "a", encoding="utf-8") as file:
        file.write(text)


def write_distribution(directory, name, version, *requirements):
    """Write the metadata of an installed distribution into `directory`, and return `directory`."""
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    fields += [f"Requires-Dist: {requirement}" for requirement in requirements]
    return write_files(directory, {f"{name}-{version}.dist-info/METADATA": "\n".join(fields)})
