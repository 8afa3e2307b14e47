"""How the labels were chosen, and so how many items each one represents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from trueup.core.combinations import Refused
from trueup.core.errors import InputError, suggest
from trueup.core.records import SAMPLINGS, UNSTATED
from trueup.validation.table.columns import EMPTY, Floats, Ints, Mask
from trueup.validation.table.rounds import Rounds

IMPORTED = ("random", "by-verdict")  # labels chosen in these ways are a round like any other


class Tuning(NamedTuple):
    """What the judge's author saw of the labels. Each mask has a value for every item."""

    tuned: Mask  # in a batch whose train and dev labels were shown
    test: Mask
    # Seen before its batch was drawn. The judge may do too well on it, but that verdict does not
    # depend on the draw. So the item is left out of the judge's accuracy, and keeps its weight.
    seen: Mask

    @property
    def shown(self) -> Mask:
        """The labels that the judge was tuned on."""
        return self.tuned & ~self.test & ~self.seen

    def take(self, rows: Ints) -> "Tuning":
        return Tuning(*(each[rows] for each in self))

    def union(self, other: "Tuning") -> "Tuning":
        """With what the author of another judge saw."""
        shown = self.shown | other.shown
        seen = (self.seen | other.seen) & ~shown
        return Tuning(self.tuned | other.tuned, self.test & ~seen & ~shown, seen)


@dataclass(frozen=True)
class Design:
    scheme: str
    rows: Ints  # the items that people came to: labelled or unresolved
    weights: Floats  # one for each of `rows`
    typical: Floats  # for each item, the weight it might have had; 0 if no label covers it
    largest: Floats
    not_reached: int = 0
    unused: int = 0
    rounds: int = 0
    random_among: Mask | None = None  # the items of which some labels are declared a random sample
    shown: Mask | None = None  # for each item: the judge's author knew its label
    # The design to use with a judge that was tuned. Labels shown since their draw weigh 1.
    held_out: "Design | None" = None
    whole: bool = True  # of a held-out design: every batch kept a test label
    # Of a held-out design: how many items each unshown one counts as.
    holdout_weight: Floats | None = None
    runs: tuple["PooledRun", ...] = ()  # of a table that pools several
    drawn: Rounds | None = None  # the rounds that the weights come from

    @property
    def not_sampled(self) -> int:
        """How many items no sample covers."""
        return int((self.typical == 0).sum())

    def together(self, clusters: Ints) -> float:
        """How much likelier than by chance two items of a cluster are to be labelled together."""
        sizes, sums = np.bincount(clusters), np.bincount(clusters[self.rows], self.weights)
        pairs = float(sizes @ sizes - len(clusters))
        return max(1.0, float(sums @ sums - self.weights @ self.weights) / pairs) if pairs else 1.0

    def declared_random(self) -> Iterator[Mask]:
        """Each set of items of which some labels are declared a random sample."""
        if self.random_among is not None:
            yield self.random_among
        for run in self.runs:
            for own in run.design.declared_random():
                among = np.zeros(len(self.typical), bool)
                among[run.rows] = own
                yield among


class PooledRun(NamedTuple):
    name: str
    rows: Ints  # in the pool
    design: Design  # over those rows


def run_design(
    rounds: Rounds | None, tuning: Tuning, truth: Ints, sampling: str | None, verdict: Ints | None
) -> Design:
    """Of one run. See `Sample.design`."""
    answered, drawn = truth != EMPTY, rounds
    reached = rounds.reached(answered) if rounds else answered
    random_among = None
    if rounds and reached.any() and sampling in IMPORTED and not answered.all():
        # Labels from before or beside the sample are one more round.
        random_among = rounds.number == 0 if sampling == "random" else None
        rounds = drawn = rounds.add_imported(answered, _strata(sampling, verdict))
        reached = rounds.reached(answered)
    if answered.all() and sampling == "by-verdict" and not rounds:
        raise InputError(
            "the labels were chosen by verdict, but the items they were chosen from are missing: "
            "every row has a label. Add the unlabelled items or, if there are none, say random."
        )
    if answered.all() and (
        sampling not in ("by-truth", "hand-picked") or (rounds and reached.any())
    ):
        scheme, rounds, reached = "all", None, answered
    elif rounds and (reached.any() or not answered.any()):
        scheme = "inclusion" if reached.any() else "none"
    elif not answered.any():
        scheme = "none"
    elif sampling is None:
        raise InputError(UNSTATED)
    else:
        scheme, rounds, reached = sampling, None, answered & (sampling != "hand-picked")
    if scheme == "random":
        random_among = np.ones(len(truth), bool)
    design = replace(
        _weigh(scheme, reached, rounds, _strata(scheme, verdict)),
        random_among=random_among,
        not_reached=int((rounds.queued & ~reached).sum()) if rounds else 0,
        unused=int(((truth >= 0) & ~reached).sum()),
        rounds=len(rounds.inclusion) if rounds else 0,
    )
    _, test, seen = tuning
    tuned, shown = tuning.tuned & answered & ~seen, tuning.shown & answered
    if not shown.any():
        return replace(design, held_out=replace(design, shown=seen)) if seen.any() else design
    batch = rounds.number if rounds else np.zeros(len(truth), np.intp)
    count = batch.max() + 1
    kept = np.bincount(batch[reached & tuned & test], minlength=count)
    asked = np.bincount(batch[reached & tuned], minlength=count)
    spent = tuned & reached & (kept == 0)[batch]  # a batch with no test label gets no weight
    if rounds:
        spent = reached & ((kept == 0) & (asked > 0))[batch]
    base = _weigh(scheme, reached & ~spent, rounds, verdict)
    stretch = np.where(kept > 0, asked / np.maximum(kept, 1), 1)
    rows = base.rows
    factor = np.where(shown[rows], 0, np.where(tuned[rows], stretch[batch[rows]], 1))
    typical = (factor**2).mean() if len(rows) else 1
    held_out = replace(
        base,
        weights=1 + (base.weights - 1) * factor,
        typical=np.where(base.typical > 0, 1 + (base.typical - 1) * typical, 0),
        largest=base.largest * stretch.max(),
        shown=shown | seen,
        whole=not spent.any(),
        holdout_weight=_holdout_weight(
            design, drawn if scheme in ("inclusion", "all") else None, shown
        ),
    )
    return replace(design, held_out=held_out)


