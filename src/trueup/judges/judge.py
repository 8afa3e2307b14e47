"""A judge: a prompt, a model and its settings for one question."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from trueup import prompts
from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, digest
from trueup.data.images import Unusable
from trueup.data.transcripts import Turn, turns
from trueup.judges import models, vision, wording
from trueup.judges.request import Request, is_local, public_address

PROBABILITIES = ("logprobs", "digit", "stated", "none")
_SECRET = re.compile(r"(^|_)(key|secret|password|credentials|(ad|session|auth|access)_token)$")
# Each of these would go around the cache, the one retry policy or the spend cap.
_RESERVED = (
    *("model", "messages", "api_base", "base_url", "response_format", "stream", "n", "caching"),
    *("fallbacks", "context_window_fallback_dict", "max_retries", "num_retries", "drop_params"),
)
_PRICES = ("input_cost_per_token", "output_cost_per_token")


@dataclass(frozen=True)
class Example:
    """A labelled item that the judge is shown first."""

    record: Mapping[str, Any]
    answer: str
    reason: str = ""
    category: str | None = None


@dataclass(frozen=True)
class Judge:
    """All that decides a verdict. `options` go to LiteLLM, such as `temperature`."""

    question: Question
    model: str
    prompt: str
    show: Sequence[str]
    api_base: str | None = None
    api_key_env: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    examples: Sequence[Example] = ()
    probability: str = "logprobs"
    vision: bool | None = None  # these two change no reply, and so no fingerprint
    cheap: bool = False

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise InputError(f"the judge for {self.question.name!r}: {problem}")

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the request, and with nothing else."""
        fenced = self._write([Turn("name", "text")])
        return digest(self.request.identity, self._layout.rest, fenced, self.question.pair)

    @property
    def definition(self) -> dict[str, Any]:
        """What the judge was, for the record: JSON-safe, and free of secrets."""
        return {
            "model": self.model,
            "api_base": public_address(self.api_base),
            "prompt": self.prompt,
            "ask": self.question.ask,
            **self.question.outcome.definition,
            "reasons": list(self.question.reasons),
            "pair": list(self.question.pair),
            "show": list(self.show),
            "options": {
                name: "(not recorded)" if name.endswith(("headers", "query")) else value
                for name, value in self.options.items()
            },
            "examples": len(self.examples),
            "probability": self.probability,
        }

    @cached_property
    def request(self) -> Request:
        """The part of the request that is the same for every item."""
        question, local = self.question, is_local(self.model)
        probability = "logprobs" if local else self.probability
        brief = "" if local else wording.brief(question, probability)
        system = "\n\n".join(filter(None, (self._layout.stable, brief)))
        head = [{"role": "system", "content": system}] if system else []
        for example in filter(self._can_show, self.examples):
            answer = question.match(example.answer) or example.answer
            said = wording.reply(question, probability, answer, example.reason, example.category)
            head.append({"role": "user", "content": self.text(example.record)})
            head.append({"role": "assistant", "content": answer if local else said})
        return Request(
            model=self.model,
            head=head,
            fields=wording.scored(question) if local else wording.fields(question, probability),
            probability=probability,
            options=dict(self.options),
            api_base=self.api_base,
            api_key_env=self.api_key_env,
            vision=self.vision,
            cheap=self.cheap,
            allowed=question.outcome.definition,
        )

    def _can_show(self, example: Example) -> bool:
        attached = [each for turn in turns(example.record, self.show) for each in turn.attachments]
        blind = is_local(self.model) or self.vision is False
        return not any(blind or each.cause for each in attached)

    def texts(self, record: Mapping[str, Any], orders: Sequence[bool]) -> dict[bool, str]:
        """The item's `text` in each order. Unusable if the judge would not get all of it."""
        found = {swapped: self.text(record, swapped=swapped) for swapped in orders}
        if vision.sized(found[orders[0]]) and not models.sees_images(self.request):
            raise Unusable(vision.CANNOT_SEE)
        return found

    def text(self, record: Mapping[str, Any], *, swapped: bool = False) -> str:
        """The item's own part of the request. `swapped` makes a pair change places."""
        if not self.question.pair:
            return self._layout.fill(lambda columns: self._write(turns(record, columns)))
        pair = self.question.pair
        source = dict(zip(pair, reversed(pair) if swapped else pair, strict=True))

        def side(column: str) -> list[Turn]:
            if column not in source:
                return turns(record, (column,))
            return [
                Turn(
                    column if turn.role == source[column] else f"{column}, {turn.role}",
                    turn.content,
                )
                for turn in map(vision.with_images, turns(record, (source[column],)))
            ]

        return self._layout.fill(
            lambda columns: self._write([turn for column in columns for turn in side(column)])
        )

    @cached_property
    def _layout(self) -> prompts.Layout:
        return prompts.lay_out(self.prompt, self.question, tuple(self.show))

    def _write(self, said: Sequence[Turn]) -> str:
        said = [vision.with_images(turn) for turn in said]
        return prompts.plain(said) if is_local(self.model) else prompts.fence(said)

    def _problem(self) -> str | None:
        question = self.question
        if not self.show:
            return "`show` is empty. List the columns that the judge should see"
        if self.probability not in PROBABILITIES:
            hint = suggest(self.probability, PROBABILITIES)
            return f"there is no probability {self.probability!r}. {hint}"
        if question.pair and not (
            len(set(question.pair) & set(self.show)) == len(question.pair) == 2
        ):
            return "`pair` must name two of the columns in `show`"
        if question.pair and len(question.answers) not in (2, 3):
            return "a pair takes the answers for its first column, its second and, if wanted, a tie"
        if self.api_key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            return "`api_key_env` takes the NAME of an environment variable, not the key itself"
        if self.api_base and not self.api_base.startswith(("http://", "https://")):
            return "`api_base` must start with http:// or https://"
        for example in self.examples:
            if question.match(example.answer) is None:
                hint = question.hint(example.answer)
                return f"an example's answer, {example.answer!r}, is not allowed. {hint}"
        return _options_problem(self.options)


def _options_problem(options: Mapping[str, Any]) -> str | None:
    for name, value in options.items():
        if _SECRET.search(name):
            return f"`{name}` is a secret. Keep it in the environment (see `api_key_env`)"
        if name in _RESERVED:
            return f"trueup sets `{name}` itself. Remove it from `options`"
        if name in (*_PRICES, "timeout", "max_tokens", "max_completion_tokens") and not (
            type(value) in (int, float) and 0 <= value < float("inf") and (value or name in _PRICES)
        ):
            return f"`{name}` must be a positive number, not {value!r}"
    if len(set(_PRICES) & set(options)) == 1:
        return f"give both `{_PRICES[0]}` and `{_PRICES[1]}`"
    try:
        json.dumps(dict(options))
    except (TypeError, ValueError):
        return "`options` can hold only text, numbers, lists and tables"
    return None
