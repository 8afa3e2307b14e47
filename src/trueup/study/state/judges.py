"""Which judges a question has, and whose verdicts a step should use."""

from typing import NamedTuple

from trueup import prompts
from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Tally, Version
from trueup.judges import Judge
from trueup.study.settings import MAIN
from trueup.study.state.few_shot import with_examples
from trueup.study.state.labels import wordings
from trueup.study.state.panels import Panel
from trueup.study.workspace import Workspace


class JudgeOnRun(NamedTuple):
    """A judge as it stands today, and how far it has got with a run."""

    name: str
    model: str | None  # None for verdicts that came with a file
    fingerprint: str
    version: Version | None  # None until it first grades
    tally: Tally
    judge: Judge | None = None  # where it is one model that can be called today


def configured(study: Workspace, question: Question) -> dict[str, Judge]:
    """The judges that trueup.toml sets up for the question."""
    settings = study.settings
    found = {}
    for name, given in settings.questions[question.name].lineup.items():
        judge = Judge(
            question,
            str(given.model),
            prompts.load(given.prompt, study.path),
            settings.items.show,
            api_base=given.api_base,
            api_key_env=given.api_key_env,
            options=given.options,
            probability=given.probability,
        )
        found[name] = with_examples(study, judge, given.examples)
    return found


def panels(study: Workspace, question: Question) -> dict[str, Panel]:
    given = study.settings.questions[question.name].panels
    judges = configured(study, question) if given else {}
    return {name: Panel({m: judges[m] for m in members}) for name, members in given.items()}


def versions(study: Workspace, question: Question) -> list[Version]:
    """Every judge that has ever graded this question, oldest first."""
    same = wordings(study, question)
    return [version for version in study.store.verdicts.versions() if version.wording in same]


def seats(study: Workspace, question: Question, run: Run) -> dict[str, JudgeOnRun]:
    """The configured judges, then those whose verdicts came with the run's files."""
    verdicts = study.store.verdicts
    found = {}
    lineup: dict[str, Judge | Panel] = {**configured(study, question), **panels(study, question)}
    for name, each in lineup.items():
        version, judge = (
            verdicts.version(each.fingerprint),
            each if isinstance(each, Judge) else None,
        )
        tally = verdicts.tally(version, run)
        found[name] = JudgeOnRun(name, each.model, each.fingerprint, version, tally, judge)
    for version in versions(study, question):
        if version.model is None and (past := _past(study, version, run)).tally.tried:
            found.setdefault(version.name, past)
    return found


def _past(study: Workspace, version: Version, run: Run) -> JudgeOnRun:
    tally = study.store.verdicts.tally(version, run)
    return JudgeOnRun(version.name, version.model, version.fingerprint, version, tally)


def seat(study: Workspace, question: Question, run: Run, name: str | None = None) -> JudgeOnRun:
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
                return _past(study, version, run)
        raise InputError(
            f"Question {question.name!r} has no judge {name!r}. {suggest(name, found)}"
        )
    if MAIN in found and any(v.name == MAIN and tally(v, run).tried for v in past):
        return found[MAIN]
    nobody = JudgeOnRun(MAIN, None, "", None, Tally(0, {}))
    return max(found.values(), key=lambda each: each.tally.tried > 0, default=nobody)
