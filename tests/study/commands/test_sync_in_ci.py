"""The examples in examples/ci, in a fresh clone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, need
from support.clones import commit, git
from support.studies import add, edit, items, label, make_study

EXAMPLES = ROOT / "examples" / "ci"
WORKFLOW = EXAMPLES / "trueup.yml"


@pytest.fixture
def checkout(tmp_path):
    study, frame = make_study(tmp_path / "study", "\n[check]\nmax_rate = 0.6\n"), items(300)
    add(study, frame, judge="gpt")
    label(study, frame, study.sample(100).ids)
    shutil.copy(EXAMPLES / "test_quality.py", study.path)
    commit(study)
    git(tmp_path, "clone", "-q", "study", "checkout")
    study.path = tmp_path / "checkout"
    return study


def test_actionlint_accepts_the_workflow():
    need(shutil.which("actionlint"), "actionlint on PATH (conda-forge has it)")
    ended = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr


@pytest.mark.slow
def test_the_workflow_passes_and_fails_a_pull_request(checkout, tmp_path):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    install, sync, check = (s["run"] for s in workflow["jobs"]["check"]["steps"] if "run" in s)
    assert "${{" not in WORKFLOW.read_text()  # a fork gets no variables or secrets
    target, summary = tmp_path / "installed", tmp_path / "summary.md"
    env = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    env |= workflow["env"] | {"TRUEUP_SOURCE": str(ROOT), "GITHUB_STEP_SUMMARY": str(summary)}
    # Only trueup itself is installed anew. Its dependencies are those of these tests.
    env |= {"PIP_TARGET": str(target), "PIP_NO_DEPS": "1", "PYTHONPATH": str(target)}
    env["PIP_NO_BUILD_ISOLATION"] = "0"  # pip reads 0 as "build with the installed hatchling"
    env["PATH"] = os.pathsep.join([f"{target}/bin", str(Path(sys.executable).parent), env["PATH"]])

    def step(script, **more):
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        return subprocess.run(shell, cwd=checkout.path, env=env | more, capture_output=True)

    assert b"Set this in the workflow file" in step(install, TRUEUP_SOURCE="").stderr
    for script in (install, sync, check):
        ended = step(script)
        assert ended.returncode == 0, ended.stderr
    assert (target / "bin" / "trueup").exists()
    assert "week1" in summary.read_text()
    assert git(checkout.path, "status", "--porcelain") == ""
    edit(checkout, "0.6", "0.1")
    assert step(check).returncode == 1


@pytest.mark.slow
def test_the_pytest_example_passes_and_fails(checkout):
    test = {"__file__": str(checkout.path / "test_quality.py")}
    exec((checkout.path / "test_quality.py").read_text(), test)
    test["test_the_latest_run_passes_its_thresholds"]()
    edit(checkout, "0.6", "0.1")
    with pytest.raises(AssertionError, match="week1"):
        test["test_the_latest_run_passes_its_thresholds"]()
