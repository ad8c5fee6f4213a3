"""A small class in each LMS's layout. All names and numbers are fictitious."""

from answers import ALL_IN_ONE, INTERCEPT, TEXTBOOK
from grader.util.files import create_zip
from support import build_notebook, prefix_paths

WRONG_SOLUTION = TEXTBOOK | INTERCEPT


def build_zip(files):
    return create_zip(
        {name: data if isinstance(data, bytes) else data.encode() for name, data in files.items()}
    )


def prefix_filenames(prefix, files):
    """Prepend `prefix` to each name in `files`, with a distinct file id in place of {n}."""
    return {
        prefix.format(n=file_id) + name: text
        for file_id, (name, text) in enumerate(files.items(), 88100)
    }


CANVAS = (
    prefix_filenames("quillada_4021_{n}_", TEXTBOOK)
    | prefix_filenames("quillada_LATE_4022_{n}_", WRONG_SOLUTION)
    | {"王芳_4023_88200_hw.zip": build_zip(prefix_paths("hw/assignment", TEXTBOOK))}
    | prefix_filenames("marsh_4024_{n}_", WRONG_SOLUTION)
    | {"marsh_4024_99000_cost_function_reg-1.py": TEXTBOOK["cost_function_reg.py"]}
    | {"fenn_4025_text.html": "<p>see my email</p>"}
    | {"LATE_anon_x7Kq2_88300_ex2-2.ipynb": build_notebook(*ALL_IN_ONE)}
)
MOODLE = (
    prefix_paths("Ada Quill_70215_assignsubmission_file", TEXTBOOK)
    | {"Ada Quill_70215_assignsubmission_onlinetext/onlinetext.html": "hello"}
    | prefix_paths(
        "Zoë Marsh_70216_assignsubmission_file_",
        {"a.zip": build_zip({"b.zip": build_zip(WRONG_SOLUTION)})},
    )
    | prefix_filenames("Ivo Fenn_70217_assignsubmission_file_", TEXTBOOK)
)
_ATTEMPT = "Ex_2_{}_attempt_2031-03-0{}-21-15-09"
BLACKBOARD = (
    prefix_filenames(_ATTEMPT.format("a_quill", 3) + "_", WRONG_SOLUTION)
    | prefix_filenames(
        _ATTEMPT.format("a_quill", 5) + "_",
        {name.replace("sigmoid", "s1f3"): text for name, text in TEXTBOOK.items()},
    )
    | {
        _ATTEMPT.format("a_quill", 5) + ".txt": "Name: Ada Quill (a_quill)\r\nFiles:\r\n"
        "\tOriginal filename: sigmoid.py\r\n"
        f"\tFilename: {_ATTEMPT.format('a_quill', 5)}_s1f3.py\r\n"
    }
    | {_ATTEMPT.format("zmarsh", 4) + "_hw.zip": build_zip(WRONG_SOLUTION)}
)
BRIGHTSPACE = (
    prefix_paths("31877-20455 - Ada Quill - Mar 4, 2031 915 PM", TEXTBOOK)
    | prefix_paths("31877-20455 - Ada Quill - Mar 4, 2031 1005 AM", WRONG_SOLUTION)
    | prefix_filenames("31878-20455 - Zoë Marsh-Fenn - Mar 10, 2031 1201 AM - ", WRONG_SOLUTION)
    | {"index.html": "<html>"}
)
GRADESCOPE = (
    prefix_paths("submission_11", TEXTBOOK)
    | prefix_paths("submission_12", WRONG_SOLUTION)
    | {
        "submission_metadata.yml": """---
submission_11:
  :submitters:
  - {":name": Ada Quill, ":sid": '0042', ":email": ada@example.edu}
  - :name: Ivo Fenn
    :sid:
    :email: ivo@example.edu
  :created_at: 2031-03-04 21:15:09.123456000 -08:00
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess {}
submission_12:
  :submitters: [{":name": Zoë Marsh, ":sid": 43}]
  :created_at: 2031-03-06 01:00:00.000000000 Z
submission_13:
  :submitters: [{":name": No Files, ":sid": 44}]
"""
    }
)
