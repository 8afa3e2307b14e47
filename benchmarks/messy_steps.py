"""The steps that every simulated study is made of."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from trueup import Estimate, sample, validate
from trueup.validation.validate.results import Result

SIZE = 4000
STAKES = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
PRICED = {"judge": "judge", "costs": STAKES}
Figures = dict[str, tuple[Estimate, float]]


def items(rng: Generator, size: int = SIZE, odds: float = -1.8) -> pd.DataFrame:
    """About a fifth fail. Hard items fail more, fool the judge more and have more at stake."""
    hard = rng.random(size) < 0.15
    truth = rng.random(size) < expit(odds + 1.8 * hard)
    wrong = rng.random(size) < np.where(hard, 0.35, np.where(truth, 0.12, 0.04))
    columns = {"truth": truth * 1, "judge": (truth ^ wrong) * 1.0, "hard": hard}
    return pd.DataFrame({**columns, "stakes": rng.lognormal(0.5 * hard, 1.1), "human": np.nan})


def seed(rng: Generator) -> int:
    return int(rng.integers(2**31))


def label(frame: pd.DataFrame, rng: Generator, n: int, done: int | None = None, **options):
    """Draw a round, and label it, or only its first `done` items."""
    frame = sample(frame, n, human="human", seed=seed(rng), **{**PRICED, **options})
    last = frame.sample_round == frame.sample_round.max()
    reached = (last & (frame.sample_order <= (n if done is None else done))).fillna(False)
    return frame.assign(human=frame.human.mask(reached, frame.truth))


def reveal(frame: pd.DataFrame, rng: Generator, n: int, within: str | None = None):
    """Label n items at random, or n within each value of a column."""
    chosen = (frame.groupby(within) if within else frame).sample(n, random_state=rng).index
    return frame.assign(human=frame.truth.where(frame.index.isin(chosen)))


def score(result: Result, frame: pd.DataFrame, judged: pd.DataFrame | None = None) -> Figures:
    judged = (frame if judged is None else judged).dropna(subset="judge")
    figures = {
        "rate": (result.rate, frame.truth.mean()),
        "TPR": (result.tpr, judged.judge[judged.truth == 1].mean()),
        "TNR": (result.tnr, 1 - judged.judge[judged.truth == 0].mean()),
    }
    if result.cost is not None:
        figures["cost"] = result.cost, (frame.truth * frame.stakes).sum()
    return figures


def check(frame: pd.DataFrame, rng: Generator, **options) -> Result:
    return validate(frame, human="human", seed=seed(rng), **{**PRICED, **options})
