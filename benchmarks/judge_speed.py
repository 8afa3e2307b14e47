"""How fast `trueup judge` is, as a whole process, beside other judge runners.

python benchmarks/judge_speed.py [ROW ...] [--peers DIR] [--scale 1]

The rows are cached, one, cores, limit, memory, long and job.
The mock provider and the peers' drivers are in benchmarks/runners. DIR holds a virtual
environment for each peer, as listed in run_peers.sh there. `job` needs only autoevals.
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUNNERS = ROOT / "benchmarks/runners"
sys.path[:0] = [str(RUNNERS), str(ROOT / "tests")]
SETTINGS = """
[items]
show = ["question", "answer"]
[questions.good]
ask = "{rubric}"
answers = ["pass", "fail"]
positive = "fail"
model = "openai/gpt-4o-mini"
api_base = "{url}"
"""
STAKES = 'costs.cell = [{ truth = "fail", cost = 0.1, per = "value" }]\n'
TRUEUP = [sys.executable, "-m", "trueup"]
SLOW_PEERS = ("deepeval", "phoenix", "pydantic", "inspect")


@dataclass
class Run:
    items: int
    seconds: float
    cpu: float
    megabytes: float
    output: str

    @property
    def rate(self):
        return self.items / self.seconds


def timed(command, folder, items, **env):
    # The launcher is small, since a child's peak memory starts from its parent's.
    launcher = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "_, status, u = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0);"
        "print('\\n', time.perf_counter() - start, u.ru_utime + u.ru_stime, u.ru_maxrss / 1024);"
        "sys.exit(bool(status))"
    )
    command = [sys.executable, "-c", launcher, *map(str, command)]
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[3:]} failed:\n{done.stdout}{done.stderr}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    return Run(items, *map(float, figures.split()), output)


def show(work, run, result="", met=None):
    verdict = "" if met is None else ": met" if met else ": MISSED"
    figures = f"{run.rate:,.0f} | {1000 * run.cpu / run.items:.3g} | {run.megabytes:,.0f}"
    print(f"| {work} | {run.items:,} | {figures} | {result}{verdict} |", flush=True)


@contextmanager
def study(items, url=None, distinct=None):
    import common

    from trueup import Study

    with tempfile.TemporaryDirectory() as name:
        folder, pairs = Path(name), common.items(distinct or items)
        settings = SETTINGS.format(rubric=common.RUBRIC, url=url or common.BASE)
        (folder / "trueup.toml").write_text(settings)
        with (folder / "items.csv").open("w") as file:
            file.write("question,answer\n")
            file.writelines("{},{}\n".format(*pairs[n % len(pairs)]) for n in range(items))
        made = Study(folder)
        made.add(folder / "items.csv")
        yield made


def judge(made, *options, requests=None, **env):
    """Run the command, and check its verdicts and the requests that the mock saw."""
    import common

    common.mock("/control", {})
    run = made.run()
    done = timed([*TRUEUP, "judge", *options], made.path, run.items, **env)
    (version,) = made.store.verdicts.versions()
    answers = [answer for _, answer in sorted(made.store.verdicts.columns(version, run, "answer"))]
    assert answers == ["pass" if n % 4 else "fail" for n in range(run.items)]
    assert requests in (None, common.mock("/stats")["count"])
    return done


def peer(name, items, peers=None):
    """The whole process, and its rate once started."""
    python = peers / name / "bin/python" if peers else sys.executable
    with tempfile.TemporaryDirectory() as folder:
        for count in (4, items) if peers else (items,):  # the first run compiles its bytecode
            run = timed([python, RUNNERS / f"drive_{name}.py"], folder, count, N=str(count))
    result = json.loads(run.output.rpartition("RESULT ")[2].splitlines()[0])
    assert result["correct"] and result["requests"] == items
    return run, result["items_per_s"]


def cached(scale, peers):
    from trueup.core.records import Verdict
    from trueup.judges.cache import Replies
    from trueup.study.state.judges import configured

    with study(round(100_000 * scale)) as made:
        (ours,) = configured(made, made.question()).values()
        with closing(Replies(made.cache, ours.question.answers)) as replies:
            for item in made.store.items.stream(made.run()):
                text = ours.text(item.record)
                answer = "fail" if "ITEM-BAD" in text else "pass"
                chances = {"pass": 0.1, "fail": 0.1} | {answer: 0.9}
                verdict = Verdict(answer, "It follows from the context. " * 6, chances, price=6e-5)
                replies.put(ours.request.key(text, 0), verdict)
        (made.path / "litellm.py").write_text("raise SystemExit('LiteLLM was imported')")
        run = judge(made, requests=0, PYTHONPATH=str(made.path))
    show("trueup, all cached", run, "10,000/s, without LiteLLM", run.rate >= 10_000)


def one(scale, peers):
    items = round(4000 * scale)
    loop, _ = peer("litellm", items)
    show("Bare `litellm.acompletion` loop", loop)
    with study(items) as made:
        run = judge(made, "--workers", 1, requests=items)
    ratio = run.rate / loop.rate
    show("trueup, one process", run, f"{ratio:.2f} of the loop, for 0.85", ratio >= 0.85)


def cores(scale, peers):
    items = round(20_000 * scale)
    loop, _ = peer("litellm", items)
    show("Bare `litellm.acompletion` loop", loop)
    with study(items) as made:
        run = judge(made, requests=items)
    ratio = run.rate / loop.rate
    show("trueup, all cores", run, f"{ratio:.2f} times the loop, for 1.5", ratio >= 1.5)
    if peers is None:
        return
    other, _ = peer("autoevals", items, peers)
    show("autoevals", other, f"{other.rate / run.rate:.2f} times trueup")
    for name in SLOW_PEERS:  # on fewer items, so their start-up is not held against them
        other, rate = peer(name, items // 10, peers)
        show(name, other, f"{rate:,}/s once started; trueup ahead", run.rate > rate)


def limit(scale, peers):
    from support.limits import Bucket, Sliding, Window
    from support.provider import Fault, Provider

    for kind, allowed, retry_after in (
        ("token bucket", Bucket(50), 1),
        ("fixed window", Window(20), None),
        ("sliding window", Sliding(100), 1),
    ):

        def script(call, allowed=allowed, retry_after=retry_after):
            if not allowed.allows(call.at):
                return Fault(429, "Rate limit reached", retry_after=retry_after)
            return "fail" if "ITEM-BAD" in call.text else "pass"

        items = round(60 * allowed.rate * scale)
        with Provider(script, latency=0.05) as provider, study(items, provider.url) as made:
            run = judge(made)
        used, rejected = run.rate / allowed.rate, 1 - items / provider.count
        started = items / (provider.calls[-1].at - provider.calls[0].at) / allowed.rate
        result = f"{used:.0%} of the limit ({started:.0%} once started), {rejected:.1%} rejected"
        result += ", for 90% and 10%"
        show(f"trueup, {kind} of {allowed.rate}/s", run, result, used >= 0.9 and rejected < 0.1)


def memory(scale, peers):
    """A thousand distinct items over and over, so that all stream by and few are paid for."""
    runs = []
    for items in (200_000, 1_000_000):
        with study(round(items * scale), distinct=1000) as made:
            runs.append(judge(made, "--workers", 1, requests=1000))
    growth = runs[1].megabytes / runs[0].megabytes
    show("trueup, streaming", runs[0])
    show("trueup, streaming", runs[1], f"{growth:.2f} times the memory, for flat", growth < 1.1)


def long(scale, peers):
    """A thousand items of 1 MB in one Parquet row group. A reader must hold a whole page."""
    import common
    import pyarrow as pa
    import pyarrow.parquet as pq

    from trueup import Study

    items, dice = round(1000 * scale), random.Random(0)
    questions, answers = zip(*common.items(items), strict=True)
    padded = [f"{dice.randbytes(450_000).hex(' ', 4)} {answer}" for answer in answers]
    table = pa.table({"question": questions, "answer": padded})
    for pages, rows in (("one page", items), ("small pages", 1)):
        with tempfile.TemporaryDirectory() as name:
            settings = SETTINGS.format(rubric=common.RUBRIC, url=common.BASE)
            Path(name, "trueup.toml").write_text(settings)
            pq.write_table(table, Path(name, "items.parquet"), write_batch_size=rows)
            runs = {"add": timed([*TRUEUP, "add", "items.parquet"], name, items)}
            if rows == 1:
                runs["judge"] = judge(Study(name), requests=items)
        for command, run in runs.items():
            met = run.megabytes < 1024 if scale >= 1 else None
            show(f"trueup, `{command}`, {pages}", run, "1 GB at full size", met)


def job(scale, peers):
    """From a file of a million items to verdicts: `add`, then `judge --sample` on 2% by stakes."""
    import common

    from trueup import Study

    items, dice = round(1_000_000 * scale), random.Random(0)
    calls = items // 50
    with tempfile.TemporaryDirectory() as name:
        settings = SETTINGS.format(rubric=common.RUBRIC, url=common.BASE) + STAKES
        Path(name, "trueup.toml").write_text(settings.replace("[items]", '[items]\nid = "id"'))
        with Path(name, "items.csv").open("w") as file:
            file.write("id,question,answer,value\n")
            for n, (question, answer) in enumerate(map(common.item, range(items))):
                file.write(f"{n},{question},{answer},{dice.lognormvariate(5, 1):.2f}\n")
        common.mock("/control", {})
        added = timed([*TRUEUP, "add", "items.csv"], name, items)
        judged = timed([*TRUEUP, "judge", "--sample", calls], name, calls)
        store = Study(name).store
        (run,), (version,) = store.items.runs(), store.verdicts.versions()
        answers = dict(store.verdicts.columns(version, run, "answer"))
        assert len(answers) == calls == common.mock("/stats")["count"]
        for key, item in store.items.get(answers).items():
            assert answers[key] == ("pass" if int(item.id) % 4 else "fail")
    seconds = added.seconds + judged.seconds
    show("trueup, `add`", added, f"{added.seconds:.1f} s")
    show("trueup, `judge --sample`", judged, f"{judged.seconds:.1f} s; {seconds:.1f} s in all")
    if peers:
        other, rate = peer("autoevals", calls, peers)
        whole = other.seconds + (items - calls) / rate
        result = (
            f"{whole:,.0f} s if scaled to all {items:,}; trueup took {seconds / whole:.3f} of it"
        )
        show("autoevals", other, f"{result}, for 0.1", seconds <= whole / 10)


@contextmanager
def mock():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["PORT"] = str(port)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    server = subprocess.Popen([sys.executable, RUNNERS / "mock.py", str(port)])
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield
    finally:
        server.kill()
        server.wait()


if __name__ == "__main__":
    rows = {row.__name__: row for row in (cached, one, cores, limit, memory, long, job)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", default=list(rows), help=", ".join(rows))
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="of the number of items")
    given = parser.parse_args()
    print("| Work | Items | Items/s | CPU ms/item | Peak MB | Against the target |")
    print("|---|--:|--:|--:|--:|---|")
    with mock():
        for name in given.rows:
            rows[name](given.scale, given.peers and given.peers.absolute())
