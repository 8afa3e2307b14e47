"""Worker processes, and a real Dask cluster on loopback."""

import json
import socket
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest
from support import need
from support.judging import all_right, judge_on, texts, verdicts
from support.limits import Bucket
from support.provider import PRICE, Fault
from support.studies import add, flags, items, judge_at, make_study

from trueup import InputError, TrueupError
from trueup.judges.run import processes


def children():
    return [each for each in psutil.Process().children() if processes._START in each.cmdline()]


@pytest.mark.slow
def test_a_worker_that_dies_loses_no_item_and_none_outlives_the_run(provider, cache):
    seen = []

    def script(call):
        if call.number == 40:
            seen.extend(children())
            seen[0].kill()
        return flags(call)

    provider.script, provider.latency = script, 0.05
    assert all_right(verdicts(judge_on(provider), texts(120), cache, workers=2, concurrency=8))
    assert 120 < provider.count <= 128
    assert len(seen) == 2
    assert not any(each.is_running() for each in seen)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "started"), [(100, 0), (100_000, 2)])
def test_workers_start_by_themselves_only_for_a_large_job(
    provider, cache, monkeypatch, count, started
):
    monkeypatch.setattr(processes, "_cores", lambda: 2)
    monkeypatch.setattr(processes, "BUSY", 0)
    seen = set()
    provider.script = lambda call: seen.update(children()) or flags(call)
    provider.latency = 0.2
    assert all_right(verdicts(judge_on(provider), texts(45), cache, count=count, concurrency=8))
    assert len(seen) == started


def test_workers_and_dask_exclude_each_other(provider, cache):
    with pytest.raises(InputError, match="not both"):
        verdicts(judge_on(provider), texts(1), cache, workers=2, dask=provider.url)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    need(find_spec("distributed"), "the dask extra")
    from distributed import Client

    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *common]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    started = [start("scheduler", "--port", "0")]
    try:
        started += [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with Client(scheduler_file=str(file), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(file.read_text())["address"], started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.real
def test_on_dask_the_cap_and_the_rate_hold_across_workers(cluster, provider, cache):
    address, _ = cluster
    judge = judge_on(provider, options={"max_tokens": 20})
    with pytest.raises(TrueupError, match="spend cap"):
        verdicts(judge, texts(150), cache, dask=address, max_spend=30 * PRICE)
    assert 20 < provider.count <= 30
    bucket = Bucket(15, 5)
    provider.script = lambda call: flags(call) if bucket.allows(call.at) else Fault(429)
    assert all_right(verdicts(judge, texts(150), cache, dask=address))
    assert len(provider.paid) == 150
    assert provider.count < 210


@pytest.mark.real
def test_a_dask_worker_killed_midway_costs_only_its_calls_in_flight(cluster, provider, tmp_path):
    address, (doomed, _) = cluster

    def script(call):
        if call.number == 80:
            doomed.kill()
        return flags(call)

    provider.script, provider.latency = script, 0.1
    study = make_study(tmp_path, judge_at(provider))
    add(study, items(200))
    (graded,) = study.judge(dask=address, concurrency=16).judges
    assert (graded.items, graded.unjudged) == (200, {})
    assert list(study.table()["bad.verdict"]) == list(items(200).gpt)
    assert 200 < provider.count <= 216


def test_a_scheduler_that_is_not_there_is_named(provider, cache, monkeypatch):
    need(find_spec("distributed"), "the dask extra")
    monkeypatch.setattr("trueup.judges.run.dask.CONNECT", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(TrueupError, match=f"cannot reach a Dask scheduler at {address}"):
            verdicts(judge_on(provider), texts(1), cache, dask=address)
