"""Wrote the files beside it. Run it with commit 54609d4 installed, never with today's code."""

if __name__ == "__main__":
    import json
    import random
    import shutil
    import sqlite3
    import tempfile
    from pathlib import Path

    import pandas as pd

    from trueup import Study

    SETTINGS = """[items]
id = "id"
show = ["text"]

[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"

[[questions.bad.costs.cell]]
truth = "yes"
cost = 0.5
per = "value"
"""
    here, top, draw = Path(__file__).parent, Path(tempfile.mkdtemp()), random.Random(1)
    (top / "ann").mkdir()
    (top / "ann" / "trueup.toml").write_text(SETTINGS)
    ann = Study(top / "ann")
    truth = {f"i{n}": draw.choice(["yes", "no"]) for n in range(60)}
    other = {"yes": "no", "no": "yes"}
    said = {id: true if draw.random() < 0.8 else other[true] for id, true in truth.items()}

    def add(study, run, ids, changed=(), **options):
        texts = [f"Reply {id}{' again' * (id in changed)}" for id in ids]
        frame = pd.DataFrame({"id": ids, "text": texts, "value": [int(id[1:]) + 1 for id in ids]})
        frame = frame.assign(gpt=frame["id"].map(said), human=frame["id"].map(truth), why="So.")
        frame.to_csv(study.path / f"{run}.csv", index=False)
        study.add(study.path / f"{run}.csv", judge="gpt", reason="why", **options)

    def label(study, run, ids, who="simulated"):
        answers, reasons = {id: truth[id] for id in ids}, dict.fromkeys(ids, "I read it.")
        study.label(answers, annotator=who, reasons=reasons, run=run)

    def exchange(first, second):
        first.sync(), second.sync()
        for source, target in ((first, second), (second, first)):
            shutil.copytree(source.path / "record", target.path / "record", dirs_exist_ok=True)
        first.sync(), second.sync()

    ids = list(truth)
    add(ann, "first", ids[:40])
    add(ann, "wrong", ids[55:])
    drawn = ann.sample(20, run="first").ids
    ann.push(sheet=top / "sheet.csv")
    ann.sync()
    shutil.copytree(ann.path, top / "bo", ignore=shutil.ignore_patterns(".trueup"))
    bo = Study(top / "bo")
    bo.sync()
    label(ann, "first", drawn)
    ann.disagreements(run="first")
    ann.rename("first", "v1")
    ann.remove(run="wrong")
    label(bo, "wrong", bo.sample(2, run="wrong").ids, "bo")  # which that removal takes
    label(bo, "first", drawn[:4], "careless")
    bo.annotators(set_aside="careless")
    bo.label({drawn[5]: other[truth[drawn[5]]]}, annotator="simulated", run="first")  # a tie
    add(bo, "imported", ids[40:55], human="human", sampling="random")
    exchange(ann, bo)
    add(ann, "v2", ids[:40], changed=ids[:6])
    ann.remove(item="i0", run="v1", yes=True)  # another i0 stays in v2
    label(ann, "v2", ann.sample(8, run="v2").ids)
    ann.sync()

    expected = {}
    for run in ("v1", "imported", "v2"):
        result = json.loads(ann.report(run=run, html=None).to_json())["questions"]["bad"]
        (status,) = json.loads(ann.status(run=run).to_json())["questions"]
        names = ("raw_rate", "rate", "tpr", "tnr")
        counts = {name: status[name] for name in ("labels", "ties", "skips", "carried")}
        expected[run] = {"status": counts, **{name: result["result"][name] for name in names}}
    ann.sync()
    (here / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    dump = sqlite3.connect(ann.path / ".trueup" / "store.sqlite").iterdump()
    (here / "store.sql").write_text("\n".join([*dump, "PRAGMA user_version = 2;\n"]))
    (here / "trueup.toml").write_text(SETTINGS)
    shutil.rmtree(here / "record", ignore_errors=True)
    shutil.copytree(ann.path / "record", here / "record")
