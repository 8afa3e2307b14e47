"""The command line, `Study` and the functions on frames take the same options."""

from inspect import Parameter, signature

import pytest
from support.studies import invoke
from typer.main import get_command

import trueup
from trueup.cli.app import app
from trueup.study.sources import StudySource
from trueup.validation.calibration.api import CalibrationOptions
from trueup.validation.compare.api import CompareOptions
from trueup.validation.decisions.policy import PolicyOptions
from trueup.validation.decisions.problem import BeliefSpec
from trueup.validation.plan.options import PlanOptions
from trueup.validation.table.spec import TableSpec

COMMANDS = get_command(app).commands
ON_FRAMES = {name: name for name in ("validate", "plan", "compare", "probe", "calibrate")}
ON_FRAMES |= {"decide": "score_policy"}
OPTIONS = {
    "plan": PlanOptions,
    "compare": CompareOptions,
    "calibrate": CalibrationOptions,
    "decide": PolicyOptions,
}
ONLY_TYPED = {
    "*": {"json", "html", "file", "means", "encoding"},  # printing, and reading a file
    "audit": {"ask", "model", "yes"},  # `Study.init` takes the first two
    "demo": {"folder", "label"},
    "init": {"folder"},
    "check": {"markdown"},
    "compare": {"run"},
}
ONLY_PYTHON = {
    "*": {"study", "frame", "path", "token"},  # a token is never typed
    "judge": {"function"},
    "studio": {"say"},
    "audit": {"labeller", "say", "confirm"},
    "compare": {"runs"},
    "validate": {"earlier", "trial", "borrow", "carry", "show", "pair", "seen"},
}


def python_forms(name):
    method = getattr(trueup.Study, name.replace("-", "_"), None)
    found = [method, name in ON_FRAMES and getattr(trueup, ON_FRAMES[name])]
    found.append(OPTIONS.get(name))
    return [signature(form).parameters for form in found if form]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_is_a_keyword_and_each_keyword_an_option(name):
    typed = {each.name for each in COMMANDS[name].params}
    keywords = {key for form in python_forms(name) for key in form}
    assert typed - keywords - ONLY_TYPED["*"] == ONLY_TYPED.get(name, set())
    assert keywords - typed - ONLY_PYTHON["*"] == ONLY_PYTHON.get(name, set())


@pytest.mark.parametrize("name", COMMANDS)
def test_an_option_has_one_default(name):
    typed = {each.name: each.default for each in COMMANDS[name].params if each.default is not None}
    for key in {key for form in python_forms(name) for key in form}:
        defaults = [form[key].default for form in python_forms(name) if key in form]
        defaults += [typed[key]] if key in typed else []
        stated = [each for each in defaults if each is not Parameter.empty]
        assert len({each or None for each in stated}) <= 1, key


@pytest.mark.parametrize("name", OPTIONS)
def test_no_keyword_is_dropped_on_the_way_to_the_analysis(name):
    """Options are built by name, so a keyword that no field takes would do nothing."""
    *public, own = python_forms(name)
    sources = (TableSpec, BeliefSpec, StudySource)
    taken = {
        *own,
        "frame",
        "runs",
        "names",
        "out",
        *(key for each in sources for key in signature(each).parameters),
    }
    assert {key for form in public for key in form} <= taken


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan --answer yes", "--answer is for a FILE"),
        ("compare --seen", "--seen is for a FILE"),
        ("decide --inclusion p", "--inclusion is for a FILE"),
        ("probe --human h", "--human is for a FILE"),
        ("plan a.csv --judge j --label-price 1", "--label-price is for a study"),
        ("compare a.csv --judge j --human h --run x", "--run is for a study"),
        ("calibrate a.csv --question q", "--question is for a study"),
        ("probe a.csv --dry-run", "--dry-run is for a study"),
    ],
)
def test_an_option_for_the_other_source_is_refused(tmp_path, arguments, message):
    ended = invoke(tmp_path, *arguments.split())
    assert ended.returncode == 2 and message in ended.stderr
