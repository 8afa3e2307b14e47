"""Seeing each request through: its turn, its budget, its retries and its place in the cache.

Workers only make single calls. All that must hold across them is decided here.
"""

import asyncio
import queue
import time
from dataclasses import replace

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from trueup.core.errors import InputError, TrueupError
from trueup.core.records import Verdict
from trueup.judges.cache import Replies
from trueup.judges.failures import UNREACHABLE
from trueup.judges.request import Outcome, Request, is_local, public_address
from trueup.judges.run import event_loop as background
from trueup.judges.run.admission import Admission
from trueup.judges.run.budget import Budget
from trueup.judges.run.meter import Meter
from trueup.judges.run.processes import Pool, Processes

ATTEMPTS = 5
BACKOFF = 0.5  # seconds before a retry, doubled each time
PATIENCE = 600  # seconds for which a rate limit may let nothing through
UNREADABLE = 200  # replies in a row, after which we check that any reply can be read
_TRIAL = "(This item is empty. Give any allowed answer.)"


class _Stopped(Exception):
    """The run is ending, so this request is not sent."""


class Dispatcher:
    """The public methods are for the caller's thread; the rest run in the background."""

    def __init__(
        self,
        request: Request,
        replies: Replies,
        concurrency: int,
        workers: int | None,
        dask: str | None,
        meter: Meter,
    ) -> None:
        self.error: Exception | None = None
        self._request, self._replies = request, replies
        self._pool: Pool
        if dask:
            from trueup.judges.run.dask import Cluster

            self._pool = Cluster(request, dask)
        else:
            self._pool = Processes(request, workers, concurrency)
        # One call goes first, so that a wrong key costs one request. A local model wants batches.
        first = concurrency if is_local(request.model) else 1
        self._gate = Admission(Budget(request, meter), first, concurrency)
        self._done: queue.SimpleQueue[tuple[str, Verdict | None]] = queue.SimpleQueue()
        self._tasks: set[asyncio.Task[None]] = set()
        self._calling: set[asyncio.Task[None] | None] = set()
        self._trial = asyncio.Lock()
        self._replied = self._unreadable = 0
        self._replied_at = 0.0
        try:
            self._loop = background.start(self._open()).result()
        except BaseException:
            self.close()
            raise

    def send(self, key: str, text: str, ahead: int) -> None:
        self._pool.ahead = ahead
        self._loop.call_soon_threadsafe(self._begin, key, text)

    def take(self, *, wait: bool) -> tuple[str, Verdict | None] | None:
        """A finished request. It has no verdict if the run stopped first."""
        return self._done.get() if wait or not self._done.empty() else None

    def stop(self, error: Exception) -> None:
        """Send nothing more, and let the calls in flight finish."""
        self.error = self.error or error
        self._loop.call_soon_threadsafe(self._cancel_waiting)

    def close(self) -> None:
        background.start(self._close()).result(timeout=30)

    async def _open(self) -> asyncio.AbstractEventLoop:
        await self._pool.open()
        return asyncio.get_running_loop()

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._pool.close()
        self._replies.close()

    def _cancel_waiting(self) -> None:
        for task in self._tasks - self._calling:
            task.cancel()

    def _begin(self, key: str, text: str) -> None:
        verdicts: list[Verdict] = []

        async def run() -> None:
            try:
                verdicts.append(await self._judge(text))
                if verdicts[0].answer is not None:
                    self._replies.put(key, verdicts[0])
                elif self._unreadable >= UNREADABLE:
                    await self._try_without_item(since=None)
            except _Stopped:
                pass
            except Exception as error:
                self.stop(error)

        def end(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._done.put((key, verdicts[0] if verdicts else None))

        task = asyncio.create_task(run())
        task.add_done_callback(end)
        self._tasks.add(task)

    async def _judge(self, text: str) -> Verdict:
        outcome, since = await self._persist(text)
        if outcome.kind in ("reply", "unfit"):
            return outcome.verdict
        return replace(outcome.verdict, price=await self._try_without_item(since))

    async def _persist(self, text: str) -> tuple[Outcome, int]:
        """The one retry policy. Also gives the count of replies before the last attempt."""
        failures, began, since = 0, 0.0, 0

        async def attempt() -> Outcome:
            nonlocal failures, began, since
            outcome, since = await self._call(text, again=bool(began))
            failures += outcome.kind != "limited"
            began = began or time.monotonic()
            return outcome

        def wait(state: RetryCallState) -> float:
            asked: float = state.outcome.result().wait if state.outcome else 0
            return asked or wait_random_exponential(2 * BACKOFF, min=BACKOFF, max=8)(state)

        def stop(_: RetryCallState) -> bool:
            stalled = time.monotonic() - max(began, self._replied_at) > PATIENCE
            return stalled or failures >= ATTEMPTS

        retrying = AsyncRetrying(
            retry=retry_if_result(lambda outcome: outcome.kind in ("limited", "failed", "lost")),
            stop=stop,
            wait=wait,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return await retrying(attempt), since

    async def _call(self, text: str, *, again: bool = True) -> tuple[Outcome, int]:
        if self.error:
            raise _Stopped
        granted = await self._gate.enter(text, again=again)
        if self.error:
            raise _Stopped
        since, task = self._replied, asyncio.current_task()
        self._calling.add(task)
        try:
            outcome = await self._pool.call(text)
        finally:
            self._calling.discard(task)
        self._note(outcome)
        self._gate.leave(granted, outcome)
        if self.error and outcome.kind != "reply":  # a retry would only wait, and then stop
            raise _Stopped
        return outcome, since

    def _note(self, outcome: Outcome) -> None:
        verdict = outcome.verdict
        if outcome.kind in ("setup", "stopped"):
            kind = InputError if outcome.kind == "setup" else TrueupError
            self._fail(kind, verdict.cause or "", verdict)
        if verdict.cause == UNREACHABLE and not self._replied:
            self._fail(TrueupError, self._advice(outcome), verdict)
        if outcome.kind == "reply":
            self._replied, self._replied_at = self._replied + 1, time.monotonic()
            self._unreadable = 0 if verdict.answer else self._unreadable + 1

    async def _try_without_item(self, since: int | None) -> float | None:
        """Was the item at fault? If nothing else has got through, an empty item will tell."""
        async with self._trial:
            if self._unreadable < UNREADABLE if since is None else self._replied > since:
                return None
            outcome, _ = await (self._persist if since is None else self._call)(_TRIAL)
            if outcome.kind == "limited" and self._replied:
                outcome, _ = await self._persist(_TRIAL)
            if outcome.kind != "reply" or (since is None and outcome.verdict.answer is None):
                kind = InputError if outcome.kind in ("invalid", "unfit") else TrueupError
                self._fail(kind, self._advice(outcome), outcome.verdict)
            return outcome.verdict.price

    def _advice(self, outcome: Outcome) -> str:
        model, cause = self._request.model, outcome.verdict.cause
        server = public_address(self._request.api_base) or f"the provider of {model}"
        if cause == UNREACHABLE:
            return f"cannot reach {server}. Check `api_base`, the server and the network."
        if outcome.kind == "reply":
            return f"no reply from {model} can be read ({cause}). Check the prompt and the model."
        if outcome.kind in ("invalid", "unfit"):
            return f"{model} takes no request ({cause}). Check `model`, `options` and the prompt."
        return f"every call to {server} fails ({cause}). Check `api_base`, or judge again later."

    def _fail(self, kind: type[TrueupError], advice: str, verdict: Verdict) -> None:
        self.stop(kind(advice + (verdict.reason and f" Details: {verdict.reason}")))
        raise _Stopped
