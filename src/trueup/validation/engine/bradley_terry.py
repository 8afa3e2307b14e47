"""The Bradley-Terry model: a beats b with the chance expit(θ_a − θ_b). A tie is half a win.

`games` is systems x systems: how often each two were compared. `prior` is the precision of a normal
prior on each θ, which keeps it finite for a system that always wins.
"""

import numpy as np
from scipy.special import expit

from trueup.validation.table.columns import Floats, Ints

PRIOR = 1 / 16  # beside labels of weight 1: a spread of 700 Elo points, or a quarter of one game


def fit(games: Floats, wins: Floats, prior: float) -> tuple[Floats, Floats]:
    """The θ at which each system's expected wins equal `wins`, and the inverse information."""
    theta = np.zeros(len(wins))
    for _ in range(100):
        chance = expit(theta[:, None] - theta)
        inverse = covariance(games, theta, prior)
        step = inverse @ (wins - (games * chance).sum(axis=1) - prior * theta)
        theta += step / max(1, np.ptp(step) / 2)  # Newton's method can overshoot from far away
        if np.ptp(step) < 1e-9:
            break
    return theta, inverse


def covariance(games: Floats, theta: Floats, prior: float) -> Floats:
    chance = expit(theta[:, None] - theta)
    spread = games * chance * (1 - chance)
    return np.asarray(np.linalg.inv(np.diag(spread.sum(axis=1) + prior) - spread))


def scaled(games: Floats, played: Floats) -> Floats:
    """`games`, by iterative proportional fitting, where each system has only `played` so many."""
    for _ in range(50):
        factor = np.sqrt(played / np.maximum(games.sum(axis=1), 1e-12))
        games = games * np.outer(factor, factor)
    return games


def groups(games: Floats) -> Ints:
    """For each system, the first one that a chain of games leads to.

    >>> groups(np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]]))
    array([0, 1, 0])
    """
    linked = (games > 0) | np.eye(len(games), dtype=bool)
    for middle in range(len(games)):
        linked |= linked[:, [middle]] & linked[[middle]]
    return np.asarray(linked.argmax(axis=1))
