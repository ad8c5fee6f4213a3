import os
import shutil
import signal

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from grader.authoring.key_cache import load_current_key
from grader.model.workspace import Workspace
from support import ROOT, WORKSPACE_TEMPLATE, copy_workspace, replace_in_file

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None
)
settings.register_profile("thorough", max_examples=5000, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws constants from the project's imported modules, so even a seeded test would
# depend on which tests ran before it. No setting turns that off.
providers.is_local_module_file = lambda path: False
# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def key():
    """The exercise's answer key. Building it fills a cache that copies of the workspace inherit."""
    os.environ["XDG_STATE_HOME"] = str(WORKSPACE_TEMPLATE / ".state")
    return load_current_key(Workspace.load(copy_workspace(WORKSPACE_TEMPLATE, ROOT)), hidden=True)


@pytest.fixture(scope="module")
def browser():
    names = ["chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not (program or os.environ.get("CI")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def workspace(tmp_path, key):
    return copy_workspace(tmp_path / "course")


@pytest.fixture
def short_timeout_workspace(workspace):
    """A workspace with a CPU limit of one second."""
    replace_in_file(workspace / "config.yaml", "cpu_seconds: 5", "cpu_seconds: 1")
    return workspace
