"""`improve` on real data, with a local judge and a writer on your own server.

    python benchmarks/improve_nq301.py NQ301_CSV WRITER_URL [FOLDER] [--proposals N]

The file is the one that examples/nq301.py describes. WRITER_URL is an OpenAI-compatible server,
such as llama.cpp's: `llama-server -m MODEL.gguf` gives http://127.0.0.1:8080/v1. The study gets
200 random published labels, which have no reasons. Only those items are judged. Run it again with
the same FOLDER to resume. It needs `pip install 'trueup[local]'`.
"""

import argparse
import json
from pathlib import Path

import pandas as pd

import trueup

LABELS = 200
SETTINGS = """\
labels.second_opinions = false

[items]
id = "id"
show = ["question", "gold_answers", "answer"]
cluster = "question_id"

[questions.correct]
ask = "Is the answer correct?"
answers = ["yes", "no"]
positive = "yes"
model = {judge}
prompt = "reference"

[writer]
model = "openai/writer"
api_base = {url}
options = {{ max_tokens = 300, timeout = 1800 }}
"""


def main(file: Path, url: str, folder: Path, judge: str, proposals: int) -> None:
    folder.mkdir(exist_ok=True)
    settings = SETTINGS.format(judge=json.dumps(judge), url=json.dumps(url))
    (folder / "trueup.toml").write_text(settings, encoding="utf-8")
    study = trueup.Study(folder)
    if not study.status().runs:
        published = pd.read_csv(file, dtype=str, keep_default_na=False).set_index("id")
        study.add(file)
        ids = list(study.sample(LABELS).ids)
        study.label(published["human"][ids].map({"1": "yes", "0": "no"}), annotator="published")
    print(study.improve(proposals=proposals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("url")
    parser.add_argument("folder", type=Path, nargs="?", default=Path("nq301-improve"))
    parser.add_argument("--judge", default="local/google/flan-t5-large")
    parser.add_argument("--proposals", type=int, default=6)
    main(**vars(parser.parse_args()))
