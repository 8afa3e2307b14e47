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
GATES = """function = "grader.py:grade"
[check]
baseline = "week1"
max_rate = 0.6
max_judge_rise = 0.03
files = "agent.py"
"""
GRADER = 'def grade(item):\n    return "yes" if "FLAG" in item["text"] else "no"\n'
AGENT = """import json
BROKEN = 0
for n, (id, text) in enumerate({}):
    print(json.dumps(dict(id=id, text=text + (" FLAG" if n < BROKEN else " reworded"))))
"""


@pytest.fixture
def checkout(tmp_path):
    study, frame = make_study(tmp_path / "study", GATES), items(300)
    (study.path / "grader.py").write_text(GRADER)
    (study.path / "agent.py").write_text(AGENT.format(frame[["id", "text"]].values.tolist()))
    shutil.copy(EXAMPLES / "test_quality.py", study.path)
    commit(study)
    add(study, frame)
    study.judge()
    label(study, frame, study.sample(100).ids)
    commit(study)
    git(tmp_path, "clone", "-q", "--depth=1", study.path.as_uri(), "checkout")
    study.path = tmp_path / "checkout"
    return study


def test_actionlint_accepts_the_workflow():
    need(shutil.which("actionlint"), "actionlint on PATH (conda-forge has it)")
    ended = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr


@pytest.mark.slow
def test_the_workflow_passes_and_fails_a_pull_request_from_a_fork(checkout, tmp_path):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    scripts = [step["run"] for step in workflow["jobs"]["check"]["steps"] if "run" in step]
    install, measure, gate, excuse = scripts
    assert not any("${{" in script for script in scripts)  # a branch's name could be a command
    target, summary = tmp_path / "installed", tmp_path / "summary.md"
    env = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    env |= workflow["env"] | {"TRUEUP_SOURCE": str(ROOT), "GITHUB_STEP_SUMMARY": str(summary)}
    env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_RUN_ID": "1", "OPENAI_API_KEY": ""}
    # Only trueup itself is installed anew. Its dependencies are those of these tests.
    env |= {"PIP_TARGET": str(target), "PIP_NO_DEPS": "1", "PYTHONPATH": str(target)}
    env["PIP_NO_BUILD_ISOLATION"] = "0"  # pip reads 0 as "build with the installed hatchling"
    env["PATH"] = os.pathsep.join([f"{target}/bin", str(Path(sys.executable).parent), env["PATH"]])

    def step(script, **more):
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        return subprocess.run(shell, cwd=checkout.path, env=env | more, capture_output=True)

    assert b"Set this in the workflow file" in step(install, TRUEUP_SOURCE="").stderr
    for script in (install, measure, gate):
        ended = step(script)
        assert ended.returncode == 0, ended.stderr
    assert (target / "bin" / "trueup").exists()
    assert "ci-1 passes" in summary.read_text()
    assert git(checkout.path, "status", "--porcelain") == ""
    edit(checkout, "BROKEN = 0", "BROKEN = 60", "agent.py")
    assert step(gate).returncode == 3  # on the outputs of the agent as it was
    assert [step(each, GITHUB_RUN_ID="2").returncode for each in (measure, gate)] == [0, 1]
    assert "ci-2 fails" in summary.read_text() and "flipped up" in summary.read_text()
    assert step(measure, AGENT="false").returncode and not step(excuse).returncode
    assert "Nothing was gated" in summary.read_text()


@pytest.mark.slow
def test_the_pytest_example_passes_and_fails(checkout, tmp_path):
    test = {"__file__": str(checkout.path / "test_quality.py")}
    exec((checkout.path / "test_quality.py").read_text(), test)
    test["test_the_agent_is_no_worse_than_the_baseline"](tmp_path)
    edit(checkout, "BROKEN = 0", "BROKEN = 60", "agent.py")
    with pytest.raises(AssertionError, match="fails 1 of 1"):
        test["test_the_agent_is_no_worse_than_the_baseline"](tmp_path)
