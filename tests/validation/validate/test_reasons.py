import numpy as np
import pandas as pd
import pytest

import trueup
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.validate.reasons import reason_figures, with_reasons

NAMES = ["rude", "wrong", "late"]


def reasons(frame, spec, judge, human, **options):
    spec = TableSpec(**spec | {"costs": parse_costs(spec.get("costs"))})
    table = with_reasons(LabelledTable(frame, spec), frame[judge], frame[human])
    return reason_figures(table, **options)


def population(rng, n=2000):
    bad = rng.random(n) < 0.3
    flagged = rng.random(n) < np.where(bad, 0.8, 0.1)
    why = rng.choice(NAMES, n, p=[0.6, 0.35, 0.05])
    said = np.where(rng.random(n) < 0.7, why, rng.choice(NAMES, n))
    columns = {"why": np.where(bad, why, None), "said": np.where(flagged, said, None)}
    return pd.DataFrame({"truth": bad.astype(int), "judge": flagged.astype(int), **columns})


@pytest.mark.slow
def test_each_reasons_rate_and_the_agreement_are_covered():
    rng, held = np.random.default_rng(0), []
    # The judge gives the true reason 0.7 + 0.3 / 3 of the time; both are silent on 0.7 × 0.9.
    truths = [0.18, 0.105, 0.015, 0.3 * 0.8 * 0.8 + 0.63, 0.8]
    for seed in range(60):
        frame = trueup.sample(population(rng), 120, judge="judge", seed=seed)
        frame[["truth", "why"]] = frame[["truth", "why"]].where(frame.selected)
        options = {"judge": "judge", "human": "truth"}
        found = reasons(frame, options, judge="said", human="why", names=NAMES, seed=seed)
        figures = [reason.rate for reason in found.reasons[:3]]
        figures += [found.agreement, found.agreement_when_positive]
        held.append([f.low <= t <= f.high for f, t in zip(figures, truths, strict=True)])
        assert all(figure.high - figure.low < 0.45 for figure in figures)
    assert np.mean(held, axis=0).min() >= 0.88 and np.mean(held) >= 0.92


@pytest.mark.slow
def test_a_reason_that_no_label_gives_may_be_zero():
    for seed in range(10):
        frame = population(np.random.default_rng(seed)).assign(stakes=np.arange(2000) % 97)
        frame = trueup.sample(frame, 120, judge="judge", seed=seed)
        frame[["truth", "why"]] = frame[["truth", "why"]].where(frame.selected)
        costs = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
        options = {"judge": "judge", "human": "truth", "costs": costs}
        unused = reasons(frame, options, judge="said", human="why", names=NAMES).reasons[-1]
        assert unused.labels == unused.rate.low == unused.cost_per_1000.low == 0 < unused.rate.high
