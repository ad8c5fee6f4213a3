"""Builds Otter master notebooks and hand-ins, without Otter."""

import json

from grader.authoring.importers import otter
from grader.authoring.importers.source import open_source
from support import write_files


def make_raw(text):
    return {"cell_type": "raw", "source": text, "metadata": {}}


def make_markdown(text, *tags):
    return {"cell_type": "markdown", "source": text, "metadata": {"tags": tags}}


def make_code(text, result=None, **fields):
    outputs = [] if result is None else [{"data": {"text/plain": result.splitlines(True)}}]
    return {"cell_type": "code", "source": text, "metadata": {}, "outputs": outputs} | fields


def make_block(name, *cells):
    return [make_raw(f"# BEGIN {name}"), *cells, make_raw(f"# END {name}")]


def make_question(settings, solution, *tests):
    """Return a question's cells. `solution` is a cell, or the text of a code cell."""
    return [
        make_raw(f"# BEGIN QUESTION\n{settings}"),
        make_markdown(f"The question with {settings.splitlines()[0]}."),
        *make_block("SOLUTION", make_code(solution) if isinstance(solution, str) else solution),
        *(make_block("TESTS", *tests) if tests else []),
        make_raw("# END QUESTION"),
    ]


def make_configured_test(settings, code, result=None):
    header = f'""" # BEGIN TEST CONFIG\n{settings}\n"""; # END TEST CONFIG'
    return make_code(f"{header}\n{code}", result)


def make_notebook(*cells):
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


def make_master(settings, *cells):
    return make_notebook(make_raw(f"# ASSIGNMENT CONFIG\n{settings}"), *cells)


def make_hand_in(*code_cells):
    """Return a notebook that was begun on Otter's handout."""
    first_cell = '# Initialize Otter\nimport otter\ngrader = otter.Notebook("lab.ipynb")'
    return make_notebook(*map(make_code, [first_cell, *code_cells, "grader.export(pdf=False)"]))


def read_master(directory, master, files=None):
    """Return the ImportedAssignment of `master`, with all its omissions."""
    write_files(directory, {"lab.ipynb": master} | (files or {}))
    with open_source(directory / "lab.ipynb") as source:
        assignment = otter.read_assignment(source)
    assignment.omissions += source.omissions
    return assignment


def list_cell_texts(notebook):
    return ["".join(cell["source"]) for cell in json.loads(notebook)["cells"]]


MINIMAL_QUESTION = make_question("name: q1", "x = 2 # SOLUTION", make_code("assert x == 2"))
