"""Of several files that define a function, one counts for all of its parts."""

from answers import COST, GRADIENT, TEXTBOOK, define_cost, define_sigmoid
from support import (
    build_notebook,
    read_grades,
    read_report,
    read_scores,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

RIGHT_COST = define_cost(grad=f"3 * {GRADIENT}")["cost_function.py"]
RIGHT_GRADIENT = define_cost(f"3 * {COST}")["cost_function.py"]
BOTH_WRONG = define_cost(f"3 * {COST}", f"3 * {GRADIENT}")["cost_function.py"]
GUESSING_ASSIGNMENT = {
    "config.yaml": "title: Guess\nprovided: [answers.py]\n"
    "parts:\n  - {id: answer, name: Answer, points: 5}\n",
    "solutions/quiz.py": "# BEGIN SOLUTION\ncount = 3\n# END SOLUTION\n",
    "assignment/answers.py": "from quiz import count\n\ndef get_count():\n    return count\n",
    "solutions/cases.py": """from answers import get_count
from grader.authoring import Case, Part

answer = Part("answer", get_count)

@answer.hidden_cases
def generate_cases(rng):
    yield Case()
""",
}


def test_file_that_passes_most_public_cases_counts_for_all_parts(tmp_path):
    students = {
        "tie": {"cost_function.py": RIGHT_GRADIENT, "other.py": RIGHT_COST},
        "better": {"cost_function.py": BOTH_WRONG, "other.py": RIGHT_COST},
        "best": {
            "cost_function.py": RIGHT_COST,
            "a.py": RIGHT_GRADIENT,
            "b.py": TEXTBOOK["cost_function.py"],
        },
        "dependency": define_sigmoid("z") | {"old.py": TEXTBOOK["sigmoid.py"]},
    }
    source = write_class(tmp_path / "class", {n: TEXTBOOK | files for n, files in students.items()})
    run_batch(source, out := tmp_path / "out")
    grades = read_grades(out)
    assert {n: (row["cost"] != "0", row["gradient"] != "0") for n, row in grades.items()} == {
        "tie": (False, True),
        "better": (True, False),
        "best": (True, True),
        "dependency": (True, True),
    }
    assert grades["dependency"]["score"] == "100"
    for student, note in {
        "tie": "Graded cost_function from cost_function.py, not from other.py",
        "best": "from b.py, not from cost_function.py, a.py: it passes more of the public cases",
    }.items():
        assert note in read_report(out, student)
        assert note in grades[student]["note"]
    assert run_submit(source / "tie", "--part", "cost")["score"] == 0


def test_more_files_earn_no_more_guesses_at_a_hidden_answer(tmp_path):
    workspace = write_files(tmp_path / "workspace", GUESSING_ASSIGNMENT)
    run_grader("build", cwd=workspace, status=0)
    guesses = {f"draft_v{n}.py": f"count = {n}" for n in range(5)}
    students = {"guesser": guesses, "right": guesses | {"quiz.py": "count = 3"}}
    # The slice omits the assignment through `alias`, so only the full run sees the second value.
    source = "box = [{}]\nalias = box\nalias[0] = {}\ncount = box[0]"
    for student, cell in {
        "right_in_slice": source.format(3, 4),
        "right_in_full_run": source.format(4, 3),
        "no_answer_in_full_run": source.format(3, None),
    }.items():
        students[student] = {"quiz.ipynb": build_notebook(cell)}
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == {
        "guesser": "0",
        "right": "5",
        "right_in_slice": "0",
        "right_in_full_run": "5",
        "no_answer_in_full_run": "5",
    }
    assert "Graded count from draft_v0.py, not from" in read_report(tmp_path / "out", "guesser")
