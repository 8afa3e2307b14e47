"""Where calls are made: in this process and, for a large job, in one process a core.

A call through LiteLLM takes milliseconds of CPU, which caps one process at a few hundred a second.
A worker is a fresh interpreter, so it never runs the user's script, and it ends when its pipe
closes, so it never outlives its parent.
"""

import asyncio
import gc
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from itertools import count
from typing import Any, Protocol

from trueup.core.records import Verdict
from trueup.judges.call import Caller
from trueup.judges.request import CallResult, Request, is_local

LOST = CallResult.failure("lost", "worker died")
LARGE_JOB = 2000  # items still to go, for a worker's start-up to pay off
BUSY = 50  # calls a second from one process, past which its CPU starts to matter
_LONGEST_LINE = 2**30
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from trueup.judges.run.processes import serve; serve()"
)


class Executor(Protocol):
    ahead: int  # about how many items are still to go

    async def open(self) -> None: ...
    async def call(self, text: str, raised: bool) -> CallResult: ...
    async def close(self) -> None: ...


def pack(result: CallResult) -> list[Any]:
    return [result.kind, asdict(result.verdict), result.wait]


def unpack(packed: list[Any]) -> CallResult:
    return CallResult(packed[0], Verdict(**packed[1]), packed[2])


class Processes:
    """Calls from this process until workers are ready, and again if they all die."""

    def __init__(self, request: Request, workers: int | None, concurrency: int) -> None:
        self.ahead = 0
        self._request, self._asked = request, workers
        # A local model already uses every core, and each worker would load a copy of it.
        self._most = 1 if workers or is_local(request.model) else min(_cores(), concurrency // 4)
        self._caller: Caller | None = None
        self._calling = ExitStack()
        self._workers: list[_Worker] = []
        self._calls, self._since = 0, time.monotonic()

    async def open(self) -> None:
        if self._asked and self._asked > 1:
            self._workers = [_Worker(self._request) for _ in range(self._asked)]
            await asyncio.gather(*(worker.started.wait() for worker in self._workers))

    async def call(self, text: str, raised: bool) -> CallResult:
        self._grow()
        if ready := [worker for worker in self._workers if worker.ready]:
            return await min(ready, key=lambda worker: len(worker.calls)).call(text, raised)
        if self._caller is None:
            self._caller = Caller(self._request)
            self._calling.enter_context(_rare_collections())
        return await self._caller(text, raised)

    async def close(self) -> None:
        self._calling.close()
        await asyncio.gather(*(worker.close() for worker in self._workers))

    def _grow(self) -> None:
        self._calls += 1
        if (elapsed := time.monotonic() - self._since) < 0.5:
            return
        running = max(1, len(self._workers))
        settled = all(worker.started.is_set() for worker in self._workers)
        busy = self._calls / elapsed > BUSY * running
        if busy and settled and running < self._most and self.ahead > LARGE_JOB * running:
            more = min(4 * running, self._most) - len(self._workers)
            self._workers += [_Worker(self._request) for _ in range(more)]
        self._calls, self._since = 0, time.monotonic()


class _Worker:
    """One child process. Lines of JSON go each way: a call's number, and its text or result."""

    def __init__(self, request: Request) -> None:
        self.ready = False
        self.started = asyncio.Event()
        self.calls: dict[int, asyncio.Future[CallResult]] = {}
        self._numbers = count()
        self._task = asyncio.create_task(self._run(request))

    async def call(self, text: str, raised: bool) -> CallResult:
        number = next(self._numbers)
        self.calls[number] = asyncio.get_running_loop().create_future()
        self._pipe.write(_line([number, text, raised]))
        try:
            return await self.calls[number]
        finally:
            del self.calls[number]

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _run(self, request: Request) -> None:
        process = None
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-c", _START, *sys.path),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=_LONGEST_LINE,
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
            assert process.stdin and process.stdout
            self._pipe = process.stdin
            self._pipe.write(_line(asdict(request)))
            self.ready = bool(await process.stdout.readline())
            self.started.set()
            async for line in process.stdout:
                number, packed = json.loads(line)
                if (call := self.calls.get(number)) and not call.done():
                    call.set_result(unpack(packed))
        finally:
            self.ready = False
            self.started.set()
            for call in self.calls.values():
                if not call.done():
                    call.set_result(LOST)
            if process:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()


def serve() -> None:
    """The main function of a worker process."""
    from trueup.judges.run import event_loop

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the pipe

    def reply(message: object) -> None:
        try:
            replies.write(_line(message))
            replies.flush()
        except OSError:
            os._exit(0)

    async def answer(number: int, text: str, raised: bool) -> None:
        try:
            reply([number, pack(await caller(text, raised))])
        except Exception as error:
            reply([number, pack(CallResult.failure("stopped", "a worker failed.", repr(error)))])

    if first := sys.stdin.buffer.readline():
        caller = Caller(Request(**json.loads(first)))
        reply("ready")
        # A ValueError is half a line: the parent was killed as it wrote.
        with _rare_collections(), suppress(ValueError):
            for line in sys.stdin.buffer:
                event_loop.start(answer(*json.loads(line)))
    os._exit(0)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """LiteLLM's own objects need not be walked again and again for garbage."""
    before = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
        gc.unfreeze()


def _line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
