"""Manual grading in headless Chromium, against the real review server."""

import pytest
from playwright.sync_api import expect

import answers
from answers import TEXTBOOK
from review_support import (
    CORRECT_FILES,
    CRASHING_FILES,
    MANUAL_PART_CONFIG,
    create_assignment,
    make_answer_file,
    make_submission,
    serve_review,
)
from support import (
    build_notebook,
    read_grades,
    read_report,
    read_scores,
    run_batch,
    wait_until,
    write_class,
)

MARKUP = "<img src=x onerror=document.title=7><script>document.title=7</script>"


@pytest.fixture
def context(browser):
    with browser.new_context() as context:
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        yield context
    assert errors == []


def grade_class(tmp_path, students, extra_config=MANUAL_PART_CONFIG):
    assignment = create_assignment(tmp_path / "course", extra_config)
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out", cwd=assignment)
    return tmp_path / "out"


def navigate_by_key(page, key):
    """Press `key`, and wait for the next page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def test_part_is_graded_across_class_by_keyboard(tmp_path, context):
    students = {name: make_submission(f"Answer {n}") for n, name in enumerate(["Ada", "Bo", "Cyd"])}
    output_directory, page = grade_class(tmp_path, students), context.new_page()
    keyboard = page.keyboard
    with serve_review(output_directory) as server:
        page.goto(server.url)
        keyboard.press("Tab")
        keyboard.press("Tab")
        navigate_by_key(page, "Enter")
        expect(page.locator("#progress")).to_contain_text("0 of 3")
        keyboard.type("12cSay 1 thing more.")
        navigate_by_key(page, "Control+Enter")
        expect(page.locator(".answer")).to_have_text("Answer 1")
        keyboard.type("2")
        navigate_by_key(page, "n")
        keyboard.type("s7")
        keyboard.press("Enter")
        expect(page.locator("#save-status")).to_contain_text(
            "Not saved: expected a number from 0 to 5"
        )
        keyboard.type("s4,5")
        keyboard.press("Enter")
        expect(page.locator("#progress")).to_contain_text("All marked")
        wait_until(
            lambda: read_scores(output_directory) == {"Ada": "12", "Bo": "14", "Cyd": "14.5"}
        )
        assert "Say 1 thing more." in read_report(output_directory, "Ada")

        keyboard.press("r")
        expect(page.locator("[name=text]").last).to_be_focused()
        for _ in range(2):
            keyboard.press("Shift+Tab")
        keyboard.type("3")
        navigate_by_key(page, "Enter")
        wait_until(
            lambda: read_scores(output_directory) == {"Ada": "10", "Bo": "12", "Cyd": "14.5"}
        )
        navigate_by_key(page, "u")
        wait_until(
            lambda: read_scores(output_directory) == {"Ada": "12", "Bo": "14", "Cyd": "14.5"}
        )
        navigate_by_key(page, "u")
        expect(page.locator("#progress")).to_contain_text("2 of 3")

        keyboard.press("r")
        expect(page.locator("[name=text]").last).to_be_focused()
        keyboard.type("Off topic")
        keyboard.press("Tab")
        keyboard.type("5")
        navigate_by_key(page, "Enter")
        keyboard.press("3")
        wait_until(lambda: read_scores(output_directory)["Cyd"] == "10")

        navigate_by_key(page, "h")
        for key in "og":
            assert not any(name in page.content() for name in ("Ada", "Cyd"))
            navigate_by_key(page, key)
        expect(page.locator("#roster tbody th")).to_contain_text(["Student "] * 3)
        assert "Cyd" not in page.content()


def test_group_grade_allows_individual_exception(tmp_path, context):
    renamed = {"rms.py": CRASHING_FILES["rms.py"].replace("squares =", "# mine\n    squared =")}
    output_directory = grade_class(
        tmp_path,
        {"Ada": CRASHING_FILES, "Bo": CRASHING_FILES, "Cy": renamed, "Di": CORRECT_FILES},
        extra_config="",
    )
    page = context.new_page()
    with serve_review(output_directory) as server:
        page.goto(server.url)
        expect(page.locator("#duplicates summary")).to_contain_text(
            "3 · Some parts fail · Ada; Bo; Cy"
        )
        page.click("#attention summary")
        page.get_by_role("link", name="Read and mark").click()
        expect(page.locator("#queue-item")).to_contain_text("3 who fail alike")
        expect(page.locator(".submission mark")).to_have_text("return square.mean() ** 0.5")
        expect(page.locator(".submission mark .k")).to_have_text("return")
        page.keyboard.type("s8")
        page.keyboard.press("Tab")
        page.keyboard.type("A typo.")
        page.keyboard.press("Escape")
        navigate_by_key(page, "m")
        navigate_by_key(page, "x")
        page.keyboard.type("s2")
        wait_until(
            lambda: read_scores(output_directory) == {"Ada": "8", "Bo": "2", "Cy": "8", "Di": "10"}
        )
        assert "A typo." in read_report(output_directory, "Cy")
        page.get_by_role("button", name="Rejoin").click()
        wait_until(lambda: read_scores(output_directory)["Bo"] == "8")


def test_conflicting_tabs_keep_both_grades_until_resolved(tmp_path, context):
    output_directory = grade_class(tmp_path, {"Ada": make_submission("a")})
    first_tab, second_tab = context.new_page(), context.new_page()
    with serve_review(output_directory) as server:
        for page in (first_tab, second_tab):
            page.goto(server.url + "part?part=why")
        first_tab.keyboard.press("1")
        expect(first_tab.locator("#result")).to_contain_text("3 / 5")
        second_tab.keyboard.type("0cWell put.")
        expect(second_tab.locator(".conflict")).to_contain_text("Ignores the sign")
        expect(second_tab.locator("textarea")).to_have_value("Well put.")
        second_tab.get_by_role("button", name="Save mine instead").click()
        wait_until(lambda: read_scores(output_directory) == {"Ada": "15"})
        assert "Well put." in read_report(output_directory, "Ada")
        navigate_by_key(second_tab, "u")
        wait_until(lambda: read_scores(output_directory) == {"Ada": "13"})
    second_tab.keyboard.press("2")
    expect(second_tab.locator("#save-status")).to_contain_text("Not saved: the review has stopped")


def test_student_files_are_escaped_and_never_run(tmp_path, context):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" onload="document.title=7">{MARKUP}</svg>'
    side_effect_path = tmp_path / "ran"
    side_effect = f"try: open({str(side_effect_path)!r}, 'w')\nexcept OSError: pass"
    code = f"# {MARKUP}\n{side_effect}\n{CORRECT_FILES['rms.py']}"
    files = {"hw.ipynb": build_notebook(f"md:{MARKUP}", code), "a.svg": svg} | make_answer_file(
        MARKUP
    )
    output_directory = grade_class(
        tmp_path, {MARKUP[:36]: files}, f"{MANUAL_PART_CONFIG}hand_in: [a.svg]\n"
    )
    side_effect_path.unlink(missing_ok=True)
    page = context.new_page()
    with serve_review(output_directory) as server:
        page.goto(server.url)
        with page.expect_response("**/images?*"):
            page.click("#roster tbody a")
        assert page.inner_text("main").count(MARKUP) == 5
        expect(page.locator("main :is(img, svg, script)")).to_have_count(0)
        with page.expect_download() as download:
            page.locator("h3", has_text="a.svg").get_by_role("link").click()
        assert download.value.suggested_filename == "a.svg"
        assert page.title() != "7"
    assert not side_effect_path.exists()


def test_student_page_works_at_phone_width(tmp_path, context):
    output_directory, page = tmp_path / "out", context.new_page()
    source = write_class(
        tmp_path / "class", {"Ada": TEXTBOOK | answers.define_predict("X @ thet >= 0")}
    )
    run_batch(source, output_directory, "--pictures")
    page.set_viewport_size({"width": 360, "height": 700})
    with serve_review(output_directory) as server:
        page.goto(server.url)
        page.click("#roster tbody a")
        expect(page.locator("#plot_data img").first).to_have_attribute(
            "alt", "Your plot", timeout=30_000
        )
        expect(page.locator(".submission mark")).to_contain_text("X @ thet")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.fill("#overall-comment", "Come and\nsee me.")
        page.click("#predict summary")
        page.fill("#predict [name=score]", "4")
        expect(page.locator("#summary")).to_contain_text("4 / 5")
        page.get_by_role("link", name="The page that they get").click()
        assert page.inner_text("h1 + *").endswith("Come and\nsee me.")
    assert read_grades(output_directory)["Ada"]["predict"] == "4"
    assert 'alt="Your plot"' in (output_directory / "reports/Ada.html").read_text("utf-8")
