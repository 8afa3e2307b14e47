"""Push and pull through a relay that loses, delays and garbles calls to a real Label Studio."""

import json
import pickle
import subprocess
import sys
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import jwt
import pytest
from support.queues import make_queue
from support.studio import Annotator, project_id, self_signed

from trueup.core.errors import InputError, TrueupError
from trueup.data.transcripts import Turn
from trueup.labeling import Bridge

TOKEN = "5ec2e7" * 6


class Relay(BaseHTTPRequestHandler):
    """Gives each call to `server.fault(path, forward)`, which returns a status and a body."""

    def setup(self):
        if self.server.context:
            self.request = self.server.context.wrap_socket(self.request, server_side=True)
        super().setup()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: self.headers.get(name, "") for name in ("Authorization", "Content-Type")}
        self.server.size = len(body)
        self.server.calls.append(f"{self.command} {self.path}")

        def forward():
            url = self.server.target + self.path
            options = {"content": body, "headers": headers, "timeout": 60, "trust_env": False}
            reply = httpx.request(self.command, url, **options)
            return reply.status_code, reply.content

        if answer := self.server.fault(self.server.calls[-1], forward):
            self.send_response(answer[0])
            self.send_header("Location", "/moved")
            self.send_header("Content-Length", str(len(answer[1])))
            self.end_headers()
            self.wfile.write(answer[1])

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def relay():
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.url, server.calls = f"http://127.0.0.1:{server.server_port}", []
        server.context = None
        server.handle_error = lambda *_: None  # the client hangs up in several tests
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def ann(studio):
    return Annotator(studio)


def holds_once(ann, pushed, queue):
    keys = [task["data"]["task_key"] for task in ann.tasks(project_id(pushed.url))]
    return keys == [task.key for task in queue.tasks]


@pytest.mark.real
@pytest.mark.parametrize("reply", [None, (504, b"<html>timeout</html>"), (201, b'{"import": 7}')])
def test_an_import_that_commits_with_no_clear_answer_is_not_sent_again(studio, ann, relay, reply):
    def fault(call, forward):
        if "/import" not in call:
            return forward()
        threading.Timer(0.7, forward).start()
        return reply

    relay.target, relay.fault = studio.url, fault
    queue = make_queue(5)
    pushed = Bridge(relay.url, studio.token).push(queue)
    assert holds_once(ann, pushed, queue)
    assert sum("/import" in call for call in relay.calls) == 1


@pytest.mark.real
def test_an_import_that_commits_after_the_rerun_is_undone(studio, ann, relay):
    held = []
    relay.target = studio.url
    relay.fault = lambda call, forward: held.append(forward) if "/import" in call else forward()
    queue = make_queue(5)
    with pytest.raises(TrueupError, match="run the command again"):
        Bridge(relay.url, studio.token, patience=0).push(queue)
    direct = Bridge(studio.url, studio.token)
    assert direct.push(queue).added == 5
    held[0]()
    pushed = direct.push(queue)
    assert pushed.removed == 5
    assert holds_once(ann, pushed, queue)


PUSH = """
import pickle, signal, sys
from trueup.labeling import Bridge, bridge
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
bridge._BATCH_TASKS = 2
url, token, queue = pickle.load(sys.stdin.buffer)
Bridge(url, token).push(queue)
"""


@pytest.mark.real
@pytest.mark.parametrize(  # the writes are the project, three imports and two overlaps
    ("write", "stop"), [(1, "kill"), (2, "interrupt"), (3, "kill"), (5, "kill")]
)
def test_a_push_stopped_at_any_write_is_finished_by_the_next(studio, ann, relay, write, stop):
    def fault(call, forward):
        answer = forward()
        if sum(not call.startswith("GET") for call in relay.calls) == write:
            process.send_signal({"kill": 9, "interrupt": 2}[stop])
            process.wait()
        return answer

    relay.target, relay.fault = studio.url, fault
    queue = make_queue(6, doubles=2)
    process = subprocess.Popen([sys.executable, "-c", PUSH], stdin=subprocess.PIPE)
    process.communicate(pickle.dumps((relay.url, studio.token, queue)))
    assert process.returncode != 0
    pushed = Bridge(studio.url, studio.token).push(queue)
    assert holds_once(ann, pushed, queue)
    listed = ann.call("GET", "/api/tasks/", params={"project": project_id(pushed.url)})["tasks"]
    assert [task["overlap"] for task in listed] == [2, 2, 1, 1, 1, 1]


@pytest.mark.real
def test_a_pull_rides_out_failed_calls(studio, ann, relay):
    queue = make_queue(3)
    direct = Bridge(studio.url, studio.token)
    ann.answer(ann.tasks(project_id(direct.push(queue).url))[2], {"signer": "no"})
    failures = [None, (502, b"<html>"), (429, b"{}"), (200, b'[{"id": 1, "annot')]

    def fault(call, forward):
        first = relay.calls.count(call) == 1
        return failures[len(set(relay.calls)) % 4] if first else forward()

    relay.target, relay.fault = studio.url, fault
    found = Bridge(relay.url, studio.token).pull(queue)
    assert [label.answer for label in found.labels] == ["no"]
    assert found == direct.pull(queue)


