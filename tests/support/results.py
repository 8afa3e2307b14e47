"""Real results of every shape that a report must show, from simulated contacts."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import trueup
from trueup.data.transcripts import Turn
from trueup.results.disagreements import Mistake
from trueup.results.report import JudgeVersion, Known, QuestionReport, Report, Spend
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.validate.agreement import agreement
from trueup.validation.validate.api import validate_tables

WRONG_YES = {"decision": "yes", "truth": "no", "cost": 200, "name": "Wrongly named"}
WRONG_YES |= {"absorbed_by": "Sales reps", "source": "Two hours of a rep's time"}
MISSED = {"decision": "no", "truth": "yes", "cost": 0.2, "per": "deal", "name": "Missed signer"}
MISSED |= {"absorbed_by": "Revenue", "source": "Sales leadership: 10-30% risk to the deal"}
FLAT = {"cell": [{"truth": "yes", "cost": 1200}]}


def priced(*cells, **more):
    return {"decision": "agent", "cell": list(cells), **more}


def contacts(labels=200, size=2000, rate=0.17, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < rate

    def words(tpr, tnr):
        return np.where(rng.random(size) < np.where(truth, tpr, 1 - tnr), "yes", "no")

    frame = pd.DataFrame(
        {"truth": words(1, 1), "judge": words(0.6, 0.97), "agent": words(0.8, 0.9)}
    )
    frame["deal"] = rng.lognormal(10, 0.6, size).round(-2)
    frame["region"] = rng.choice(["Americas", "Europe", "Asia"], size, p=[0.6, 0.3, 0.1])
    frame["team"] = [f"Team {n}" for n in rng.geometric(0.12, size)]
    return frame.assign(human=frame["truth"].where(frame.index < labels))


def validated(frame=None, **options):
    usual = {"judge": "judge", "human": "human", "positive": "yes", "sampling": "random"}
    return trueup.validate(contacts() if frame is None else frame, **usual | options)


def messy():
    frame = contacts()
    frame.loc[::50, "judge"] = None
    frame.loc[[3, 5, 7], "human"] = "skipped"
    frame.loc[[9, 11], "human"] = "not applicable"
    return validated(frame, costs=FLAT)


def likert():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, 1500)
    frame = pd.DataFrame({"judge": (truth + rng.integers(-1, 3, 1500)).clip(1, 5)})
    frame["human"] = pd.Series(truth[:150])
    costs = {"unit": "hours", "cell": [{"truth": 1, "cost": 1.5}, {"truth": 2, "cost": 0.25}]}
    return validated(frame, positive=[1, 2], answers=[1, 2, 3, 4, 5], costs=costs)


def limited():
    forbidden = {"decision": "no", "truth": "yes", "absorbed_by": "Legal"}
    cells = [
        forbidden | {"where": {"region": region}, "limit": limit, "name": f"Missed in {region}"}
        for region, limit in (("Americas", 0.001), ("Europe", 0.02), ("Asia", 0.1))
    ]
    return validated(costs=priced(WRONG_YES | {"caught": 0.3, "caught_cost": 20}, *cells))


def questions(**more):
    frame = contacts()
    options = {
        "signer": {
            "costs": parse_costs(priced(WRONG_YES, MISSED)),
            "judge": "judge",
            "human": "human",
        }
    }
    for seed, (name, costs) in enumerate({"ungrounded": FLAT, "rude": None}.items(), 1):
        other = contacts(rate=0.12 / seed, seed=seed)
        frame[[f"{name}_judge", name]] = other[["judge", "human"]]
        options[name] = {"judge": f"{name}_judge", "human": name, "costs": parse_costs(costs)}
    usual = {"positive": "yes", "sampling": "random"}
    tables = {
        name: LabelledTable(frame, TableSpec(**usual, **own)) for name, own in options.items()
    }
    return validate_tables(tables, **more)


def question(result, text="Head of Procurement (interim)"):
    turns = (Turn("title", text), Turn("notes", "Asked us to send the contract to her."))
    people = pd.DataFrame({"item": np.arange(80) // 2, "annotator": ["a", "b"] * 40})
    people["answer"] = np.where((people["item"] % 4 == 0) | (people.index % 17 == 0), "yes", "no")
    return QuestionReport(
        "Can this person sign the contract?",
        JudgeVersion("default", "openai/gpt-4o-mini", "3f9a1c07be52d410"),
        result,
        mistakes=(
            Mistake("c-007", turns, "no", "The role is interim.", "yes", "She signs.", 18_400),
            Mistake("c-113", turns * 30, "yes", text, "no", "", 200),
        ),
        agreement=agreement(people),
    )


def study():
    frame = contacts()
    missed = frame.query("agent == 'no' and truth == 'yes'")["deal"].sum()
    wrong = len(frame.query("agent == 'yes' and truth == 'no'"))
    known = Known((frame["truth"] == "yes").mean(), (0.2 * missed + 200 * wrong,))
    signer = replace(question(case("priced")), known=known)
    note = "The labels are simulated."
    return Report("contacts", "week-1", {"signer": signer}, None, note, Spend(0.42, 1.6))


def study_of_three():
    results = case("questions")
    each = {name: question(result) for name, result in results.questions.items()}
    return Report("contacts", "week-1", each, replace(results, questions={}))


CASES = {
    "plain": validated,
    "priced": lambda: validated(
        costs=priced(WRONG_YES, MISSED), by="region", prevalence=[0.02, 0.1]
    ),
    "range": lambda: validated(
        costs=priced(WRONG_YES, MISSED | {"cost": [0.1, 0.3]}), by="region", prevalence=0.02
    ),
    "no labels": lambda: validated(
        contacts(0), costs=priced(WRONG_YES, MISSED), by="region", prevalence=0.02
    ),
    "no positives": lambda: validated(
        contacts(50, rate=0), costs=FLAT, answers=["yes", "no"], prevalence=0.1
    ),
    "all labelled": lambda: validated(contacts(2000), costs=priced(WRONG_YES, MISSED)),
    "hand-picked": lambda: validated(sampling="hand-picked", costs=FLAT),
    "by-truth": lambda: validated(sampling="by-truth", costs=FLAT, by="region"),
    "borrowed": lambda: validated(contacts(0, seed=1), borrow=case("plain"), costs=FLAT),
    "no items": lambda: validated(contacts(2000), sampling="by-truth", costs=FLAT),
    "no verdicts": lambda: validated(contacts().assign(judge=None), costs=FLAT),
    "many segments": lambda: validated(by="team", costs=FLAT),
    "messy": messy,
    "likert": likert,
    "limits": limited,
    "questions": questions,
    "study": study,
    "study of three": study_of_three,
}


@cache
def case(name):
    return CASES[name]()
