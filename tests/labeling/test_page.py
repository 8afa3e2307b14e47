"""The annotator's page, in Chromium."""

import json
from collections import Counter
from xml.etree.ElementTree import fromstring

import pytest
from support.browser import is_annotation, label_by_hotkey, log_in, new_page, open_tasks
from support.queues import GROUNDED, SIGNER, make_queue
from support.studio import Annotator

from trueup.core.questions import NOT_APPLICABLE, Question
from trueup.core.scales import Scale
from trueup.data.transcripts import Turn
from trueup.labeling import Bridge, form

SKIP, SUBMIT = "bottombar-skip-button", "bottombar-submit-button"
MARKUP = (
    "<script>window.ran = 1</script><img src='/fetched.png' onerror='window.ran = 1'> "
    "<thinking>$transcript {{ 7 * 7 }} ${x} &amp; **bold**</thinking>"
)


def shows(page, text):
    page.locator('[data-testid="phrase:0"]', has_text=text).wait_for()


@pytest.mark.real
def test_labelling_by_hotkey(studio, page):
    queue, bridge = make_queue(4), Bridge(studio.url, studio.token)
    log_in(page, Annotator(studio))
    open_tasks(page, bridge.push(queue).url)
    shows(page, "Item 0")
    assert SIGNER.ask in page.inner_text("body")
    label_by_hotkey(page, "2")
    shows(page, "Item 1")
    label_by_hotkey(page, "1", send="Control+Space")
    shows(page, "Item 2")
    label_by_hotkey(page, "3", "q")
    assert [(x.task, x.answer, x.ambiguous) for x in bridge.pull(queue).labels] == [
        (queue.tasks[0].key, "no", False),
        (queue.tasks[1].key, None, False),
        (queue.tasks[2].key, NOT_APPLICABLE, True),
    ]
    assert (page.blocked, page.errors) == ([], [])


def scoring(studio, page, count, scale):
    """The first of `count` tasks on the page, and a function that gives the scores so far."""
    queue = make_queue(count, (Question("useful", "How useful is it?", (), (), scale=scale),))
    bridge = Bridge(studio.url, studio.token)
    log_in(page, Annotator(studio))
    open_tasks(page, bridge.push(queue).url)
    return lambda: bridge.pull(queue)


def refused(page, words):
    page.get_by_test_id(SUBMIT).click()
    page.get_by_role("dialog").filter(has_text=words).get_by_role("button", name="OK").click()
    page.get_by_role("dialog").wait_for(state="hidden")


@pytest.mark.real
def test_a_typed_score_is_saved_as_typed_or_refused(studio, page):
    typed = ("0.03", "-0.5", "0,75", "1.0", "-", "7")
    pull, box = scoring(studio, page, len(typed), Scale(-1, 1)), page.locator(".box input")
    box.press_sequentially("1")
    box.press("Backspace")
    refused(page, "has no answer")
    for number, keys in enumerate(typed):
        shows(page, f"Item {number}")
        box.click()
        page.keyboard.type(keys, delay=20)
        page.mouse.wheel(0, 240)
        if number % 2:
            label_by_hotkey(page, "Enter")
        else:
            with page.expect_response(is_annotation):
                page.get_by_test_id(SUBMIT).click()
    found = pull()
    assert [label.answer for label in found.labels] == ["0.03", "-0.5", "0.75", "1", None, None]
    assert [each.split()[0] for each in found.refused] == ["'-'", "'7'"]
    assert (page.blocked, page.errors) == ([], [])


@pytest.mark.real
def test_a_whole_score_takes_one_key_and_a_longer_one_is_not_cut_short(studio, page):
    pull, box = scoring(studio, page, 8, Scale(0, 10)), page.locator(".box input")
    label_by_hotkey(page, "3")
    shows(page, "Item 1")
    label_by_hotkey(page, "3", "4")
    shows(page, "Item 2")
    page.keyboard.press("3")
    page.get_by_text(NOT_APPLICABLE).click()
    label_by_hotkey(page)
    for number, keys in enumerate(("2.5", "2,5", "10", "-1"), 3):
        shows(page, f"Item {number}")
        page.keyboard.type(keys, delay=20)
        refused(page, "outside a score's box")
        page.get_by_text("Check the scores").first.click()
        box.click()
        page.keyboard.type(keys, delay=20)
        label_by_hotkey(page, "Enter")
    shows(page, "Item 7")
    box.click()
    label_by_hotkey(page, "Shift+Numpad2", "Period", "Shift+Numpad5", "Enter")
    scores = [label.answer for label in pull().labels]
    assert scores == ["3", "4", NOT_APPLICABLE, "2.5", "2.5", "10", None, "2.5"]


