"""Questions, and the one rule by which two spellings are the same answer."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from trueup.core.errors import suggest
from trueup.core.scales import Scale, not_for_scores, spell

NOT_APPLICABLE = "not applicable"
_ALIASES = {"true": "1", "false": "0", "n/a": NOT_APPLICABLE}
_YES_NO = {"yes": True, "y": True, "t": True, "1": True}
_YES_NO |= {"no": False, "n": False, "f": False, "0": False}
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
class Question:
    """One thing asked of each item, of judge and annotator alike."""

    name: str
    ask: str
    answers: tuple[str, ...]
    positive: tuple[str, ...]
    reasons: tuple[str, ...] = ()  # categories that judge and annotators choose from
    pair: tuple[str, ...] = ()  # two columns to compare; answers are then first, second[, tie]
    scale: Scale | None = None  # the answer is any number in this range; `answers` is then empty

    @property
    def wording(self) -> str:
        """Changes whenever a label given to this question might no longer hold."""
        answers = (
            [*map(float, self.scale)] if self.scale else sorted(map(str, map(fold, self.answers)))
        )
        return digest(self.ask.split(), answers, self.pair)

    def match(self, value: object) -> str | None:
        """The question's own spelling of `value`, or None if it is not one of its answers."""
        if self.scale:
            return None if (score := self.scale.read(value)) is None else spell(score)
        folded = fold(value)
        return next((answer for answer in self.answers if fold(answer) == folded), None)

    def hint(self, value: object) -> str:
        """What to write in place of a `value` that is no answer."""
        return f"Give one number from {self.scale}." if self.scale else suggest(value, self.answers)

    def differ(self, one: str | None, other: str | None) -> bool:
        """Whether two answers disagree. Scores do only if they are far apart."""
        if self.scale and (gap := self.scale.gap(one, other)) is not None:
            return gap >= self.scale.far
        return fold(one) != fold(other)


def with_answers(questions: Iterable[Question], command: str) -> list[Question]:
    """The questions that are not scores, for a command that counts right and wrong answers."""
    if not (found := [each for each in questions if not each.scale]):
        raise not_for_scores(f"`{command}`", "It needs a question with `answers`.")
    return found
