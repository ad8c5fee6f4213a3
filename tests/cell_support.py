"""Writing master notebooks with test cells, and the notebooks that students hand in."""

import json

import nbformat

from support import read_grades, run_batch, run_grader, write_class, write_files


def make_code_cell(source, *tags, id=None, **metadata):
    cell = nbformat.v4.new_code_cell(source, metadata={"tags": list(tags)} | metadata)
    cell.id = id or cell.id
    return cell


def make_solution_cell(source, *tags):
    return make_code_cell(f"# BEGIN SOLUTION\n{source}\n# END SOLUTION", *tags)


def serialize_cells(*cells):
    """Return a notebook's JSON. A string is a code cell."""
    cells = [make_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return json.dumps(nbformat.v4.new_notebook(cells=cells))


def write_workspace(directory, points_by_part, notebooks, settings=""):
    parts = [{"id": id, "name": id, "points": points} for id, points in points_by_part.items()]
    files = {f"solutions/{name}": serialize_cells(*cells) for name, cells in notebooks.items()}
    config = f"title: Cells\n{settings}\nparts:\n" + "".join(f"- {json.dumps(p)}\n" for p in parts)
    return write_files(directory, files | {"config.yaml": config})


def build_workspace(*arguments, **options):
    workspace = write_workspace(*arguments, **options)
    run_grader("build", cwd=workspace, status=0)
    return workspace


def grade_students(workspace, directory, students, part_ids):
    """Return the output directory, and each student's scores in the order of `part_ids`."""
    run_batch(write_class(directory / "class", students), directory / "out", cwd=workspace)
    rows = read_grades(directory / "out").items()
    return directory / "out", {name: [float(row[id]) for id in part_ids] for name, row in rows}
