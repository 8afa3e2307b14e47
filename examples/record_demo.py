"""Record the demo's verdicts again from a real run of the local model.

    python examples/record_demo.py [first] [edited]

Needs the `[local]` extra. Run it after changing the demo's contacts or prompts, or what a local
judge is sent. A run that is interrupted carries on from its cache.
"""

import argparse
import json
import tempfile
from pathlib import Path

from trueup.core.questions import digest
from trueup.data import demo
from trueup.judges import Judge, grade


def record(name: str, cache: Path) -> None:
    judge = Judge(demo.QUESTION, demo.MODEL, demo.PROMPTS[name], demo.SHOW)
    items = {contact["id"]: contact for contact in demo.contacts()}
    verdicts = dict(grade(judge, items.items(), cache=cache, workers=1))
    if unjudged := [key for key, verdict in verdicts.items() if verdict.answer is None]:
        raise SystemExit(f"{len(unjudged)} items are unjudged, so nothing was recorded.")
    recording = {
        "model": demo.MODEL,
        "fingerprint": judge.fingerprint,
        "items": digest([judge.text(contact) for contact in items.values()]),
        "verdicts": {
            key: [verdicts[key].answer, round(verdicts[key].probabilities["yes"], 4)]
            for key in items
        },
    }
    (demo.FOLDER / f"{name}.json").write_text(json.dumps(recording, separators=(",", ":")) + "\n")
    truth = demo.truth()
    for answer, rate in (("yes", "TPR"), ("no", "TNR")):
        right = [verdicts[key].answer == answer for key in items if truth[key][0] == answer]
        print(f"{name}: {rate} {sum(right) / len(right):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompts", nargs="*", default=list(demo.PROMPTS))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "trueup-record"))
    options = parser.parse_args()
    for prompt in options.prompts:
        record(prompt, options.cache)
