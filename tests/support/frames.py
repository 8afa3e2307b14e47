"""Small frames for tests of validation."""

import numpy as np
import pandas as pd


def counted(columns, *groups):
    """Each group is (how many rows, a value for each column)."""
    rows = [values for count, *values in groups for _ in range(count)]
    return pd.DataFrame(rows, columns=columns.split())


def simulated(size=2000, rate=0.3, error=0.1, labels=200, seed=0):
    """Items with a known `truth`, and `human` on a random few."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(size) < rate) * 1
    frame = pd.DataFrame({"truth": truth, "judge": truth ^ (rng.random(size) < error)})
    human = frame.truth.where(rng.permutation(size) < labels)
    return frame.assign(human=human, stakes=rng.lognormal(size=size))


def holds(estimate, true):
    return estimate.low <= true <= estimate.high


def unknown(estimate):
    return np.isnan(estimate.value) and (estimate.low, estimate.high) == (0, 1)


def width(estimate):
    return estimate.high - estimate.low
