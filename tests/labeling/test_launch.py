"""Starting, stopping and finding the server, with a stand-in that starts at once."""

import json
import socket
import stat
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil
import pytest

from trueup.core.errors import InputError, TrueupError
from trueup.labeling import Studio, connect, connection, install
from trueup.labeling.studio_files import StudioFiles

STAND_IN = """
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Invite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"token": "invitation"}')

with open("seen.json", "w") as file:
    json.dump({"pid": os.getpid(), "argv": sys.argv, "env": dict(os.environ)}, file)
if os.path.exists("broken"):
    sys.exit("The database is damaged")
port = 0 if os.path.exists("taken") else int(sys.argv[-1])
server = HTTPServer(("127.0.0.1", port), Invite)
print(f"Starting development server at http://127.0.0.1:{server.server_port}/")
server.serve_forever()
"""
TEAM = "https://labels.example.com"


def script(path, content):
    path.write_text(content)
    path.chmod(0o755)
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    server = script(tmp_path / "server", f"#!{sys.executable}\n{STAND_IN}")
    wrapper = script(tmp_path / "label-studio", f'#!/bin/sh\n"{server}" "$@"\nexit $?\n')
    monkeypatch.setenv("TRUEUP_LABEL_STUDIO", str(wrapper))
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)
    return tmp_path / "studio"


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield taken.getsockname()[1]


def seen(folder):
    return json.loads((folder / "seen.json").read_text())


def ends(pid):
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


@pytest.mark.slow
def test_secrets_stay_where_they_belong(folder, monkeypatch):
    for name in ("OPENAI_API_KEY", "LABEL_STUDIO_API_KEY", "LABEL_STUDIO_HOST", "PYTHONPATH"):
        monkeypatch.setenv(name, "the user's own")
    with Studio(folder, port=0) as studio:
        assert "the user's own" not in seen(folder)["env"].values()
        assert not {studio.token, studio.password} & set(seen(folder)["argv"])
    assert ends(seen(folder)["pid"])
    assert stat.S_IMODE((folder / "credentials.json").stat().st_mode) == 0o600
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_the_secret_key_is_made_once_and_needs_no_quoting(folder):
    keys = set()
    for _ in range(2):
        StudioFiles(folder).prepare()
        keys.add(StudioFiles(folder).secret_key())
    (key,) = keys
    assert key.isalnum() and (folder / "data" / ".env").read_text() == f"\nSECRET_KEY={key}\n"
    assert stat.S_IMODE((folder / "data" / ".env").stat().st_mode) == 0o600


@pytest.mark.slow
def test_the_server_ends_with_a_parent_that_is_killed(folder):
    code = "import sys, trueup.labeling as l; s = l.Studio(sys.argv[1], port=0); s.start(); "
    command = [sys.executable, "-u", "-c", code + "print('up'); s.wait()", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"up\n"
        parent.kill()
    assert ends(seen(folder)["pid"])
    with Studio(folder, port=0):
        pass


@pytest.mark.slow
def test_a_server_that_dies_is_reported(folder):
    with Studio(folder, port=0) as studio:
        psutil.Process(seen(folder)["pid"]).kill()
        with pytest.raises(TrueupError, match="Label Studio stopped"):
            studio.wait()
    (folder / "broken").touch()
    with pytest.raises(TrueupError, match=r"did not start.*server.log.*\n.*database is damaged"):
        Studio(folder, port=0).start()


@pytest.mark.slow
def test_one_study_has_one_server(folder):
    with Studio(folder, port=0) as studio, pytest.raises(InputError, match=studio.url):
        Studio(folder, port=0).start()


@pytest.mark.slow
def test_a_busy_port_is_an_error_only_if_it_was_asked_for(folder, busy_port):
    with pytest.raises(InputError, match=f"port {busy_port}: Address already in use"):
        Studio(folder, port=busy_port).start()
    with Studio(folder, port=0) as first:
        pass
    with Studio(folder) as second:
        assert second.url == first.url
    with socket.create_server(("127.0.0.1", urlsplit(first.url).port)), Studio(folder) as third:
        assert third.url != first.url


@pytest.mark.slow
def test_a_port_taken_during_the_start_is_noticed(folder):
    with Studio(folder, port=0) as first:
        pass
    (folder / "taken").touch()
    with pytest.raises(InputError, match="already in use"):
        Studio(folder, port=urlsplit(first.url).port).start()
    with Studio(folder) as moved:
        assert moved.url != first.url


@pytest.fixture
def chosen(folder, monkeypatch):
    """The address and token that `connect` settles on. Nothing is sent."""
    monkeypatch.setattr(connection, "Bridge", lambda url, token, **_: (url, token))
    return lambda *given: connect(folder, *given)


@pytest.mark.slow
def test_each_token_goes_only_to_its_own_server(folder, chosen, monkeypatch):
    with pytest.raises(InputError, match="no Label Studio to use yet"):
        chosen()
    with Studio(folder, port=0) as studio:
        own = (studio.url, studio.token)
        with pytest.raises(InputError, match=f"no token for {TEAM}"):
            chosen(TEAM)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "team")
        assert chosen() == chosen(studio.url.replace("127.0.0.1", "localhost")) == own
        assert chosen(f"{TEAM}/projects/3/data") == (TEAM, "team")
        monkeypatch.setenv("LABEL_STUDIO_URL", f"{TEAM}:443/")
        assert chosen() == chosen(TEAM) == (TEAM, "team")
        assert chosen(studio.url) == own
        for other in ("https://other.example.com", TEAM.replace("https", "http")):
            with pytest.raises(InputError, match="belongs to LABEL_STUDIO_URL"):
                chosen(other)
            assert chosen(other, "given") == (other, "given")


