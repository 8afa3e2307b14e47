import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup import Estimate
from trueup.report.format import money, number, percent, points, short_names
from trueup.report.plots import money_ticks, percent_ticks

NAN = math.nan
quick = settings(derandomize=True, max_examples=300, deadline=None)


def figures(text):
    return [float(x.replace(",", "")) for x in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0.12, "12%"),
        (0, "0%"),
        (1, "100%"),
        (0.9996, "99.96%"),
        (0.00002, "0.002%"),
        (NAN, "not known"),
        (Estimate(NAN, 0, 1), "not known"),
        (Estimate(NAN, 0.2, 0.6), "not known (20-60%)"),
        (Estimate(0, 0, 0.058), "0% (0-5.8%)"),
        (Estimate(0.171, 0.165, 0.178), "17.1% (16.5-17.8%)"),
        (Estimate(0.97, 0.9, 0.9991), "97% (90-99.9%)"),
        (Estimate(0.9999, 0.6985, 1), "99.99% (70-100%)"),
        (Estimate(0.972, 0.9, 0.974), "97.2% (90.0-97.4%)"),
    ],
)
def test_percent(share, text):
    assert percent(share) == text


@pytest.mark.parametrize(
    ("amount", "options", "text"),
    [
        (209_000, {}, "$209,000"),
        (0, {}, "$0"),
        (0.0004, {}, "$0.0004"),
        (12.5, {"unit": "eur"}, "€12.50"),
        (-1200, {}, "-$1,200"),
        (NAN, {"unit": "hours"}, "not known"),
        (Estimate(1_001_000, 745_210, 1_290_400), {}, "$1,001,000 ($750,000-1,290,000)"),
        (Estimate(209_250, 99e3, 35e4), {"exact": True}, "$209,250 ($99,000-350,000)"),
        (Estimate(-50, -120, 30), {"signed": True}, "-$50 (-$120 to +$30)"),
        (Estimate(1.72, 1.31, 2.2), {"unit": "points"}, "1.72 points (1.31-2.20)"),
        (Estimate(500, 20, math.inf), {}, "$500 ($20 or more)"),
        (1000.4, {"apart": [1000]}, "$1,000.40"),
    ],
)
def test_money(amount, options, text):
    assert money(amount, **options) == text


def test_differences_keep_their_sign():
    assert points(Estimate(0.05, -0.0003, 0.1)) == "+5.0 points (-0.03 to +10)"
    assert number(-0.001) == "-0.001"


def test_ticks():
    assert [money_ticks("USD")(x) for x in (0, 0.5, 2500, -1.2e6)] == [
        "$0",
        "$0.5",
        "$2.5k",
        "-$1.2M",
    ]
    assert percent_ticks(0.1 + 0.2) == "30%"


@pytest.mark.parametrize(("wording", "top", "scale"), [(money, 1e12, 1), (percent, 1, 100)])
@quick
@given(data=st.data())
def test_rounding_keeps_order_and_size(wording, top, scale, data):
    three = st.lists(st.floats(1e-6, top), min_size=3, max_size=3)
    low, value, high = sorted(round(x, 6) for x in data.draw(three))
    printed = figures(wording(Estimate(value, low, high)))
    shown, shown_low, shown_high = printed * 3 if low == high else printed  # an exact one is alone
    assert shown_low > 0
    assert (shown_low < shown, shown < shown_high) == (low < value, value < high)
    assert shown == pytest.approx(value * scale, rel=0.006, abs=0.5 * (scale == 100))


@quick
@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_a_share_stays_on_its_side_of_a_threshold(a, b):
    share, threshold = a / 1e6, b / 1e6
    (shown,) = figures(percent(share, apart=[threshold]))
    if a != b:
        assert (shown - 100 * threshold) * (a - b) > 0


def test_a_value_and_its_interval_are_given_apart():
    text = money(Estimate(1.72, 1.31, 2.2), "hours (paid)")
    assert (text.value, text.interval) == ("1.72 hours (paid)", "(1.31-2.20)")


@pytest.mark.slow
@quick
@given(st.lists(st.text("ab-", max_size=40), max_size=6), st.integers(6, 24))
def test_shortened_names_stay_different(names, most):
    assert len(set(short_names(names, most))) == len(set(names))


def test_a_long_name_keeps_its_end():
    short = short_names([f"customer-support-agent-2026-week-{n}" for n in (41, 42)], 12)
    assert short == ["…026-week-41", "…026-week-42"]
