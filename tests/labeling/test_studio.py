"""The real server: what it allows, and what survives a restart."""

import threading
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from support.browser import is_annotation, label_by_hotkey, log_in, new_page, open_tasks
from support.queues import make_queue
from support.studio import Annotator, https_proxy, project_id

from trueup.labeling import Bridge, Studio, connect

pytestmark = pytest.mark.real


def server_process(studio):
    children = psutil.Process().children(recursive=True)
    (server,) = [
        child
        for child in children
        if child.status() != psutil.STATUS_ZOMBIE
        and Path(child.cwd()) == studio.folder
        and not child.children()
    ]
    return server


def test_it_listens_on_loopback_only(studio):
    sockets = server_process(studio).net_connections()
    listening = [tuple(socket.laddr) for socket in sockets if socket.status == "LISTEN"]
    assert listening == [("127.0.0.1", urlsplit(studio.url).port)]


def test_signing_up_takes_the_invite_link(studio):
    stranger = Annotator(studio)
    stranger.http.cookies.clear()
    stranger.login = "stranger@example.com"
    assert stranger.sign_up(f"{studio.url}/user/signup/").status_code == 403
    assert stranger.sign_up(studio.invite).status_code == 302


def test_no_secret_reaches_the_log(studio):
    Annotator(studio)
    log = (studio.folder / "server.log").read_text()
    assert "/user/signup/?token=" in log
    assert not any(s in log for s in (studio.token, studio.password, studio.invite.split("=")[1]))


def test_its_own_libraries_cannot_call_out(studio):
    """Tips are fetched with `requests`. Here the same call is aimed at the server itself."""
    server = server_process(studio)
    code = f"import requests; requests.get('{studio.url}/health', timeout=5)"
    call = psutil.Popen([server.cmdline()[0], "-c", code], env=server.environ(), stderr=-1)
    assert b"InvalidProxyURL" in call.communicate()[1]


def test_a_restart_midway_keeps_the_labels_and_the_credentials(studio):
    queue, ann = make_queue(2), Annotator(studio)
    bridge = Bridge(studio.url, studio.token, patience=300)
    ann.answer(ann.tasks(project_id(bridge.push(queue).url))[0], {"signer": "yes"})
    ann.call("POST", "/api/jwt/settings", json={"legacy_api_tokens_enabled": False})
    before = (studio.url, studio.login, studio.password, studio.token, studio.invite)
    studio.stop()
    studio.start()
    assert (studio.url, studio.login, studio.password, studio.token, studio.invite) == before
    assert ann.call("GET", "/api/current-user/whoami")["id"] == ann.id  # still signed in

    studio.stop()
    restart = threading.Thread(target=studio.start)
    restart.start()
    try:
        assert [label.answer for label in bridge.pull(queue).labels] == ["yes"]
    finally:
        restart.join()


def test_an_https_proxy_and_lost_credentials(studio, page, monkeypatch, tmp_path):
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    queue, port = make_queue(2), urlsplit(studio.url).port
    Bridge(studio.url, studio.token).push(queue)
    owner = studio.folder / "credentials.json"
    studio.stop()
    kept = owner.rename(owner.with_suffix(".kept"))
    try:
        with (
            https_proxy(port, tmp_path) as public,
            Studio(studio.folder, port=port, public_url=f"{public}/") as shared,
        ):
            assert shared.login != studio.login
            assert shared.invite.startswith(f"{public}/user/signup/?token=")
            bridge = connect(studio.folder)
            pushed = bridge.push(queue)
            assert (pushed.present, pushed.url.startswith(public)) == (2, True)
            shared.url = shared.public_url
            page = new_page(page.context.browser, ignore_https_errors=True)
            log_in(page, shared)
            open_tasks(page, pushed.url)
            label_by_hotkey(page, "1")
            page.get_by_text("Item 1").wait_for()
            # On the study's own server, a reason typed later needs no click on Add.
            page.get_by_test_id("prev-task").click()
            page.get_by_test_id("bottombar-update-button").wait_for()
            page.fill("textarea[name^=reason]", "added later")
            with page.expect_response(is_annotation):
                page.get_by_test_id("bottombar-update-button").click()
            (label,) = bridge.pull(queue).labels
            assert (label.answer, label.reason) == ("yes", "added later")
            assert (page.blocked, page.errors) == ([], [])
    finally:
        kept.replace(owner)
        studio.start()


def test_a_page_from_elsewhere_cannot_read_it(studio):
    def health(**headers):
        return httpx.get(f"{studio.url}/health", headers=headers, trust_env=False)

    assert health(Host="other.example").status_code == 400
    assert "access-control-allow-origin" not in health(Origin="http://other.example").headers
