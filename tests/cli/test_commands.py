"""What every command promises: exit codes, JSON, plain errors, and a Python twin."""

import json
import re
import subprocess
import sys

import pytest
from support.studies import COSTS, add, invoke, items, label, make_study, printed
from typer.main import get_command

import trueup
from trueup.cli.app import app

COMMANDS = get_command(app).commands


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    frame, made = items(), make_study(tmp_path_factory.mktemp("study"), COSTS)
    add(made, frame, judge="gpt")
    label(made, frame, made.sample(80).ids)
    return made


@pytest.mark.slow
def test_help_loads_no_heavy_library():
    script = """if True:
        import sys, trueup.cli
        sys.argv = ["trueup", "--help"]
        try:
            trueup.cli.main()
        finally:
            print(*sys.modules, file=sys.stderr)"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "validate" in ended.stdout and "typer" in ended.stderr.split()
    assert not {"numpy", "pandas", "scipy", "litellm", "pydantic"} & set(ended.stderr.split())


def test_every_command_has_help_json_and_a_python_twin():
    for name, command in COMMANDS.items():
        assert command.help, name
        assert hasattr(trueup.Study, name.replace("-", "_")) or name == "validate"
        options = {flag for option in command.params for flag in option.opts}
        assert "--json" in options or name in ("init", "studio"), name


@pytest.mark.slow
@pytest.mark.parametrize("command", ["status", "report", "disagreements"])
def test_json_is_the_python_result(study, command):
    assert printed(study.path, command) == json.loads(getattr(study, command)().to_json())


@pytest.mark.slow
def test_validate_needs_no_study(tmp_path):
    frame = items().assign(human=lambda f: f.truth.where(f.index % 4 == 0))
    frame.to_csv(tmp_path / "all.csv", index=False)
    options = ["all.csv", "--judge", "gpt", "--human", "human", "--positive", "yes"]
    unstated = invoke(tmp_path, "validate", *options)
    assert unstated.returncode == 2 and "by-verdict" in unstated.stderr
    expected = trueup.validate(frame, judge="gpt", human="human", positive="yes", sampling="random")
    found = printed(tmp_path, "validate", *options, "--sampling", "random")
    assert found == json.loads(expected.to_json())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "absent.csv"], "absent.csv"),
        (["report", "--run", "wek1"], "Did you mean 'week1'?"),
        (["report", "--by", "valeu"], "Did you mean 'value'?"),
        (["export", "all.doc"], ".csv"),
        (["judge"], "`model`"),
    ],
)
def test_bad_input_exits_with_2_and_the_fix(study, arguments, message):
    ended = invoke(study.path, *arguments, "--json")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert ended.stderr.startswith("Error: ") and message in ended.stderr


@pytest.mark.slow
def test_markup_and_control_characters_stay_text(tmp_path):
    odd = "<script>alert(1)</script> {{ 7 * 7 }} [red]x[/red] \x1b[2J\x07"
    frame, study = items(60, tpr=0.2).assign(text=lambda f: f.id + odd), make_study(tmp_path)
    add(study, frame, judge="gpt")
    ids = study.sample(60).ids
    label(study, frame, ids, annotator=odd, reasons=dict.fromkeys(ids, odd))
    shown = invoke(tmp_path, "disagreements", "--html", "page.html").stdout
    assert "[red]x[/red]" in shown and "\x1b" not in shown and "\x07" not in shown
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7 * 7 }}" in page and "<script" not in page


def test_help_lists_the_main_job_first_and_every_command_once(tmp_path):
    listing = invoke(tmp_path, "--help").stdout.partition("The whole job")[2]
    names = [line.split()[0] for line in listing.splitlines() if re.match(r"  \w", line)]
    assert names[:9] == [
        "audit",
        "init",
        "add",
        "judge",
        "sample",
        "studio",
        "push",
        "pull",
        "report",
    ]
    assert sorted(names) == sorted(COMMANDS)


def test_no_option_that_takes_one_value_may_be_repeated():
    single = [
        (name, each.opts[0], ["1"] * each.nargs)
        for name, command in COMMANDS.items()
        for each in command.params
        if each.opts[0].startswith("--") and not (each.multiple or each.is_flag)
    ]
    assert len(single) > len(COMMANDS)
    for name, flag, values in single:
        with pytest.raises(trueup.InputError, match=f"{flag} is given 2 times"):
            COMMANDS[name].make_context(name, [flag, *values, f"{flag}=2", *values[1:]])


def test_a_repeated_option_exits_with_2_unless_it_is_repeatable(study):
    ended = invoke(study.path, "report", "--by", "gpt", "--by", "value")
    assert (ended.returncode, ended.stdout) == (2, "") and "--by is given 2 times" in ended.stderr
    assert printed(study.path, "report", "--prevalence", "0.1", "--prevalence", "0.2")
