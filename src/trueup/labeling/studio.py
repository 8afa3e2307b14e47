"""A private Label Studio for one study."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import httpx

from trueup.core.errors import InputError, TrueupError
from trueup.labeling import install, keeper
from trueup.labeling.addresses import LOOPBACK, server_url
from trueup.labeling.studio_files import Address, StudioFiles

_USUAL_PORT = 8080
_START_SECONDS = 600  # the first start builds the database, slowly on a busy machine
_EVERYWHERE = "0.0.0.0"
_LISTENING = re.compile(r"Starting development server at http://\S+:(\d+)/")
# All that the server sees of the user's environment, which holds their API keys.
_INHERITED = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "TMPDIR", "TEMP", "LD_LIBRARY_PATH")
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "CORS_ALLOW_ALL_ORIGINS": "false",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "FEATURE_FLAGS_OFFLINE": "true",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "TASK_LOCK_TTL": "1800",  # or a task left open would be kept from colleagues for a day
}
# Label Studio reads a key that begins with `$` as the name of a variable, and makes a new key,
# which signs everyone out. Such a key is passed with a prefix, which these settings remove.
_KEY_MODULE = "trueup_settings"
_KEY_SETTINGS = """import os
os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"  # it reads itself
from label_studio.core.settings.label_studio import *
SECRET_KEY = SECRET_KEY[1:]
"""


class Studio:
    """A Label Studio server that runs inside a `with` block and keeps its data in `folder`.

    With no `port` it takes the one that it had last, or 8080, or else any that is free;
    port 0 leaves out 8080. `say` is called with progress messages.
    """

    url: str  # from this machine
    public_url: str  # for annotators
    invite: str  # the only way to sign up
    login: str
    password: str
    token: str

    def __init__(
        self,
        folder: Path,
        host: str = "127.0.0.1",
        port: int | None = None,
        public_url: str | None = None,
        say: Callable[[str], object] | None = None,
    ) -> None:
        self._files = StudioFiles(folder)
        self.folder = self._files.folder
        self._host, self._port = host, port
        self._public_url = server_url(public_url) if public_url else None
        self._say = say or (lambda _: None)
        self._keeper: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Start the server, installing it first if needed, and return once it answers."""
        files = self._files
        port = self._free_port()
        program = install.executable(self._say)
        self._refuse_if_running()
        first = not files.data.exists()
        files.prepare()
        owner = files.credentials()
        self.login, self.password, self.token = owner.login, owner.password, owner.token
        self._say("Starting Label Studio" + (" (a minute, the first time)." if first else "."))
        files.ready.unlink(missing_ok=True)
        command = [program, "start", "--no-browser", "--enable-legacy-api-token"]
        command += ["--internal-host", self._host, "--port", str(port)]
        with files.log.open("wb") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", keeper.__file__, str(files.lock), *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=files.folder,
                env=self._environment(),
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        try:
            self._announce(self._listening(self._keeper, port))
        except BaseException:
            self.stop()
            raise

    def wait(self) -> None:
        """Serve until interrupted."""
        if (process := self._keeper) and process.wait() is not None and self._keeper:
            raise self._failure("stopped")

    def stop(self) -> None:
        process, self._keeper = self._keeper, None
        if process and process.stdin:
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _refuse_if_running(self) -> None:
        if self._files.locked():
            address = self._files.running()
            state = f"running at {address.public_url}" if address else "starting"
            raise InputError(f"This study's Label Studio is already {state}. Use it, or stop it.")

    def _free_port(self) -> int:
        self._refuse_if_running()
        last = self._files.last_address()
        first = _USUAL_PORT if self._port is None else 0
        wanted = self._port or (last and urlsplit(last.url).port) or first
        for port in [wanted] if self._port_is_fixed else [wanted, 0]:
            try:
                with socket.create_server((self._host, port)) as trial:
                    return int(trial.getsockname()[1])
            except (OSError, OverflowError) as error:
                cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise self._cannot_listen(wanted, cause)

    @property
    def _port_is_fixed(self) -> bool:
        """A public address is forwarded to one port, so no other port works."""
        return bool(self._port or self._public_url)

    def _cannot_listen(self, port: int, cause: str) -> InputError:
        return InputError(
            f"Label Studio cannot listen on {self._host}, port {port}: {cause}. Choose another "
            "--port, or a --host that is one of this machine's IPv4 addresses."
        )

    def _environment(self) -> dict[str, str]:
        settings = _SETTINGS | {
            "BASE_DATA_DIR": str(self._files.data),
            "USERNAME": self.login,
            "PASSWORD": self.password,
            "USER_TOKEN": self.token,
        }
        if self._public_url:
            public = urlsplit(self._public_url)
            settings["HOST"] = self._public_url
            settings["CSRF_TRUSTED_ORIGINS"] = f"{public.scheme}://{public.netloc}"
        elif self._host in LOOPBACK:
            # So that no web page can rebind its name here.
            settings["ALLOWED_HOSTS"] = ",".join(LOOPBACK)
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **{f"LABEL_STUDIO_{name}": value for name, value in settings.items()},
            **self._key_settings(),
            # With this on, Update stays disabled when all that changed is a typed reason.
            "fflag_feat_all_leap_1081_reviewer_flow_updates": "false",
            # It fetches tips from the internet. A proxy with no host blocks each such call.
            "http_proxy": "http://",
            "https_proxy": "http://",
            "PYTHONUNBUFFERED": "1",
            "PYTHONUTF8": "1",
        }

    def _key_settings(self) -> dict[str, str]:
        key = self._files.secret_key()
        if not key.startswith("$"):
            return {}  # Label Studio reads it from its own file
        (self.folder / f"{_KEY_MODULE}.py").write_text(_KEY_SETTINGS, encoding="utf-8")
        module = {"DJANGO_SETTINGS_MODULE": _KEY_MODULE, "PYTHONPATH": str(self.folder)}
        return {"SECRET_KEY": f"_{key}", **module}

    def _listening(self, process: "subprocess.Popen[bytes]", asked: int) -> int:
        """The port that the server reports. If ours was taken meanwhile, it uses the next."""
        deadline = time.monotonic() + _START_SECONDS
        while not (found := _LISTENING.search(self._log())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise self._failure("did not start")
            time.sleep(0.1)
        if int(found[1]) != asked and self._port_is_fixed:
            raise self._cannot_listen(asked, "Address already in use")
        return int(found[1])

    def _announce(self, port: int) -> None:
        """Fetch the invite link, which shows that the server and the token work."""
        everywhere = self._host == _EVERYWHERE
        self.url = f"http://{LOOPBACK[0] if everywhere else self._host}:{port}"
        named = f"http://{socket.gethostname() if everywhere else self._host}:{port}"
        self.public_url = self._public_url or named
        try:
            with httpx.Client(base_url=self.url, timeout=60, trust_env=False) as http:
                invitation = self._invitation(http)
        except httpx.HTTPError:
            raise self._failure("does not answer") from None
        self.invite = f"{self.public_url}/user/signup/?token={invitation}"
        self._files.announce(Address(self.url, self.public_url))

    def _invitation(self, http: httpx.Client) -> str:
        headers = {"Authorization": f"Token {self.token}"}
        reply = http.get("/api/invite", headers=headers)
        if reply.status_code == httpx.codes.UNAUTHORIZED and "legacy" in reply.text:
            # Any annotator can switch our kind of token off, so log in and switch it back on.
            proof = {"csrfmiddlewaretoken": http.get("/user/login/").cookies.get("csrftoken")}
            http.post("/user/login/", data={"email": self.login, "password": self.password} | proof)
            http.post("/api/jwt/settings", json={"legacy_api_tokens_enabled": True})
            reply = http.get("/api/invite", headers=headers)
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            raise TrueupError(
                f"Label Studio no longer accepts what is in {self._files.owner}. Delete that file "
                "and start again for a new login: the labels stay."
            )
        return str(reply.raise_for_status().json()["token"])

    def _log(self) -> str:
        return self._files.log.read_text(encoding="utf-8", errors="replace")

    def _failure(self, what: str) -> TrueupError:
        last = "\n".join(self._log().strip().splitlines()[-5:])
        return TrueupError(f"Label Studio {what}. Its log, {self._files.log}, ends:\n{last}")
