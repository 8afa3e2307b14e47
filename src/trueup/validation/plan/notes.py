"""What a plan assumes, in words."""

from collections.abc import Iterator, Mapping
from math import inf, isnan

from trueup.validation.engine.analysis import Analysis
from trueup.validation.plan.results import Plan
from trueup.validation.plan.score_simulation import CORRELATION, SPREAD
from trueup.validation.plan.simulation import KAPPA, Assumed
from trueup.validation.table.columns import EMPTY
from trueup.validation.validate.notes import carried_labels

FEW = 30  # labels; a pilot smaller than this says little


def notes(
    analyses: Mapping[str, Analysis], assumed: Mapping[str, Assumed], made: Plan
) -> Iterator[str]:
    for name, analysis in analyses.items():
        about, guess = f"{name}: " * (len(analyses) > 1), assumed[name]
        if (scale := analysis.answers.scale) and not analysis.labels:
            judged = (analysis.answers.verdict != EMPTY).any()
            judge = f"a judge with a correlation of {CORRELATION}" if judged else "no judge"
            yield (
                f"{about}With no labels yet, this assumes {judge}, and scores with a standard "
                f"deviation of {SPREAD * scale.span:g}. Label 50 items and plan again."
            )
        elif not scale and (analysis.answers.verdict == EMPTY).all():
            yield f"{about}No item has a verdict, so this is for labels alone, at a rate of 50%."
        elif not analysis.labels:
            stated = [f"{k} {v:.0%}" for k, v in (("TPR", guess.tpr), ("TNR", guess.tnr)) if v]
            judge = " and ".join(stated) or f"a kappa of {KAPPA}"
            yield (
                f"{about}With no labels yet, this assumes a judge with {judge}{guess.source}. "
                "Label 50 items and plan again."
            )
        elif analysis.labels < FEW:
            yield f"{about}Under {FEW} labels give only a rough plan. Plan again after 50."
        if analysis.scheme == "by-truth":
            yield (
                f"{about}The by-truth labels are used to guess the judge's accuracy. They do not "
                "add to the labels that `sample` draws, so the count starts from 0."
            )
        carried, seen, _ = carried_labels(analysis)
        if carried:
            but = f" Of these, {seen:,} were seen before it or are worn out, and do not count."
            yield f"{about}Labels carried from other runs: {carried:,}.{but * bool(seen)}"
        if waiting := analysis.design.not_reached:
            yield f"{waiting:,} of the further labels are sampled already, and wait to be labelled."
        if analysis.prices and analysis.prices.contested:
            yield "The cost's margin is for the high end of its range. No label narrows a range."
    if any(each.labels_needed and each.floor > (each.target or inf) for each in made.forecasts):
        yield (
            "The target is close to the narrowest possible margin. Labelling every item may reach "
            "it, but more likely falls a little short."
        )
    if any(isnan(each.floor) for each in made.forecasts):
        yield "A figure depends on so few items that no simulation could measure it."
