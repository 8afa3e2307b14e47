"""Handing requests to the background loop, and their verdicts back to the caller's thread."""

import asyncio
import queue

from trueup.core.records import Verdict
from trueup.judges.cache import Replies
from trueup.judges.request import Request
from trueup.judges.run import event_loop
from trueup.judges.run.budget import Meter
from trueup.judges.run.processes import Executor, Processes
from trueup.judges.run.retries import Retrier, Stopped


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
        self._replies = replies
        self._pool: Executor
        if dask:
            from trueup.judges.run.dask import Cluster

            self._pool = Cluster(request, dask)
        else:
            self._pool = Processes(request, workers, concurrency)
        self._retrier = Retrier(request, self._pool, concurrency, meter, self.stop)
        self._done: queue.SimpleQueue[tuple[str, Verdict | None]] = queue.SimpleQueue()
        self._tasks: set[asyncio.Task[None]] = set()
        try:
            self._loop = event_loop.start(self._open()).result()
        except BaseException:
            self.close()
            raise

    @property
    def error(self) -> Exception | None:
        return self._retrier.error

    def send(self, key: str, text: str, ahead: int) -> None:
        self._pool.ahead = ahead
        self._loop.call_soon_threadsafe(self._begin, key, text)

    def take(self, *, wait: bool) -> tuple[str, Verdict | None] | None:
        """A finished request. It has no verdict if the run stopped first."""
        return self._done.get() if wait or not self._done.empty() else None

    def stop(self, error: Exception) -> None:
        """Send nothing more, and let the calls in flight finish."""
        self._retrier.error = self.error or error
        self._loop.call_soon_threadsafe(self._cancel_waiting)

    def close(self) -> None:
        event_loop.start(self._close()).result(timeout=30)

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
        for task in self._tasks - self._retrier.calling:
            task.cancel()

    def _begin(self, key: str, text: str) -> None:
        verdicts: list[Verdict] = []

        async def run() -> None:
            try:
                verdicts.append(await self._retrier.judge(text))
                if verdicts[0].answer is not None:
                    self._replies.put(key, verdicts[0])
            except Stopped:
                pass
            except Exception as error:
                self.stop(error)

        def end(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._done.put((key, verdicts[0] if verdicts else None))

        task = asyncio.create_task(run())
        task.add_done_callback(end)
        self._tasks.add(task)
