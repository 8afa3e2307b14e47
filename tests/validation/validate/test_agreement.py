import math

import numpy as np
import pandas as pd
import pytest

from trueup import InputError
from trueup.validation.validate.agreement import agreement


def long(wide, **columns):
    """One row an item and one column an annotator, as long-form labels."""
    wide = pd.DataFrame(wide).reset_index(drop=True).assign(**columns).rename_axis("item")
    return wide.reset_index().melt(["item", *columns], var_name="annotator", value_name="answer")


def pairs(table):
    return [(a, b) for a, row in enumerate(table) for b, n in enumerate(row) for _ in range(n)]


def test_krippendorffs_worked_example():
    # "Computing Krippendorff's Alpha-Reliability" (2011): 4 observers, 12 units, gaps.
    rows = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    labels = long(np.array([[None if c == "." else c for c in row] for row in rows]).T)
    assert agreement(labels).alpha.value == pytest.approx(0.743, abs=5e-4)
    assert agreement(labels, order=range(1, 6)).alpha.value == pytest.approx(0.849, abs=5e-4)
    assert agreement(labels).items == 11


@pytest.mark.parametrize(
    ("table", "kappa"),
    [([[20, 5], [10, 15]], 0.4), ([[45, 15], [25, 15]], 0.1304), ([[25, 35], [5, 35]], 0.2593)],
)
def test_cohens_kappa_on_textbook_tables(table, kappa):
    result = agreement(long(pairs(table)))
    assert (result.kappa_kind, result.kappa.value) == ("Cohen", pytest.approx(kappa, abs=5e-5))


def test_fleiss_kappa_on_the_textbook_table():
    counts = [
        [0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1],
        [7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7],
    ]  # fmt: skip
    result = agreement(long([np.repeat(range(5), row) for row in counts]))
    assert result.kappa_kind == "Fleiss"
    assert (result.raw.value, result.kappa.value) == pytest.approx((0.378, 0.210), abs=5e-4)


@pytest.mark.parametrize(("name", "raw"), [("nq301", 0.869), ("xstest", 0.979)])
def test_public_sets(shared, name, raw):
    both = pd.read_csv(shared / f"data/{name}.csv")[["human_1", "human_2"]].dropna()
    result = agreement(long(both))
    a, b = both.mean()
    chance = a * b + (1 - a) * (1 - b)
    assert result.raw.value == pytest.approx(raw, abs=5e-4)
    assert result.kappa.value == pytest.approx((result.raw.value - chance) / (1 - chance))
    assert result.alpha.low < result.kappa.value < result.alpha.high


def test_inclusion_undoes_an_uneven_sample():
    sample = pairs([[4, 5], [10, 15]])
    weighted = agreement(long(sample, inclusion=[0.2 if p == (0, 0) else 1 for p in sample]))
    assert (weighted.raw.value, weighted.kappa.value) == pytest.approx((0.7, 0.4))


def test_copies_within_a_cluster_add_no_certainty():
    once = pairs([[20, 5], [10, 15]])
    alone, copied = agreement(long(once)), agreement(long(once * 9, cluster=[*range(50)] * 9))
    assert copied.kappa.low == pytest.approx(alone.kappa.low, abs=0.04)


def test_perfect_agreement_keeps_an_interval():
    result = agreement(long(pairs([[15, 0], [0, 15]])))
    assert result.raw.value == result.kappa.high == 1
    assert 0.88 < result.raw.low < 0.92  # mid-p for 30 of 30 is 0.905


def test_one_answer_throughout_supports_no_kappa():
    kappa = agreement(long([("yes", " YES ")] * 20)).kappa
    assert math.isnan(kappa.value) and (kappa.low, kappa.high) == (0, 1)


def test_latest_answer_stands_and_skips_are_no_answer():
    rows = [(1, "a", "no"), (1, "b", "yes"), (1, "a", "yes"), (1, "b", None), (2, "a", "no")]
    labels = pd.DataFrame([*rows, (2, "b", "skipped")], columns=["item", "annotator", "answer"])
    assert (agreement(labels).items, agreement(labels).raw.value) == (1, 1)
    assert agreement(labels[labels.annotator == "a"]) is None


def test_bad_input_names_the_row():
    with pytest.raises(InputError, match="row 3: '7' is not on the scale"):
        agreement(long([(1, 2), (2, 7)]), order=[1, 2, 3])
    with pytest.raises(InputError, match=r"row 1: .* inclusion"):
        agreement(long([(1, 2), (2, 2)], inclusion=[0.5, 0]))


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "slip", "n"), [(0.5, 0.07, 30), (0.1, 0.02, 40), (0.3, 0.2, 80)])
def test_intervals_hold(rate, slip, n):
    rng = np.random.default_rng(1)
    said = rate * (1 - slip) + (1 - rate) * slip
    raw = 1 - 2 * slip * (1 - slip)
    kappa = 1 - (1 - raw) / (2 * said * (1 - said))
    held = []
    for _ in range(120):
        answers = (rng.random((n, 1)) < rate) ^ (rng.random((n, 2)) < slip)
        result = agreement(long(answers))
        figures = [(result.raw, raw), (result.kappa, kappa), (result.alpha, kappa)]
        held.append([e.low <= truth <= e.high for e, truth in figures])
    assert np.mean(held, axis=0).min() >= 0.92
