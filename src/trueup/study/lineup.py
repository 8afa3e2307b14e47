"""Which judges a question has, and whose verdicts a step should use."""

from typing import NamedTuple

from trueup import prompts
from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Tally, Version
from trueup.judges import Judge
from trueup.study.settings import MAIN
from trueup.study.truth import wordings
from trueup.study.workspace import Workspace


class Seat(NamedTuple):
    """A judge as it stands today, and how far it has got with a run."""

    name: str
    judge: Judge | None  # None for verdicts that came with a file
    version: Version | None  # None until it first grades
    tally: Tally

    @property
    def model(self) -> str | None:
        known = self.judge or self.version
        return known.model if known else None

    @property
    def fingerprint(self) -> str:
        known = self.judge or self.version
        return known.fingerprint if known else ""


def configured(study: Workspace, question: Question) -> dict[str, Judge]:
    """The judges that trueup.toml sets up for the question."""
    settings = study.settings
    return {
        name: Judge(
            question,
            str(given.model),
            prompts.load(given.prompt, study.path),
            settings.items.show,
            api_base=given.api_base,
            api_key_env=given.api_key_env,
            options=given.options,
            probability=given.probability,
        )
        for name, given in settings.questions[question.name].lineup.items()
    }


def versions(study: Workspace, question: Question) -> list[Version]:
    """Every judge that has ever graded this question, oldest first."""
    same = wordings(study, question)
    return [version for version in study.store.verdicts.versions() if version.wording in same]


def seats(study: Workspace, question: Question, run: Run) -> dict[str, Seat]:
    """The configured judges, then those whose verdicts came with the run's files."""
    verdicts = study.store.verdicts
    found = {}
    for name, judge in configured(study, question).items():
        version = verdicts.version(judge.fingerprint)
        found[name] = Seat(name, judge, version, verdicts.tally(version, run))
    for version in versions(study, question):
        if version.model is None and (tally := verdicts.tally(version, run)).tried:
            found.setdefault(version.name, Seat(version.name, None, version, tally))
    return found


def seat(study: Workspace, question: Question, run: Run, name: str | None = None) -> Seat:
    """The judge of that name, or an earlier version by the start of its fingerprint.

    Without a name it is the main judge, unless that has never graded the run and another has.
    """
    found = seats(study, question, run)
    if name in found:
        return found[name]
    tally = study.store.verdicts.tally
    past = versions(study, question)
    if name is not None:
        for version in past:
            if len(name) >= 6 and version.fingerprint.startswith(name):
                return Seat(version.name, None, version, tally(version, run))
        raise InputError(
            f"Question {question.name!r} has no judge {name!r}. {suggest(name, found)}"
        )
    if MAIN in found and any(v.name == MAIN and tally(v, run).tried for v in past):
        return found[MAIN]
    nobody = Seat(MAIN, None, None, Tally(0, {}))
    return max(found.values(), key=lambda each: each.tally.tried > 0, default=nobody)
