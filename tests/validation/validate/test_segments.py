import numpy as np
import pandas as pd
import pytest

import trueup

ASKED = {"judge": "judge", "human": "human", "sampling": "random"}


def test_a_flat_cost_in_a_segment_is_its_rate_times_the_price():
    truth = (np.random.default_rng(0).random(300) < 0.9) * 1
    frame = pd.DataFrame({"judge": truth, "human": truth, "part": np.repeat([*"abcde"], 60)})
    costs = {"cell": [{"truth": 1, "cost": 150}]}
    for segment in trueup.validate(frame, by="part", costs=costs, **ASKED).segments:
        cost, rate = segment.cost_per_1000, segment.rate
        assert cost.value == pytest.approx(150_000 * rate.value)
        assert (cost.low, cost.high) == pytest.approx(
            (150_000 * rate.low, 150_000 * rate.high), rel=0.03
        )
        assert cost.high <= 150_000


@pytest.mark.slow
def test_the_cost_of_a_segment_is_covered():
    rng, hits = np.random.default_rng(1), []
    costs = {"cell": [{"truth": 1, "cost": 1, "per": "value"}]}
    for seed in range(60):
        part = rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
        truth = rng.random(1500) < np.array([0.1, 0.5, 0.9])[part]
        frame = pd.DataFrame({"part": part, "value": rng.exponential(size=1500)}).assign(
            judge=(truth ^ (rng.random(1500) < 0.1)) * 1,
            human=np.where(rng.random(1500) < 0.15, truth, np.nan),
        )
        for each in trueup.validate(frame, by="part", costs=costs, seed=seed, **ASKED).segments:
            true = (100, 500, 900)[int(each.name)]
            hits.append(each.cost_per_1000.low <= true <= each.cost_per_1000.high)
    assert np.mean(hits) >= 0.92
