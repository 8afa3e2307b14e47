import random

import pytest

from trueup.core.questions import Question
from trueup.prompts import lay_out
from trueup.prompts.rewriting import EditablePrompt

QUESTION = Question("q", "Is it bad?", ("yes", "no"), ("yes",))
SHOW = ("notes", "deal value", "title")


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "{# top #}\nOnly guidance.{# inside #}",
        "{{ ask }}\n\nNotes:\n{{notes}}\n\nBe strict.",
        'Value: {{ item["deal value"] }} and {{ title }}',
        "First.\n\n{{ item }}\n\nLast.",
        "Read this: {{ item }}",
        "{% for a in answers %}{{ a }}; {% endfor %}{% raw %}{{ kept }}{% endraw %}",
    ],
)
def test_a_prompt_that_is_not_rewritten_makes_the_same_request(prompt):
    editable = EditablePrompt.of(prompt, QUESTION, SHOW)
    assert "{#" not in editable.text
    same = editable.prompt(editable.text)
    assert lay_out(same, QUESTION, SHOW) == lay_out(prompt, QUESTION, SHOW)


def test_any_text_of_the_writer_reaches_the_judge_as_text():
    editable, draw = EditablePrompt.of("Guidance.", QUESTION, SHOW), random.Random(0)
    pieces = [*"{{{}}%#-\"' ", "{{ notes }}", "{% endraw %}", "{% raw %}", "item", "\0", "\x1b"]
    for _ in range(200):
        text = "a" + "".join(draw.choices(pieces, k=12)) + "z"
        layout = lay_out(editable.prompt(text), QUESTION, SHOW)
        assert (layout.stable, layout.rest) == (text.replace("\0", "").replace("\x1b", ""), (SHOW,))
