"""Questions, their two kinds of answer, and the rule by which two spellings are the same."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from statistics import fmean
from typing import Any
from unicodedata import normalize

from trueup.core.errors import suggest
from trueup.core.scales import Scale, spell

NOT_APPLICABLE = "not applicable"
_ALIASES = {"true": "1", "false": "0", "n/a": NOT_APPLICABLE}
_YES_NO = {"yes": True, "y": True, "t": True, "1": True}
_YES_NO |= {"no": False, "n": False, "f": False, "0": False}
_TIE = re.compile(
    r"=|\b(tied?|draw|equal(ly)?|same|similar|both|neither|none|no (prefer|diff)\w*|neutral|"
    r"un(sure|clear|decided|known))\b"
)
_SIDES = (({"a", "first", "left"}, {"b", "second", "right"}), ({"1"}, {"2"}))
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")


def fold(value: object) -> str | None:
    """An answer's canonical spelling, or None for an empty cell.

    >>> fold(" PASS "), fold(1.0), fold("TRUE"), fold(float("nan"))
    ('pass', '1', '1', None)
    """
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT")):
        return None
    return _folded(str(value))


@lru_cache(maxsize=1024)  # a million cells hold a handful of answers
def _folded(spelling: str) -> str | None:
    text = " ".join(normalize("NFC", spelling).split()).casefold()
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return _ALIASES.get(text, text) or None


def yes_or_no(value: object) -> bool | None:
    """What a spelling of yes or no means, or None for any other value.

    >>> yes_or_no("Y"), yes_or_no(True), yes_or_no(0.0), yes_or_no("escalate")
    (True, True, False, None)
    """
    return _YES_NO.get(fold(value) or "")


def digest(*parts: object) -> str:
    """A short, stable name for JSON-like content."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Choices:
    """An answer is one of a list. `Scores` has the same members, which are described here."""

    answers: tuple[str, ...]
    far = 1.0  # the gap at which two answers disagree
    span = 1.0  # the widest gap
    typed = ()  # what may be written by hand, besides `answers`

    @property
    def definition(self) -> dict[str, Any]:
        """The keywords that `outcome` makes this from, fit for JSON."""
        return {"answers": list(self.answers)}

    @property
    def identity(self) -> Sequence[object]:
        """The same for any spelling and order of the answers."""
        return sorted(map(str, map(fold, self.answers)))

    @property
    def described(self) -> tuple[str, ...]:
        """What may be answered, for a prompt or a form to list."""
        return self.answers

    @property
    def instruction(self) -> str:
        """What a judge is told to give as its answer."""
        return "one of " + ", ".join(json.dumps(a, ensure_ascii=False) for a in self.answers)

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.answers)}

    @property
    def steps(self) -> tuple[str, ...]:
        """A short list of answers that covers all that may be answered."""
        return self.answers

    def level(self, answer: str, levels: int) -> int:
        """The answer's place in their order. Scores are rounded to that many `levels`."""
        return self.answers.index(self.match(answer) or answer)

    def as_json(self, answer: str) -> object:
        return answer

    def match(self, value: object) -> str | None:
        """The question's own spelling of `value`, or None if it is no answer."""
        folded = fold(value)
        return next((answer for answer in self.answers if fold(answer) == folded), None)

    def hint(self, value: object) -> str:
        """What to write in place of a `value` that is no answer."""
        return suggest(value, self.answers)

    def gap(self, one: object, other: object) -> float:
        """How far apart two answers are."""
        return float(fold(one) != fold(other))

    def ballot(self, answer: str | None) -> str | None:
        """What an answer counts for in a vote."""
        return fold(answer)

    def combine(self, answers: Sequence[str]) -> str:
        """The one answer that stands for several with the same ballot."""
        return answers[-1]


@dataclass(frozen=True)
class Scores:
    """An answer is any number in a range. Scores vote as one answer, and are then averaged."""

    scale: Scale

    @property
    def far(self) -> float:
        return self.scale.far

    @property
    def span(self) -> float:
        return self.scale.span

    @property
    def typed(self) -> tuple[str, ...]:
        return (f"a number from {self.scale}",)

    @property
    def definition(self) -> dict[str, Any]:
        return {"answers": [], "scale": list(self.scale)}

    @property
    def identity(self) -> Sequence[object]:
        return [*map(float, self.scale)]

    @property
    def described(self) -> tuple[str, ...]:
        return (f"any number from {self.scale}",)

    @property
    def instruction(self) -> str:
        return f"your score, as one number from {self.scale}"

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "number"}

    @property
    def steps(self) -> tuple[str, ...]:
        """
        >>> Scores(Scale(1, 4)).steps, Scores(Scale(0, 100)).steps[:3]
        (('1', '2', '3', '4'), ('0', '10', '20'))
        """
        low, span = self.scale.low, self.scale.span
        count = int(span) if span in range(2, 10) else 10
        return tuple(spell(low + span * step / count) for step in range(count + 1))

    def level(self, answer: str, levels: int) -> int:
        return round((float(answer) - self.scale.low) / self.scale.span * (levels - 1))

    def as_json(self, answer: str) -> object:
        return json.loads(answer)

    def match(self, value: object) -> str | None:
        return None if (score := self.scale.read(value)) is None else spell(score)

    def hint(self, value: object) -> str:
        return f"Give one number from {self.scale}."

    def gap(self, one: object, other: object) -> float:
        gap = self.scale.gap(one, other)
        return self.far * (fold(one) != fold(other)) if gap is None else gap

    def ballot(self, answer: str | None) -> str | None:
        return "a score" if self.match(answer) else fold(answer)

    def combine(self, answers: Sequence[str]) -> str:
        scores = [score for score in map(self.scale.read, answers) if score is not None]
        return spell(fmean(scores)) if scores else answers[-1]