@pytest.mark.real
def test_a_project_deleted_midway_stops_the_pull(studio, ann, relay):
    queue = make_queue(3)
    project = project_id(Bridge(studio.url, studio.token).push(queue).url)

    def fault(call, forward):
        if "/api/tasks" in call:
            ann.call("DELETE", f"/api/projects/{project}/")
        return forward()

    relay.target, relay.fault = studio.url, fault
    with pytest.raises(TrueupError, match="just deleted"):
        Bridge(relay.url, studio.token).pull(queue)


@pytest.mark.real
def test_a_pull_downloads_no_text_and_leaves_no_copy_on_the_server(studio, ann, relay):
    queue = make_queue(3, turns=[Turn("notes", "x" * 100_000)])
    ann.answer(
        ann.tasks(project_id(Bridge(studio.url, studio.token).push(queue).url))[0],
        {"signer": "yes"},
    )
    copies, replies = set(Path(studio.folder).glob("data/export/*")), []

    def measured(_, forward):
        replies.append(forward())
        return replies[-1]

    relay.target, relay.fault = studio.url, measured
    assert [label.answer for label in Bridge(relay.url, studio.token).pull(queue).labels] == ["yes"]
    assert not any(b"x" * 100 in reply[1] for reply in replies)
    assert set(Path(studio.folder).glob("data/export/*")) == copies


@pytest.mark.real
def test_a_proxy_that_limits_uploads_gets_smaller_batches(studio, ann, relay):
    def fault(_, forward):
        return (413, b"<html>Too large</html>") if relay.size > 20_000 else forward()

    relay.target, relay.fault = studio.url, fault
    bridge, queue = Bridge(relay.url, studio.token), make_queue(7, turns=[Turn("a", "x" * 4000)])
    assert holds_once(ann, bridge.push(queue), queue)
    with pytest.raises(TrueupError, match=r"HTTP 413.*client_max_body_size"):
        bridge.push(make_queue(2, turns=[Turn("a", "x" * 30_000)]))


def test_an_untrusted_certificate_is_named_and_can_be_trusted(relay, tmp_path, monkeypatch):
    context, certificate = self_signed(tmp_path)
    relay.context, relay.fault = context, lambda *_: (200, b'{"count": 0, "results": []}')
    url = relay.url.replace("http:", "https:")
    with pytest.raises(InputError, match=r"not trusted \(self.signed.*SSL_CERT_FILE"):
        Bridge(url, TOKEN).pull(make_queue(1))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert Bridge(url, TOKEN).pull(make_queue(1)) is None
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(InputError, match="SSL_CERT_FILE cannot be read"):
        Bridge(url, TOKEN)


@pytest.mark.parametrize(
    ("status", "body", "code", "message"),
    [
        (401, {"detail": f"Invalid token {TOKEN}."}, 2, "refused the token"),
        (401, {"detail": "legacy token authentication has been disabled"}, 2, "personal access"),
        (403, {"detail": "You do not have permission"}, 2, "You do not have permission"),
        (400, {"validation_errors": {"title": ["Too short"]}}, 4, "Too short"),
        (307, "", 2, "redirects elsewhere"),
        (404, "<html>Not found</html>", 2, "does not answer as Label Studio does"),
        (200, "<html>Sign in to the VPN</html>", 2, "does not answer as Label Studio does"),
        (200, {"hello": "world"}, 2, "does not answer as Label Studio does"),
        (200, [1, 2], 2, "does not answer as Label Studio does"),
        (503, "<html>Down</html>", 4, r"did not answer \(HTTP 503\)"),
    ],
)
def test_a_refusal_gives_the_cause_and_never_the_token(relay, status, body, code, message):
    content = body if isinstance(body, str) else json.dumps(body)
    relay.fault = lambda *_: (status, content.encode())
    with pytest.raises(TrueupError, match=message) as refused:
        Bridge(relay.url, TOKEN, patience=0).push(make_queue(1))
    assert refused.value.exit_code == code
    assert TOKEN not in "".join(traceback.format_exception(refused.value))
    assert len(relay.calls) == 1


def test_an_expired_token_is_explained(relay):
    token = jwt.encode({"token_type": "refresh", "exp": time.time() - 1}, "k" * 32)
    with pytest.raises(InputError, match=r"has expired.*LABEL_STUDIO_API_KEY"):
        Bridge(relay.url, token).pull(make_queue(1))


def test_an_access_token_that_expires_midway_is_renewed(relay):
    def fault(call, _):
        if "/token/refresh" not in call:
            return 200, b'{"count": 0, "results": []}'
        access = jwt.encode({"token_type": "access", "exp": time.time() - 1}, "k" * 32)
        return 200, json.dumps({"access": access}).encode()

    relay.fault = fault
    token = jwt.encode({"token_type": "refresh", "exp": time.time() + 600}, "k" * 32)
    bridge = Bridge(relay.url, token)
    assert (bridge.pull(make_queue(1)), bridge.pull(make_queue(1))) == (None, None)
    assert [call.split()[0] for call in relay.calls] == ["POST", "GET", "POST", "GET"]


@pytest.mark.parametrize("token", ["", f"{TOKEN}\nmore", f"“{TOKEN}”"])
def test_a_mangled_token_is_not_sent_or_shown(relay, token):
    with pytest.raises(InputError, match="stray characters") as refused:
        Bridge(relay.url, token)
    assert TOKEN not in str(refused.value)
