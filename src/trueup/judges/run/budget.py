"""What has been spent, and a spend cap that holds with calls in flight."""

import math
from dataclasses import dataclass

from trueup.core.errors import InputError, Unfinished
from trueup.judges import models
from trueup.judges.request import CallResult, Request, is_local

_HIDDEN_TOKENS = 600  # a provider's own framing of the messages and the schema


@dataclass
class Meter:
    """In USD. Jobs that share a meter share its cap."""

    cap: float | None = None
    most: float = 0.0  # with each call whose price is not known at its worst
    paid: float | None = 0.0  # since the last reading; None once a call had no price

    def __post_init__(self) -> None:
        if self.cap is not None and not self.cap >= 0:
            raise InputError(f"--max-spend is {self.cap}: give an amount in USD, 0 or more.")

    def read(self) -> float | None:
        """What was paid since the last reading."""
        paid, self.paid = self.paid, 0.0
        return paid


class Budget:
    """Reserves the most that a call could cost before it is sent, and frees the rest after."""

    def __init__(self, request: Request, meter: Meter) -> None:
        self._meter = meter
        self._cap = math.inf if meter.cap is None else meter.cap
        self._reserved: list[float] = []
        self._per_token = 0.0
        self._fixed = [0.0, 0.0]  # at each of the two token limits
        self._overrun = 0.0  # the highest price that passed its reservation
        if meter.cap is None or is_local(request.model):
            return
        if (known := models.prices(request)) is None:
            raise InputError(
                f"the price of {request.model} is not known, so a spend cap cannot hold. Give "
                "`input_cost_per_token` and `output_cost_per_token` in the judge's options."
            )
        self._per_token = known.most_sent
        self._fixed = [
            (request.size + _HIDDEN_TOKENS) * known.most_sent
            + (limit + models.tokens_outside_limit(request)) * known.most_received
            for limit in models.token_limits(request)
        ]

    def reserve(self, size: int, raised: bool) -> float | None:
        """For an item of up to `size` tokens. None if there is no room until a call ends."""
        most = max(self._fixed[raised] + self._per_token * size, self._overrun)
        if self._meter.most + sum(self._reserved) + most > self._cap:
            if self._reserved:
                return None
            fix = "Raise --max-spend." if most > self._cap else "Run this again to go on."
            raise Unfinished(
                f"stopped at the spend cap of ${self._cap:.6g}: up to ${self._meter.most:.4g} "
                f"is spent, and the next call could cost ${most:.2g}. {fix}"
            )
        self._reserved.append(most)
        return most

    def settle(self, reserved: float, result: CallResult) -> None:
        """Against the cap, a call counts at its worst unless its reply gave a price."""
        meter, price = self._meter, result.verdict.price
        self._reserved.remove(reserved)
        if not result.billed:
            return
        if price is not None and price > reserved:  # this server does not keep to the token limit
            self._overrun = max(self._overrun, price)
        meter.most += reserved if price is None or result.kind == "lost" else price
        meter.paid = None if price is None or meter.paid is None else meter.paid + price
