"""The whole job on real input: a local judge, a real Label Studio and published labels.

    python examples/nq301.py NQ301_CSV [FOLDER]

NQ301 holds 1,490 answers to 301 questions, labelled by Kamalloo, Dziri, Clarke and Rafiei
("Evaluating Open-Domain Question Answering in the Era of Large Language Models", ACL 2023;
ehsk/OpenQA-eval on GitHub). The file needs the columns id, question_id, question, gold_answers,
answer and human (1 for an acceptable answer). The study sees only the sampled items' labels, which
are entered through Label Studio's API in place of annotators.

Run `pip install 'trueup[local]'` first. This downloads flan-t5-base (1 GB) and Label Studio.
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

import httpx
import pandas as pd

import trueup

SHOW = ["question", "gold_answers", "answer"]
SETTINGS = """\
[items]
id = "id"
show = ["question", "gold_answers", "answer"]
cluster = "question_id"

[questions.correct]
ask = "Is the answer correct?"
answers = ["yes", "no"]
positive = "yes"
model = "local/google/flan-t5-base"
prompt = "prompts/outcome.md"

[labels]
second_opinions = false  # the published labels are already settled
"""


def enter_labels(studio, answers: dict[tuple[str, ...], str]) -> None:
    """Answer each task from its transcript, which is all that an annotator sees of an item."""
    headers = {"Authorization": f"Token {studio.token}"}
    with httpx.Client(base_url=studio.url, headers=headers, timeout=120, trust_env=False) as api:
        (project,) = api.get("/api/projects").raise_for_status().json()["results"]
        export = api.get(f"/api/projects/{project['id']}/export?download_all_tasks=true")
        for task in export.raise_for_status().json():
            said = answers[tuple(turn["content"].strip() for turn in task["data"]["transcript"])]
            result = {
                "from_name": "answer_correct",
                "to_name": "transcript",
                "type": "choices",
                "value": {"choices": [said]},
            }
            path = f"/api/tasks/{task['id']}/annotations/"
            api.post(path, json={"result": [result]}).raise_for_status()


def main(file: Path, folder: Path) -> None:
    if not find_spec("transformers"):
        sys.exit("This example needs a local model. Run: pip install 'trueup[local]'")
    if not file.is_file():
        sys.exit(f"There is no file {file}.\n\n{__doc__}")
    published = pd.read_csv(file, dtype=str, keep_default_na=False)
    if missing := sorted({"id", "question_id", "human", *SHOW} - set(published)):
        sys.exit(f"{file} lacks the columns {', '.join(missing)}.\n\n{__doc__}")
    truth = published["human"].map({"1": "yes", "0": "no"})
    transcripts = published[SHOW].map(str.strip).itertuples(index=False, name=None)

    study = trueup.Study.init(folder, rubric="reference")
    (folder / "trueup.toml").write_text(SETTINGS)
    print(study.add(file))
    print(study.judge())
    print(study.sample(min(150, len(published))))
    with study.studio(say=print) as studio:
        print(study.push())
        enter_labels(studio, dict(zip(transcripts, truth, strict=True)))
        print(study.pull())
    print(study.report())
    print(f"True rate, from all {len(truth):,} published labels: {truth.eq('yes').mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("file", type=Path, metavar="NQ301_CSV")
    parser.add_argument("folder", type=Path, nargs="?", default=Path("nq301-study"))
    try:
        main(**vars(parser.parse_args()))
    except trueup.TrueupError as error:
        sys.exit(str(error))
