"""The Gradescope autograder, in a local copy of Gradescope's layout."""

import importlib.metadata
import json
import os
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

import answers
from answers import INTERCEPT, TEXTBOOK
from authoring_support import read_zip, write_distribution
from grader.authoring.constraints import pin_requirements
from support import NO_LANDLOCK, find_python, root_only, run_command, run_grader, write_files

# Reusing the outer quotes in an f-string is a SyntaxError before Python 3.12.
NEW_SYNTAX = """float(f"{dict(a=1)["a"]}") / (1 + np.exp(-z))"""


@pytest.mark.quick
def test_pins_follow_dependencies_extras_and_markers(tmp_path, monkeypatch):
    requirements = ["Fake.Core", "fake-gpu; extra == 'gpu'", "fake-docs; extra == 'docs'"]
    requirements += ["fake-old; python_version < '3'", "fake-missing"]
    write_distribution(tmp_path, "fake_app", "1.0", *requirements)
    write_distribution(tmp_path, "fake_core", "2.9.0+cpu", "fake-app")
    for name in ("fake_gpu", "fake_docs", "fake_old", "fake_unrelated"):
        write_distribution(tmp_path, name, "3.0")
    monkeypatch.syspath_prepend(tmp_path)
    pins = pin_requirements(["fake-app[gpu]>=1"])
    assert pins == ["fake-app==1.0", "fake-core==2.9.0", "fake-gpu==3.0"]


@root_only
def test_autograder_brings_its_environment_and_runs_as_root_without_landlock(tmp_path):
    system_python = tmp_path / "bin/python3"
    system_python.parent.mkdir()
    system_python.symlink_to(find_python("3.10"))
    search_path = [system_python.parent, Path(sys.base_prefix, "bin"), os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(map(str, search_path)), "UV_PYTHON_DOWNLOADS": "never"}
    assert "SyntaxError" in run_command(["python3", "-c", NEW_SYNTAX], env=env).stderr
    list_system_packages = [system_python, "-m", "pip", "list"]
    system_packages = run_command(list_system_packages, status=0).stdout

    # The author has an outdated version of one of Matplotlib's dependencies.
    author_env = {"PYTHONPATH": str(write_distribution(tmp_path / "site", "cycler", "0.11.0"))}
    zip_path = tmp_path / "autograder.zip"
    run_grader("release", "--gradescope", "--out", zip_path, env=author_env, status=0)
    files = read_zip(zip_path)
    solutions = json.loads(files["assignment/key.json"])["solutions"]
    assert sorted(solutions) == ["cost_function.py", "sigmoid.py"]  # only dependencies of parts
    with zipfile.ZipFile(zip_path) as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111

    root = tmp_path / "autograder"
    source = write_files(root / "source", files)
    run_command(["bash", source / "setup.sh"], env=env, status=0)
    assert run_command(list_system_packages).stdout == system_packages
    (site_packages,) = source.glob(".venv/lib/python3.*/site-packages")
    installed_versions = {
        canonicalize_name(distribution.name): distribution.version
        for distribution in importlib.metadata.distributions(path=[str(site_packages)])
    }
    author_versions = {name: importlib.metadata.version(name) for name in installed_versions}
    assert installed_versions == author_versions | {"cycler": "0.11.0"}

    def run_autograder(submission):
        write_files(root / "submission", submission)
        run_command([*NO_LANDLOCK, "bash", "source/run_autograder"], root, env, status=0)
        return json.loads((root / "results/results.json").read_text())

    assert run_autograder(answers.define_sigmoid(NEW_SYNTAX))["score"] == 5
    results = run_autograder(TEXTBOOK | INTERCEPT)
    assert (results["score"], results["extra_data"]) == (85, {"protection": "chroot+user+seccomp"})
    assert [test["status"] for test in results["tests"]].count("passed") == 8
    assert "intercept" in results["tests"][6]["output"]
    assert run_autograder(answers.define_cost_reg() | answers.define_sigmoid("-z"))["score"] == 85
    write_files(root / "submission", TEXTBOOK | INTERCEPT)
    for statement in (
        f"open('{source}/assignment/key.json')",
        f"open('{root}/results/results.json', 'w')",
    ):
        assert run_autograder(answers.define_plot(statement, *answers.TWO_SCATTERS))["score"] == 75
    assert "not a readable zip" in run_autograder({"work.zip": "truncated"})["output"]
    (source / "assignment/key.json").unlink()
    assert run_autograder({})["extra_data"] == {"grader_fault": True}
