"""The times at which a run's labels could have been checked, read from its batches."""

from dataclasses import replace

from trueup.core.questions import Question
from trueup.data.store.batches import SAMPLED
from trueup.data.store.items import Run
from trueup.study.state.labels import labels, wordings
from trueup.study.workspace import Workspace
from trueup.validation.gates.repeated_checks import Looks

# Labels of each design take the place of those before it.
_DESIGNS = (("by-truth",), ("random", "by-verdict"), (SAMPLED,))


def looks(study: Workspace, question: Question, run: Run) -> Looks:
    same, stored = wordings(study, question), labels(study, question, run)
    history = study.store.labels.history(run, same)
    batches = [
        batch
        for batch in study.store.batches.of(run)
        if batch.sampling == SAMPLED or same.intersection(batch.judges)
    ]
    designs: list[list[int]] = []
    made: list[int] = []
    waiting, since = 0, 1.0
    for samplings in _DESIGNS:
        own = [batch for batch in batches if batch.sampling in samplings]
        members = {item for batch in own for item in batch.members}
        arrived = dict.fromkeys(each.item for each in history if each.item in members)
        place = {item: count for count, item in enumerate(arrived, 1)}
        done = [batch for batch in own if place.keys() >= set(batch.members)]
        ends = {max(place[item] for item in batch.members): batch.made for batch in done}
        designs.append(sorted(ends))
        made += sorted(ends.values())
        if place and len(place) not in ends:
            begun = {each.batch for each in stored}
            lacking = {item for batch in own if batch.key in begun for item in batch.members}
            waiting, since = len(lacking - place.keys()), len(place) / max(ends, default=len(place))
    found = Looks.at(*designs)
    past = tuple(look._replace(made=at) for look, at in zip(found.past, made, strict=True))
    return replace(found, past=past, waiting=waiting, since=since)
