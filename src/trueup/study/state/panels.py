"""Panels: judges that vote together."""

from collections import Counter
from dataclasses import dataclass

from trueup.core.questions import digest
from trueup.core.records import Verdict
from trueup.data.store.items import Run
from trueup.judges import Judge
from trueup.report.pages.progress import Graded
from trueup.study.state.leakage import is_trial, record_trial
from trueup.study.workspace import Workspace

_PAGE = 5000


@dataclass(frozen=True)
class Panel:
    members: dict[str, Judge]

    @property
    def model(self) -> str:
        return f"a panel of {', '.join(self.members)}"

    @property
    def fingerprint(self) -> str:
        return digest("panel", sorted(judge.fingerprint for judge in self.members.values()))


def vote(study: Workspace, run: Run, name: str, panel: Panel) -> Graded:
    """Store the panel's verdict on each item that all its members have tried."""
    verdicts, judges = study.store.verdicts, list(panel.members.values())
    question = judges[0].question
    definition = {"prompt": "\n".join(j.prompt for j in judges), "show": list(judges[0].show)}
    version = verdicts.register(panel.fingerprint, question, name, panel.model, definition)
    members = list(filter(None, (verdicts.version(judge.fingerprint) for judge in judges)))
    if any(is_trial(study, member, run) for member in members):
        record_trial(study, version, run)
    before, keys = verdicts.tally(version, run), list(study.store.items.ids(run))
    for start in range(0, len(keys), _PAGE):
        said = [verdicts.get(member, run, keys[start : start + _PAGE]) for member in members]
        tried = set(said[0]).intersection(*said)
        verdicts.add(version, run, ((i, majority([each[i] for each in said])) for i in tried))
    after = verdicts.tally(version, run)
    voted = after.tried - before.judged
    return Graded(question.name, name, panel.model, voted, voted, 0.0, after.unjudged)


def majority(votes: list[Verdict]) -> Verdict:
    """The answer of more than half of the members, whether or not the rest gave one.

    >>> majority([Verdict("yes"), Verdict("no"), Verdict("yes")]).answer
    'yes'
    >>> majority([Verdict("yes"), Verdict("no"), Verdict(None)]).cause
    'the panel was split'
    """
    prices = [each.price for each in votes]
    price = None if None in prices else sum(filter(None, prices))
    counts = Counter(each.answer for each in votes if each.answer)
    for each in votes:
        if each.answer and 2 * counts[each.answer] > len(votes):
            shares = {answer: count / counts.total() for answer, count in counts.items()}
            return Verdict(
                each.answer, each.reason, shares, each.category, None, price, cached=True
            )
    return Verdict(None, cause="the panel was split", price=price, cached=True)
