"""A manual grade follows the work that it judged, through new attempts and edits of config.yaml."""

import getpass
import json
import shutil

import pytest

from grader.course.class_grades import load_class_grades
from grader.course.database.connection import open_database
from review_support import (
    CORRECT_FILES,
    MANUAL_PART_CONFIG,
    create_assignment,
    make_answer_file,
    make_submission,
    serve_review,
)
from support import (
    SANDBOX_FLAGS,
    read_grades,
    read_report,
    replace_in_file,
    run_batch,
    run_grader,
    write_class,
    write_files,
)

STALE = "changed since it was marked"


class Course:
    def __init__(self, directory, config=MANUAL_PART_CONFIG):
        self.root = create_assignment(directory / "course", config)
        self.out, self._download_count = self.root / "results", 0

    def grade(self, students=None, *options):
        """Run a batch, on a new download if there are `students`, and return its output."""
        if not students:
            return self.run("batch", "--out", self.out, *SANDBOX_FLAGS).stdout
        self._download_count += 1
        source = write_class(self.root.parent / f"download {self._download_count}", students)
        return run_batch(source, self.out, *options, cwd=self.root).stdout

    def run(self, *arguments, status=0):
        return run_grader(*arguments, cwd=self.root, status=status)

    def edit_config(self, old, new):
        replace_in_file(self.root / "config.yaml", old, new)

    def load_grades(self):
        with open_database(self.out) as database:
            return load_class_grades(database)

    def get_scores(self, part_id):
        rows = self.load_grades().rows
        return {row.grade.student: row.grade.part_scores.get(part_id) for row in rows}

    def get_answers(self, part_id="why"):
        rows = self.load_grades().rows
        return {row.grade.student: row.record.manual_answers[part_id].text for row in rows}


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


def build_notebook_answer(text):
    cells = [{"cell_type": "markdown", "source": f"# Why\n{text}"}]
    return {"answers.ipynb": json.dumps({"nbformat": 4, "cells": cells})}


def test_mark_stands_until_its_own_code_changes(course):
    code = "from tools import root\n\ndef rms(x):\n    return root((x**2).mean())\n"
    tools = "def root(x):\n    return x**0.5\n"
    uploads = {
        "answer": make_answer_file("New."),
        "layout": {"rms.py": code.replace("\n", " \r\n\r\n") + "# A test\nprint(1)\n"},
        "neighbour": {"tools.py": tools + "def unused():\n    pass\n"},
        "helper": {"tools.py": tools.replace("0.5", "(1 / 2)")},
        "definition": {"rms.py": code.replace("x**2", "x * x")},
    }
    course.grade({name: {"rms.py": code, "tools.py": tools} for name in uploads})
    with serve_review(course.out) as server:
        for name in uploads:
            server.save_grade(name, "rms", score="4", comment="Not vectorised.")
    output = course.grade(uploads)
    expected = dict.fromkeys(uploads, 4) | {"helper": 10, "definition": 10}
    assert course.get_scores("rms") == expected
    assert f"{STALE}:\n  definition: rms\n  helper: rms\n\n" in output
    assert "Not vectorised." in read_report(course.out, "answer")
    edit = course.load_grades().manual_grades.latest_edit
    assert (edit.marker, edit.content.max_score, bool(edit.time)) == (getpass.getuser(), 10, True)


def test_points_for_a_failure_do_not_cap_a_part_that_other_code_fixed(course):
    code = "POWER = 1\n\ndef rms(x):\n    return (x**2).mean() ** POWER\n"
    course.grade({"ada": {"rms.py": code}})
    with serve_review(course.out) as server:
        server.save_grade("ada", "rms", individual=True, score="6")
    assert STALE in course.grade({"ada": {"rms.py": code.replace("= 1", "= 0.5")}})
    assert course.get_scores("rms") == {"ada": 10}


def test_marks_follow_the_work_when_a_namesake_arrives(course):
    first, second = make_submission("Monday."), make_submission("Tuesday.")
    course.grade({"chen": first})
    with serve_review(course.out) as server:
        server.save_grade("chen", score="3")
    course.grade({"mon/chen": first, "tue/chen": second}, "--sections")
    assert course.get_scores("why") == {"chen (mon)": 3, "chen (tue)": None}


def test_marks_on_unchanged_work_stand_after_a_fix_by_email(course):
    directories = {"1-9 - Ada - Mar 1, 2031 915 PM": "a", "2-9 - Bo - Mar 1, 2031 915 PM": "b"}
    wrong = {"rms.py": "def rms(x):\n    return 0\n"}
    course.grade({name: wrong | make_answer_file(text) for name, text in directories.items()})
    with serve_review(course.out) as server:
        server.save_grade("Ada", score="3", comment="Nearly.")
        server.save_grade("Bo", score="2")
    write_files(course.out, {"overrides.csv": "student,same_as\nAda,ada mail\nBo,bo mail\n"})
    course.grade({"ada mail": make_submission("a"), "bo mail": make_submission("another answer")})
    grades = read_grades(course.out)
    assert (grades["Ada"]["score"], STALE in grades["Ada"]["note"]) == ("13", False)
    assert (grades["Bo"]["status"], STALE in grades["Bo"]["note"]) == ("needs_marking", True)
    assert "Nearly." in read_report(course.out, "Ada")
    with serve_review(course.out) as server:
        server.save_grade("Ada")  # clears the mark
        server.save_grade("Bo", score="5")
    assert course.get_scores("why") == {"Ada": None, "ada mail": None, "Bo": 5, "bo mail": 5}


