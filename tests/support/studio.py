"""One real Label Studio for the whole test session, and annotators who work through its API."""

import shutil
import ssl
import subprocess
import threading
import uuid
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from support import need
from trueup.core.errors import TrueupError
from trueup.labeling import Studio
from trueup.labeling.install import executable

_SERVER = pytest.StashKey()


@pytest.fixture(scope="session")
def studio(pytestconfig, tmp_path_factory):
    """Kept on the config, since pytest makes a fixture afresh for each module that imports it."""
    if _SERVER not in pytestconfig.stash:
        try:
            executable(print)
        except TrueupError as error:
            need(False, f"Label Studio: {error}")
        folder = tmp_path_factory.mktemp("studio")
        # One key in fifty that Label Studio makes begins like this, and it cannot read them back.
        (folder / "data").mkdir()
        (folder / "data" / ".env").write_text(f"SECRET_KEY=${uuid.uuid4().hex}\n")
        server = Studio(folder, port=0)
        server.start()
        pytestconfig.add_cleanup(server.stop)
        pytestconfig.stash[_SERVER] = server
    return pytestconfig.stash[_SERVER]


def self_signed(folder):
    """A TLS context for a server on 127.0.0.1, and the file of its certificate."""
    need(shutil.which("openssl"), "openssl on PATH")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *options.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


@contextmanager
def https_proxy(port, folder):
    """The address of an HTTPS proxy, on loopback, in front of the server at `port`."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream = HTTPConnection("127.0.0.1", port)
            headers = {**self.headers, "X-Forwarded-Proto": "https"}
            upstream.request(self.command, self.path, body, headers)
            reply = upstream.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
            upstream.close()

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        context, _ = self_signed(folder)
        options = {"server_side": True, "do_handshake_on_connect": False}
        server.socket = context.wrap_socket(server.socket, **options)
        server.handle_error = lambda *_: None  # a browser drops the connections that it never used
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def project_id(url):
    """The project behind the link that a push gives."""
    return int(url.split("/projects/")[1].split("/")[0])


def result(answers, reason=None, category=None, ambiguous=False):
    """What the editor submits for {question name: choice}; the extras go on every question."""
    parts = []
    for name, choice in answers.items():
        chosen = {"answer": choice, "category": category, "ambiguous": ambiguous and "ambiguous"}
        values = {part: ("choices", {"choices": [it]}) for part, it in chosen.items() if it}
        if reason:
            values["reason"] = ("textarea", {"text": [reason]})
        parts += [
            {"from_name": f"{part}_{name}", "to_name": "transcript", "type": kind, "value": value}
            for part, (kind, value) in values.items()
        ]
    return parts


class Annotator:
    """Someone who signs up by the invite link, as a colleague would."""

    def __init__(self, studio):
        self.url = studio.url
        self.login, self.password = f"{uuid.uuid4().hex[:8]}@example.com", uuid.uuid4().hex
        self.http = httpx.Client(base_url=studio.url, timeout=120, trust_env=False)
        self.sign_up(studio.invite)
        self.id = self.call("GET", "/api/current-user/whoami")["id"]

    def sign_up(self, link):
        self.http.get(link)
        account = {"email": self.login, "password": self.password, "how_find_us": "Other"}
        proof = {"csrfmiddlewaretoken": self.http.cookies["csrftoken"], "elaborate": "tests"}
        return self.http.post(link, data=account | proof)

    def call(self, method, path, **options):
        reply = self.http.request(method, path, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json() if reply.content else None

    def export(self, project, kind="JSON"):
        """What the Export button gives, with the unlabelled tasks too."""
        options = {"exportType": kind, "download_all_tasks": "true"}
        return self.call("GET", f"/api/projects/{project}/export", params=options)

    def tasks(self, project):
        """The project's tasks in order: each has `id` and `data`, with `task_key`, `transcript`."""
        return sorted(self.export(project), key=lambda task: task["id"])

    def answer(self, task, answers, *, skip=False, seconds=2.0, **extras):
        """Submit {question name: choice} for a task, and give the annotation's id."""
        body = {"result": result(answers, **extras), "was_cancelled": skip, "lead_time": seconds}
        return self.call("POST", f"/api/tasks/{task['id']}/annotations/", json=body)["id"]

    def skip(self, task):
        return self.answer(task, {}, skip=True)

    def draft(self, task, answers):
        self.call("POST", f"/api/tasks/{task['id']}/drafts", json={"result": result(answers)})

    def edit(self, annotation, answers, *, skip=False, **extras):
        body = {"result": result(answers, **extras), "was_cancelled": skip}
        self.call("PATCH", f"/api/annotations/{annotation}/", json=body)

    def delete(self, annotation):
        self.call("DELETE", f"/api/annotations/{annotation}/")
