"""Every class of result, and one small instance of each."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from improve_errors import attempts

import trueup
from support.results import FLAT, case, contacts
from support.studies import COSTS, add, items, label, make_study
from trueup.core.results import FigureEstimate, Rendered
from trueup.results import progress
from trueup.results.audit import Audit
from trueup.results.probe import Probed, Probing
from trueup.results.remove import Removed, Renamed
from trueup.results.sync import Synced
from trueup.validation.validate.reasons import Reason, Reasons

SOURCE = Path(trueup.__file__).parent


def result_classes():
    for path in SOURCE.rglob("*.py"):
        if re.search(r"^class .*\bRendered\b.*\):", path.read_text("utf-8"), re.M):
            import_module(".".join(path.relative_to(SOURCE.parent).with_suffix("").parts))
    return [each for each in Rendered.__subclasses__() if each.__module__.startswith("trueup.")]


def weekly_study(folder, weeks=2, more=COSTS):
    """Each run has 60 labels. Only those of week1 are simulated."""
    study = make_study(folder, more + "\n[check]\nmax_rate = 0.9\n")
    for week in range(1, weeks + 1):
        frame = items(200, seed=week, first=1000 * week)
        add(study, frame, f"week{week}", judge="gpt")
        label(study, frame, study.sample(60).ids, "simulated" if week == 1 else "ann")
    return study


def one_of_each(study):
    """By class name."""
    frame, share = contacts(size=400), trueup.Estimate(0.2, 0.1, 0.3)
    frame["p"] = np.where(frame["judge"] == "yes", 0.7, 0.1) + np.arange(len(frame)) % 10 / 50
    table = {"human": "human", "positive": "yes", "sampling": "random"}
    matrix = pd.DataFrame({"yes": [5, 0], "no": [0, 1]}, index=["skip", "call"])
    scored = {"score": "p", "costs": matrix, **table}
    probes = trueup.probe(frame, judge="judge", repeat=["agent"], positive="yes")
    scores = pd.DataFrame({"a": frame["p"], "b": frame["p"] ** 2, "human": frame["p"].round()})
    rate = FigureEstimate(0.2, 0.1, 0.3, "rate", "share")
    found = [
        *map(case, ("priced", "questions")),
        case("study").questions["signer"].agreement,
        Reasons(("yes",), share, share, (Reason("rude", 9, 0.1, share, None),), None),
        trueup.compare(frame, judges=["judge", "agent"], **table),
        trueup.compare(scores, judges=["a", "b"], human="human", scale=(0, 1)),
        trueup.plan(frame, judge="judge", costs=FLAT, **table),
        trueup.calibrate(frame, **scored),
        trueup.score_policy(frame, **scored),
        probes,
        Probed("w", 400, False, {"q": Probing("j", "f", 400, "text", 4, 0, 0.1, {}, probes)}),
        study.report(html=None),
        *(study.compare(), study.history(), study.cases(), study.check()),
        *(
            study.disagreements(),
            study.failures(),
            study.status(),
            study.annotators(),
            study.compare(rank=True, better="lower"),
        ),
        *attempts(seed=1, times=1),
        progress.Added("w", 5, 0, 5, 0, 0),
        progress.Setup("w.csv", "Is it right?", None, added=progress.Added("w", 5, 0, 5, 0, 0)),
        progress.Judged("w", False, (progress.Graded("q", "j", "m", 5, 0, 0.1, {}),)),
        progress.Sampled("w", 1, ("a",), 1, 5),
        progress.Sent("w", (progress.Delivery("sheet.csv", 5, 0),), True),
        progress.Pulled(3, 1, 1, {}, ()),
        progress.Reviewed("w", 1, 0, 0, 0),
        progress.KeptLabels({"q": 4}),
        Synced({"labels": 3}, 1, {"items": 5}, 0, 0, ("trueup add w.csv --run w",), ()),
        Removed(False, ("w",), (), 1, 1, 1, True, True, ()),
        Renamed("w", "week1", 5, False),
        Audit("w", "margin", "settled", figures={"rate": rate}, next="trueup failures"),
        progress.Exported("out.csv", "w", 5, 0),
    ]
    return {type(each).__name__: each for each in found}
