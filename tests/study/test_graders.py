"""Python functions as judges."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from support import ROOT, need
from support.provider import Provider, Reply
from support.studies import add, edit, invoke, items, label, make_study, printed

from trueup import InputError, Study

FLAGS = 'def grade(item):\n    return ("yes", "Flagged.") if "FLAG" in item["text"] else "no"\n'
MAIN = 'function = "grader.py:grade"\n'


def graded_by(folder, source, more=MAIN, n=6):
    study = make_study(folder, more)
    (folder / "grader.py").write_text(source)
    add(study, items(n))
    return study


def said(study, column="bad.verdict"):
    return study.table(with_test=True)[column].tolist()


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_function_grades_once_and_again_when_its_source_changes(tmp_path, prefix):
    study = graded_by(tmp_path, prefix + FLAGS, n=90)
    assert study.judge(concurrency=4).judges[0].items == 90
    assert said(study) == items(90).gpt.tolist()
    assert study.judge().judges[0].items == 0
    edit(study, '"no"', "True", "grader.py")
    assert study.judge().judges[0].items == 90
    assert set(said(study)) == {"yes"}


def test_a_module_that_it_imports_is_part_of_its_version(tmp_path):
    study = graded_by(tmp_path, "from rules import ANSWER\ngrade = lambda item: ANSWER\n")
    for answer in ("yes", " no"):
        (tmp_path / "rules.py").write_text(f"ANSWER = {answer!r}")
        study.judge()
        assert set(said(study)) == {answer.strip()}


@pytest.mark.parametrize("prefix", ["", "async "])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ('item["truth"]', "KeyError in grader.py, line 3"),  # only shown columns are given
        ("raise SystemExit(0)", "SystemExit in grader.py, line 3"),
        ('return "maybe"', "answer not allowed"),
        ("return None", "answer not allowed"),
    ],
)
def test_a_fault_leaves_only_that_item_unjudged(tmp_path, prefix, fault, cause):
    source = f'{prefix}def grade(item):\n if item["text"][:2] == "i2":\n  {fault}\n return "no"'
    study = graded_by(tmp_path, source)
    (done,) = study.judge().judges
    assert done.unjudged == {cause: 1} and done.notes[0].startswith("On i2: ")
    assert said(study).count("no") == 5


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def grader(item): ...", "has no function 'grade'.*grader"),
        ("import not_installed", "No module named 'not_installed' in grader.py, line 1"),
        ("def grade(:", "SyntaxError.*line 1"),
        ("raise SystemExit", "cannot import"),
    ],
)
def test_a_file_that_does_not_load_is_a_clear_error(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        graded_by(tmp_path, source).judge()


def test_a_missing_file_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="no file.*grade.py.*grader.py"):
        graded_by(tmp_path, FLAGS, 'function = "grade.py:grade"').judge()


def test_a_score_is_any_number_on_the_scale(tmp_path):
    settings = '[items]\nshow = "text"\n[questions.bad]\nask = "How bad?"\nscale = [0, 4]\n'
    add(study := make_study(tmp_path, settings=settings), items(5))
    scores = (2.5, (0, "None."), 4.5, True, float("nan"))
    (done,) = study.judge(lambda item: scores[int(item["text"][1])]).judges
    assert done.unjudged == {"answer not allowed": 3}
    assert list(map(float, said(study)[:2])) == [2.5, 0]


def test_what_it_prints_stays_out_of_json(tmp_path):
    graded_by(tmp_path, f"print('loading')\n{FLAGS}")
    assert printed(tmp_path, "judge")["judges"][0]["items"] == 6


@pytest.mark.slow
def test_it_is_measured_ranked_and_in_panels_and_only_grading_runs_it(tmp_path):
    more = '[questions.bad.judges.never]\nfunction = "grader.py:never"\n'
    more += '[questions.bad.judges.twin]\nfunction = "grader.py:twin"\n'
    more += '[questions.bad.panels]\nall = ["main", "never", "twin"]\n[check]\nmax_rate = 0.9\n'
    source = (
        f"open(__file__ + '.ran', 'w').close()\n{FLAGS}never = lambda item: False\ntwin = grade"
    )
    study = graded_by(tmp_path, source, MAIN + more, n=300)
    study.judge()
    label(study, items(300), study.sample(100).ids)
    (tmp_path / "grader.py.ran").unlink()
    ranked = study.compare(judges=True).to_frame()
    assert {"main", "never", "twin", "all"} <= set(map(str, ranked.to_numpy().ravel()))
    assert said(study, "bad.all.verdict") == said(study) == items(300).gpt.tolist()
    assert 0.5 < study.report(html=None).questions["bad"].result.tpr.value < 0.9
    add(study, items(5), "week2")
    for command in ("check --run week1", "report --run week1", "status", "sync", "judge --dry-run"):
        ended = invoke(tmp_path, *command.split())
        assert ended.returncode == 0, (command, ended)
    assert not (tmp_path / "grader.py.ran").exists()


def test_a_callable_is_versioned_with_the_values_that_it_is_bound_to(tmp_path):
    study, calls = graded_by(tmp_path, "", ""), []

    def fixed(item, answer):
        calls.append(item)
        return answer

    for answer, graded in (("yes", 6), ("yes", 0), ("no", 6), ("yes", 0)):
        assert study.judge(partial(fixed, answer=answer)).judges[0].items == graded
        assert set(said(Study(tmp_path))) == {answer}
    assert set(calls[0]) == {"text"}


@pytest.fixture
def example(tmp_path):
    study = Study(shutil.copytree(ROOT / "examples" / "graders", tmp_path / "study"))
    study.add(study.path / "answers.csv")
    return study


def test_the_exact_match_example(example):
    example.judge(judge="main")
    assert said(example, "correct.verdict") == ["yes", "no", "no", "no", "yes", "no"]


@pytest.mark.real
@pytest.mark.slow
def test_the_deepeval_example(example):
    """DeepEval brings pytest plugins, so it has a folder of its own."""
    need(packages := os.environ.get("TRUEUP_TEST_DEEPEVAL"), "DeepEval in TRUEUP_TEST_DEEPEVAL")

    def score(call):
        wrong = "Oxygen" in call.text or "Atlantic" in call.text
        return Reply(content=json.dumps({"score": 0 if wrong else 10, "reason": "Scripted."}))

    only_loopback = (
        "import sys, runpy\n"
        "def hook(event, args):\n"
        "    if event == 'socket.getaddrinfo' and args[0] not in ('127.0.0.1', b'127.0.0.1'):\n"
        "        print('OUTSIDE', args[0], file=sys.stderr); raise OSError\n"
        "sys.addaudithook(hook)\n"
        "runpy.run_module('trueup', run_name='__main__')"
    )
    with Provider(score) as provider:
        env = os.environ | {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "made-up"}
        env["PYTHONPATH"] = os.pathsep.join([packages, str(ROOT / "src")])
        command = [sys.executable, "-c", only_loopback, "judge", "--judge", "geval"]
        ended = subprocess.run(command, cwd=example.path, env=env, capture_output=True, text=True)
    assert ended.returncode == 0 and "OUTSIDE" not in ended.stderr, ended
    assert provider.count == 6
    assert said(example, "correct.verdict") == ["yes", "yes", "no", "yes", "yes", "no"]


@pytest.mark.parametrize(
    ("prefix", "hang"),
    [
        ("", "time.sleep(60)"),
        ("", "while True: pass"),
        ("", "re.match('(a+)+$', 'a' * 60 + 'b')"),
        ("", "with contextlib.suppress(BaseException): time.sleep(60)"),
        ("async ", "await asyncio.sleep(60)"),
    ],
)
def test_a_function_that_hangs_leaves_that_item_unjudged(tmp_path, prefix, hang):
    source = f"import asyncio, contextlib, re, time\n{prefix}def grade(item):\n"
    source += f' if item["text"][:2] == "i2":\n  {hang}\n return "no"'
    study = graded_by(tmp_path, source, MAIN + "options = { timeout = 0.2 }\n")
    handler = signal.getsignal(signal.SIGALRM)
    (done,) = study.judge().judges
    assert done.unjudged == {"timed out": 1} and "over 0.2 seconds" in done.notes[0]
    assert said(study).count("no") == 5 and signal.getsignal(signal.SIGALRM) == handler
    edit(study, "0.2", "0.1")
    assert study.judge(dry_run=True).judges[0].items == 1  # it is the same version


def test_a_function_keeps_its_own_alarm(tmp_path):
    def late(*_):
        raise TimeoutError

    def grade(item):
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        try:
            time.sleep(60)
        except TimeoutError:
            return "yes"

    study, before = graded_by(tmp_path, "", "", n=2), signal.signal(signal.SIGALRM, late)
    try:
        study.judge(grade)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert said(study) == ["yes", "yes"]
