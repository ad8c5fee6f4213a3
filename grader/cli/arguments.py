"""The argument parser of every command."""

import argparse
from pathlib import Path

from grader import __version__


def _parse_positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, found {text!r}")
    return int(text)


def _parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected a port from 0 to 65535, found {text!r}")
    return int(text)


def _parse_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, UnicodeError:
        raise argparse.ArgumentTypeError(
            f"expected an encoding such as cp1252, cp1250 or gbk, found {name!r}"
        ) from None
    return name


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m grader",
        description="Grades numerical Python coursework, and names the mistake in a wrong answer.",
        epilog="Students start with: submit. Commands find config.yaml from any subdirectory.",
    )
    parser.add_argument("--version", action="version", version=f"ml-lab-grader {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def add_command(name: str, summary: str, epilog: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(
            name, help=summary, description=description, epilog=epilog, allow_abbrev=False
        )

    force_help = "replace an existing file although the grader did not make it"
    path_help = "a directory, .zip, .py or .ipynb (default: assignment/)"
    add = add_command(
        "submit",
        "grade your work and explain every lost point",
        "Exit status: 0 for full marks, 1 otherwise, 2 for a usage or config error.",
    ).add_argument
    add("path", nargs="?", type=Path, metavar="PATH", help=path_help)
    add("--part", action="append", metavar="ID", help="grade only this part; may be repeated")
    add("--json", action="store_true", help="print the result as JSON")
    add("--watch", action="store_true", help="grade again on every save, until Ctrl-C")
    add("--html", type=Path, metavar="FILE", help="also write a page with pictures")
    add("--pack", type=Path, metavar="FILE.zip", help="also write the zip to upload")
    add("--force", action="store_true", help=force_help)
    add(
        "--debug",
        action="store_true",
        help="first run your code here, with prints and breakpoint()",
    )

    add = add_command(
        "run",
        "run one of the assignment's walkthroughs with your functions",
        "For a walkthrough's own options: run NAME --help",
    ).add_argument
    add("name", metavar="NAME", help="a provided script, without .py")
    add(
        "arguments",
        nargs=argparse.REMAINDER,
        metavar="[PATH] [--save-plots DIR] ...",
        help=f"PATH is {path_help}; --save-plots saves the plots instead of showing them",
    )

    add = add_command(
        "batch",
        "grade a whole class, confined, on public and hidden cases",
        "Run it again to resume or regrade: only what changed is run. Exit status: 0 when done, "
        "1 if the grader failed on anyone, 2 for a usage or config error.",
    ).add_argument
    add(
        "sources",
        nargs="*",
        type=Path,
        metavar="SOURCE",
        help="a directory or zip, as downloaded from the LMS; it is added to the class in DIR",
    )
    add("--out", type=Path, metavar="DIR", required=True, help="for grades.csv and the reports")
    add("--sections", action="store_true", help="each directory or zip in SOURCE is a section")
    for flag, metavar, summary in [
        ("--section", "NAME", "SOURCE is this section; give it once, or once for each SOURCE"),
        ("--as-section", "PATH", "this directory or zip in SOURCE is a section; may be repeated"),
        ("--as-student", "PATH", "this directory or zip in SOURCE is one student; may be repeated"),
    ]:
        add(flag, action="append", default=[], metavar=metavar, help=summary)
    add(
        "--same-students",
        action="store_true",
        help="a name that DIR knows is that student, and not a namesake from another section",
    )
    add(
        "--replace",
        action="store_true",
        help="changed files are your repair of the student's latest attempt, and not a new one",
    )
    add("--same-assignment", action="store_true", help="DIR is for this assignment, however edited")
    add(
        "--new-seed", action="store_true", help="regrade with the seed in solutions/, not DIR's own"
    )
    add("--only-these", action="store_true", help="drop all work that is not in these sources")
    add("--force", action="store_true", help=force_help)
    add(
        "--jobs",
        type=_parse_positive_int,
        metavar="N",
        help="submissions at once (default: one per core)",
    )
    add("--pictures", nargs="*", metavar="STUDENT", help="draw plots in these reports, or in all")
    add("--rerun", action="store_true", help="run everyone again, ignoring stored results")
    add(
        "--encoding",
        type=_parse_encoding,
        metavar="NAME",
        help="of overrides.csv, if it is not UTF-8",
    )
    add("--container", action="store_true", help="run in Docker or Podman, even on Linux")
    add("--scheduler", metavar="ADDRESS", help="run on this private Dask cluster")
    add("--no-sandbox", action="store_true", help="run student code with all of your own rights")

    add = add_command(
        "review",
        "read and mark a batch's work in your browser",
        "It serves this machine alone, until Ctrl-C. Every mark is saved at once.",
    ).add_argument
    add("results", type=Path, metavar="DIR", help="the --out directory of a batch")
    add("--port", type=_parse_port, default=0, metavar="N", help="default: any free one")
    add("--no-browser", action="store_true", help="only print the address")
    add(
        "--rename-part",
        nargs=2,
        metavar=("OLD", "NEW"),
        help="move the marks of a part whose id you changed in config.yaml, and exit",
    )

    add = add_command(
        "gradebook",
        "fill a gradebook exported from your LMS with a batch's scores",
        "Exports of Canvas, Moodle and Brightspace are recognised; other tables need --id-column.",
    ).add_argument
    add("results", type=Path, metavar="DIR", help="the --out directory of a batch")
    add("export", type=Path, metavar="EXPORT", help="the table from your LMS; it is not changed")
    add("--column", required=True, metavar="TITLE", help="the column to fill")
    add("--out", type=Path, required=True, metavar="FILE", help="the file to upload")
    add("--force", action="store_true", help=force_help)
    add("--id-column", metavar="TITLE", help="the column with students' LMS ids or names")
    add("--max-points", type=float, metavar="N", help="the column's maximum, if the table lacks it")
    add("--encoding", type=_parse_encoding, metavar="NAME", help="of EXPORT, if it is not UTF-8")
    add(
        "--stored-config",
        action="store_true",
        help="if the assignment's config.yaml is not found, use that of the last run",
    )

    add = add_command(
        "build",
        "make the stubs and the public key from solutions/, and verify the assignment",
        "A stub that someone has worked in is never overwritten.",
    ).add_argument
    add("--check", action="store_true", help="write nothing; fail if anything is out of date")
    add("--audit", action="store_true", help="also list mutants that survive every case")
    no_sandbox_help = "run an imported assignment's code even where it cannot be confined"
    add("--no-sandbox", action="store_true", help=no_sandbox_help)

    add = add_command(
        "release",
        "make the students' handout, or a Gradescope autograder",
        "The handout holds no solution and no hidden case. Never give students the autograder.",
    ).add_argument
    add("--out", type=Path, metavar="FILE.zip", help="default: handout.zip or autograder.zip")
    add("--force", action="store_true", help=force_help)
    add("--gradescope", action="store_true", help="make the autograder zip")
    add("--notebook", action="store_true", help="give students one notebook in place of the stubs")
    add("--no-sandbox", action="store_true", help=no_sandbox_help)

    add = add_command(
        "update",
        "take in a corrected handout",
        "A file that you have worked in is never touched: its new version goes into updated/.",
    ).add_argument
    add("handout", type=Path, metavar="HANDOUT.zip", help="the new handout")

    add = add_command(
        "init", "lay out a workspace in a new directory", "Nothing that exists is overwritten."
    ).add_argument
    add("directory", type=Path, metavar="DIR", help="where to put it")
    add(
        "--new", action="store_true", help="a tiny assignment with solutions, for an author to edit"
    )
    add("--notebook", action="store_true", help="with --new: write it as a notebook")

    add = add_command(
        "import",
        "turn an Otter, nbgrader or Gradescope assignment into a workspace",
        "SOURCE is never changed, and its code runs only confined. Exit status: 0 when done, 1 if "
        "DIR was written but cannot grade yet, 2 if nothing was written.",
    ).add_argument
    add(
        "source",
        type=Path,
        metavar="SOURCE",
        help="an Otter master notebook, nbgrader's source/NAME, or an autograder directory or zip",
    )
    add("--out", type=Path, metavar="DIR", required=True, help="a new or empty directory")
    add("--solution", type=Path, metavar="PATH", help="a Gradescope autograder's solution")

    add = add_command(
        "gradescope", "grade one submission inside Gradescope", "run_autograder calls this."
    ).add_argument
    add("submission", type=Path, metavar="SUBMISSION", help="the student's directory")
    add("results", type=Path, metavar="RESULTS.json", help="the file to write")

    commands.add_parser("kernel-server")  # without `help`, since only grader.notebook starts it
    commands.add_parser("container-batch")  # likewise: `batch` starts it inside its container
    return parser