def test_a_stopped_studios_port_gets_no_token(folder, chosen, monkeypatch):
    with Studio(folder, port=0) as studio:
        pass
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "team")
    with pytest.raises(TrueupError, match="not running"):
        chosen()
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    with pytest.raises(InputError, match="no token"):
        chosen(studio.url)


@pytest.mark.parametrize("url", ["example.com", "http://a:hunter2@example.com", "http://x:hunter2"])
def test_a_bad_address_is_refused_without_being_echoed(chosen, url):
    with pytest.raises(InputError, match="starts with http") as refused:
        chosen(url, "token")
    assert "hunter2" not in str(refused.value)


@pytest.fixture
def no_studio(tmp_path, monkeypatch):
    """An empty cache, and a PATH with nothing on it. Gives a `uv` that notes its arguments."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("TRUEUP_LABEL_STUDIO", raising=False)
    monkeypatch.setattr(install, "user_cache_path", lambda *_, **__: tmp_path)
    venv = f'[ $1 = pip ] || {sys.executable} -m venv --without-pip "$4"'
    return f'#!/bin/sh\necho "$1 $3" >> {tmp_path / "runs"}\n{venv}\n'


def test_a_half_finished_install_is_done_again(tmp_path, monkeypatch, no_studio):
    monkeypatch.setattr(install, "_PYTHONS", ("{}.{}".format(*sys.version_info),))
    script(tmp_path / "uv", no_studio + "echo No space left; exit 1\n")
    with pytest.raises(TrueupError, match="could not be installed:\nNo space left"):
        install.executable(print)
    script(tmp_path / "uv", no_studio)
    assert install.executable(print) == install.executable(print)
    assert (tmp_path / "runs").read_text().split()[::2] == ["venv", "venv", "pip"]


def test_the_server_gets_a_python_on_which_it_starts(tmp_path, monkeypatch, no_studio):
    monkeypatch.setattr(install, "_PYTHONS", ("3.1", "3.0"))  # so ours is too new
    with pytest.raises(InputError, match=r"needs Python 3\.0 to 3\.1.*pip install uv"):
        install.executable(print)
    script(tmp_path / "uv", no_studio)
    install.executable(print)
    script(tmp_path / "python3.0", "#!/bin/sh\n")
    install.executable(print)  # the environment has our Python, so it is made again
    made = (tmp_path / "runs").read_text().splitlines()[::2]
    assert made == ["venv 3.1", f"venv {tmp_path / 'python3.0'}"]


def test_a_named_executable_must_exist(monkeypatch, tmp_path):
    monkeypatch.setenv("TRUEUP_LABEL_STUDIO", str(tmp_path / "missing"))
    with pytest.raises(InputError, match="not a program"):
        install.executable(print)
