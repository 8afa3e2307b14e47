"""Commands that are stopped, short of disk space or run at once lose nothing and double nothing."""

import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from support.provider import Provider
from support.studies import add, cli, done, flags, items, judge_at, label, make_study
from support.studio import Annotator, project_id

pytestmark = pytest.mark.slow
STOPS = pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])


def start(study, *arguments, **options):
    command = [sys.executable, "-m", "trueup", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=study.path, **pipes, **options)


def stopped(process, stop, when):
    """Send `stop` once `when()` holds. The command must still be running then."""
    while not when():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)
    process.send_signal(stop)
    _, errors = process.communicate(timeout=120)
    assert process.returncode in (130, -signal.SIGKILL) and "Traceback" not in errors, errors


def written(study):
    log = study.private / "store.sqlite-wal"
    return log.stat().st_size if log.exists() else 0


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    """Large enough that SQLite starts writing long before `add` commits."""
    path = tmp_path_factory.mktemp("items") / "large.csv"
    frame = items(30_000)
    frame.assign(text=frame.text + " word" * 800).to_csv(path, index=False)
    return path


@STOPS
def test_add_is_all_or_nothing(tmp_path, large_file, stop):
    study = make_study(tmp_path)
    size = random.Random(stop).randrange(1_000_000, 20_000_000)
    stopped(start(study, "add", large_file), stop, lambda: written(study) > size)
    assert study.status().runs == {}
    assert done(tmp_path, "add", large_file)["added"] == 30_000


@STOPS
def test_judge_pays_again_only_for_calls_in_flight(tmp_path, stop):
    frame, flight = items(200), 8
    with Provider(flags, latency=0.02) as provider:
        study = make_study(tmp_path, judge_at(provider))
        add(study, frame)
        for point in sorted(random.Random(stop).sample(range(1, 100), 2)):
            judging = start(study, "judge", "--concurrency", flight, "--workers", 1)
            point = max(point, provider.count + 1)
            stopped(judging, stop, lambda point=point: provider.count >= point)
        study.judge()
    assert list(study.table()["bad.verdict"]) == list(frame.gpt)
    assert len(frame) <= provider.count <= len(frame) + 2 * flight


@contextmanager
def relay(url):
    """Passes requests on to `url`, and keeps back the reply to request number `hold`."""

    class Handler(BaseHTTPRequestHandler):
        def pass_on(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            reply = upstream.request(self.command, self.path, content=body, headers=headers)
            server.count += 1
            if server.count == server.hold:
                self.rfile.read()  # until the client is gone
                return
            self.send_response(reply.status_code)
            self.send_header("Content-Type", reply.headers.get("Content-Type", ""))
            self.send_header("Content-Length", str(len(reply.content)))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(reply.content)

        do_GET = do_POST = do_PATCH = pass_on

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=url, timeout=120, trust_env=False) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        server.count, server.hold = 0, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def stop_at_requests(study, command, studio, stop):
    """Stop the command ever later, until one run gets through. The two signals take turns."""
    environment = os.environ | {"LABEL_STUDIO_API_KEY": studio.token}
    with relay(studio.url) as server:
        for hold in range(1 + (stop == signal.SIGKILL), 50, 2):
            server.count, server.hold = 0, hold
            process = start(study, command, "--url", server.url, env=environment)
            while process.poll() is None and server.count < hold:
                time.sleep(0.01)
            if process.poll() is not None:
                assert process.returncode == 0 and hold > 2, process.communicate()
                return process.communicate()
            stopped(process, stop, lambda: True)
    pytest.fail(f"`{command}` never finished")


@pytest.mark.real
@STOPS
def test_push_doubles_no_task_and_pull_loses_no_label(tmp_path, studio, stop):
    frame, study = items(100), make_study(tmp_path)
    add(study, frame, judge="gpt")
    ids = [*study.sample(10).ids, *study.sample(10).ids]
    stop_at_requests(study, "push", studio, stop)
    sent = study.push(url=studio.url, token=studio.token).deliveries
    assert [(each.added, each.present) for each in sent] == [(0, 10), (0, 10)]

    annotator, truth = Annotator(studio), frame.set_index("text").truth
    tasks = [task for each in sent for task in annotator.tasks(project_id(each.place))]
    assert len(tasks) == 20
    for task in tasks:
        annotator.answer(task, {"bad": truth[task["data"]["transcript"][0]["content"]]})
    stop_at_requests(study, "pull", studio, stop)
    table = study.table().set_index("id").loc[ids]
    assert list(table["bad.truth"]) == list(table.truth)
    assert len(study.store.labels.history(study.run())) == 20


def test_commands_at_once_take_turns(tmp_path):
    study = make_study(tmp_path)
    items(3000).to_csv(tmp_path / "week.csv", index=False)
    for command in (["add", "week.csv", "--judge", "gpt"], ["sample", 40]):
        for process in [start(study, *command) for _ in range(3)]:
            assert process.communicate()[1] == "" and process.returncode == 0
    table = study.table()
    assert len(table) == 3000
    assert table.sample_round.value_counts().to_dict() == {1: 40, 2: 40, 3: 40}


def no_room_past(size):
    """A write that would take a file past `size` fails, as on a full disk."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_full_disk_loses_nothing(tmp_path, large_file):
    frame, study = items(2000), make_study(tmp_path)
    add(study, frame, judge="gpt")
    label(study, frame, study.sample(50).ids)
    before = study.report().to_json(), study.export(tmp_path / "all.csv")
    files = {name: (tmp_path / name).read_bytes() for name in ("report.html", "all.csv")}
    for size, *command in [
        (5_000_000, "add", large_file),
        (10_000, "report"),
        (10_000, "export", "all.csv"),
    ]:
        ended = cli(tmp_path, *command, **no_room_past(size))
        assert ended.returncode and ended.stderr.startswith("Error: "), ended.stderr
    assert files == {name: (tmp_path / name).read_bytes() for name in files}
    assert before == (study.report().to_json(), study.export(tmp_path / "all.csv"))


def test_judging_goes_on_after_a_full_disk(tmp_path):
    frame = items(1500)
    with Provider(flags) as provider:
        study = make_study(tmp_path, judge_at(provider))
        add(study, frame)
        held = max(file.stat().st_size for file in study.private.glob("store.sqlite*"))
        room = no_room_past(held + 200_000)
        ended = cli(tmp_path, "judge", "--concurrency", 8, "--workers", 1, **room)
        assert ended.returncode == 4 and "disk" in ended.stderr, ended.stderr
        assert "Traceback" not in ended.stderr and 0 < provider.count < len(frame)
        study.judge()
    assert list(study.table()["bad.verdict"]) == list(frame.gpt)
    assert provider.count <= len(frame) + 2 * 8


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    study = make_study(tmp_path)
    add(study, items(20), run="выпуск →")
    code_page = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = start(study, "status", env=code_page, encoding="utf-8")
    assert "выпуск →" in process.communicate()[0] and process.returncode == 0
