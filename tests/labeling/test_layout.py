import json

import pytest

from trueup.data.transcripts import Turn, turns
from trueup.labeling.layout import laid_out, shown_turns


def test_long_json_is_spread_over_lines_and_never_respelled():
    user = {"name": {"first": "Mia"}, "notes": "two  spaces, é " * 6, "cards": [1, {}]}
    line = json.dumps(user, ensure_ascii=False, separators=(",", ":"))
    shown = laid_out(f"save_user({line})")
    assert shown.splitlines()[:2] == ["save_user({", '    "name": {"first": "Mia"},']
    assert json.loads(shown.removeprefix("save_user(").removesuffix(")")) == user
    for kept in (line.replace("[1,", "[1.10,"), line.replace("[1,", "[NaN,"), line[:-1] + "]"):
        assert laid_out(kept) == kept


def test_code_inside_json_has_real_line_breaks():
    code = 'if a:\n\tprint("x\\n")'
    shown = laid_out(json.dumps({"code": code, "path": "C:\\new"}))
    assert shown == f'{{"code": """\n{code}""", "path": "C:\\\\new"}}'


@pytest.mark.parametrize(
    ("content", "monospaced"),
    [
        ("Try:\n```sh\nls\n```", True),
        ("a | b\n---|---\n1 | 2", True),
        ("| a | b |\n| 1 | 2 |", True),
        ('{"ok": true}', True),
        ("def f(x):\n  return x", True),
        ("a\tb\n1\t2", True),
        ("Yes (I think so).\n- one\n    - nested\n[1] A source", False),
    ],
)
def test_code_json_and_tables_are_monospaced(content, monospaced):
    (turn,) = shown_turns([Turn("assistant", content)])
    assert (turn.content, turn.monospaced) == (content, monospaced)


@pytest.mark.parametrize("prompt", ["A rule.\n" * 20, "word " * 500, "字" * 700])
def test_a_long_system_prompt_is_folded_and_loses_nothing(prompt):
    opening, rest, short = shown_turns([Turn("system", prompt), Turn("system", "Be brief.")])
    assert (opening.content + rest.content, len(opening.content) <= 240) == (prompt, True)
    assert (rest.style, short.style, short.heading) == ("folded", "other", "2. system")


def call(name, id=None):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}}


@pytest.mark.parametrize(
    ("ids", "answered", "named"),
    [
        ("ab", "ba", ["of time (turn 2)", "of weather (turn 1)"]),
        ([None, None], [None, None], ["of weather (turn 1)", "of time (turn 2)"]),
        ("ab", "z", [""]),
    ],
)
def test_a_tool_result_names_its_call(ids, answered, named):
    chat = [{"role": "assistant", "tool_calls": [call("weather", ids[0]), call("time", ids[1])]}]
    chat += [{"role": "tool", "tool_call_id": id, "content": "x"} for id in answered]
    results = list(shown_turns(turns({"chat": chat}, ["chat"])))[2:]
    assert [turn.heading.partition("tool result")[2].strip() for turn in results] == named
