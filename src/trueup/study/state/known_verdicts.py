"""Verdicts that came through record/, and so are not in this clone's reply cache."""

from contextlib import suppress
from dataclasses import replace

from trueup.core.errors import InputError
from trueup.core.records import Verdict
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Version
from trueup.study.workspace import Workspace


def known_verdicts(
    study: Workspace, judge: Version, run: Run, only: list[int] | None
) -> dict[int, Verdict]:
    """For the run's unjudged items, or `only` those, the judge's verdict on the same content."""
    store, show = study.store, study.settings.items.show
    if not store.sharing.clone() or store.verdicts.tally(judge, run).tried == run.items:
        return {}
    contents, found = store.items.contents(run, show), dict[str, Verdict]()
    for other in store.items.runs():
        answers = store.verdicts.columns(judge, other, "answer")
        judged = [item for item, answer in answers if answer is not None]
        with suppress(InputError):  # a run without text, whose hashes are of other columns
            theirs = store.items.contents(other, show) if judged else {}
            wanted = set(contents.values()) - found.keys()
            same = [item for item in judged if theirs[item] in wanted]
            for item, verdict in store.verdicts.get(judge, other, same).items():
                found.setdefault(theirs[item], replace(verdict, cached=True))
        for item in judged if other.key == run.key else ():
            del contents[item]
    items = contents if only is None else only
    return {item: found[contents[item]] for item in items if contents[item] in found}
