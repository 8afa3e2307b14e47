"""A scripted judge that obeys the rules in its prompt, and a writer that finds rules in cases."""

import json
import re
from collections import Counter

import numpy as np
import pandas as pd

from support.provider import Reply
from support.studies import add, judge_at, make_study

WORDS = ["refund", "invoice", "parcel", "password", "coupon", "warranty"]
PROMPT = "{# My own comment. #}\nSay yes if it mentions refund.\n"


def is_writer(call):
    return "answer" not in call.body["response_format"]["json_schema"]["schema"]["properties"]


def obey(call):
    rules = re.findall(r"Say yes if it mentions (\w+)", call.body["messages"][0]["content"])
    return "yes" if any(word in call.text for word in rules) else "no"


def rewrite(call):
    """Adds a rule for the word that is most common in the missed items."""
    guidance = re.search(r'"current guidance">\n(.*?)\n</data', call.text, re.S)[1]
    missed = re.findall(r'WRONG. It answered "no".*?"text">\n(.*?)\n</data', call.text, re.S)
    words = Counter(word for text in missed for word in WORDS if word in text).most_common(1)
    return written(guidance + "".join(f"\nSay yes if it mentions {word}." for word, _ in words))


def written(guidance):
    return Reply(content=json.dumps({"guidance": guidance}))


def script(writer=rewrite, judge=obey):
    return lambda call: writer(call) if is_writer(call) else judge(call)


def tickets(n=300, seed=0):
    """The hidden rule: a ticket about a parcel is bad too."""
    rng = np.random.default_rng(seed)
    topics = rng.choice(WORDS, n)
    return pd.DataFrame(
        {
            "id": [f"t{i}" for i in range(n)],
            "text": [
                f"Ticket t{i}: please look at my {word} today" for i, word in enumerate(topics)
            ],
            "value": rng.lognormal(5, 1, n).round(),
            "truth": np.where(np.isin(topics, ["refund", "parcel"]), "yes", "no"),
        }
    )


def labelled_study(folder, provider, frame, labels=100, more=""):
    study = make_study(folder, judge_at(provider) + 'prompt = "mine.md"\n' + more)
    (folder / "mine.md").write_text(PROMPT)
    add(study, frame.drop(columns="truth"))
    truth = frame.set_index("id")["truth"][list(study.sample(labels).ids)]
    study.label(truth, annotator="simulated", reasons={id: f"Note on {id}." for id in truth.index})
    return study
