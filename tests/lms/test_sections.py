"""Which directories of a download are students, which are sections, and which need a flag."""

lazy import resource

import psutil
import pytest

from answers import ALL_IN_ONE, TEXTBOOK
from downloads import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, WRONG_SOLUTION, build_zip
from grader.lms.download import read_download
from grader.lms.layout import Layout
from grader.util.errors import AmbiguousInputError, InputError
from support import (
    SANDBOX_FLAGS,
    build_notebook,
    linux_only,
    prefix_paths,
    read_scores,
    read_suggested_commands,
    run_batch,
    run_grader,
    write_files,
)

CONTENT_BY_SUFFIX = {
    "ipynb": build_notebook(*ALL_IN_ONE),
    "py": "\n".join(ALL_IN_ONE),
    "zip": build_zip(TEXTBOOK),
    "png": "image",
    "csv": "1,2",
}


def build_files(paths):
    """Put a whole solution at each of the comma-separated `paths`, unless it is a data file."""
    files = {}
    for path in paths.split(", "):
        content = CONTENT_BY_SUFFIX.get(path.rpartition(".")[2])
        files |= {path: content} if content else prefix_paths(path, TEXTBOOK)
    return files


@pytest.fixture(params=["directory", "zip"])
def read_students(request, tmp_path, key):
    """A function that returns `section/name` for each student in a download of `files`."""

    def read(files, **layout):
        is_zip = request.param == "zip"
        write_files(tmp_path, {"c.zip": build_zip(files)} if is_zip else prefix_paths("c", files))
        entries = read_download(tmp_path / ("c.zip" if is_zip else "c"), key, Layout(**layout))
        return sorted(f"{e.section}/{e.name}".lstrip("/") for e in entries if e.uploads)

    return read


@pytest.mark.parametrize(
    "names",
    [
        "{0}/{0}_ex2.ipynb, {0}/{0}_ex2.py",
        "{0}/logistic.ipynb, {0}/logistic.py",
        "{0}/{0}_2, {0}/{0}_2.zip, {0}/{0}_2 (1).zip",
        "{0}/homework.ipynb, {0}/homework.py",
        "{0}/logistic.ipynb, {0}/logistic-1.ipynb, {0}/logistic with plots.ipynb",
        "{0}/logistic.ipynb, {0}/Untitled.ipynb",
        "{0}/draft.ipynb, {0}/final.ipynb",
        "{0}/v1, {0}/v2, {0}/Part 3",
        "{0}, {0}/monday, {0}/tuesday",
        "{0}/regression, {0}/data/a.csv, {0}/figures/a.png",
        "{0}/a.ipynb, {0}/fig_1_2_a.png, {0}/fig_3_4_b.png",
        "{0}/one/two/three",
    ],
)
@pytest.mark.parametrize("others", [[], ["bo", "cy.py"]])
def test_subdirectories_and_copies_need_no_flag(read_students, names, others):
    files = build_files(", ".join([names.format("ada"), *others]))
    assert read_students(files) == ["ada", "bo", "cy"][: len(others) + 1]


@pytest.mark.parametrize(
    "names", ["{0}/plain, {0}/regularised", "{0}/{0}_monday.ipynb, {0}/{0}_tuesday.ipynb"]
)
def test_names_that_several_students_use_need_no_flag(read_students, names):
    assert read_students(build_files(f"{names.format('ada')}, {names.format('bo')}")) == [
        "ada",
        "bo",
    ]


@pytest.mark.parametrize(
    ("paths", "flag", "expected"),
    [
        ("al, bo, late/x, late/y, late/z", "--as-section=late", "al bo late/x late/y late/z"),
        ("al, bo, late/x", "--as-section=late", "al bo late/x"),
        ("al, bo, Late_work/x.ipynb", "--as-section=Late_work", "Late_work/x al bo"),
        ("al, tue/lab1, tue/lab2", "--as-section=tue", "al tue/lab1 tue/lab2"),
        ("al.py, late/x_late.py, late/y_final.py", "--as-section=late", None),
        ("all/al, all/late/x, all/late/y.zip", "--as-section=all/late", "al late/x late/y"),
        ("mon/a.py, mon/b.py, tue/c.py, tue/d.py", "--sections", "mon/a mon/b tue/c tue/d"),
        (
            "mon/a, mon/li, tue/li.zip, tue/b, wed/c",
            "--sections",
            "mon/a mon/li tue/b tue/li wed/c",
        ),
        ("all/mon/a, all/mon/b, all/tue/c", "--sections", "mon/a mon/b tue/c"),
        ("a/team-1, a/team-2, b/team-3", "--sections", "a/team-1 a/team-2 b/team-3"),
        ("mon/al, tue/bo.zip", "--sections", "mon/al tue/bo"),
        ("1/1001, 1/1002, 2/1003", "--sections", "1/1001 1/1002 2/1003"),
        ("mon/export/a, mon/export/b, tue/c", "--sections", "mon/a mon/b tue/c"),
    ],
)
def test_two_readings_raise_and_flag_selects_one(read_students, paths, flag, expected):
    with pytest.raises(AmbiguousInputError) as caught:
        read_students(files := build_files(paths))
    assert next(iter(caught.value.choices.values())) == [flag]
    path = flag.partition("=")[2]
    students = read_students(files, has_sections=not path, section_paths={path} - {""})
    assert students == (expected or "al late/x_late late/y_final").split()