@pytest.mark.real
def test_a_change_that_was_not_submitted_is_named(studio, page):
    pull = scoring(studio, page, 2, Scale(0, 4))
    label_by_hotkey(page, "0")
    shows(page, "Item 1")
    page.get_by_test_id("prev-task").click()
    shows(page, "Item 0")
    with page.expect_response(lambda reply: "draft" in reply.url) as saved:
        page.keyboard.press("4")
    found = pull()
    assert [label.answer for label in found.labels] == ["0"]
    assert found.unsaved == [f"task {saved.value.json()['task']}"]


@pytest.mark.real
def test_everything_that_users_write_stays_text(studio, page):
    odd = ("$50", "<b>", 'name="x" & $transcript', "{{a}}")
    size = Question('refund "size"', f"Over $50?\n{MARKUP}", odd, odd[:1], reasons=("$1 <i>",))
    queue = make_queue(1, (GROUNDED, size), turns=[Turn("<i>$user</i>", f"{MARKUP}\n  indented")])
    bridge = Bridge(studio.url, studio.token)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    log_in(page, Annotator(studio))
    open_tasks(page, bridge.push(queue).url)
    shown = page.inner_text("body").replace(form.JOINER, "")
    assert shown.count(MARKUP) == 2
    assert all(text in shown for text in (*odd, "<i>$user</i>", "\n  indented", "$1 <i>"))
    assert queue.tasks[0].key not in shown

    page.keyboard.press("2")
    page.keyboard.press("5")
    page.get_by_text("1 <i>").click()
    page.locator("textarea[name^=reason]").last.fill(MARKUP)
    with page.expect_response(is_annotation):
        page.click("[data-testid=bottombar-submit-button]")
    assert [(x.answer, x.category, x.reason) for x in bridge.pull(queue).labels] == [
        ("fail", None, ""),
        ("$50", "$1 <i>", MARKUP),
    ]
    assert page.evaluate("window.ran") is None
    assert not any("fetched" in url for url in requested)


@pytest.mark.real
def test_two_annotators_share_only_the_tasks_that_want_two(studio, page):
    queue, bridge = make_queue(5, doubles=2), Bridge(studio.url, studio.token)
    link = bridge.push(queue).url
    other = new_page(page.context.browser)
    for each in (page, other):
        log_in(each, Annotator(studio))
    open_tasks(page, link)
    for number in (0, 1):
        shows(page, f"Item {number}")
        label_by_hotkey(page, "1")
    shows(page, "Item 2")  # and holds it open
    open_tasks(other, link)
    for number in (0, 1, 3):
        shows(other, f"Item {number}")
        assert other.locator("input[type=radio]:checked").count() == 0  # blind to the first
        label_by_hotkey(other, "2")
    labelled = Counter(label.task for label in bridge.pull(queue).labels)
    assert [labelled[task.key] for task in queue.tasks] == [2, 2, 0, 1, 0]


POLICY = "Follow the refund policy.\n" * 30 + "Never guess."
CONVERSATION = [
    Turn("system", POLICY),
    Turn("user", "Refund order 17."),
    Turn("tool call", f"run({json.dumps({'code': 'a = 1' + chr(10) + 'b = 2'})})"),
    Turn("tool result", "done"),
    Turn("assistant", "It is on its way."),
]


