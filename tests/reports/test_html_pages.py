"""The static HTML pages, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

import answers
from answers import INTERCEPT, TEXTBOOK, TWO_SCATTERS
from support import build_notebook, replace_in_file, run_batch, run_grader, write_class, write_files

MARKUP = "<img src=x onerror=document.title=7>"
LATE_CONFIG = "late:\n  deadline: 2031-03-04 23:59\n  per_day: 10%\nlimits:"


@pytest.fixture
def open_page(browser):
    """A function that opens a file at phone width. Any error or subrequest fails the test."""
    page = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on(
        "request", lambda r: r.is_navigation_request() or r.url[:5] == "data:" or errors.append(r)
    )

    def open_file(path):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield open_file
    page.close()
    assert errors == []


def test_student_page_escapes_output_and_follows_color_scheme(tmp_path, open_page):
    files = answers.define_plot(*TWO_SCATTERS, rf"plt.legend([r'$\frac{{$', '{MARKUP}'])")
    files |= answers.define_cost_reg(first=f"print('</pre>{MARKUP}'); raise ValueError('{MARKUP}')")
    run_grader(
        "submit",
        write_files(tmp_path / "work", TEXTBOOK | files),
        "--html",
        tmp_path / "r.html",
        status=1,
    )
    page = open_page(tmp_path / "r.html")
    expect(page.locator(".score")).to_contain_text("65 / 100")
    expect(page.locator("#cost_reg .feedback")).to_contain_text("cost_function_reg.py, line 6")
    expect(page.locator("#cost_reg .feedback")).to_contain_text(f"ValueError: {MARKUP}")
    alt_texts = page.evaluate("[...document.images].map(i => i.naturalWidth && i.alt)")
    assert alt_texts == ["Your plot", "Expected, in any style", "Your admissions boundary"]

    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(20, 23, 27)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_class_page_summarizes_and_paginates(tmp_path, open_page):
    students = {f"student {n}": TEXTBOOK for n in range(250)}
    students |= {
        "Zoë #1": TEXTBOOK | INTERCEPT,
        MARKUP: TEXTBOOK | INTERCEPT,
        "nothing": {"a.pdf": ""},
    }
    students |= {
        f"odd {n}": TEXTBOOK | answers.define_cost(f"{n // 2 + 3} * {answers.COST}  # {n}")
        for n in range(3)
    }
    source = write_class(tmp_path / "class", students)
    run_batch(source, tmp_path / "out", "--pictures", "Zoë #1")
    page = open_page(tmp_path / "out/index.html")

    expect(page.locator(".histogram .column").last).to_have_text("250")
    expect(page.locator("#parts tr", has_text="Sigmoid")).to_contain_text("100%")
    unexplained_groups = page.locator(
        "#attention summary", has_text="Cost: wrong for no known reason"
    )
    assert [text[0] for text in unexplained_groups.all_inner_texts()] == ["2", "1"]
    expect(page.locator("#attention")).to_contain_text("No code to grade")
    page.locator("#mistakes summary", has_text="intercept penalised").click()
    expect(page.locator("#mistakes a:not(.code)")).to_have_text([MARKUP, "Zoë #1"])

    rows = page.locator("#roster tbody tr")
    expect(rows).to_have_count(200)
    page.click("#show-more")
    expect(rows).to_have_count(256)
    page.get_by_role("button", name="Score", exact=True).click()
    expect(rows.first).to_contain_text("nothing")
    page.fill("#search", "zoe")
    rows.get_by_role("link").first.click()
    expect(page.locator("h1")).to_contain_text("Zoë #1")
    expect(page.locator("img")).to_have_count(4)
    expect(open_page(tmp_path / "out/reports/student 1.html").locator("img")).to_have_count(0)


def test_student_page_mentions_instructions_and_omitted_parts(tmp_path, open_page):
    run_grader("submit", "--html", tmp_path / "first.html", status=1)
    expect(open_page(tmp_path / "first.html").locator("main")).to_contain_text(
        "assignment/README.md"
    )
    submission = write_files(tmp_path / "work", TEXTBOOK)
    run_grader(
        "submit", submission, "--part", "sigmoid", "--html", tmp_path / "part.html", status=0
    )
    text = open_page(tmp_path / "part.html").inner_text("main")
    assert "partial: it checks 1 of 9 parts" in text
    assert "Every part passes" not in text


def test_notebook_report_does_not_mention_py_files(workspace, tmp_path, open_page):
    stub = "def predict(theta, X):\n    raise NotImplementedError"
    submission = write_files(tmp_path, {"hw.ipynb": build_notebook(*answers.ALL_IN_ONE[:2], stub)})
    run_grader("submit", submission / "hw.ipynb", "--html", tmp_path / "r.html", status=1)
    page = open_page(tmp_path / "r.html")
    for part in ("predict", "cost"):
        expect(page.locator(f"#{part}")).to_contain_text("hw.ipynb")
    assert ".py" not in page.inner_text("main")


def test_final_report_itemizes_adjustments(workspace, tmp_path, open_page):
    replace_in_file(workspace / "config.yaml", "limits:", LATE_CONFIG)
    replace_in_file(workspace / "config.yaml", "# intercept_penalised", "intercept_penalised")
    overrides = 'student,extension,cost,bonus,comment\nAda,1,0.25,2,"Good start.\nSee me."\nBo,,0,,'
    output_directory = write_files(tmp_path / "out", {"overrides.csv": overrides})
    students = {
        "1-9 - Ada - Mar 6, 2031 915 PM": TEXTBOOK | INTERCEPT,
        "2-9 - Bo - Mar 1, 2031 915 PM": TEXTBOOK,
    }
    run_batch(write_class(tmp_path / "class", students), output_directory, cwd=workspace)

    page = open_page(output_directory / "reports/Ada.html")
    assert page.inner_text("h1 + *").endswith("Good start.\nSee me.")
    assert "Next:" not in page.inner_text("main")
    rows = [" ".join(row.split()) for row in page.locator("#summary tr").all_inner_texts()]
    assert rows[3] == "Logistic Regression Cost set by the instructor 0.25 / 20"
    assert rows[7].endswith("intercept penalised: partial credit 10 / 15")
    assert rows[10:] == [
        "Subtotal 75.25 / 100",
        "Lateness Handed in 6 Mar 2031, 21:15 Due 5 Mar 2031, 23:59, with your extension "
        "1 day late: 10% of 75.25 \N{MINUS SIGN}7.52",
        "Bonus set by the instructor +2",
        "Total 69.73 / 100",
    ]
    page.get_by_role("link", name="Microchip Model").click()
    expect(page.locator("#microchips")).to_be_in_viewport()

    page = open_page(output_directory / "reports/Bo.html")
    assert "Every part passes" not in page.inner_text("main")
    assert "Nice work" not in page.inner_text("#cost")


def test_class_page_supports_search_history_and_changes(workspace, tmp_path, open_page):
    replace_in_file(workspace / "config.yaml", "limits:", LATE_CONFIG)
    two_mistakes = answers.define_cost_reg(
        "lambda_ / (2 * m) * theta @ theta", "lambda_ / m * theta"
    )
    submissions = dict.fromkeys(
        ["Søren", "Nguyễn Đức", "O\u2019Brien", "Ed"], TEXTBOOK | two_mistakes
    )
    submissions |= {
        "Łukasz": TEXTBOOK | answers.define_cost(f"3 * {answers.COST}"),
        "Pdf": {"a.pdf": ""},
    }
    submissions |= {"Wei Zhang": TEXTBOOK, "wei zhang": TEXTBOOK}
    submissions |= {f"S{n}": TEXTBOOK for n in range(12)}
    days = {"Søren": 5}
    students = {
        f"{n}-9 - {name} - Mar {days.get(name, 1)}, 2031 915 PM": files
        for n, (name, files) in enumerate(submissions.items(), 100)
    }
    source, output_directory = write_class(tmp_path / "class", students), tmp_path / "out"
    run_batch(source, output_directory, cwd=workspace)
    page = open_page(output_directory / "index.html")
    expect(page.locator("#parts tr", has_text="Regularized").first).to_contain_text("78.9%")
    expect(page.locator("#mistakes summary")).to_contain_text(["4 · "])
    attention_groups = page.locator("#attention summary")
    expect(attention_groups).to_contain_text(
        ["No code to grade · Pdf", "Namesakes", "known reason · Łukasz"]
    )

    names = page.locator("#roster tbody th > :first-child")
    for query, expected_names in {
        "lukasz": ["Łukasz"],
        "soren": ["Søren"],
        "duc": ["Nguyễn Đức"],
        "o'brien": ["O\u2019Brien"],
        "Zhang, Wei": ["Wei Zhang (106)", "wei zhang (107)"],
        "ed": ["Ed"],
        "no_code": ["Pdf"],
        "late": ["Søren"],
    }.items():
        page.fill("#search", query)
        expect(names).to_have_text(expected_names)
    expect(page.locator("#roster tbody")).to_contain_text("1 day late \N{MINUS SIGN}")

    page.fill("#search", "zhang")
    page.select_option("#filter", "graded")
    page.get_by_role("button", name="Student").click()
    attention_groups.last.click()
    page.locator("#attention").get_by_role("link", name="code").click()
    page.get_by_role("link", name="cost_function.py").click()
    expect(page.locator("body")).to_contain_text("J = 3 * ")
    page.go_back()
    page.go_back()
    expect(names).to_have_text(["wei zhang (107)", "Wei Zhang (106)"])
    expect(page.locator("#search")).to_have_value("zhang")
    expect(page.locator("#filter")).to_have_value("graded")
    expect(page.locator("#attention").get_by_role("link", name="Łukasz")).to_be_visible()

    write_files(output_directory, {"overrides.csv": "student,cost,admissions\nŁukasz,20,5"})
    write_files(next(source.glob("* - Ed - *")), answers.define_cost_reg())
    for _ in range(2):  # a batch that changes nothing keeps the list
        run_batch(source, output_directory, cwd=workspace)
    page.goto("about:blank")
    page = open_page(output_directory / "index.html")
    changes = page.locator("#changes li")
    expect(changes).to_contain_text(["→ 100/100", "→ 100/100"])
    expect(changes).to_contain_text(["New work.", "Cost: set to 20 by the instructor"])
    assert "Łukasz" not in page.inner_text("#attention")
    page.fill("#search", "overridden")
    expect(names).to_have_text(["Łukasz"])
    expect(page.locator("#roster .lost-points")).to_have_count(0)


def test_student_page_shows_plots_of_failing_case(tmp_path):
    def render_image_urls(name, changes):
        submission, page = (
            write_files(tmp_path / name, TEXTBOOK | changes),
            tmp_path / f"{name}.html",
        )
        run_grader("submit", submission, "--part", "plot_data", "--html", page)
        return set(re.findall('src="(data:.*?)"', page.read_text("utf-8")))

    correct, truncated = (
        render_image_urls("right", {}),
        render_image_urls("cut", answers.WRONG["the first rows"][0]),
    )
    assert len(correct) == len(truncated) == 2
    assert correct.isdisjoint(truncated)
