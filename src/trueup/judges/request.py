"""A request, less its item: plain data that any worker can be sent."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from trueup.core.records import Verdict
from trueup.judges import vision
from trueup.judges.vision import Sized

LOCAL = "local"
TIMEOUT = 120  # seconds, unless the judge's options give `timeout`
CHEAP_TIMEOUT = 900  # the half-price tier can take minutes to reply
TOP_LOGPROBS = 5  # the most that every provider with logprobs allows


def is_local(model: str) -> bool:
    return model.startswith(LOCAL + "/")


def public_address(address: str | None) -> str | None:
    """An address without the parts that can hold a secret.

    >>> public_address("https://me:hush@example.org/v1/?key=hush")
    'https://example.org/v1'
    """
    return address and re.sub(r"(?<=//)[^/]*@|\?.*", "", address).rstrip("/")


@dataclass(frozen=True)
class Request:
    model: str
    head: list[dict[str, str]]  # the messages before the item's
    fields: dict[str, Any]  # the schema of each key of the reply
    probability: str
    options: dict[str, Any]
    api_base: str | None
    api_key_env: str | None
    vision: bool | None = None  # whether the model sees images; None asks LiteLLM's list
    cheap: bool = False  # on the half-price tier
    allowed: dict[str, Any] = field(default_factory=dict)  # the definition of the answer's outcome

    @property
    def timeout(self) -> float:
        return float(self.options.get("timeout", CHEAP_TIMEOUT if self.cheap else TIMEOUT))

    @property
    def extras(self) -> dict[str, Any]:
        """The default settings. `options` override them, and a model may refuse them."""
        schema = {
            "type": "object",
            "properties": self.fields,
            "required": list(self.fields),
            "additionalProperties": False,
        }
        named = {"name": "verdict", "strict": True, "schema": schema}
        asked = {"response_format": {"type": "json_schema", "json_schema": named}, "temperature": 0}
        if self.probability in ("logprobs", "digit") and "logprobs" not in self.options:
            asked |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        return {name: value for name, value in asked.items() if name not in self.options}

    @cached_property
    def identity(self) -> str:
        """A hash of all that can bear on the reply: not the key, time-out, tier or prices."""
        options = {
            name: value
            for name, value in self.options.items()
            if name != "timeout" and "_cost_per_" not in name
        }
        whole = [self.model, public_address(self.api_base), self.head, self.extras | options]
        return hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()

    @cached_property
    def size(self) -> int:
        """Bytes of text sent with every item."""
        head = [each | {"content": vision.words(each["content"])} for each in self.head]
        return len(json.dumps([head, self.fields]))

    @cached_property
    def example_images(self) -> list[Sized]:
        """Those that are sent with every item."""
        return [image for each in self.head for image in vision.sized(each["content"])]

    def key(self, text: str, repeat: int) -> str:
        """The whole request's name in the cache."""
        whole = f"{self.identity} {repeat} {text}"
        return hashlib.sha256(whole.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class CallResult:
    """How one call ended. `kind` is one of:

    reply      the model replied, readably or not    unfit    this item cannot be judged
    limited    the rate limit rejected it            busy     the provider is down or overloaded
    lost       no response came; it may be billed    failed   another fault that may pass
    crowded    the half-price tier has no room for it, at any rate of calls
    forbidden  this item or the key is refused       invalid  this item is at fault, or all are
    setup      the user's settings are wrong         stopped  no call can succeed for now
    """

    kind: str
    verdict: Verdict
    wait: float = 0  # the provider's Retry-After

    @property
    def billed(self) -> bool:
        return self.kind in ("reply", "lost")

    @classmethod
    def failure(cls, kind: str, cause: str, detail: str = "", wait: float = 0) -> "CallResult":
        return cls(kind, Verdict(None, detail, cause=cause), wait)
