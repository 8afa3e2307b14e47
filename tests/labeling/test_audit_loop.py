"""`audit` with a real Label Studio, two annotators in Chromium, and a kill in the middle."""

import json
import os
import re
import subprocess
import sys
import time

import pytest
from support.browser import chromium, label_by_hotkey, log_in, new_page, open_tasks
from support.studies import add, items, make_study
from support.studio import Annotator, project_id

from trueup.labeling import Bridge
from trueup.labeling.client import Client
from trueup.study.state import queues

pytestmark = [pytest.mark.real, pytest.mark.slow]


def start(folder, studio, log):
    server = {"LABEL_STUDIO_URL": studio.url, "LABEL_STUDIO_API_KEY": studio.token}
    with log.open("w") as errors, log.with_suffix(".json").open("w") as output:
        return subprocess.Popen(
            [sys.executable, "-m", "trueup", "audit", "--json"],
            cwd=folder,
            env=os.environ | server,
            stdout=output,
            stderr=errors,
        )


def link_in(log, process):
    while not (found := re.search(r"http\S+/projects/\S+", log.read_text())):
        assert process.poll() is None, log.read_text()
        time.sleep(0.2)
    return found[0]


def keep_pace(log, process, answers):
    """A browser answers far faster than a person, so it stays within five answers of the audit."""
    deadline = time.monotonic() + 120
    while process.poll() is None:
        if answers - int(["0", *re.findall(r"(\d+) new label", log.read_text())][-1]) <= 5:
            return
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)


def asks_again(log, process, calls):
    """With no task left the audit must end, unless an answer that came as they were taken back has
    opened its gate again."""
    deadline = time.monotonic() + 120
    while process.poll() is None and log.read_text().count("Label All Tasks") <= calls:
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)
    return process.poll() is None


def answer(page, truth):
    """Label the task on the screen, and wait for the next. The page is never loaded again."""
    shown = page.locator('[data-testid="phrase:0"]')
    text = re.search(r"i\d+ \w+", shown.inner_text())[0]
    with page.expect_response(lambda reply: "/next" in reply.url or "next_task" in reply.url) as on:
        label_by_hotkey(page, "1" if truth[text] == "yes" else "2")
    if on.value.ok:
        page.get_by_text(re.search(r"i\d+ (FLAG|fine)", on.value.text())[0]).first.wait_for()
    return text, on.value.ok


def test_two_people_label_until_the_gate_is_settled(tmp_path, studio):
    study = make_study(tmp_path / "study", "[check]\nmax_rate = 0.38\n", second_opinions=True)
    add(study, frame := items(600), judge="gpt")
    truth, log = frame.set_index("text").truth, tmp_path / "log"
    people, answered, calls = [Annotator(studio), Annotator(studio)], [], 1
    process = start(study.path, studio, log)
    try:
        link = link_in(log, process)
        with chromium() as browser:
            pages = [new_page(browser) for _ in people]
            for page, person in zip(pages, people, strict=True):
                log_in(page, person)
                open_tasks(page, link)
            while process.poll() is None:
                turn = len(answered) % 2
                if not 12 <= len(answered) < 16:
                    keep_pace(log, process, len(answered))
                try:
                    text, more = answer(pages[turn], truth)
                except AssertionError:  # the task on the screen was taken back
                    more = False
                else:
                    answered.append((turn, text))
                if not more and asks_again(log, process, calls):
                    calls += 1
                    for page in pages:
                        open_tasks(page, link)
                if len(answered) == 12:
                    process.kill()
                    process.communicate()
                    assert study.status().next.startswith("trueup audit")
                    process = start(study.path, studio, log)
                if len(answered) == 16:  # four were given while nothing ran
                    assert link_in(log, process) == link
        done = json.loads(log.with_suffix(".json").read_text())
    finally:
        process.kill()
    assert "Warning" not in log.read_text()
    assert (process.returncode, done["verdict"], done["labels"]) == (0, "pass", len(answered))
    checked = study.check()
    assert checked.status == "pass"
    assert checked.gates[0].estimate.high == done["check"]["gates"][0]["estimate"]["high"]
    tasks = people[0].tasks(project_id(link))
    assert len(tasks) == len(answered) > 40  # none is left open
    assert study.table()["sample_round"].max() > 2  # it drew again while they worked
    assert len(set(answered)) == len(answered) > len({text for _, text in answered})
    assert study.status().step.command == "report"


def test_an_answer_that_comes_while_tasks_are_taken_back_is_kept(tmp_path, studio, monkeypatch):
    study = make_study(tmp_path)
    add(study, items(50), judge="gpt")
    study.sample(3)
    project = project_id(study.push(url=studio.url, token=studio.token).deliveries[0].place)
    person, delete = Annotator(studio), Client.delete_unanswered

    def late(*arguments):
        person.answer(person.tasks(project)[0], {"bad": "yes"})
        delete(*arguments)

    monkeypatch.setattr(Client, "delete_unanswered", late)
    with Bridge(studio.url, studio.token) as bridge:
        bridge.take_back(queues.incoming(queues.all_tasks(study))[0])
    assert len(person.tasks(project)) == study.pull(url=studio.url, token=studio.token).new == 1