def check_sampling(sampling: str | None) -> None:
    if sampling not in (None, *SAMPLINGS):
        raise InputError(f"unknown sampling {sampling!r}. {suggest(sampling, SAMPLINGS)}")


def refuse_by_truth(run: str, sampling: str | None) -> None:
    if sampling == "by-truth":
        raise Refused.POOL_WITH_BY_TRUTH.error(run)


def pooled_design(parts: Sequence[PooledRun]) -> Design:
    """A run without labels is outside the sample."""
    design = _joined(parts)
    if any(part.design.held_out for part in parts):
        held_out = [part._replace(design=part.design.held_out or part.design) for part in parts]
        return replace(design, held_out=_joined(held_out))
    return design


def _joined(parts: Sequence[PooledRun]) -> Design:
    designs = [part.design for part in parts]
    order = np.argsort(np.concatenate([part.rows for part in parts]))

    def by_item(field: str, default: float) -> Any:
        found = [getattr(design, field) for design in designs]
        if all(each is None for each in found):
            return None
        sizes = (len(part.rows) for part in parts)
        whole = [np.full(n, default) if a is None else a for a, n in zip(found, sizes, strict=True)]
        return np.concatenate(whole)[order]

    rows = np.concatenate([part.rows[part.design.rows] for part in parts])
    weights, ascending = np.concatenate([design.weights for design in designs]), np.argsort(rows)
    schemes = {design.scheme for design in designs}
    scheme = "inclusion" if len(rows) else min(schemes)
    return Design(
        "all" if schemes == {"all"} else scheme,
        rows[ascending],
        weights[ascending],
        by_item("typical", 0),
        by_item("largest", 0),
        not_reached=sum(design.not_reached for design in designs),
        unused=sum(design.unused for design in designs),
        rounds=sum(design.rounds for design in designs),
        shown=by_item("shown", False),
        whole=all(design.whole for design in designs),
        holdout_weight=by_item("holdout_weight", 1.0),
        runs=tuple(parts),
    )


def _strata(sampling: str | None, verdict: Ints | None) -> Ints | None:
    if sampling == "by-verdict" and verdict is None:
        raise InputError("labels chosen by verdict need the judge's column. Name it with `judge`.")
    return verdict if sampling == "by-verdict" else None


def _holdout_weight(design: Design, rounds: Rounds | None, shown: Mask) -> Floats | None:
    """One over each item's chance of staying unshown, with a mean of 1 over those that did.

    A sample favours some kinds of item, so what is left without its shown part has too few of them.
    """
    stays = np.ones(len(shown))
    if rounds:
        for number, inclusion in enumerate(rounds.inclusion, 1):
            if (own := rounds.number == number).any():
                stays *= 1 - inclusion * shown[own].mean()
    elif design.scheme == "by-verdict":
        stays -= shown[design.rows].mean() * (design.typical > 0) / np.maximum(design.typical, 1)
    else:
        return None
    weight = np.divide(1, stays, out=np.ones(len(shown)), where=~shown & (stays > 0))
    return None if shown.all() else weight / weight[~shown].mean()


def _weigh(scheme: str, reached: Mask, rounds: Rounds | None, verdict: Ints | None) -> Design:
    rows = np.flatnonzero(reached)
    if rounds:
        weights, typical, largest = rounds.weigh(reached)
        return Design(scheme, rows, weights[rows], typical, largest, drawn=rounds)
    if scheme == "by-verdict" and verdict is not None:
        items = np.bincount(verdict + 1)
        labels = np.bincount(verdict[rows] + 1, minlength=len(items))
        each = np.where(labels > 0, items / np.maximum(labels, 1), 0)[verdict + 1]
    else:
        weight = 1.0 if scheme == "by-truth" else len(reached) / max(len(rows), 1)
        each = np.full(len(reached), weight if len(rows) else 0.0)
    return Design(scheme, rows, each[rows], each, each)
