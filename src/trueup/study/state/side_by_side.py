"""Whether a study's runs are several systems at one time, or one system over time."""

import re
from math import inf

from trueup.data.store.batches import SAMPLED
from trueup.data.store.events import BatchMade, FileAdded
from trueup.study.state.question_data import run_record
from trueup.study.workspace import Workspace

_TIMES = "day|date|week|month|quarter|year|time|period|sprint|version|release|commit|build|step"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_IN_A_SERIES = re.compile(rf"(^|[\W_])([dqvw]|wk|run)[\W_]?\d|^\d|{_TIMES}|^({_MONTHS})", re.I)
_OF_SYSTEMS = re.compile("system|model|agent|variant|provider|vendor", re.I)


def side_by_side(study: Workspace) -> bool:
    """Systems came from a column such as "model", or are three or more runs of the same inputs, all
    added before any was sampled. Names such as "week 3" or "v2" make a timeline all the same."""
    runs, added = study.store.items.runs(), study.store.db.events(FileAdded)
    first = {event.run: event for event in reversed(added)}.values()
    columns = {event.runs_by or "" for event in first}
    if any(question.systems for question in study.settings.questions.values()):
        return False  # each run holds the votes on all of them
    if all(_IN_A_SERIES.search(run.name) for run in runs) or any(map(_IN_A_SERIES.search, columns)):
        return False
    if runs[1:] and columns and all(map(_OF_SYSTEMS.search, columns)):
        return True
    sampled = (e.clock for e in study.store.db.events(BatchMade) if e.sampling == SAMPLED)
    together = max((event.clock for event in first), default=inf) < min(sampled, default=inf)
    if not (runs[2:] and together and study.settings.items.id):
        return False
    one, *others = (run_record(study, run).ids for run in runs)
    return all(ids.isin(one).mean() > 0.5 for ids in others)
