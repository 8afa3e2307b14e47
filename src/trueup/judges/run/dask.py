"""Calls made by the workers of a Dask cluster.

Each call goes to a named worker and is not a Dask task. The scheduler reruns a dead worker's tasks
by itself, which would spend money and rate that the dispatcher knows nothing of.
"""

import asyncio
import json
import time
from collections import Counter
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from trueup.core.errors import InputError, TrueupError
from trueup.judges.call import Caller
from trueup.judges.request import CallResult, Request
from trueup.judges.run import event_loop
from trueup.judges.run.processes import LOST, pack, unpack

CONNECT = 10  # seconds to reach the scheduler
NO_WORKERS = 60  # seconds to wait for a worker to join


class Cluster:
    def __init__(self, request: Request, address: str) -> None:
        self.ahead = 0
        self._request, self._address = json.dumps(asdict(request)), address
        self._client: Any = None
        self._workers: list[str] = []
        self._listed = 0.0
        self._load: Counter[str] = Counter()

    async def open(self) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("Dask is not installed. Run: pip install 'trueup[dask]'") from None
        try:
            self._client = await Client(
                self._address, asynchronous=True, set_as_default=False, timeout=CONNECT
            )
        except (OSError, ValueError) as error:
            raise TrueupError(
                f"cannot reach a Dask scheduler at {self._address}: {error}. "
                "Give the address that it printed, as in tcp://HOST:8786."
            ) from None

    async def call(self, text: str, raised: bool) -> CallResult:
        worker = await self._least_busy()
        self._load[worker] += 1
        try:
            done = await self._client.run(_call, self._request, text, raised, workers=[worker])
            return unpack(done[worker])
        except (OSError, KeyError):  # the worker, or the scheduler, is gone
            self._workers = [other for other in self._workers if other != worker]
            return LOST
        except Exception as error:
            advice = f"the Dask worker {worker} cannot judge. Install this version of trueup on it."
            return CallResult.failure("stopped", advice, repr(error))
        finally:
            self._load[worker] -= 1

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _least_busy(self) -> str:
        began = time.monotonic()
        while not self._workers or time.monotonic() - self._listed > 1:
            self._listed = time.monotonic()
            try:
                self._workers = list(await asyncio.wait_for(self._client.nthreads(), CONNECT))
            except (OSError, AttributeError):  # a client that has closed has no scheduler
                problem = f"lost the Dask scheduler at {self._address}. Start it and judge again."
                raise TrueupError(problem) from None
            if self._workers:
                break
            if time.monotonic() - began > NO_WORKERS:
                raise TrueupError(f"{self._address} has no workers. Start one and judge again.")
            await asyncio.sleep(0.5)
        return min(self._workers, key=self._load.__getitem__)


async def _call(request: str, text: str, raised: bool) -> list[Any]:
    """Runs on a worker, off the loop that keeps it in touch with the scheduler."""

    async def call() -> CallResult:
        return await _caller(request)(text, raised)

    return pack(await asyncio.wrap_future(event_loop.start(call())))


@lru_cache(maxsize=16)
def _caller(request: str) -> Caller:
    return Caller(Request(**json.loads(request)))
