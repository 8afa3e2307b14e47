import re

import pytest
from support.every_result import weekly_study
from support.studies import add, edit, items

from trueup.report.format import percent
from trueup.study.commands import report_runs

pytestmark = pytest.mark.slow


def sections(study, **options):
    """The text under each entry of the page's contents."""
    study.report(**options)
    html = (study.path / "report.html").read_text("utf-8")
    links = re.findall(r'<li><a href="#([\w-]+)">(.*?)</a>', html)
    parts = {name: html.split(f'<h2 id="{anchor}">')[1].split("<h2")[0] for anchor, name in links}
    return {name: re.sub("<.*?>", "", part) for name, part in parts.items()}


def test_one_page_leads_to_each_run_the_history_the_comparison_and_the_mistakes(weekly):
    found, first = sections(weekly), weekly.report(run="week1", html=None).questions["bad"]
    assert list(found)[-4:] == [
        "Comparison of week2 with week1",
        "History",
        "Run week1",
        "The judge&#39;s mistakes",
    ]
    for name in ("History", "Run week1"):
        assert percent(first.result.rate) in found[name]
    assert "60 labels, all simulated" in found["Run week1"]
    assert weekly.report().to_json() == weekly.report(html=None).to_json()


def test_the_page_shows_no_test_item_and_no_item_of_another_run(weekly):
    weekly.report()
    shown = set(re.findall(r"\bi\d{4}\b", (weekly.path / "report.html").read_text("utf-8")))
    parts, ids = weekly.store.batches.parts(), weekly.store.items.ids(weekly.run())
    assert shown and shown <= {id for key, id in ids.items() if parts.get(key) in ("train", "dev")}


@pytest.mark.parametrize(("limit", "value"), [("MOST_RUNS", 1), ("MOST_ITEMS", 250)])
def test_runs_past_a_limit_are_listed_and_not_analysed(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(report_runs, limit, value)
    found = sections(weekly_study(tmp_path / "s", weeks=3, more=""))
    assert "Run week2" in found and "Run week1" not in found
    assert "leaves out 1 run" in found["History"] and "week1" not in found["History"]
    assert "trueup report --run week1" in found["Runs that this page leaves out"]


def test_an_old_run_that_does_not_fit_the_settings_does_not_stop_the_report(tmp_path):
    study = weekly_study(tmp_path / "s", weeks=1)
    add(study, items(50).assign(price=3), "week2", judge="gpt")
    edit(study, 'per = "value"', 'per = "price"')
    found = sections(study)
    assert "price" in found["Run week1"] and "price" in found["Comparison of week2 with week1"]
