"""Judges on a test's own provider."""

from support.provider import MODEL
from trueup.core.questions import Question
from trueup.judges import Judge, grade

BAD = Question("bad", "Is it bad?", ("yes", "no"), ("yes",))
BETTER = Question("better", "Which is better?", ("A", "B", "tie"), ("A",), pair=("a", "b"))


def judge_on(provider, question=BAD, model=MODEL, prompt="Judge it.", **settings):
    show = question.pair or ("text",)
    return Judge(question, model, prompt, show, **{"api_base": provider.url, **settings})


def texts(count):
    """Distinct items, of which every third says FLAG."""
    return [f"item {n} {'fine' if n % 3 else 'FLAG'}" for n in range(count)]


def named(items):
    return [(n, {"text": item} if isinstance(item, str) else item) for n, item in enumerate(items)]


def verdicts(judge, items, cache, **options):
    """In the order of the items, each of which must come back exactly once."""
    found = sorted(grade(judge, named(items), cache=cache, **options), key=lambda each: each[0])
    assert [name for name, _ in found] == list(range(len(items)))
    return [verdict for _, verdict in found]


def all_right(found):
    return [v.answer for v in found] == ["no" if n % 3 else "yes" for n in range(len(found))]
