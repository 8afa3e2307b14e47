"""For `plan` and `judge --dry-run`: how many items the judge need grade, and at what price."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from trueup import judges
from trueup.core.errors import InputError
from trueup.study.state.judge_samples import item_sizes
from trueup.study.state.judges import JudgeOnRun, judges_on
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import QuestionTable
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.plan import verdicts
from trueup.validation.plan.options import PlanOptions
from trueup.validation.plan.results import Plan, VerdictPlan
from trueup.validation.plan.simulation import Assumed
from trueup.validation.sampling.judge_sample import WORTH_SAMPLING

_PRICED = 200  # items whose length gives the price of a judge that has graded none


def verdict_plan(
    made: Plan,
    found: Sequence[QuestionTable],
    assumed: Mapping[str, Assumed],
    options: PlanOptions,
    price: float | None = None,
) -> VerdictPlan | None:
    """`price` is that of one item's verdicts; by default, what they have cost so far."""
    seed = options.seed
    record, judged = found[0].record, min(map(_judged, found))
    usable = not (record.members or record.items.outsiders) and all(t.judge.model for t in found)
    if options.budget is not None and not usable:
        raise InputError("--budget needs one run, and a judge in trueup.toml for each question.")
    if not usable or not (judged or options.budget or made.items >= WORTH_SAMPLING):
        return None
    analyses = {each.question.name: analyse_table(each.table, seed=seed) for each in found}
    sizes, guess = item_sizes(record.study, record.run)[1], None
    if judged:
        figures = verdicts.read_figures(made, analyses, assumed, sizes, judged, seed)
    else:
        figures, guess = verdicts.guess_figures(analyses, assumed, sizes)
    if not figures:
        return None
    price = _price([each.record for each in found]) if price is None else price
    planned = replace(verdicts.plan_verdicts(made, figures, judged, price), assumed=guess)
    if options.budget is None or options.label_price is None:
        return planned
    if price is None and judged < made.items:
        raise InputError("The price of the judge's verdicts is not known. Drop --budget.")
    split = verdicts.split_budget(
        made, figures, judged, options.budget, price or 0, options.label_price
    )
    return replace(planned, split=split)


def _judged(own: QuestionTable) -> int:
    """The items whose verdicts the figures use: all, a finished sample, or none."""
    if sample := own.table.sample.judged:
        return sample.size
    items = own.record.run.items
    return items if own.judge.tally.judged and own.judge.tally.tried >= items else 0


def _price(records: Sequence[QuestionData]) -> float | None:
    """Of one more item, for all the models that `judge` would call."""
    prices = [_own_price(r, each) for r in records for each in judges_on(r).values() if each.judge]
    return sum(filter(None, prices), 0.0) if prices and None not in prices else None


def _own_price(record: QuestionData, judge: JudgeOnRun) -> float | None:
    assert judge.judge
    if isinstance(judge.judge, judges.Grader):  # its own calls to a model are not seen
        return None
    if judge.version and judge.tally.judged:
        return record.store.verdicts.spend(judge.version, record.run)[1]
    first = islice(record.store.items.stream(record.run), _PRICED)
    expected = judges.forecast(judge.judge, ((i.key, i.record) for i in first), cache=None)
    return expected.spend and expected.spend / expected.items
