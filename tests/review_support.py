"""An assignment with a manual part, and a client for the review server."""

import html
import json
import re
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

from grader.course.manual_answers import AnswerFinder
from grader.model.request import SubmissionCode
from grader.submissions.discovery import Submission
from support import GRADER, run_grader, write_files

CORRECT_FILES = {"rms.py": "def rms(x):\n    return (x**2).mean() ** 0.5\n"}
CRASHING_FILES = {"rms.py": "def rms(x):\n    squares = x**2\n    return square.mean() ** 0.5\n"}
MANUAL_PART_CONFIG = """\
  - id: why
    name: Why
    points: 5
    manual: true
    file: answers.md
    rubric:
      Ignores the sign: 2
      Too vague: 1
"""


def make_answer_file(text):
    return {"answers.md": text}


def make_submission(answer):
    return CORRECT_FILES | make_answer_file(answer)


def find_answer(part, files, parts=()):
    submission = Submission(SubmissionCode({}, {}, {}), files, [])
    return AnswerFinder(parts or [part], {}).find_answers(submission, [submission])[1][part.id]


def create_assignment(directory, extra_config=MANUAL_PART_CONFIG):
    run_grader("init", "--new", directory, status=0)
    config = (directory / "config.yaml").read_text()
    assert config.endswith("points: 10\n")
    return write_files(directory, {"config.yaml": config + extra_config})


class ReviewClient:
    """Requests pages, and posts what their forms would send."""

    def __init__(self, process):
        self.process, self.url = process, process.stdout.readline().strip()

    def send_request(self, path="", body=None, **headers):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | headers
        url = path if "://" in path else self.url + path
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(urllib.request.Request(url, data, headers)) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def get_student_key(self, name):
        rows = json.loads(re.search(r'id="rows">(.*?)</script>', self.send_request()[1])[1])
        return next(row["key"] for row in rows if row["name"] == name)

    def get_form_subject(self, name, part="why", individual=False):
        page = self.send_request(
            f"part?part={part}&student={self.get_student_key(name)}{'&individual=1' * individual}"
        )[1]
        return json.loads(html.unescape(re.search("data-subject='(.*?)'", page)[1]))

    def save_grade(self, name, part="why", individual=False, **fields):
        status, body = self.send_request(
            "grade", self.get_form_subject(name, part, individual) | fields
        )
        assert status == 200, body

    def undo_latest_edit(self):
        request = re.search("data-request='(.*?)'", self.send_request()[1])[1]
        return self.send_request("undo", json.loads(html.unescape(request)))[0]


@contextmanager
def serve_review(output_directory):
    """Yield a client. After the block, the files in `output_directory` include every grade."""
    command = [*GRADER, "review", output_directory, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=output_directory.parent, **pipes) as process:
        try:
            yield ReviewClient(process)
        finally:
            process.terminate()
            stderr = process.communicate(timeout=60)[1]
    assert "Traceback" not in stderr, stderr
