"""Whole processes: where they connect, what they load, and what they leave behind."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from support.judging import judge_on, verdicts
from support.provider import Fault, Reply
from support.studies import add, cli, flags, items, make_study

from trueup import TrueupError

KEY, HEADER = "sk-made-up-0123456789", "header-made-up-42"
# Any other address is recorded and refused before a packet leaves.
WATCHED = """
import atexit, json, sys
others = []
def watch(event, args):
    address = {"socket.connect": args[1:2], "socket.getaddrinfo": [args[:2]]}.get(event)
    if address and tuple(address[0]) != ("127.0.0.1", %d):
        others.append(repr(address))
        raise OSError("not the provider")
sys.addaudithook(watch)
atexit.register(lambda: print(json.dumps([others, "litellm" in sys.modules]), file=sys.stderr))
from trueup.cli import main
main()
"""


@pytest.mark.slow
def test_only_the_provider_is_called_and_cached_replies_need_no_litellm(tmp_path, provider):
    provider.script = lambda call: Reply(flags(call), usage=None if call.number % 2 else (9, 9))
    settings = f'model = "openai/gpt-4o-mini"\napi_base = "{provider.url}"\n'
    study = make_study(tmp_path, settings)
    (tmp_path / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
    clean = {k: v for k, v in os.environ.items() if "LITELLM" not in k and "proxy" not in k.lower()}
    command = [sys.executable, "-c", WATCHED % urlsplit(provider.url).port, "judge", "--json"]
    for run, loaded in (("first", True), ("second", False)):
        add(study, items(6), run)
        done = subprocess.run(command, cwd=tmp_path, env=clean, capture_output=True, text=True)
        assert json.loads(done.stderr) == [[], loaded]
        assert json.loads(done.stdout)["judges"][0]["items"] == 6
    assert provider.count == 6
    assert KEY not in str(provider.calls[0].headers)


@pytest.mark.slow
def test_no_secret_reaches_the_cache_the_store_or_a_message(tmp_path, provider):
    quoted = f"You sent {KEY} and {HEADER}."

    def script(call):
        if "i1 " in call.text:
            return Fault(400, quoted)
        return Fault(401, quoted) if "i5 " in call.text else "no"

    provider.script = script
    study = make_study(
        tmp_path,
        f'model = "openai/gpt-4o-mini"\napi_base = "{provider.url}"\napi_key_env = "OUR_PASS"\n'
        f'options = {{ extra_headers = {{ x-gateway = "{HEADER}" }} }}\n',
    )
    add(study, items(40))
    done = cli(tmp_path, "judge", "--concurrency", 1, env=os.environ | {"OUR_PASS": KEY})
    assert done.returncode == 2
    assert "You sent [secret] and [secret]." in done.stderr
    assert provider.calls[0].headers["x-gateway"] == HEADER
    kept = b"".join(path.read_bytes() for path in study.private.rglob("*") if path.is_file())
    assert b"You sent [secret]" in kept
    for secret in (KEY, HEADER):
        assert secret.encode() not in kept + (done.stdout + done.stderr).encode()


def test_a_password_in_the_address_is_neither_recorded_nor_shown(provider, cache):
    provider.script = lambda call: Fault(503, f"You sent {KEY}.")
    judge = judge_on(provider, api_base=provider.url.replace("//", f"//me:{KEY}@"))
    with pytest.raises(TrueupError, match=provider.url) as stopped:
        verdicts(judge, ["one"], cache)
    assert KEY not in f"{stopped.value} {judge.definition}"
