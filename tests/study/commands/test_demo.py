import subprocess
import sys
import zipfile

import pytest
from support import ROOT
from support.provider import MODEL, Provider
from support.studies import SETTINGS, add, invoke, items, make_study

from trueup import InputError, Study
from trueup.core.questions import digest
from trueup.data import demo
from trueup.judges import Judge


@pytest.mark.parametrize("name", demo.PROMPTS)
def test_the_recordings_are_of_todays_judge_and_contacts(name):
    """If not, run examples/record_demo.py."""
    judge, recording = (
        Judge(demo.QUESTION, demo.MODEL, demo.PROMPTS[name], demo.SHOW),
        demo.recording(name),
    )
    assert recording["fingerprint"] == judge.fingerprint
    assert recording["items"] == digest([judge.text(contact) for contact in demo.contacts()])


@pytest.mark.slow
def test_the_demo_shows_the_known_truth_and_leaves_a_study(tmp_path):
    ended = invoke(tmp_path, "demo")
    assert ended.returncode == 0 and "simulated" in ended.stdout and "Known truth" in ended.stdout
    study = Study(tmp_path / "trueup-demo")
    assert study.status().next == "trueup report"
    truth = {id: answer == "yes" for id, (answer, _) in demo.truth().items()}
    before, cost = (
        sum(
            0.2 * row["deal_value"] if truth[row["id"]] else 200
            for row in demo.contacts(agent)
            if truth[row["id"]] != (row["agent_says"] == "yes")
        )
        for agent in (0, 1)
    )
    assert f"${cost:,.0f}" in ended.stdout
    result, rate = study.report().questions["signer"].result, sum(truth.values()) / len(truth)
    assert result.rate.low < rate < result.rate.high < result.raw_rate.value
    assert result.counts.labels == 200 and result.effective_sample_size >= 1.4 * 200
    assert result.cost.low < cost < result.cost.high
    change = study.compare().cost_per_1000
    assert change.low < (cost - before) / 2 < change.high < 0
    assert "Comparison of agent-1 with agent-0" in (study.path / "report.html").read_text()
    with pytest.raises(InputError, match="already exists"):
        Study.demo(study.path)


@pytest.mark.slow
def test_the_demo_can_be_judged_live(tmp_path, monkeypatch):
    every = demo.contacts
    monkeypatch.setattr(demo, "contacts", lambda agent=1: every(agent)[:220])
    with Provider(lambda call: "yes" if "CFO" in call.text else "no") as provider:
        monkeypatch.setenv("OPENAI_API_BASE", provider.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        result = Study.demo(tmp_path, model=MODEL).questions["signer"].result
    said = ["CFO" in row["title"] for row in demo.contacts()]
    assert result.raw_rate.value == pytest.approx(sum(said) / len(said))


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    script = "import trueup; print(trueup.__file__); print(trueup.Study.demo('here'))"
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    assert ended.stdout.startswith(str(tmp_path)) and "Corrected" in ended.stdout


def test_labels_are_simulated_only_for_the_demos_contacts(tmp_path):
    study = make_study(tmp_path, settings=SETTINGS.replace("Is it bad?", demo.QUESTION.ask))
    add(study, items(50))
    study.sample(5)
    with pytest.raises(InputError, match="known truth"):
        study.simulate_labels()
    assert study.status().questions[0].labels == 0
