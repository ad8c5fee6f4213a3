"""The class page's ungraded students, history and mistakes."""

from pathlib import Path

from playwright.sync_api import expect

import answers
from answers import INTERCEPT, TEXTBOOK
from downloads import build_zip
from support import prefix_paths, replace_in_file, run_batch, write_class, write_files


def test_ungraded_students_link_to_files_and_name_download(browser, tmp_path):
    files = {"ada_1_10_essay.pdf": "%PDF ada", "bo_2_11_work.zip": "truncated", "stray.txt": ""}
    files |= {"cy_3_12_work.zip": build_zip(prefix_paths("hw", TEXTBOOK))}
    write_files(tmp_path, {"week #1.zip": build_zip(files)})
    run_batch(tmp_path / "week #1.zip", tmp_path / "out")
    with browser.new_page() as page:
        page.goto((tmp_path / "out/index.html").as_uri())
        for summary in page.locator("#attention summary").all():
            summary.click()
        items = page.locator("#attention li")
        expect(items).to_contain_text(["(from week #1.zip)"] * 3)
        for name, file in (("ada", "essay.pdf"), ("bo", "work.zip")):
            links = items.filter(has=page.get_by_role("link", name=name, exact=True)).locator("a")
            _, code, download = links.evaluate_all("links => links.map(link => link.href)")
            assert (Path.from_uri(code) / file).is_file()
            assert Path.from_uri(download) == tmp_path / "week #1.zip"


def test_history_lists_every_run_with_reasons(browser, workspace, tmp_path):
    config, results = workspace / "config.yaml", tmp_path / "out"
    replace_in_file(config, "limits:", "late:\n  deadline: 2031-03-04\n  per_day: 10%\nlimits:")
    students = {f"{n}-9 - S{n} - Mar 1, 2031 900 AM": TEXTBOOK | INTERCEPT for n in range(5)}
    source = write_class(tmp_path / "class", students | {"7-9 - Bo - Mar 6, 2031 900 AM": TEXTBOOK})
    run_batch(source, results, cwd=workspace)
    write_files(results, {"overrides.csv": "student,extension\nBo,2"})
    run_batch(source, results, cwd=workspace)
    replace_in_file(config, "# intercept_penalised", "intercept_penalised")
    for _ in range(2):
        run_batch(source, results, cwd=workspace)
    with browser.new_page() as page:
        page.goto((results / "index.html").as_uri())
        runs = page.locator("#changes > details, #changes > p")
        expect(runs).to_contain_text(
            ["no score changed", "partial credit of 66.67%", "extension of 2 days", "batch"]
        )
        page.get_by_text("Who", exact=True).click()
        names = runs.nth(1).locator("a:not(.code)")
        expect(names).to_have_text([f"S{n}" for n in range(5)])


def test_mistakes_with_one_id_in_unrelated_parts_are_not_added_up(tmp_path):
    students = {
        "ada": TEXTBOOK | answers.define_predict("None"),
        "bo": TEXTBOOK | {"sigmoid.py": "def sigmoid(z):\n    z + 1\n"},
        "cy": TEXTBOOK | {"sigmoid.py": "def sigmoid(z):\n    z + 2\n"},
    }
    stdout = run_batch(write_class(tmp_path / "class", students), tmp_path / "out").stdout
    lines = [line.split() for line in stdout.splitlines() if line.endswith("returns none")]
    assert [words[:2] for words in lines] == [["2", "Sigmoid"], ["1", "Predict:"]]
