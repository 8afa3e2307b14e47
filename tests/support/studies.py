"""Small simulated studies."""

import io
import json
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

import numpy as np
import pandas as pd

from trueup import Study
from trueup import cli as command_line
from trueup.study.state.judges import configured

SETTINGS = """
[items]
id = "id"
show = ["text"]

[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"
"""
COSTS = """
[[questions.bad.costs.cell]]
truth = "yes"
cost = 0.5
per = "value"
"""


SETTLED = "labels.second_opinions = false\n"


def make_study(folder, more="", settings=SETTINGS, *, second_opinions=False):
    folder.mkdir(exist_ok=True)
    if not second_opinions:
        settings = SETTLED + settings.removeprefix("\n").removeprefix(SETTLED)
    (folder / "trueup.toml").write_text(settings + more)
    return Study(folder)


def edit(study, old, new, file="trueup.toml"):
    text = (study.path / file).read_text()
    assert old in text
    (study.path / file).write_text(text.replace(old, new))


def items(n=400, *, rate=0.3, tpr=0.7, tnr=0.9, seed=0, first=0):
    """Each item's text says what a scripted judge will: FLAG means yes."""
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < rate
    flagged = rng.random(n) < np.where(truth, tpr, 1 - tnr)
    ids = [f"i{first + i}" for i in range(n)]
    return pd.DataFrame(
        {
            "id": ids,
            "text": [f"{id} {'FLAG' if f else 'fine'}" for id, f in zip(ids, flagged, strict=True)],
            "value": rng.lognormal(5, 1, n).round(),
            "gpt": np.where(flagged, "yes", "no"),
            "truth": np.where(truth, "yes", "no"),
        }
    )


def add(study, frame, name="week1", **options):
    path = study.path / f"{name}.csv"
    frame.to_csv(path, index=False)
    return study.add(path, **options)


def label(study, frame, ids, annotator="simulated", column="truth", **options):
    answers = frame.set_index("id")[column]
    return study.label({id: answers[id] for id in ids}, annotator=annotator, **options)


def flags(call):
    return "yes" if "FLAG" in call.text else "no"


def judge_at(provider):
    """Settings that give the question a judge on a test's own provider."""
    from support.provider import MODEL

    return f'model = "{MODEL}"\napi_base = "{provider.url}"\n'


def cli(folder, *arguments, **options):
    command = [sys.executable, "-m", "trueup", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)


def done(folder, *arguments, **options):
    """The JSON result of a command that must succeed."""
    ended = cli(folder, *arguments, "--json", **options)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def invoke(folder, *arguments):
    """As `cli`, in this process, which saves the second that its imports take."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    argv = ["trueup", *map(str, arguments)]
    with chdir(folder), patch("sys.argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            command_line.main()
        except SystemExit as ended:
            code = ended.code or 0
    return subprocess.CompletedProcess(argv, code, out.getvalue(), err.getvalue())


def printed(folder, *arguments):
    """As `done`, in this process."""
    ended = invoke(folder, *arguments, "--json")
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def store_verdicts(study, verdicts):
    """Give the main judge these verdicts, by id, on the latest run without calling a model."""
    question, store, run = study.question(), study.store, study.run()
    main = configured(study, question)["main"]
    version = store.verdicts.register(
        main.fingerprint, question, "main", main.model, main.definition
    )
    ids = store.items.ids(run)
    store.verdicts.add(version, run, ((key, verdicts[id]) for key, id in ids.items()))