Outcome = Choices | Scores


def outcome(answers: Iterable[str] = (), scale: Iterable[float] | None = None) -> Outcome:
    return Scores(Scale(*scale)) if scale else Choices(tuple(answers))


@dataclass(frozen=True)
class Question:
    """One thing asked of each item, of judge and annotator alike."""

    name: str
    ask: str
    answers: tuple[str, ...]
    positive: tuple[str, ...]
    reasons: tuple[str, ...] = ()  # categories that judge and annotators choose from
    pair: tuple[str, ...] = ()  # two columns to compare
    scale: Scale | None = None  # read through `outcome`; with it, `answers` is empty

    @cached_property
    def outcome(self) -> Outcome:
        return outcome(self.answers, self.scale)

    @property
    def wording(self) -> str:
        """Changes whenever a label given to this question might no longer hold."""
        return digest(self.ask.split(), self.outcome.identity, self.pair)

    def match(self, value: object) -> str | None:
        return self.outcome.match(value)

    def hint(self, value: object) -> str:
        return self.outcome.hint(value)

    def differ(self, one: str | None, other: str | None) -> bool:
        """Whether two answers disagree. Scores do only if they are far apart."""
        return self.outcome.gap(one, other) >= self.outcome.far

    @cached_property
    def sides(self) -> tuple[str, ...]:
        """The answer that chooses each column of `pair`. Empty if there is no pair.

        Answers that name the columns choose them. Others do so in their order, less the tie.

        >>> Question("q", "?", ("B", "tie", "A"), (), pair=("reply_a", "reply_b")).sides
        ('A', 'B')
        """
        if not self.pair:
            return ()
        one, two = map(_words, self.pair)
        named = [
            [a for a in self.answers if _words(a) <= own and not _words(a) <= other]
            for own, other in ((one, two), (two, one))
        ]
        if all(len(each) == 1 for each in named):
            return named[0][0], named[1][0]
        if len(untied := _untied(self.answers)) == 2:
            return tuple(untied)
        mirrored = [two for two in combinations(self.answers, 2) if _mirrored(*two)]
        return mirrored[0] if len(mirrored) == 1 else self.answers[:2]

    @property
    def tie(self) -> str | None:
        """The answer that chooses neither column of a pair."""
        return next((a for a in self.answers if a not in self.sides), None) if self.pair else None

    @property
    def ordered_answers(self) -> tuple[str, ...]:
        """The answers in the order that weighs a disagreement: a tie lies between the sides."""
        return (self.sides[0], self.tie, self.sides[1]) if self.tie else self.answers


def sides_among(answers: Sequence[str], columns: Sequence[str], ordered: bool) -> tuple[str, ...]:
    """The answer that chooses each of two columns, where no setting says it. Empty if in doubt.

    >>> sides_among(["B", "tie", "A"], ["one", "two"], False), sides_among("01", "xy", False)
    (('A', 'B'), ())
    """
    one, two = map(_words, columns)
    untied = _untied(answers)
    for words in ((one - two, two - one), *_SIDES):
        named = [[answer for answer in untied if _words(answer) & own] for own in words]
        if [*map(len, named)] == [1, 1] and named[0] != named[1] and len(untied) == 2:
            return named[0][0], named[1][0]
    return tuple(untied) if ordered and len(untied) == 2 else ()


def _untied(answers: Sequence[str]) -> list[str]:
    return [a for a in answers if not _TIE.search(re.sub(r"[^\w=]+|_", " ", a.casefold()))]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _mirrored(one: str, other: str) -> bool:
    """Whether two answers differ only in a sign, a letter or a word such as `left` and `right`."""
    words = _words(one) - _words(other), _words(other) - _words(one)
    if any(a & words[0] and b & words[1] for sides in _SIDES for a, b in (sides, sides[::-1])):
        return True
    changed = [a + b for a, b in zip(one, other, strict=False) if a != b]
    by_letter = len(one) == len(other) and len(changed) == 1 and changed[0].isalpha()
    return by_letter or one.lstrip("+-") == other.lstrip("+-")
