"""How much a label on each vote is worth to the ratings of the systems."""

import numpy as np

from trueup.validation.engine import bradley_terry, model
from trueup.validation.table.columns import Answers, Floats, Ints

PILOT = 50  # with this many labels, they count for as much as the verdicts
TRUST = 0.5  # the share of a verdict's lead that is believed until then
CLOSE = 4  # the weight of the close pairs, beside 1 for all the ratings alike


def rating_needs(
    answers: Answers, features: model.Features, pilot: Ints
) -> list[tuple[float, Floats]]:
    """As `Needs.figures`: for all pairs of systems alike and, after a pilot, for the close ones.

    A vote between i and j moves the gap of a and b by (e_i − e_j)' H⁻¹ (e_a − e_b), so the votes of
    a system that has few matter most. A bad guess here costs only width.
    """
    systems, size = answers.systems, len(answers.verdict)
    assert systems
    won = 0.5 + TRUST * (np.append(systems.won, 0.5)[answers.verdict] - 0.5)
    if len(pilot):
        learnt = model.predict(features, pilot, systems.won[answers.truth[pilot]])
        won += (learnt - won) * len(pilot) / (len(pilot) + PILOT)
    games, wins = systems.between(np.ones(size)), systems.wins(won, np.ones(size))
    prior = bradley_terry.PRIOR * size / max(len(pilot), PILOT)
    theta, inverse = bradley_terry.fit(games, wins, prior)
    group = bradley_terry.groups(games)
    linked = (group[:, None] == group) & ~np.eye(len(group), dtype=bool)

    def need(pairs: Floats) -> Floats:
        moved = _of_gaps(inverse @ (np.diag(pairs.sum(axis=1)) - pairs) @ inverse)
        return np.asarray(np.sqrt(moved[systems.first, systems.second] * won * (1 - won)))

    needs = [(1.0, need(linked * 1.0))]
    if len(pilot) >= PILOT and linked.any():
        labelled = systems.between(np.bincount(pilot, minlength=size).astype(float))
        noise = _of_gaps(bradley_terry.covariance(labelled, theta, bradley_terry.PRIOR)) + 1e-12
        # A gap of 2 standard errors counts 60% as much as none, and one of 5 counts 4%.
        apart = np.where(linked, (theta[:, None] - theta) ** 2 / noise, np.inf)
        needs.append((CLOSE, need(np.exp((apart.min() - apart) / 8) / noise)))
    return needs


def _of_gaps(matrix: Floats) -> Floats:
    """(e_a − e_b)' matrix (e_a − e_b), for every a and b."""
    own = np.diag(matrix)
    return np.asarray(np.maximum(own[:, None] + own - 2 * matrix, 0))
