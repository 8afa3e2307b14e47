"""A question's judges, their versions and panels, and whose verdicts a command uses."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from trueup import prompts
from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, digest
from trueup.core.records import Verdict
from trueup.data.store.events import CallablePassed
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Tally, Version
from trueup.judges import Grader, Judge
from trueup.judges.grader import PASSED
from trueup.results.progress import Graded
from trueup.study.settings import MAIN
from trueup.study.state.few_shot import with_examples
from trueup.study.state.leakage.seen import is_trial, record_trial
from trueup.study.state.question_data import QuestionData
from trueup.study.workspace import Workspace

_PAGE = 5000  # items whose verdicts a panel reads at a time


class JudgeOnRun(NamedTuple):
    """A judge, and how many of a run's items it has graded."""

    name: str
    model: str | None  # None for verdicts that came with a file
    fingerprint: str
    version: Version | None  # None until it first grades
    tally: Tally
    judge: Judge | None = None  # where it is one model that can be called today


@dataclass(frozen=True)
class Panel:
    """Judges that vote together."""

    members: dict[str, Judge]

    @property
    def model(self) -> str:
        return f"a panel of {', '.join(self.members)}"

    @property
    def fingerprint(self) -> str:
        return digest("panel", sorted(judge.fingerprint for judge in self.members.values()))


def configured(study: Workspace, question: Question) -> dict[str, Judge]:
    """The judges that trueup.toml sets up for the question."""
    settings = study.settings
    found: dict[str, Judge] = {}
    for name, given in settings.questions[question.name].lineup.items():
        if given.function:
            found[name] = Grader.from_file(
                question, settings.items.show, given.function, study.path, given.options
            )
            continue
        judge = Judge(
            question,
            str(given.model),
            prompts.load(given.prompt, study.path),
            settings.items.show,
            api_base=given.api_base,
            api_key_env=given.api_key_env,
            options=given.options,
            probability=given.probability,
            vision=given.vision,
        )
        found[name] = with_examples(study, judge, given.examples)
    return found


def panels(study: Workspace, question: Question) -> dict[str, Panel]:
    given = study.settings.questions[question.name].panels
    judges = configured(study, question) if given else {}
    return {name: Panel({m: judges[m] for m in members}) for name, members in given.items()}


def judges_on(record: QuestionData) -> dict[str, JudgeOnRun]:
    """The configured judges, then those whose verdicts came from Python or with the run's files."""
    study, question = record.study, record.question
    known = {version.fingerprint: version for version in record.versions}
    found = {}
    current: dict[str, Judge | Panel] = {**configured(study, question), **panels(study, question)}
    for name, each in current.items():
        version, judge = known.get(each.fingerprint), each if isinstance(each, Judge) else None
        tally = record.tally(version)
        found[name] = JudgeOnRun(name, each.model, each.fingerprint, version, tally, judge)
    for version in _passed(record):
        found.setdefault(version.name, version_on(record, version))
    for version in record.versions:
        if version.model is None and record.tally(version).tried:
            found.setdefault(version.name, version_on(record, version))
    return found


def _passed(record: QuestionData) -> list[Version]:
    """The callables that have graded the run. The one that was last passed comes first."""
    passed = [each for each in record.versions if (each.model or "").startswith(PASSED)]
    events = record.study.store.db.events(CallablePassed) if passed else []
    last = {event.judge: event.clock for event in events}
    tried = (each for each in passed if record.tally(each).tried)
    return sorted(tried, key=lambda each: -last.get(each.fingerprint, each.made))


def version_on(record: QuestionData, version: Version) -> JudgeOnRun:
    tally = record.tally(version)
    return JudgeOnRun(version.name, version.model, version.fingerprint, version, tally)


def find_judge(record: QuestionData, name: str | None = None) -> JudgeOnRun:
    """The judge of that name, or an earlier version by the start of its fingerprint.

    Without a name it is the main judge, unless that has never graded the run and another has.
    """
    found = judges_on(record)
    if name in found:
        return found[name]
    if name is not None:
        for version in record.versions:
            if len(name) >= 6 and version.fingerprint.startswith(name):
                return version_on(record, version)
        hint = suggest(name, found)
        raise InputError(f"Question {record.question.name!r} has no judge {name!r}. {hint}")
    if MAIN in found and any(v.name == MAIN and record.tally(v).tried for v in record.versions):
        return found[MAIN]
    nobody = JudgeOnRun(MAIN, None, "", None, Tally(0, {}))
    return max(found.values(), key=lambda each: each.tally.tried > 0, default=nobody)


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
        verdicts.add(version, run, ((i, majority([s[i] for s in said], question)) for i in tried))
    after = verdicts.tally(version, run)
    voted = after.tried - before.judged
    return Graded(question.name, name, panel.model, voted, voted, 0.0, after.unjudged)


def majority(votes: list[Verdict], question: Question) -> Verdict:
    """The answer of more than half of the members, whether or not the rest gave one.

    Scores are averaged. The reason is that of the member who came nearest.

    >>> asked = Question("q", "Is it right?", ("yes", "no"), ("yes",))
    >>> majority([Verdict("yes"), Verdict("no"), Verdict("yes")], asked).answer
    'yes'
    >>> majority([Verdict("yes"), Verdict("no"), Verdict(None)], asked).cause
    'the panel was split'
    """
    outcome, price = question.outcome, _price(votes)
    counts = Counter(outcome.ballot(each.answer) for each in votes if each.answer)
    won = [each for each in votes if 2 * counts[outcome.ballot(each.answer)] > len(votes)]
    if not won:
        cause = "the panel was split" if len(counts) > 1 else "too few members answered"
        return Verdict(None, cause=cause, price=price, cached=True)
    answer = outcome.combine([str(each.answer) for each in won])
    near = min(won, key=lambda each: outcome.gap(each.answer, answer))
    shares = {a: n / counts.total() for a in question.answers if (n := counts[outcome.ballot(a)])}
    return Verdict(answer, near.reason, shares or None, near.category, None, price, cached=True)


def _price(votes: list[Verdict]) -> float | None:
    prices = [each.price for each in votes]
    return None if None in prices else sum(filter(None, prices))