def test_sections_may_be_zips_nested_or_alone(read_students):
    files = {"mon.zip": build_zip(build_files("mon/a, mon/b")), "notes.py": ""}
    files |= build_files("north/c, north/late/d, north/late/e")
    with pytest.raises(AmbiguousInputError, match="north/late, which contains d, e"):
        read_students(files, has_sections=True)
    students = read_students(files, has_sections=True, section_paths={"north/late"})
    assert students == ["mon/a", "mon/b", "north/c", "north/late/d", "north/late/e"]


def test_only_directory_is_a_wrapper_unless_flag_says_otherwise(read_students):
    files = build_files("mon/a, mon/b")
    assert read_students(files) == ["a", "b"]
    assert read_students(files, has_sections=True) == ["mon/a", "mon/b"]
    assert read_students(files, section="x") == ["x/a", "x/b"]
    assert read_students(files, student_paths={"mon"}) == ["mon"]


def test_section_beyond_limits_of_one_submission_is_found(read_students, monkeypatch):
    monkeypatch.setattr("grader.submissions.files.MAX_ENTRIES", 8)
    files = build_files(
        ", ".join(f"all/{day}/{day[0]}{n}" for day in ("mon", "tue") for n in "123")
    )
    with pytest.raises(AmbiguousInputError, match="all/mon, which"):
        read_students(files)


@pytest.mark.parametrize("download", [BRIGHTSPACE, CANVAS, MOODLE, BLACKBOARD])
@pytest.mark.parametrize("directory", ["", "export/"])
def test_source_file_beside_lms_uploads_is_no_student(read_students, download, directory):
    expected = read_students(files := {directory + path: text for path, text in download.items()})
    assert len(expected) > 1
    assert read_students(files | build_files(f"stray.py, {directory}notes.ipynb")) == expected


def test_lms_downloads_need_no_flag_in_any_directory(read_students):
    late = build_files("late/Di_9_assignsubmission_file, mail from Ed")
    expected = ["Ada Quill", "Di", "Ivo Fenn", "Zoë Marsh", "mail from Ed"]
    assert read_students(MOODLE | late) == expected


def test_downloads_have_no_sections_inside(read_students):
    files = build_files("hw-submissions/hw-al, hw-submissions/hw-bo, tue/cy")
    assert read_students(files, has_sections=True) == ["hw-al", "hw-bo", "tue/cy"]


def test_plain_file_that_matches_canvas_leaves_the_others_students(read_students):
    assert read_students(build_files("al.py, bo.py, cy_2_1001_hw.py")) == ["al", "bo", "cy"]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"has_sections": True}, "al looks like one student's work"),
        ({"section_paths": {"lat"}}, "has no entry lat"),
    ],
)
def test_flag_that_does_not_fit_source_is_refused(read_students, layout, message):
    with pytest.raises(InputError, match=message):
        read_students(build_files("al, bo"), **layout)


def test_each_suggested_command_grades_its_reading(tmp_path):
    files = build_files("al, it's late/x, it's late/y") | prefix_paths(
        "it's late/z", WRONG_SOLUTION
    )
    source, out = write_files(tmp_path / "week $1", files), tmp_path / "my results"
    as_section, as_student = read_suggested_commands(run_batch(source, out, status=2))
    assert not out.exists()
    run_grader(*as_section, status=0)
    assert read_scores(out) == {"al": "100", "x": "100", "y": "100", "z": "85"}
    run_grader(*as_student, "--only-these", status=0)
    assert read_scores(out) == {"al": "100", "it's late": ""}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a b --section 1 --section 2 --section 3", "once for each SOURCE"),
        ("a --section=", "not empty"),
        ("a --as-section x --as-student x/", "given to both"),
        ("--replace", "--replace needs a SOURCE"),
    ],
)
def test_contradictory_flags_are_usage_errors(tmp_path, arguments, message):
    write_files(tmp_path, build_files("a/x, b/y"))
    words = [tmp_path / word if word in ("a", "b") else word for word in arguments.split()]
    completed = run_grader("batch", *words, "--out", tmp_path / "out", *SANDBOX_FLAGS, status=2)
    assert message in completed.stderr


@linux_only
def test_students_zips_are_not_kept_open(tmp_path, key):
    content = build_zip({"plain.py": "", "regularised.py": ""})
    write_files(tmp_path, {f"s{index}.zip": content for index in range(300)})
    write_files(tmp_path, {"zz.zip": build_zip(build_files("x, y"))})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 100, limits[1]))
    try:
        with pytest.raises(AmbiguousInputError, match=r"zz\.zip, which"):
            read_download(tmp_path, key)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
