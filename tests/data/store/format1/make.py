"""Wrote the files beside it. Run it with commit b25ff30 on PYTHONPATH, never with today's code."""

if __name__ == "__main__":
    import json
    import random
    import sqlite3
    import tempfile
    from pathlib import Path

    import pandas as pd
    from trueup.study.lineup import configured

    from trueup import Study
    from trueup.core.records import Verdict

    SETTINGS = """[items]
id = "id"
show = ["text"]

[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"
model = "openai/gpt-4o-mini"
prompt = "prompt.md"
examples = 0

[[questions.bad.costs.cell]]
truth = "yes"
cost = 0.5
per = "value"
"""
    here, folder, draw = Path(__file__).parent, Path(tempfile.mkdtemp(), "study"), random.Random(1)
    folder.mkdir()
    (folder / "trueup.toml").write_text(SETTINGS)
    (folder / "prompt.md").write_text("Say whether the reply is bad.\n")
    study = Study(folder)
    truth = {f"i{n}": draw.choice(["yes", "no"]) for n in range(130)}

    def add(run, ids, **options):
        rows = [{"id": id, "text": f"Reply {id}", "value": draw.randint(1, 99)} for id in ids]
        frame = pd.DataFrame(rows).assign(gpt=[said(id, 0.8) for id in ids])
        frame["human"] = [truth[id] if n % 5 < 3 else None for n, id in enumerate(ids)]
        frame.to_csv(folder / f"{run}.csv", index=False)
        study.add(folder / f"{run}.csv", **options)

    def said(id, accuracy):
        return truth[id] if draw.random() < accuracy else {"yes": "no", "no": "yes"}[truth[id]]

    def grade(accuracy):
        from trueup.study.examples import keep_examples

        store, run, question = study.store, study.run("week1"), study.question()
        judge = configured(study, question)["main"]
        keep_examples(study, judge)
        version = store.verdicts.register(
            judge.fingerprint, question, "main", judge.model, judge.definition
        )
        ids = store.items.ids(run).items()
        store.verdicts.add(version, run, [(k, Verdict(said(id, accuracy), "So.")) for k, id in ids])

    def label(ids, who):
        answers, reasons = {id: truth[id] for id in ids}, dict.fromkeys(ids, "I read it.")
        study.label(answers, annotator=who, reasons=reasons, run="week1")

    add("week1", list(truth)[:90])
    grade(0.7)
    first = study.sample(30).ids
    label(first, "simulated")
    study.label({first[0]: None}, annotator="simulated")  # an edit
    label(first[:5], "simulated too")
    study.disagreements()
    (folder / "prompt.md").write_text("Say whether the reply is bad. Be strict.\n")
    (folder / "trueup.toml").write_text(SETTINGS.replace("examples = 0", "examples = 2"))
    grade(0.9)
    label(study.sample(25).ids, "simulated")
    study.sample(5)
    study.push(sheet=folder / "sheet.csv")
    add("week2", list(truth)[90:], judge="gpt", human="human", sampling="random")

    expected = {}
    for run in ("week1", "week2"):
        result = json.loads(study.report(run=run, html=None).to_json())["questions"]["bad"]
        status = json.loads(study.status(run=run).to_json())["questions"]
        names = ("raw_rate", "rate", "tpr", "tnr")
        expected[run] = {"status": status, **{name: result["result"][name] for name in names}}
    (here / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    dump = sqlite3.connect(folder / ".trueup" / "store.sqlite").iterdump()
    (here / "store.sql").write_text("\n".join([*dump, "PRAGMA user_version = 1;\n"]))
    for name in ("trueup.toml", "prompt.md"):
        (here / name).write_text((folder / name).read_text())