def test_answer_is_carried_over_past_an_untouched_form_or_a_missing_notebook(tmp_path):
    how = "  - {id: how, name: How, points: 1, manual: true, file: answers.md, cell: How}\n"
    course = Course(tmp_path, MANUAL_PART_CONFIG + "    cell: Why\n" + how)
    form = "# Why\nSay why.\n# How\nSay how.\n"
    write_files(course.root / "assignment", make_answer_file(form))
    answered = make_submission(form.replace("Say why.", "Mine."))
    new_code = {"rms.py": "def rms(x):\n    return (x * x).mean() ** 0.5\n"}
    first = dict.fromkeys(("form", "form only", "other answer"), answered)
    first |= dict.fromkeys(
        ("notebook", "rewritten"), CORRECT_FILES | build_notebook_answer("Mine.")
    )
    course.grade(first)
    with serve_review(course.out) as server:
        server.save_grade("form", score="4")  # the group of all five
    output = course.grade(
        {
            "form": new_code | make_answer_file(form.replace("\n", "\r\n")),
            "form only": make_answer_file(form),
            "notebook": new_code | make_answer_file(form),
            "other answer": make_answer_file(form.replace("Say how.", "Thus.")),
            "rewritten": build_notebook_answer("Better."),
        }
    )
    assert course.get_answers() == dict.fromkeys(first, "Mine.") | {"rewritten": "Better."}
    assert course.get_answers("how")["other answer"] == "Thus."
    assert course.get_scores("why") == dict.fromkeys(first, 4) | {"rewritten": None}
    assert f"{STALE}:\n  rewritten: why\n\n" in output
    assert "Graded attempt 1 of 2" in read_grades(course.out)["form only"]["note"]
    assert "Mine." in (course.out / "code/form/answers.md").read_text()
    assert (course.out / "code/notebook/answers.ipynb").is_file()


def test_manual_part_that_is_added_later_finds_its_answers(tmp_path):
    course = Course(tmp_path, "")
    course.grade({"ada": make_submission("Kept.")})
    shutil.rmtree(tmp_path / "download 1")
    course.edit_config("points: 10\n", "points: 10\n" + MANUAL_PART_CONFIG)
    course.grade()
    assert course.get_answers() == {"ada": "Kept."}


def test_marks_keep_their_share_of_the_points(course):
    course.grade({name: make_submission(name) for name in ("full", "item", "later", "typed")})
    with serve_review(course.out) as server:
        server.save_grade("full", score="5")
        server.save_grade("item", deductions=["Too vague"])
        server.save_grade("typed", score="3")
        outdated_subject = server.get_form_subject("later")
        course.edit_config("points: 5", "points: 2")
        assert course.get_scores("why") == {"full": 2, "item": 1.6, "later": None, "typed": 1.2}
        course.edit_config("points: 2\n", "points: 10\n")
        assert server.send_request("grade", outdated_subject | {"score": "3"})[0] == 400
        server.save_grade("later", deductions=["Too vague"])
        page = server.send_request(f"part?part=why&student={server.get_student_key('typed')}")[1]
    assert 'value="6"> of 10' in page
    assert course.get_scores("why") == {"full": 10, "item": 8, "later": 8, "typed": 6}

    course.edit_config("vague: 1", "vague: 3")
    output = course.grade()
    assert "item: 18/20 -> 17/20" in output and '"Too vague" costs 3, not 2' in output
    course.edit_config("Too vague", "Renamed")
    assert course.get_scores("why")["item"] == 7


def test_marks_of_a_renamed_part_are_listed_and_can_be_moved(course):
    course.grade({name: make_submission(name) for name in ("ada", "bo")})
    with serve_review(course.out) as server:
        server.save_grade("ada", deductions=["Too vague"])
    course.edit_config("id: why", "id: reason")
    output = course.grade()
    assert "ada: 14/15 -> no score" in output and "The part why was renamed to reason" in output
    assert "--rename-part why NEW_ID" in output
    assert "--rename-part why NEW_ID" in (course.out / "index.html").read_text("utf-8")
    for ids in (("rms", "reason"), ("why", "typo")):
        course.run("review", course.out, "--rename-part", *ids, status=2)
    course.run("review", course.out, "--rename-part", "why", "reason")
    assert read_grades(course.out)["ada"]["score"] == "14"
    assert not course.load_grades().warnings
