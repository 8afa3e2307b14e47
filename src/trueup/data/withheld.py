"""Hiding a withheld verdict in the item's own columns, from which it was imported."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from trueup.core.records import WITHHELD
from trueup.data.fields import loose
from trueup.data.values import Record, embedded

# A column whose name has one of these words, and no word foreign to the judge, is the judge's.
_DETAILS = {
    *("p", "prob", "probs", "proba", "probability", "probabilities", "logprob", "logprobs"),
    *("conf", "confidence", "score", "success", "verdict"),
    *("reason", "reasons", "reasoning", "explanation", "rationale", "critique"),
}
_JUDGE = {"judge", "grader", "llm", "model", "of", "positive"}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", loose(name))


@dataclass(frozen=True)
class ImportedVerdict:
    column: str  # as given to `add --judge`
    reason: str
    answers: Collection[str]

    def hidden_in(self, record: Record, kept: Collection[str]) -> Record:
        """The record without the verdict, its reason and its probability. `kept` columns stay."""
        return {
            name: value if loose(name) in kept else self._hidden(name, value)
            for name, value in record.items()
        }

    def _hidden(self, path: str, value: Any) -> Any:
        words, own = _words(path), _words(self.column)
        if words == own:
            return WITHHELD if isinstance(value, str) else None
        if self._is_detail(words, own) or (self.reason and value == self.reason):
            return None
        around = words == own[: len(words)]  # the verdict lies inside this value
        inner = embedded(value) if around else value
        if isinstance(inner, dict):
            return {name: self._hidden(f"{path}.{name}", each) for name, each in inner.items()}
        return None if around and isinstance(inner, list) else value

    def _is_detail(self, words: list[str], own: list[str]) -> bool:
        """Whether a column goes with the verdict: `gpt_notes` or `p_yes` beside `gpt`."""
        answers = {word for answer in self.answers for word in _words(answer)}
        familiar = set(words) <= {*own, *answers, *_DETAILS, *_JUDGE}
        return words[: len(own)] == own or (familiar and not _DETAILS.isdisjoint(words))
