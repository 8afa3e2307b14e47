import json
import sys
from dataclasses import dataclass

import pytest
from matplotlib.figure import Figure
from support.pages import hostile_page
from support.results import case

from trueup import Estimate
from trueup.core.results import Rendered
from trueup.report.blocks import Plot
from trueup.report.pages import PAGES, describe
from trueup.results.check import Check
from trueup.validation.gates.thresholds import Gate


def estimates(value):
    """Every value in a result's JSON that has an interval."""
    if isinstance(value, dict) and set(value) == {"value", "low", "high"}:
        return {value["value"]} - {None}
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return set().union(*map(estimates, parts))


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_every_result_gives_a_tidy_frame_and_a_figure(every_result, name):
    result = every_result[name]
    frame = result.to_frame()
    assert list(frame.columns[-4:]) == ["figure", "value", "low", "high"]
    assert len(frame) and not frame.duplicated(list(frame.columns[:-3])).any()
    assert estimates(json.loads(result.to_json())) <= set(frame["value"])
    figure, plots = result.plot(), [b for b in describe(result) if isinstance(b, Plot)]
    assert isinstance(figure, Figure)
    assert len(figure.axes) == max(len(plots), 1)
    assert all(axes.has_data() for axes in figure.axes)


def test_a_row_says_what_its_figure_is_of():
    result = case("priced")
    frame = result.to_frame().set_index("figure")
    assert Estimate(*frame.loc["rate", ["value", "low", "high"]]) == result.rate
    assert frame.loc["agent.tpr", "value"] == result.agent.tpr.value != frame.loc["tpr", "value"]
    segments = frame.loc["segments.rate"].set_index("segment")["high"]
    assert segments.to_dict() == {each.name: each.rate.high for each in result.segments}
    assert frame.loc["what_if.precision", "prevalence"].tolist() == [0.02, 0.1]


def test_a_report_has_each_question_once():
    rates = case("study of three").to_frame().query("figure == 'rate'")
    assert rates["question"].tolist() == ["signer", "ungrounded", "rude"]


def test_a_new_kind_of_result_needs_no_code_for_its_frame():
    @dataclass(frozen=True)
    class Place:
        name: str
        mean: Estimate

    @dataclass(frozen=True)
    class New(Rendered):
        places: tuple

    frame = New((Place("a", Estimate(2, 1, 3)), Place("a", Estimate(5, 4, 6)))).to_frame()
    assert frame.to_numpy().tolist() == [
        ["a", 0, "places.mean", 2, 1, 3],
        ["a", 1, "places.mean", 5, 4, 6],
    ]
    assert list(New(()).to_frame()) == ["figure", "value", "low", "high"]


def test_a_figure_shows_in_a_notebook_and_keeps_users_text_as_text():
    pyplot = sys.modules.get("matplotlib.pyplot")
    figure = hostile_page(["$\\frac{1}{ and $5", "\x1b[2J"]).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert sys.modules.get("matplotlib.pyplot") is pyplot


def test_each_gate_is_plotted_against_its_threshold():
    gates = [
        Gate("q", "max_rate", 0.3, estimate=Estimate(0.2, 0.1, 0.25), status="pass"),
        Gate(None, "max_cost", 9000, unit="USD"),
    ]
    figure = Check.of("w", gates, [], {"q": "main"}, {"q": 5}, {"q": ("yes",)}).plot()
    rules = [axes.get_legend_handles_labels() for axes in figure.axes]
    found = [(line.get_xdata()[0], label) for (line,), (label,) in rules]
    assert found == [(0.3, "at most 30%"), (9000, "at most $9,000")]
