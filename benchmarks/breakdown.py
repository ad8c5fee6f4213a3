"""A breakdown of one submission's CPU time, in a single warm sandbox worker."""

import time
from contextlib import closing
from pathlib import Path

import psutil

from grader.authoring.key_cache import load_current_key
from grader.grading.grader import Grader
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import require_protection
from grader.student.self_check import read_submission


def measure_cpu_breakdown(workspace: Workspace, paths: list[Path]) -> dict[str, float]:
    """Return the mean milliseconds for each submission, by category."""
    key, config = load_current_key(workspace, hidden=True), workspace.config
    plan = build_execution_plan(key, config, workspace.read_data_files())
    grader = Grader(key, config, workspace.assignment_directory)
    submissions = [read_submission(path, key, []) for path in paths]
    with closing(SandboxPool(plan, require_protection(), should_warm_up=True)) as pool:
        grader.grade_submission(submissions[0], pool.run)
        (fork_server,) = psutil.Process().children()

        def read_cpu_seconds() -> dict[str, float]:
            times = fork_server.cpu_times()
            return {
                "the child's Python: student code, its plots and its fits": times.children_user,
                "the child's kernel time: copied pages, confinement, exit": times.children_system,
                "the fork": times.user + times.system,
                "supervising and judging": time.process_time(),
            }

        start = read_cpu_seconds()
        for submission in submissions:
            grader.grade_submission(submission, pool.run)
        return {
            category: 1000 * (seconds - start[category]) / len(submissions)
            for category, seconds in read_cpu_seconds().items()
        }
