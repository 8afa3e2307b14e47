"""Images on the annotator's page, in Chromium."""

from dataclasses import replace

import pytest
from support.browser import label_by_hotkey, log_in, open_tasks
from support.images import block, chat, picture, serving, uri
from support.queues import make_queue
from support.studio import Annotator

from trueup.data.transcripts import turns
from trueup.labeling import Bridge


@pytest.mark.real
def test_a_shared_project_shows_the_images_of_a_later_round(studio, page):
    item, bridge = {"photo": uri(picture())}, Bridge(studio.url, studio.token)
    first, later = make_queue(1), make_queue(1, turns=turns(item, item))
    link = bridge.push(replace(first, key=f"a.{first.key}")).url
    assert bridge.push(replace(later, key=f"b.{first.key}")).url == link
    log_in(page, Annotator(studio))
    open_tasks(page, link)
    label_by_hotkey(page, "2")
    page.wait_for_function("document.querySelector('.images img')?.naturalWidth")
    assert page.errors == []


@pytest.mark.real
def test_images_are_shown_and_no_url_is_fetched(studio, page):
    script = b"<svg xmlns='http://www.w3.org/2000/svg' onload='top.ran = 1'/>"
    with serving({"/a.png": picture()}) as server:
        sources = (
            uri(picture(size=(1200, 300))),
            f"{server.url}/a.png",
            uri(script, "image/svg+xml"),
        )
        item = {"chat": chat(*map(block, sources)), "photo": uri(picture("blue", format="JPEG"))}
        queue, bridge = make_queue(2, turns=turns(item, item)), Bridge(studio.url, studio.token)
        log_in(page, Annotator(studio))
        open_tasks(page, bridge.push(queue).url)
        page.wait_for_function("document.querySelectorAll('.images img')[1]?.naturalWidth")
        widths = page.eval_on_selector_all(".images img", "all => all.map(i => i.naturalWidth)")
        assert widths == [1200, 40]
        assert "Turn 1, 3 of 3: image that is not PNG" in page.inner_text(".turns")
        label_by_hotkey(page, "2")
        assert [label.answer for label in bridge.pull(queue).labels] == ["no"]
        assert (server.asked, page.blocked, page.errors) == ([], [], [])
        assert page.evaluate("window.ran") is None


@pytest.mark.real
def test_a_tall_image_keeps_its_width_and_a_large_one_can_be_zoomed(studio, page):
    item = {"tall": uri(picture(size=(1200, 7000))), "large": uri(picture(size=(4000, 2000)))}
    log_in(page, Annotator(studio))
    open_tasks(
        page, Bridge(studio.url, studio.token).push(make_queue(1, turns=turns(item, item))).url
    )
    width = (
        "[...document.querySelectorAll('.images img')].map(i => i.getBoundingClientRect().width)"
    )
    page.wait_for_function(f"{width}.filter(width => width > 600).length == 2")
    before = page.evaluate(width)
    page.get_by_label("zoom-in").last.click()
    page.wait_for_function(f"{width}[1] > {before[1] * 1.05}")
    assert page.evaluate(width)[0] == before[0]
