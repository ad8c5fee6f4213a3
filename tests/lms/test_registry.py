"""Adding an LMS takes one class and one entry in the registry."""

import pytest

from answers import TEXTBOOK
from grader.course.grade import Grade
from grader.course.gradebook.fill import fill_sheet
from grader.lms import registry
from grader.lms.base import Lms
from grader.lms.download import read_download
from grader.lms.gradebook import read_sheet
from grader.lms.uploads import Upload
from support import write_class, write_files


class ExampleLms(Lms):
    name = "example"
    header_titles = ("learner",)
    title_suffix_pattern = r" out of \d+"
    max_points_pattern = "out of "

    def parse_uploads(self, nodes):
        names = {node: node.name.split("~") for node in nodes if "~" in node.name}
        return [Upload(self.name, name, id, node, account=id) for node, (name, id) in names.items()]

    def configure_sheet(self, sheet):
        if sheet.header[0] != "learner":
            return False
        sheet.id_columns, sheet.internal_id_column = [0], 0
        return True


@pytest.fixture
def example_lms():
    registry.REGISTRY.append(lms := ExampleLms())
    yield
    registry.REGISTRY.remove(lms)


@pytest.mark.quick
@pytest.mark.usefixtures("example_lms")
def test_registered_lms_reads_download_and_fills_gradebook(key, tmp_path):
    (entry,) = read_download(write_class(tmp_path / "class", {"Ada~7": TEXTBOOK}), key)
    assert (entry.lms, entry.name, entry.id) == ("example", "Ada", "7")

    write_files(tmp_path, {"export.csv": "Learner,Ex out of 20\n7,\n8,\n"})
    sheet = read_sheet(tmp_path / "export.csv", "Ex", None, None, None)
    grade = Grade(entry.name, "graded", 100, 85, lms=entry.lms, lms_id=entry.id)
    upload = sheet.encode_upload(fill_sheet(sheet, [grade]).filled_rows)
    assert upload == b"Learner,Ex out of 20\n7,17.00\n8,\n"
