import json
import math
import subprocess
import sys
from dataclasses import dataclass, field
from html.parser import HTMLParser
from io import StringIO

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from support.pages import HOSTILE, Page, hostile_page

from trueup import Estimate, InputError
from trueup.core.costs import Costs
from trueup.core.results import Rendered
from trueup.report import render, show
from trueup.report.blocks import Code, Heading, Lead, Plot, Table, Text, Title, nested
from trueup.report.renderers.controls import visible


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.links = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name == "href"]
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def terminal(result, **options):
    console = Console(file=StringIO(), width=200, force_terminal=True, color_system=None)
    show(result, console, **options)
    return console.file.getvalue()


def test_detail_is_left_out_of_the_summary_only():
    page = Page([Lead("The finding."), Text("The method.", detail=True)])
    assert str(page) == "The finding."
    assert "The method." in terminal(page, full=True)
    assert "The method." in page.to_html()
    assert "<details" not in page.to_html()
    for folded in (page.to_markdown(), page._repr_html_()):
        assert folded.index("The finding.") < folded.index("<details") < folded.index("The method.")


def test_plots_are_drawn_only_for_html():
    drawn = []
    page = Page([Plot("A plot", drawn.append)])
    for form in ("text", "markdown"):
        render(page, form)
    assert not drawn
    assert "<svg" in page.to_html()
    assert len(drawn) == 1


def test_a_narrow_table_cuts_no_figure_and_a_command_is_not_wrapped():
    command = "trueup sample 100" + " --question long" * 9
    text = str(Page([Table(["a"] * 9, [["$1,234,567,890"] * 9]), Code(command)]))
    assert text.count("9") == 9
    assert command in text


def test_a_nested_result_loses_its_title_and_a_level():
    assert list(nested([Title("a"), Heading("b")])) == [Heading("b", 2)]


@pytest.mark.parametrize("form", ["html", "notebook"])
def test_users_text_stays_text_in_html(form):
    html = render(hostile_page(), form)
    parsed = Parsed(html)
    assert not parsed.tags & {"script", "img", "b", "link", "iframe"}
    assert all(link.startswith("#") for link in parsed.links)
    assert not parsed.attributes & {"src", "onerror"}
    for text in HOSTILE:
        assert parsed.text.count(visible(text)) >= 13, text  # every block, the plot among them
    assert "\x1b" not in html
    html.encode()  # no lone surrogate is left


def test_users_text_stays_text_in_the_terminal():
    written = terminal(Page([Text(text) for text in HOSTILE]))
    assert written.split("\n\n")[:-1] == [visible(text) for text in HOSTILE][:-1]
    assert not set(terminal(hostile_page(), full=True)) & set("\x1b\x07\x00\r\x9b\u202e")


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text_in_markdown(text):
    reader = MarkdownIt().enable(["table", "strikethrough"])
    parsed = Parsed(reader.render(hostile_page([text]).to_markdown()))
    plain = Parsed(reader.render(hostile_page(["plain"]).to_markdown()))
    assert parsed.tags == plain.tags
    assert parsed.text.replace("\u2060", "") == plain.text.replace("plain", visible(text))


def test_markdown_notifies_nobody():
    assert "@team" not in Page([Text("@team")]).to_markdown()


def test_a_page_is_the_same_each_time():
    assert hostile_page(["a"]).to_html() == hostile_page(["a"]).to_html()


def test_a_notebook_fragment_styles_only_itself():
    fragment = hostile_page(["a"])._repr_html_()
    assert fragment.count("<style") == 1
    css = fragment.partition("<style>")[2].partition("</style>")[0]
    selectors = [line.strip() for line in css.splitlines() if "{" in line]
    assert all(line.startswith((".trueup", "@media", "@supports")) for line in selectors)
    assert "#010203" not in fragment  # plots take the theme's ink


def test_json_has_field_names_and_null_for_what_is_not_a_number():
    @dataclass(frozen=True)
    class Some(Rendered):
        rate: Estimate
        counts: dict
        costs: Costs
        draws: np.ndarray = field(repr=False)

    costs = Costs.parse({"cell": [{"truth": "fail", "cost": 2}]}, "costs")
    counts = {np.int64(1): (np.int64(2), np.bool_(True), np.float32("nan"))}
    read = json.loads(Some(Estimate(math.nan, 0, np.inf), counts, costs, np.ones(9)).to_json())
    assert read.pop("costs")["cell"][0]["cost"] == [2]
    assert read == {
        "rate": {"value": None, "low": 0, "high": None},
        "counts": {"1": [2, True, None]},
    }


def test_an_unknown_form_is_named():
    with pytest.raises(InputError, match="Did you mean 'html'"):
        render(Page([]), "htm")


def test_a_light_result_loads_no_heavy_library():
    script = """
import sys
from trueup.report import blocks, plots, render
blocks.describes(int, lambda n: [blocks.Lead("hi"), plots.intervals("", [], str)])
assert render(1, "text") == "hi"
print(*{"pandas", "numpy", "matplotlib", "jinja2", "trueup.validation"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
