"""Students in plain directories who share a name are never merged without a question."""

import shutil

import pytest

from review_support import CORRECT_FILES, CRASHING_FILES, create_assignment
from support import (
    SANDBOX_FLAGS,
    read_scores,
    read_suggested_commands,
    run_grader,
    write_class,
    write_files,
)

MONDAY = {"al": CORRECT_FILES, "chen": CORRECT_FILES}
# Merged with Monday's namesake, this student would score on the other's rms.py.
TUESDAY = {"bo": CORRECT_FILES, "chen": {"helpers.py": "", "rms.py": "def mean(x): return 0\n"}}


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return create_assignment(tmp_path_factory.mktemp("namesakes") / "course", extra_config="")


@pytest.fixture
def course(assignment, tmp_path):
    return shutil.copytree(assignment, tmp_path / "course")


def grade_class(course, *arguments, status=0):
    return run_grader("batch", *arguments, "--out=out", *SANDBOX_FLAGS, cwd=course, status=status)


def list_suggestions(course, *arguments):
    """Return the commands that a refused batch suggests, and check that it changed no file."""

    def read_files():
        paths = (course / "out").glob("[!.]*")
        return {path: path.read_bytes() for path in paths if path.is_file()}

    files = read_files()
    commands = read_suggested_commands(grade_class(course, *arguments, status=2))
    assert read_files() == files
    return commands


def test_each_class_unpacked_at_one_path_becomes_a_section(course):
    grade_class(course, write_class(course / "inbox", MONDAY))
    for students in (TUESDAY, {"cy": CORRECT_FILES, "chen": CRASHING_FILES}):
        shutil.rmtree(course / "inbox")
        commands = list_suggestions(course, write_class(course / "inbox", students))
        run_grader(*commands[0], cwd=course, status=0)
    expected = {"chen (inbox)": "0", "chen (inbox-2)": "0"}
    assert read_scores(course / "out") == dict.fromkeys(["al", "bo", "chen", "cy"], "10") | expected


def test_two_sources_with_a_common_name_need_a_flag(course):
    sources = [write_class(course / "mon", MONDAY), write_class(course / "tue", TUESDAY)]
    as_sections, as_resubmission = list_suggestions(course, *sources)
    assert as_sections[-2:] == ["--section=mon", "--section=tue"]
    run_grader(*as_sections, cwd=course, status=0)
    scores = {"al": "10", "bo": "10", "chen (mon)": "10", "chen (tue)": "0"}
    assert read_scores(course / "out") == scores
    shutil.rmtree(course / "out")
    merged = run_grader(*as_resubmission, cwd=course, status=0)
    assert "handed in again:\n  chen\n" in merged.stdout


def test_resubmission_needs_no_flag_without_new_students(course):
    grade_class(course, write_class(course / "class", MONDAY))
    grade_class(course, write_class(course / "late", {"chen": CRASHING_FILES}))
    assert read_scores(course / "out") == {"al": "10", "chen": "0"}
    fixed_files = {"rms.py": CORRECT_FILES["rms.py"] + "# fixed\n"}
    grade_class(course, write_class(course / "class", {"chen": fixed_files}))
    grade_class(course, write_class(course / "class", {"di": CORRECT_FILES}))
    assert read_scores(course / "out") == dict.fromkeys(["al", "chen", "di"], "10")


def test_section_at_an_earlier_path_is_not_merged(course):
    grade_class(course, inbox := write_class(course / "inbox", MONDAY))
    on_top = list_suggestions(course, write_class(inbox, TUESDAY))
    assert [command[-1] for command in on_top] == ["--same-students"]
    shutil.rmtree(inbox)
    without_new_names = list_suggestions(course, write_class(inbox, {"chen": TUESDAY["chen"]}))
    run_grader(*without_new_names[0], cwd=course, status=0)
    assert read_scores(course / "out") == {"al": "10", "chen": "10", "chen (inbox)": "0"}


def test_directory_around_a_classmate_needs_a_flag(course):
    source = write_class(course / "class", MONDAY | {"second round/chen/hw": CRASHING_FILES})
    as_student, as_section = list_suggestions(course, source)
    assert (as_student[-1], as_section[-1]) == tuple(
        f"--as-{kind}=second round" for kind in ("student", "section")
    )
    run_grader(*as_student, cwd=course, status=0)
    grade_class(course, source)
    assert read_scores(course / "out") == {"al": "10", "chen": "10", "second round": "0"}


def test_sections_split_merged_namesakes_and_later_work_names_one(course):
    write_class(course / "both/mon", MONDAY)
    write_class(course / "both/tue", TUESDAY | {"chen": CRASHING_FILES})
    grade_class(course, "both/mon", "both/tue", "--same-students")
    grade_class(course, "both", "--sections")
    scores = {"al": "10", "bo": "10", "chen (mon)": "10", "chen (tue)": "0"}
    assert read_scores(course / "out") == scores

    fixed_files = {"rms.py": CORRECT_FILES["rms.py"] + "# fixed\n"}
    late = write_class(course / "late", {"chen": fixed_files})
    flags = [command[-1] for command in list_suggestions(course, late)]
    assert flags == ["--section=mon", "--section=tue"]
    # With a student from each section in SOURCE, no one section is right for all of it.
    write_class(late, {"al": fixed_files, "bo": fixed_files})
    assert list_suggestions(course, late) == []
    (late / "chen").rename(late / "chen (tue)")
    grade_class(course, late)
    assert read_scores(course / "out") == dict.fromkeys(scores, "10")


def test_replace_removes_file_that_a_new_attempt_would_carry_over(course):
    source = write_class(course / "class", MONDAY)
    grade_class(course, source)
    write_files(source, {"chen/rms.py": "def mean(x): return 0\n"})
    assert "replaced:\n  chen\n" in grade_class(course, source, "--replace").stdout
    assert read_scores(course / "out") == {"al": "10", "chen": "0"}


def test_known_student_alone_in_source_is_not_read_as_a_class(course):
    grade_class(course, write_class(course / "class", MONDAY))
    files = dict.fromkeys(["mail/al/first.py", "mail/al/second.py"], CRASHING_FILES["rms.py"])
    write_files(course, files)
    run_grader(*list_suggestions(course, "mail")[0], cwd=course, status=0)
    assert read_scores(course / "out") == {"al": "0", "chen": "10"}


def test_section_under_a_new_name_keeps_its_students(course):
    write_class(course / "both/mon", MONDAY)
    write_class(course / "both/tue", TUESDAY)
    grade_class(course, "both/mon", "both/tue", "--section=inbox", "--section=tue.zip")
    scores = read_scores(course / "out")
    write_class(course / "both/tue", {"bo": CRASHING_FILES})
    grade_class(course, "both", "--sections")
    assert read_scores(course / "out") == scores | {"bo": "0"}
