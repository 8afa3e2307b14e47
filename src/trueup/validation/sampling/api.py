"""Choosing the most useful items to label."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.errors import InputError
from trueup.validation.sampling.against import sample_against
from trueup.validation.sampling.aims import Needs, SampleAim, read_needs
from trueup.validation.sampling.clusters import by_task, check_sizes, draw_clusters, for_trials
from trueup.validation.sampling.judge_sample import chances_within, sample_to_draw_in
from trueup.validation.sampling.several_runs import sample_by
from trueup.validation.sampling.systematic import compromise, draw, line_up
from trueup.validation.table.columns import (
    Floats,
    Ints,
    categories,
    column_name,
    read_clusters,
    with_named_columns,
)
from trueup.validation.table.costs import CostsLike
from trueup.validation.table.sample import Sample
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.trials import TrialsLike, read_trials


def sample(
    frame: pd.DataFrame,
    n: int,
    *,
    judge: str | None,
    human: str | None = None,
    evidence: Sequence[str] = (),
    costs: CostsLike | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    scale: Sequence[float] | None = None,
    points: str | None = None,
    sum_points: bool = False,
    trials: TrialsLike = None,
    systems: Sequence[str] = (),
    sampling: str | None = None,
    cluster: str | None = None,
    whole_clusters: bool = False,
    compare: Sequence[str] = (),
    by: str | None = None,
    pair: str | None = None,
    against: pd.DataFrame | None = None,
    show: Sequence[str] = (),
    seen: bool = False,
    seed: int = 0,
) -> Any:
    """A copy of `frame` with `n` further rows `selected` for labelling, or all that are left.

    Items with high stakes or a doubtful verdict are likelier to be drawn, but any item can be.
    Label the new rows in their `sample_order`, and keep every added column for `validate`.
    On a frame that was sampled before this draws the next round, aimed by the labels in `human`.
    If those were drawn elsewhere, give their `sampling`: "random" and "by-verdict" labels become a
    round, which the new one adds to.
    `whole_clusters` draws every row of some clusters, about `n` rows in all. `validate` then also
    gives the share of clusters whose items are all positive, and of those with any. `trials`
    implies it. With `points`, criteria that are worth more are likelier to be drawn.
    `compare` names further decision columns, and aims at how their cost differs from the agent's.
    `by` names a column of runs, which share the `n` rows: at first evenly, and then most to the
    runs that `compare(..., by=, rank=True)` cannot yet tell apart. Their draws favour the same
    inputs, which `pair` names (by default "id").
    `against` is an earlier version of the run, and `show` the columns that annotators see. The `n`
    rows are then drawn from both frames, where they differ, and both are returned: `old, new`.
    Set `seen` if whoever made the new version had read the old labels.
    `scale` is the range of a score, such as (0, 4).
    `systems` names the two columns of systems that each row compares. The rows then serve their
    ratings, and in later rounds mostly the pairs of systems that are still close.

    >>> frame = pd.DataFrame({"judge": [1] * 50 + [0] * 950})
    >>> chosen = sample(frame, 40, judge="judge")
    >>> int(chosen.selected.sum()), chosen.groupby("judge").inclusion.mean().round(3).to_dict()
    (40, {0: 0.035, 1: 0.126})
    """
    spec = TableSpec.of(locals())
    aims = [SampleAim(spec, compare)]
    if whole_clusters and against is not None:
        raise Refused.WHOLE_CLUSTERS_AGAINST.error()
    if against is not None:
        if by is not None or compare or human is None:
            raise InputError(
                "with `against`, name the labels' column `human`, and no `by` or `compare`."
            )
        old, new = LabelledTable(against, spec), LabelledTable(frame, spec)
        check_sample(new.frame, n, aims, seed)
        return sample_against(old, new, int(n), show, column_name(pair), seen, seed)
    if show or seen:
        raise InputError(
            "`show` and `seen` are for two versions. Give the earlier one as `against`."
        )
    if by is None:
        if pair is not None:
            raise InputError("`pair` is for several runs. Name their column with `by`.")
        return sample_for(frame, n, aims, cluster=cluster, whole_clusters=whole_clusters, seed=seed)
    check_sample(frame, n, aims, seed)
    table = LabelledTable(frame, spec)
    one_run = partial(sample_for, aims=aims, cluster=cluster, whole_clusters=whole_clusters)
    drawn = sample_by(table, n, str(by), column_name(pair), seed, one_run)
    return frame.assign(**{str(name): own.array for name, own in drawn.items()})


def sample_for(
    frame: pd.DataFrame,
    n: int,
    aims: Sequence[SampleAim],
    *,
    cluster: str | None = None,
    whole_clusters: bool = False,
    seed: int = 0,
    clocks: pd.Series | None = None,
) -> pd.DataFrame:
    """As `sample`, with one draw that serves several questions, or a comparison.

    `clocks`, indexed like the frame, make the draws of several runs favour the same inputs.
    """
    given, frame = frame, with_named_columns(frame)
    check_sample(frame, n, aims, seed)
    clusters = read_clusters(frame, cluster)
    so_far = _sample_so_far(frame, [aim.spec for aim in aims], clusters)
    times = None if clocks is None else clocks.loc[frame.index].to_numpy()
    added = next_round(frame, so_far, n, aims, clusters, whole_clusters, seed, times)
    # Recorded, since the interval is too narrow if `cluster` is forgotten.
    if whole_clusters or _for_trials(aims, clusters, so_far):
        given = SampleColumns(given).with_clusters(frame[str(cluster)].to_numpy())
    return SampleColumns(given).with_rounds(so_far.drawn.add(*added))


def next_round(
    frame: pd.DataFrame,
    so_far: Sample,
    n: int,
    aims: Sequence[SampleAim],
    clusters: Ints | None = None,
    whole_clusters: bool = False,
    seed: int = 0,
    clocks: Floats | None = None,
) -> tuple[Floats, Ints]:
    """Each row's inclusion (NaN if it is not eligible), and the drawn rows in labelling order."""
    rounds = so_far.drawn
    left: Ints = np.flatnonzero(rounds.number == 0)
    if not len(left):
        raise InputError("every item is in the sample already. Label those, or add more items.")
    n = min(int(n), len(left))
    rng = np.random.default_rng([seed, len(rounds.inclusion) + 1])

    whole_clusters = whole_clusters or _for_trials(aims, clusters, so_far)
    needs = read_needs(frame, aims, so_far)
    share = rounds.reliance(n)
    chances = inclusion = np.full(len(frame), np.nan)
    # A whole cluster reaches outside the judge's sample, so those are drawn from all the run.
    if not whole_clusters and (judged := sample_to_draw_in(so_far, n)):
        wanted = [(w, need * share) for w, need in needs.figures]
        left, within, inclusion = chances_within(judged, rounds, wanted, n)
        chances[left] = within
    else:
        chances[left] = compromise(((w, (need * share)[left]) for w, need in needs.figures), n)

    if whole_clusters:
        if clusters is None:
            raise InputError(
                "to sample clusters whole, name their column with `cluster` "
                "(in a study, under [items] in trueup.toml)."
            )
        chances[left], rows = draw_clusters(
            clusters[left], chances[left], needs.guesses[0][left], rng
        )
        check_sizes(clusters[left], chances[left])
        return chances, left[rows]
    rows = draw_spread(needs, chances, left, clusters, rng, clocks)
    return inclusion, by_task(rows, aims, clusters, rng)


