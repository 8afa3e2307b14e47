"""TokenPrices, and a spend cap that holds with calls in flight."""

import math
from dataclasses import dataclass

from trueup.core.errors import InputError, TrueupError
from trueup.judges.call import listing, reply_limit
from trueup.judges.request import Outcome, Request, is_local
from trueup.judges.run.meter import Meter

_HIDDEN_TOKENS = 600  # a provider's own framing of the messages and the schema


@dataclass(frozen=True)
class TokenPrices:
    """USD a token: the usual prices, and the highest at any tier."""

    sent: float
    received: float
    most_sent: float
    most_received: float


def prices(request: Request) -> TokenPrices | None:
    if is_local(request.model):
        return TokenPrices(0, 0, 0, 0)
    given = request.options if "input_cost_per_token" in request.options else {}
    entry = given or listing(request)
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return None

    def most(*starts: str) -> float:
        tiers = (value for name, value in entry.items() if name.startswith(starts))
        return max(value for value in tiers if isinstance(value, int | float))

    return TokenPrices(
        entry["input_cost_per_token"],
        entry["output_cost_per_token"],
        most("input_cost_per_token", "cache_creation_input_token_cost"),
        most("output_cost_per_token", "output_cost_per_reasoning_token"),
    )


class Budget:
    """Sets aside the most that a call could cost before it is sent, and frees the rest after."""

    def __init__(self, request: Request, meter: Meter) -> None:
        self._meter = meter
        self._cap = math.inf if meter.cap is None else meter.cap
        self._held: list[float] = []
        self._per_byte = self._fixed = 0.0
        if meter.cap is None or is_local(request.model):
            return
        if (known := prices(request)) is None:
            raise InputError(
                f"the price of {request.model} is not known, so a spend cap cannot hold. Give "
                "`input_cost_per_token` and `output_cost_per_token` in the judge's options."
            )
        self._per_byte = known.most_sent  # no tokenizer makes more than one token of a byte
        self._fixed = (request.size + _HIDDEN_TOKENS) * known.most_sent
        self._fixed += reply_limit(request) * known.most_received

    def hold(self, text: str) -> float | None:
        """None if there is no room until a call in flight is settled."""
        most = self._fixed + self._per_byte * len(text.encode(errors="replace"))
        if self._meter.most + sum(self._held) + most > self._cap:
            if not self._held:
                raise TrueupError(
                    f"stopped at the spend cap of ${self._cap:.6g}: up to ${self._meter.most:.4g} "
                    f"is spent, and the next call could cost ${most:.2g}. Run this again to go on."
                )
            return None
        self._held.append(most)
        return most

    def settle(self, held: float, outcome: Outcome) -> None:
        """A call that may have been billed, at a price that is not known, counts at its worst."""
        meter, price = self._meter, outcome.verdict.price
        self._held.remove(held)
        if outcome.kind in ("reply", "lost"):
            meter.most += held if price is None else price
        if outcome.kind == "reply" and meter.paid is not None:
            meter.paid = None if price is None else meter.paid + price
