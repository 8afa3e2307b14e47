import numpy as np
import pandas as pd

import trueup

ASKED = {"judge": "judge", "human": "human", "sampling": "random", "better": "lower"}


def run(rng, positives, labels):
    truth = rng.permutation(250) < positives
    human = np.where(rng.permutation(250) < labels, truth, np.nan)
    return pd.DataFrame({"judge": (truth ^ (rng.random(250) < 0.25)) * 1, "human": human})


def test_a_gap_that_full_labels_settle_is_not_called_hopeless():
    rng = np.random.default_rng(0)
    assert trueup.compare(run(rng, 45, 250), run(rng, 73, 250), **ASKED).verdict == "worse"
    found = [
        trueup.compare(run(rng, 45, 60), run(rng, 73, 60), **ASKED).difference for _ in range(20)
    ]
    needs = [each.labels_needed for each in found if each.verdict == "not yet known"]
    assert None not in needs
    assert {"a": 190, "b": 190} in needs  # the estimate alone was too small to plan on


def test_no_count_is_given_where_the_last_labels_cannot_settle_it():
    truth = (np.arange(250) % 4 == 0) * 1.0
    frame = pd.DataFrame({"judge": truth, "human": np.where(np.arange(250) < 245, truth, np.nan)})
    found = trueup.compare(frame, frame.copy(), **ASKED).difference
    assert (found.verdict, found.labels_needed) == ("not yet known", None)
