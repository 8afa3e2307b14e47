import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.judging import BAD

from trueup import InputError, prompts
from trueup.data.transcripts import Turn
from trueup.judges import Judge

RECORD = {"title": "CFO", "deal value": 1200, "hidden": "secret"}


def judge(prompt):
    return Judge(BAD, "openai/any", prompt, ("title", "deal value"))


def block(name, content):
    return f'<data name="{name}">\n{content}\n</data>'


def test_the_item_follows_a_prompt_that_does_not_place_it():
    made = judge("Answer {{ answers }} to: {{ ask }}")
    assert made.request.head[0]["content"].startswith("Answer yes, no to: Is it bad?\n\n")
    assert made.text(RECORD) == block("title", "CFO") + "\n" + block("deal value", 1200)


def test_what_comes_before_the_first_column_is_the_stable_part():
    made = judge("Rules.\n\nWorth:\n{{ item['deal value'] }}\n\nThink.")
    assert made.request.head[0]["content"].startswith("Rules.\n\nQuestion: Is it bad?")
    expected = f"Worth:\n{block('deal value', 1200)}\n\nThink.\n\n{block('title', 'CFO')}"
    assert made.text(RECORD) == expected


@pytest.mark.parametrize("text", ["{{ 7 * 7 }}", "{% raw %}", "{ask} %s \\1", "\x000\x00"])
def test_an_items_text_never_passes_through_the_template(text):
    assert judge("{{ title }}").text({"title": text}).startswith(block("title", text))


PIECES = st.sampled_from(["</data>", "</DATA >", '<data name="x">', "\n", "</data-", '"', ">", "a"])


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(name=st.lists(PIECES).map("".join), text=st.lists(PIECES).map("".join))
def test_no_text_can_close_its_fence(name, text):
    opening, _, rest = prompts.fence([Turn(name, text)]).partition("\n")
    tag = re.fullmatch(r'<(data[\w-]*) name="[^<>]*">', opening)[1]
    assert rest == f"{text}\n</{tag}>"
    assert f"</{tag}" not in text.lower()


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{{ titel }}", "Did you mean 'title'"),
        ("{{ hidden }}", "'hidden' is not in `show`"),
        ("{{ item.hidden }}", "'hidden' is not in `show`"),
        ("{{ title | upper }}", "not tested, cut or filtered"),
        ("{% if title %}x{% endif %}", "not tested, cut or filtered"),
        ('Fine.\nReply {{"a": 1}}', "line 2.*raw"),
        ("{{ ask.__class__ }}", "unsafe"),
        ("{% include 'other.md' %}", "no loader"),
    ],
)
def test_a_bad_prompt_is_refused_with_its_cause(prompt, message):
    with pytest.raises(InputError, match=message):
        judge(prompt).text(RECORD)


@pytest.mark.parametrize("name", prompts.RUBRICS)
def test_a_starter_file_judges_as_its_rubric_does(name):
    assert judge(prompts.starter(name)).fingerprint == judge(prompts.load(name)).fingerprint


def test_a_prompt_file_is_the_same_judge_however_it_was_saved(tmp_path):
    text = "Be strict, naïve or not.\n\nThe title:\n{{ title }}\n"
    (tmp_path / "saved.md").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert judge(prompts.load("saved.md", tmp_path)).fingerprint == judge(text).fingerprint


def test_a_missing_prompt_suggests_a_file_or_a_rubric(tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/signer.md").touch()
    for typo, meant in (("prompts/singer.md", "prompts/signer.md"), ("tool-use", "tool_use")):
        with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
            prompts.load(typo, tmp_path)
