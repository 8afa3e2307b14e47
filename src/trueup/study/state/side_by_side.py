"""Whether a study's runs are several systems at one time, or one system over time."""

import re

from trueup.data.store.batches import SAMPLED
from trueup.data.store.events import BatchMade, FileAdded
from trueup.study.state.question_data import run_record
from trueup.study.workspace import Workspace

_TIMES = "day|date|week|month|quarter|year|time|period|sprint|version|release|commit|build|step"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_IN_A_SERIES = re.compile(rf"(^|[\W_])([dqvw]|wk|run)[\W_]?\d|^\d|{_TIMES}|^({_MONTHS})", re.I)


def side_by_side(study: Workspace) -> bool:
    """Systems came from one column, or were three or more files of the same inputs, all added
    before any was sampled. Names such as "week 3" or "v2" make a timeline all the same."""
    runs, added = study.store.items.runs(), study.store.db.events(FileAdded)
    columns = {event.runs_by for event in added if event.runs_by}
    if any(question.systems for question in study.settings.questions.values()):
        return False  # each run holds the votes on all of them
    if all(_IN_A_SERIES.search(run.name) for run in runs) or any(map(_IN_A_SERIES.search, columns)):
        return False
    if columns:
        return len(runs) > 1
    sampled = [e.clock for e in study.store.db.events(BatchMade) if e.sampling == SAMPLED]
    first = {event.run: event.clock for event in reversed(added)}
    if len(runs) < 3 or not study.settings.items.id:
        return False
    if sampled and max(first.values(), default=0) > min(sampled):
        return False
    one, *others = (run_record(study, run).ids for run in runs)
    return all(ids.isin(one).mean() > 0.5 for ids in others)