def _for_trials(aims: Sequence[SampleAim], clusters: Ints | None, so_far: Sample) -> bool:
    return for_trials([read_trials(aim.spec.trials, clusters) for aim in aims], clusters, so_far)


def draw_spread(
    needs: Needs,
    chances: Floats,
    left: Ints,
    clusters: Ints | None,
    rng: np.random.Generator,
    clocks: Floats | None = None,
) -> Ints:
    """Some of the rows `left`, shuffled. Each stratum gets its expected share of them."""
    sizes = np.log2(chances[left] / chances[left].min()).astype(np.int16)
    keys = [key[left] for key in (*needs.strata, *needs.guesses, *needs.evidence)] + [sizes]
    if clusters is not None:
        keys.append(rng.permutation(clusters.max() + 1)[clusters[left]])
    order = left[line_up(keys, len(left), rng)]
    times = None if clocks is None else clocks[order]
    return rng.permutation(order[draw(chances[order], rng, times)])


def _sample_so_far(
    frame: pd.DataFrame, specs: Sequence[TableSpec], clusters: Ints | None
) -> Sample:
    answered = np.zeros(len(frame), bool)
    for name in filter(None, (spec.human for spec in specs)):
        answered |= categories(frame, name).codes >= 0
    so_far = SampleColumns(frame).to_extend(answered)
    for spec in specs:
        so_far = LabelledTable(frame, spec).with_imported(so_far, clusters)
    return so_far


def check_sample(frame: pd.DataFrame, n: int, aims: Sequence[SampleAim], seed: int) -> None:
    if frame.index.empty:
        raise InputError("the table has no rows.")
    for name, value, least in (("the number to sample", n, 1), ("the seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} is {value!r}. Give a whole number, {least} or more.")
    if not aims:
        raise InputError("a sample needs an aim. Name at least one question.")
