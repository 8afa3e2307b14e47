"""The official clients of tracing tools. They are no dependencies, so they are installed apart."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from support import ROOT, need

from trueup.study.commands.init import MODELS

pytestmark = pytest.mark.real
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "LANGSMITH_TRACING": "false",
}


@pytest.fixture
def env():
    need(packages := os.environ.get("TRUEUP_TEST_CLIENTS"), "the clients in TRUEUP_TEST_CLIENTS")
    path = os.pathsep.join([packages, str(ROOT / "src"), str(ROOT / "examples")])
    return {k: v for k, v in os.environ.items() if k not in MODELS} | QUIET | {"PYTHONPATH": path}


@pytest.fixture
def mlflow_url(env, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///m.db"
    command = [sys.executable, "-m", "mlflow", "server", *options.split()]
    server = subprocess.Popen(command, cwd=tmp_path, env=env, start_new_session=True)
    try:
        url, end = f"http://127.0.0.1:{port}", time.monotonic() + 240
        while True:
            assert server.poll() is None and time.monotonic() < end, "MLflow did not start"
            with suppress(httpx.TransportError):
                if httpx.get(f"{url}/health", trust_env=False).is_success:
                    break
            time.sleep(0.5)
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def run(script, folder, env):
    command = [sys.executable, Path(__file__).with_name(script)]
    ended = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=400
    )
    assert ended.returncode == 0, ended.stderr[-4000:]


def test_the_mlflow_example_against_a_real_server(tmp_path, env, mlflow_url):
    run("with_mlflow.py", tmp_path, env | {"MLFLOW_TRACKING_URI": mlflow_url})


def test_langfuse_phoenix_and_langsmith(tmp_path, env):
    run("with_other_clients.py", tmp_path, env)
