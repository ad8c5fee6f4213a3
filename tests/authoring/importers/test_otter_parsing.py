"""What the Otter importer makes of a master, before anything runs."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.authoring.importers.otter.markers import Region, split_regions
from grader.util.errors import InputError
from otter_support import (
    MINIMAL_QUESTION,
    list_cell_texts,
    make_block,
    make_code,
    make_configured_test,
    make_markdown,
    make_master,
    make_notebook,
    make_question,
    make_raw,
    read_master,
)


def make_stub(code):
    items = split_regions("cell", code)
    return "\n".join(line for x in items for line in (x.stub if isinstance(x, Region) else [x]))


def list_solution_cells(assignment):
    return list_cell_texts(assignment.files["solutions/lab.ipynb"])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("a, b = f(c=1) # SOLUTION", "a, b = ..."),
        ("  t.loc[t.a == 1, 'b'] = t[t.c == 2] #SOLUTION", "  t.loc[t.a == 1, 'b'] = ..."),
        ("    return f(c=1) # SOLUTION", "    ..."),
        ("a == secret # SOLUTION", "..."),
        ("a += 1 # SOLUTION", "..."),
        ("a = 1 # solution", "a = 1 # solution"),
        ("a = 1 # SOLUTION NO PROMPT\nseed(1) # SEED\nb", "b"),
        ("if a:\n  # BEGIN SOLUTION\n  b\n  # END SOLUTION", "if a:\n  ..."),
        ("# BEGIN SOLUTION NO PROMPT\nb\n# END SOLUTION", ""),
        ('""" # BEGIN PROMPT\nb = ...\n"""; # END PROMPT', "b = ..."),
    ],
)
def test_markers_give_otters_stub(code, expected):
    assert make_stub(code) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                "given = 1",
                "x = secret # SOLUTION",
                "  f(secret, k=1) #SOLUTION",
                "x[0] = secret[y == 1] # SOLUTION",
                "secret # SOLUTION NO PROMPT",
                "# BEGIN SOLUTION\nsecret\n# END SOLUTION",
                "# BEGIN SOLUTION NO PROMPT\nsecret # END SOLUTION",
                '""" # BEGIN PROMPT\ngiven = ...\n""" # END PROMPT',
            ]
        )
    )
)
def test_any_sequence_of_markers_separates_solution_and_stub(pieces):
    code = "\n".join(pieces)
    regions = [item for item in split_regions("cell", code) if isinstance(item, Region)]
    assert "secret" not in make_stub(code)
    assert make_stub(code).count("given") == code.count("given")
    assert str([region.solution for region in regions]).count("secret") == code.count("secret")


@pytest.mark.parametrize(
    ("question_points", "test_points", "part_points", "stated_points"),
    [
        (None, [None, None], 1, []),
        (None, [0, None, None], 1, [0, 0.5, 0.5]),
        (None, [2, None], 2, [2, 0]),
        (5, [2, None, None], 5, [2, 1.5, 1.5]),
        (5, [1, 2], 3, [1, 2]),
        ([3, 1], [7, None], 4, [3, 1]),
        ({"each": 2}, [None, None, None], 6, []),
    ],
)
def test_points_are_resolved_as_in_otter(
    tmp_path, question_points, test_points, part_points, stated_points
):
    tests = [make_configured_test(f"points: {json.dumps(p)}", "assert x") for p in test_points]
    question = make_question(f"name: q\npoints: {json.dumps(question_points)}", "x = 1", *tests)
    assignment = read_master(tmp_path, make_notebook(*question))
    assert assignment.config.parts[0].points == part_points
    texts = [text for text in list_solution_cells(assignment) if text.startswith("# points:")]
    assert [float(text.split()[2]) for text in texts] == stated_points


def test_scaled_points_add_up_to_points_possible(tmp_path):
    questions = [*make_question(f"name: q{n}", "x = 1", make_code("assert x")) for n in range(3)]
    assignment = read_master(tmp_path, make_master("generate: {points_possible: 10}", *questions))
    assert [part.points for part in assignment.config.parts] == [3.33, 3.34, 3.33]


def test_expected_output_leaves_out_warnings(tmp_path):
    outputs = [{"name": "stderr", "text": "Warning\n"}, {"name": "stdout", "text": "a\n\nb\n"}]
    question = make_question("name: q", "x = 1", make_code("show(x)", outputs=outputs))
    texts = list_solution_cells(read_master(tmp_path, make_notebook(*question)))
    assert texts[-1] == "show(x)\n# Output:\n# a\n#\n# b"


