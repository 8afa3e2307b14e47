"""The whole job through the command line, with a real model, Label Studio and browser."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from types import SimpleNamespace

import pandas as pd
import pytest
from support import need
from support.browser import label_by_hotkey, log_in, open_tasks
from support.studies import cli, done
from support.studio import Annotator, project_id

from trueup.data import demo

SETTINGS = f"""
[items]
id = "id"
show = ["title", "notes"]

[questions.signer]
ask = "{demo.QUESTION.ask}"
answers = ["yes", "no"]
positive = "yes"
model = "local/google/flan-t5-small"
prompt = "prompts/outcome.md"

[questions.signer.costs]
decision = "agent_says"
cell = [
    {{ decision = "yes", truth = "no", cost = 200 }},
    {{ decision = "no", truth = "yes", cost = 0.2, per = "deal_value" }},
]
"""


@contextmanager
def studio_command(folder):
    """Run `trueup studio`, read what it prints, and stop it as Ctrl-C does."""
    command = [sys.executable, "-m", "trueup", "studio"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = [server.stdout.readline() for _ in range(4)]
            need(all(lines), "Label Studio")
            url, _, _, invite = (line.split(":", 1)[1].strip() for line in lines)
            yield SimpleNamespace(url=url, invite=invite)
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.mark.real
def test_from_a_file_to_a_report(tmp_path, page):
    need(find_spec("transformers"), "the [local] extra")
    contacts, truth = pd.DataFrame(demo.contacts()[:80]), demo.truth()
    answers = {(row.title, row.notes): truth[row.id][0] for row in contacts.itertuples()}

    def answer(task):
        return answers[tuple(turn["content"] for turn in task["data"]["transcript"])]

    folder = tmp_path / "study"
    assert cli(tmp_path, "init", folder).returncode == 0
    (folder / "trueup.toml").write_text(SETTINGS)
    contacts.to_csv(folder / "contacts.csv", index=False)
    for command in (["add", "contacts.csv"], ["judge"], ["sample", 30]):
        assert done(folder, "status")["next"].startswith(f"trueup {command[0]}")
        done(folder, *command)
    with studio_command(folder) as studio:
        (delivery,) = done(folder, "push")["deliveries"]
        annotator = Annotator(studio)
        first, *others = annotator.tasks(project_id(delivery["place"]))
        log_in(page, annotator)
        open_tasks(page, delivery["place"])
        label_by_hotkey(page, {"yes": "1", "no": "2"}[answer(first)])
        for task in others:
            annotator.answer(task, {"signer": answer(task)})
        assert done(folder, "pull")["new"] == 30
        assert done(folder, "pull")["new"] == 0

    done(folder, "export", "all.json")
    labelled = [row for row in json.loads((folder / "all.json").read_text()) if row["selected"]]
    assert [row["signer.truth"] for row in labelled] == [truth[row["id"]][0] for row in labelled]
    result = done(folder, "report")["questions"]["signer"]["result"]
    assert (result["counts"]["labels"], result["counts"]["unjudged"]) == (30, 0)
    true_rate = contacts.id.map(lambda id: truth[id][0] == "yes").mean()
    assert result["rate"]["low"] < true_rate < result["rate"]["high"]

    page.goto((folder / "report.html").as_uri())
    assert f"Corrected: {result['rate']['value']:.0%}" in page.inner_text("body")
    assert page.locator("svg").count() >= 2
    assert (page.blocked, page.errors) == ([], [])
