"""No sequence of commands loses a mark or gives a stale grade.

GRADER_SEQUENCE_COUNT=50 runs that many sequences, and GRADER_SEQUENCE_SEED=7 other ones.
"""

import copy
import os
import shutil
import tempfile
from itertools import count
from pathlib import Path
from random import Random

import pytest
import yaml
from hypothesis import HealthCheck, Phase, assume, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from class_model import FUNCTIONS, MINUTES_PER_DAY, PARTS, Attempt, ClassModel, Mark, Student, Work
from course_driver import ANSWER_FORM, RUBRIC_ITEM, CourseDriver, split_minute
from review_support import serve_review
from support import linux_only, prefix_paths, read_grades, read_suggested_commands, write_files

pytestmark = linux_only

SEQUENCE_COUNT = int(os.environ.get("GRADER_SEQUENCE_COUNT", "2"))
SEED = int(os.environ.get("GRADER_SEQUENCE_SEED", "1"))
BRIGHTSPACE_STUDENTS, PAIR, MONDAY = ("Ada", "Bo"), ("Cy", "Di"), ("chen", "eve")
TUESDAY = {"chen": "chen (tue)", "fay": "fay"}  # name -> label

# A rule takes its choices from one seed. Hypothesis's own draws favour repeated and minimal values,
# which would waste the few commands that the test has time for.
randoms = st.randoms(use_true_random=True)