def test_fences_stand_in_for_raw_cells(tmp_path):
    opening = "Intro\n```otter\n# begin question\nname: q\n```\n\nAsk\n```otter\n# BEGIN TESTS\n```"
    closing = "```otter\n# END TESTS\n```\nHint\n```otter\n# END QUESTION\n```"
    master = make_notebook(make_markdown(opening), make_code("assert 1"), make_markdown(closing))
    texts = list_solution_cells(read_master(tmp_path, master))
    assert texts == ["Intro", "Ask", "Hint", "assert 1"]


def test_settings_and_requirements_may_lie_above_the_master(tmp_path):
    files = {
        "../course.yml": "requirements: ../needs.txt\ngenerate: {seed: 1, points_possible: 9}",
        "../needs.txt": "alpha",
        "env.yml": "dependencies: [conda-forge::beta=1.2, {pip: [gamma]}]",
    }
    master = make_master(
        "config_file: ../course.yml\nenvironment: env.yml\ngenerate: {seed: 2}", *MINIMAL_QUESTION
    )
    assignment = read_master(tmp_path / "lab", master, files)
    assert assignment.requirements == ["alpha", "beta=1.2", "gamma"]
    assert (assignment.config.notebook_tests.seed, assignment.config.max_score) == (2, 9)


def test_listed_files_take_their_roles(tmp_path):
    master = make_master(
        "files: [shared/maps, a/b.csv, lab.ipynb, ../outside.txt, gone.csv]\n"
        "autograder_files: [key.csv]\nstudent_files: [model.py]\nexport_cell: {files: [plot.png]}",
        make_code("open('unlisted.csv')"),
        *MINIMAL_QUESTION,
    )
    names = [
        "shared/maps/x.txt",
        "a/b.csv",
        "key.csv",
        "model.py",
        "../outside.txt",
        "unlisted.csv",
    ]
    assignment = read_master(tmp_path / "lab", master, dict.fromkeys(names, ""))
    assert sorted(assignment.files) == [
        *("data/a/b.csv", "data/maps/x.txt"),
        *("solutions/key.csv", "solutions/lab.ipynb", "solutions/model.py"),
    ]
    assert assignment.config.hidden_test_files == ["key.csv"]
    assert assignment.config.submitted_files == ["model.py", "plot.png"]
    for name in ("lab.ipynb is listed", "../outside.txt", "gone.csv", "unlisted.csv"):
        assert name in "\n".join(assignment.omissions)


def test_everything_that_is_dropped_is_listed(tmp_path):
    master = make_master(
        "plugins: [spy]\ngenerate: {score_threshold: 0.5, show_hidden: true}",
        make_code("# ignore warnings\nimport warnings"),
        make_code("# BEGIN PLUGIN\nplugin: spy\n# END PLUGIN"),
        *make_question("name: untested\npoints: 4\nformat: image", "x = 1 # SEED"),
        *make_question(
            "name: q\nmanual: true",
            "x = 1",
            make_configured_test("success_message: Yes!", "x == 1"),
        ),
    )
    omissions = "\n".join(read_master(tmp_path, master).omissions)
    for expected in [
        *("plugins, generate.show_hidden", "score_threshold", "# ignore warnings", "a plugin"),
        *("earn no points: untested", "format", "SEED", "success_message", "no saved output"),
        "manual questions have tests",
    ]:
        assert expected in omissions


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (make_block("TESTS"), "cell 1: expected # BEGIN QUESTION before # BEGIN TESTS"),
        ([*MINIMAL_QUESTION[:3], make_raw("# END QUESTION")], "expected # END SOLUTION"),
        ([make_raw("# BEGIN QUESTION\npoints: 1")], "missing required field `name`"),
        ([make_raw("# BEGIN QUESTION\nname: [")], "not valid YAML"),
        ([make_raw("# BEGIN QUESTION\nname: !!python/name:os.getcwd")], "not valid YAML"),
        ([make_markdown("```otter\n# BEGIN QUESTION")], "not closed"),
        (make_question("name: q", "x", make_markdown("Text")), "only code cells"),
        (make_question("name: q", "# BEGIN SOLUTION\nx"), "has no # END SOLUTION"),
        (make_question("name: q\npoints: [1, 2]", "x", make_code("x")), "2 points for 1 tests"),
        (
            make_question("name: q\npoints: 1", "x", make_configured_test("points: 2", "x")),
            "have 2 points, but it has only 1",
        ),
    ],
)
def test_invalid_master_is_refused(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        read_master(tmp_path, make_notebook(*cells))