@pytest.mark.real
def test_a_conversation_and_three_questions_on_a_small_screen(studio, page):
    ask = "Did the agent follow the <b>refund</b> policy over $50, and ask before it acted?"
    third = Question("policy", ask, ("yes", "no"), ("no",))
    queue = make_queue(1, (SIGNER, GROUNDED, third), turns=CONVERSATION)
    page.set_viewport_size({"width": 1280, "height": 590})
    log_in(page, Annotator(studio))
    open_tasks(page, Bridge(studio.url, studio.token).push(queue).url)
    last = page.locator("textarea[name^=reason]").last.bounding_box()
    assert last["y"] + last["height"] < page.get_by_test_id(SKIP).bounding_box()["y"]

    rows = page.locator('[data-testid^="phrase:"]:visible')
    headings = [text.partition("\n")[0] for text in rows.all_inner_texts()]
    assert headings[2:] == [
        "2. user",
        "3. tool call",
        "4. tool result of run (turn 3)",
        "5. assistant",
    ]
    colours = rows.evaluate_all("rows => rows.map(row => getComputedStyle(row).backgroundColor)")
    assert len(set(colours[1:])) == 4
    fonts = rows.locator("[class*=dialoguetext]").evaluate_all(
        "texts => texts.map(text => getComputedStyle(text).fontFamily.includes('monospace'))"
    )
    assert fonts == [False, False, False, True, True, False]
    shown = page.inner_text(".turns")
    assert "a = 1\nb = 2" in shown and "Never guess." not in shown
    page.get_by_text("Click to read the rest").click()
    page.get_by_text("Never guess.").wait_for()

    for key in ("1", "5", "Control+Enter"):
        page.keyboard.press(key)
    warning = page.get_by_role("dialog").filter(has_text="no answer").inner_text()
    assert f'Question 3 has no answer: "{ask}"' in warning.replace(form.JOINER, "")
    assert (page.blocked, page.errors) == ([], [])

    page.set_viewport_size({"width": 700, "height": 900})
    above, below = (page.locator(part).bounding_box() for part in (".turns", ".questions"))
    assert above["y"] + above["height"] <= below["y"] and below["width"] > 600


@pytest.mark.real
def test_reasons_survive_skipping_and_going_back(studio, page):
    queue, bridge = make_queue(4), Bridge(studio.url, studio.token)
    log_in(page, Annotator(studio))
    open_tasks(page, bridge.push(queue).url)
    shows(page, "Item 0")
    label_by_hotkey(page, "1")
    shows(page, "Item 1")

    page.get_by_test_id("prev-task").click()
    shows(page, "Item 0")
    assert not page.get_by_test_id(SKIP).is_visible()
    page.fill("textarea[name^=reason]", "added later")
    page.get_by_test_id("textarea-add-button").click()
    with page.expect_response(is_annotation):
        page.get_by_test_id("bottombar-update-button").click()
    page.get_by_test_id("next-task").click()
    shows(page, "Item 1")

    page.fill("textarea[name^=reason]", "in French")
    skip = page.get_by_test_id(SKIP)
    assert skip.evaluate("button => getComputedStyle(button).pointerEvents") == "none"
    page.get_by_test_id("textarea-add-button").click()
    with page.expect_response(is_annotation):
        skip.click()
    shows(page, "Item 2")
    label_by_hotkey(page, "2")
    shows(page, "Item 3")
    page.get_by_test_id("prev-task").click()
    shows(page, "Item 2")
    page.get_by_test_id("bottombar-update-button").wait_for()
    label_by_hotkey(page, send="Control+Space")  # the Skip button is hidden, but its key works
    assert [(x.answer, x.reason) for x in bridge.pull(queue).labels] == [
        ("yes", "added later"),
        (None, "in French"),
        ("no", ""),
    ]


def hotkeys(*questions):
    config = fromstring(form.config(make_queue(0, questions)))
    groups = config.findall(".//Choices[@required]")
    return [{choice.get("value"): choice.get("hotkey") for choice in group} for group in groups]


def test_a_number_never_gets_another_numbers_key():
    binary = Question("a", "?", ("0", "1"), ("1",))
    scale = Question("b", "?", ("1", "2", "3"), ("3",))
    first, second, third = hotkeys(binary, scale, SIGNER)
    assert (first["0"], first["1"]) == ("0", "1")
    assert all(second[answer].isalpha() for answer in scale.answers)
    dealt = [*first.values(), *second.values(), *third.values()]
    assert len(set(dealt)) == len(dealt)


def test_a_questions_own_not_applicable_or_skip_is_offered_once():
    own = Question("a", "?", ("keep", "Skip", "N/A"), ("keep",))
    assert list(hotkeys(own, SIGNER)[0]) == ["keep", "Skip", "N/A"]


def test_a_pair_says_which_answer_chooses_which_column():
    pair = Question("best", "Which is better?", ("A", "B", "tie"), ("A",), pair=("old", "new"))
    queue = make_queue(1, (pair,))
    ask = form.task_data(queue, queue.tasks[0])["ask_best"]
    assert ask == 'Which is better?\n"A" chooses old.\n"B" chooses new.'
    assert hotkeys(pair)[0] == {"A": "a", "B": "b", "tie": "1", NOT_APPLICABLE: "2"}