class ClassMachine(RuleBasedStateMachine):
    """Each rule changes the course and the model alike, runs a command, and compares grades."""

    def __init__(self, initial_state):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp(dir=initial_state[0].root.parent))
        self.driver, self.model, self.past_sources = copy.deepcopy(initial_state)
        self.driver.root = shutil.copytree(self.driver.root, self.directory / "course")
        self.serials = count()

    def teardown(self):
        shutil.rmtree(self.directory)

    @initialize(number=st.integers())
    def skip_minimal_example(self, number):
        assume(number)  # Hypothesis starts with one rule and one seed, repeated

    def create_work(self, random, parts):
        return {
            part: Work(f"v{next(self.serials)}", part in FUNCTIONS and random.random() < 0.7)
            for part in parts
        }

    def create_download(self, random):
        """Write a new attempt for some students, add it to the model, and return the arguments."""
        name, files = f"download-{next(self.serials)}", {}
        section = random.choice(["", "tue"]) if "fay" in self.model.students else ""
        labels = TUESDAY if section else {name: name for name in MONDAY + BRIGHTSPACE_STUDENTS}
        for student_name in random.sample(
            sorted(labels), random.randint(len(labels) // 2, len(labels))
        ):
            student = self.model.students[labels[student_name]]
            attempt = Attempt(self.create_work(random, random.sample(PARTS, random.randint(0, 2))))
            if attempt.work and random.random() < 0.3:  # the rest is handed in again, unchanged
                attempt.work = student.get_work() | attempt.work
            if (minute := student.attempts[-1].minute) is not None:
                attempt.minute = minute + random.choice([10, 200, MINUTES_PER_DAY])
            student.attempts.append(attempt)
            student_files = self.driver.render_files(attempt.work) | {"note.txt": name}
            if attempt.work and random.random() < 0.5:
                student_files.setdefault("answers.md", ANSWER_FORM)
            files |= prefix_paths(get_directory_name(student_name, attempt), student_files)
        write_files(self.driver.workspace / name, files)
        self.past_sources[section].append(name)
        flag = f"--section={section}" if section else "--same-students"
        return [name, flag] if "fay" in self.model.students else [name]

    def check_scores(self, scores, model=None):
        model = model or self.model
        actual = {
            label: float(scores[label]) if scores[label] else None for label in model.students
        }
        expected = {label: model.compute_score(label) for label in model.students}
        assert actual == pytest.approx(expected, abs=0.02)

    def check_grades_file(self):
        rows = read_grades(self.driver.results)
        assert {label for label in rows if "by email" not in label} == set(self.model.students)
        assert {float(row["max_score"]) for row in rows.values()} == {
            self.model.compute_max_score()
        }
        self.check_scores({label: row["score"] for label, row in rows.items()})

    def check_gradebook(self):
        scores = self.driver.export_scores(list(self.model.students))
        assert scores, "gradebook asked for a batch"
        self.check_scores(scores)

    def check_batch(self, *arguments):
        """Run a batch. Its grades must be the model's, and the history must list each change."""
        history_path = self.driver.results / "changes.txt"
        old_rows = read_grades(self.driver.results)
        old_history = history_path.read_text() if history_path.exists() else ""
        self.driver.run_batch(*arguments)
        self.check_grades_file()
        for label, row in read_grades(self.driver.results).items():
            if label in old_rows and row["score"] != old_rows[label]["score"]:
                assert history_path.read_text().count(f" {label}:") > old_history.count(
                    f" {label}:"
                )

    @rule(random=randoms)
    def resubmit(self, random):
        self.check_batch(*self.create_download(random))

    @rule(random=randoms)
    def kill_batch_and_resume(self, random):
        """In between, gradebook gives the grades from before or after the batch, or refuses."""
        old_model = copy.deepcopy(self.model)
        arguments = self.create_download(random)
        self.driver.kill_batch(random.randint(1, 14), *arguments)
        if scores := self.driver.export_scores(list(self.model.students)):
            try:
                self.check_scores(scores)
            except AssertionError:
                self.check_scores(scores, old_model)
        self.check_batch(*arguments)

    @rule(random=randoms)
    def repair_attempt(self, random):
        label = random.choice([*BRIGHTSPACE_STUDENTS, "eve"])
        work = self.create_work(random, random.sample(PARTS, random.randint(1, 3)))
        self.model.students[label].attempts[-1].work = work
        name = f"repair-{next(self.serials)}"
        write_files(self.driver.workspace / name / label, self.driver.render_files(work))
        self.check_batch(name, "--replace")

    @precondition(lambda self: "fay" not in self.model.students)
    @rule(random=randoms)
    def unpack_tuesday_where_monday_was(self, random):
        shutil.rmtree(inbox := self.driver.workspace / "inbox")
        for name, label in TUESDAY.items():
            work = self.create_work(random, ["negate", "why"])
            self.model.students[label] = Student([Attempt(work)])
            write_files(inbox / name, self.driver.render_files(work))
        files = self.driver.read_result_files()
        assert read_suggested_commands(self.driver.run_batch("inbox", status=2))
        assert self.driver.read_result_files() == files
        self.past_sources[""].remove("inbox")
        self.past_sources["tue"] = ["inbox"]
        self.check_batch("inbox", "--section=tue")

    @precondition(lambda self: self.model.students["Ada"].emailed_work is None)
    @rule(random=randoms)
    def fix_by_email(self, random):
        student, fix = self.model.students["Ada"], self.create_work(random, ["negate"])
        student.emailed_work = student.get_work() | fix
        student.marks = {  # under same_as, only a mark for equal work is shared
            part: mark
            for part, mark in student.marks.items()
            if mark.judged_work and mark.judged_work == student.emailed_work.get(part)
        }
        mail = self.driver.workspace / "mail/Ada by email"
        shutil.copytree(self.driver.results / "code/Ada", mail)
        write_files(mail, self.driver.render_files(fix))
        self.driver.write_overrides(self.model)
        self.check_batch("mail")

    @rule(random=randoms)
    def mark_work(self, random):
        labels = [label for label in self.model.students if label not in PAIR]
        with serve_review(self.driver.results) as server:
            for label in random.sample(labels, 3):
                for part in random.sample(PARTS, 2):
                    share = random.choice([0, 0.5, 0.8, 1] + [None] * 2 * (part == "why"))
                    save_mark(server, self.driver, self.model, label, part, share)
            if is_killed := random.random() < 0.5:
                server.process.kill()
        if is_killed:
            self.check_gradebook()
        else:
            self.check_grades_file()

    @rule(random=randoms)
    def edit_overrides(self, random):
        for label in random.sample([*BRIGHTSPACE_STUDENTS, *MONDAY, PAIR[0]], 3):
            student = self.model.students[label]
            student.bonus = random.choice([0, 3, -2])
            student.extension_days, student.extension_day = random.choice([(0, 0), (2, 0), (0, 4)])
            student.part_overrides = {part: 1 for part in PARTS if random.random() < 0.15}
        self.driver.write_overrides(self.model)
        self.check_gradebook()

    @rule(random=randoms)
    def edit_policy(self, random):
        model = self.model
        model.points[random.choice(PARTS)] = random.choice([5, 8, 20])
        model.has_extra_credit = random.random() < 0.3
        model.deadline_day = random.choice([None, 1, 2, 2, 4, 4, 6])
        model.grace_minutes, model.slip_days = random.choice([0, 30]), random.choice([0, 0, 1])
        self.driver.write_config(model)
        self.check_gradebook()

    @rule(random=randoms)
    def edit_rubric(self, random):
        self.driver.rubric_points = random.choice(
            sorted({1, 2, 3, 4} - {self.driver.rubric_points})
        )
        self.model.rubric_share = self.driver.rubric_points / self.model.points["why"]
        self.driver.write_config(self.model)
        self.check_batch()

    @rule(random=randoms)
    def rename_marked_part(self, random):
        old_id, new_id = (
            self.driver.manual_part_id,
            f"why_{random.randrange(100)}_{next(self.serials)}",
        )
        self.driver.manual_part_id = new_id
        self.driver.write_config(self.model)
        self.driver.write_overrides(self.model)
        assert f"--rename-part {old_id}" in self.driver.run_batch().stdout
        self.driver.run_grader("review", "results", "--rename-part", old_id, new_id)
        self.check_grades_file()

    @rule(random=randoms)
    def move_course_and_repeat_batches(self, random):
        """The copy has new inodes and times, and may lack the seed and every cache."""
        names = ["hidden_seed.txt", ".cache", ".grader"]
        ignore = shutil.ignore_patterns(*(name for name in names if random.random() < 0.6))
        old_root, new_root = self.driver.root, self.directory / f"moved-{next(self.serials)}"
        self.driver.root = shutil.copytree(old_root, new_root, False, ignore, shutil.copy)
        shutil.rmtree(old_root)
        for section, sources in self.past_sources.items():
            self.check_batch(*reversed(sources), *[f"--section={section}"] * bool(section))

    @rule(random=randoms)
    def grade_another_assignment_into_results(self, random):
        other_driver, files = copy.copy(self.driver), self.driver.read_result_files()
        other_driver.root = self.directory / f"other-{next(self.serials)}"
        ignore = shutil.ignore_patterns("results")
        shutil.copytree(self.driver.workspace, other_driver.workspace, ignore=ignore)
        other_driver.write_config(self.model, "Homework 2")
        other_driver.run_grader(
            "batch", *random.choice([[], ["lms"]]), "--out", self.driver.results, status=2
        )
        assert self.driver.read_result_files() == files


def get_directory_name(name, attempt):
    if attempt.minute is None:
        return name
    day, hour, minute = split_minute(attempt.minute)
    time = f"{(hour - 1) % 12 + 1}{minute:02} {'AM' if hour < 12 else 'PM'}"
    return f"{BRIGHTSPACE_STUDENTS.index(name) + 1}-9 - {name} - Mar {day}, 2031 {time}"


def save_mark(server, driver, model, label, part, share):
    student = model.students[label]
    student.marks[part] = Mark(share, student.get_work().get(part))
    fields = (
        {"deductions": [RUBRIC_ITEM]}
        if share is None
        else {"score": str(share * model.points[part])}
    )
    server.save_grade(label, driver.get_part_id(part), individual=True, **fields)


@pytest.fixture(scope="module")
def initial_state(tmp_path_factory):
    """The driver, model and sources by section of a class that is graded and marked."""
    driver, model = (
        CourseDriver(tmp_path_factory.mktemp("sequences") / "initial"),
        ClassModel(deadline_day=4),
    )
    driver.create_assignment(model)
    minutes = {"Ada": 4 * MINUTES_PER_DAY + 5, "Bo": 2 * MINUTES_PER_DAY + 5}
    minutes |= dict.fromkeys(PAIR, 5 * MINUTES_PER_DAY + 5)
    for label in (*BRIGHTSPACE_STUDENTS, *MONDAY, *PAIR):
        group = "pair" * (label in PAIR)
        work = {part: Work(group or label, part in FUNCTIONS) for part in PARTS}
        attempt = Attempt(work, minutes.get(label))
        model.students[label] = Student([attempt], group=group)
        source = "inbox" if label in MONDAY else "lms"
        path = "export/submission_1" if group else f"{source}/{get_directory_name(label, attempt)}"
        write_files(driver.workspace / path, driver.render_files(work))
    draft = Attempt({part: Work("draft") for part in PARTS})
    model.students["eve"].attempts.insert(0, draft)
    write_files(driver.workspace / "drafts/eve", driver.render_files(draft.work))
    submitters = [{":name": name, ":sid": f"sid-{name}"} for name in PAIR]
    manifest = {"submission_1": {":submitters": submitters, ":created_at": "2031-03-06 00:05:00 Z"}}
    write_files(driver.workspace, {"export/submission_metadata.yml": yaml.safe_dump(manifest)})
    sources = ["drafts", "inbox", "lms", "export"]
    driver.run_batch(*sources, "--same-students")
    with serve_review(driver.results) as server:
        for label in model.students:
            save_mark(server, driver, model, label, "why", None if label in ("Bo", "eve") else 0.6)
        for label in ("Ada", "Bo", "chen"):
            save_mark(server, driver, model, label, "double", 0.5)
    return driver, model, {"": sources}


def test_each_rule_once_gives_the_grades_of_the_model(initial_state):
    """Hypothesis enables only some rules in a sequence, so a few sequences may omit one."""
    machine, random = ClassMachine(initial_state), Random(SEED)
    rules = [item.function for item in machine.rules]
    for run_rule in random.sample(rules, len(rules)):
        print(run_rule.__name__)
        run_rule(machine, random)


def test_every_command_sequence_gives_the_grades_of_the_model(initial_state):
    @seed(SEED)
    def create_machine():
        return ClassMachine(initial_state)

    run_state_machine_as_test(
        create_machine,
        settings=settings(
            max_examples=SEQUENCE_COUNT,
            stateful_step_count=12,
            phases=[Phase.generate],  # shrinking would run thousands of commands
            suppress_health_check=list(HealthCheck),
        ),
    )
