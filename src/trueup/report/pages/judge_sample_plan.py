"""How many items the judge need grade, for `plan` and `judge --dry-run`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from trueup.report.format import count, money

if TYPE_CHECKING:
    from trueup.validation.plan.results import VerdictPlan


def verdict_advice(own: VerdictPlan | None, items: int) -> Iterator[str]:
    if own is None:
        return
    labels = count(own.labels, "label")
    if own.enough < items / 2 or 0 < own.judged < own.enough < items:
        saves = count(items - own.enough, "item")
        saves += f" (about {money(own.saving)})" if own.saving else ""
        step = f" The {own.judged:,} judged so far are enough."
        if own.judged < own.enough:
            step = f" Run `trueup judge --sample {own.enough}`." * (not own.split)
        elif own.judged == items:
            step = f" On a run like this one, use `trueup judge --sample {own.enough}`."
        yield (
            f"With {labels}, verdicts on a sample of {own.enough:,} items give margins within 5% "
            f"of those from all items. That saves judging {saves}.{step}"
        )
    elif 0 < own.judged < own.enough:
        yield f"With {labels}, judging the rest of the run would narrow the margins by over 5%."
    elif not own.split:
        return
    if split := own.split:
        more = f"{count(split.labels, 'more label')} ({money(split.label_spend)})"
        verdicts = "no more verdicts"
        if split.sample > own.judged:
            command = "trueup judge" + f" --sample {split.sample}" * (split.sample < items)
            verdicts = f"`{command}` ({money(split.verdict_spend)})"
        if split.labels or split.sample > own.judged:
            yield f"The best use of {money(split.budget)}: {verdicts}, then {more}."
        else:
            yield f"{money(split.budget)} is too little for a label or a sample of verdicts."
    if own.assumed:
        yield (
            f"That assumes {own.assumed}. A better judge is worth a larger sample. Run "
            "`trueup plan` again once there are verdicts and labels."
        )
