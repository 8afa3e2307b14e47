import json

import pytest

from trueup.data.logs.graders import StepNames
from trueup.data.logs.steps import transcript
from trueup.data.logs.tree import Step, moment
from trueup.data.transcripts import turns


def said(role, content):
    return {"role": role, "content": content}


def calls(*names):
    return {"role": "assistant", "tool_calls": [{"name": name, "args": {}} for name in names]}


ASK, REPLY = said("user", "Q"), said("assistant", "A")
FIRST = ("model", [ASK], calls("f"))
LAST = ("model", [ASK, calls("f"), said("tool", "R")], REPLY)
TOOL = ("tool f", {}, "R")
RESULT_BLOCK = {"type": "tool_result", "content": "R"}
WHOLE = "user: Q | tool call: f({}) | tool result: R | assistant: A"


def shown(*steps, input=None, output=None, names=None):
    """Each step is its kind and name, its input, its output, and the place of its parent."""
    made = []
    for at, (named, given, result, *parent) in enumerate(steps):
        kind, _, name = named.partition(" ")
        made.append(
            Step(str(at), str(parent[0]) if parent else None, kind, name, at, given, result)
        )
        made[-1].untyped = name.endswith("span")
    chat = transcript(made[::-1], input, output, names or StepNames())
    return " | ".join(f"{role}: {words}" for role, words in turns({"chat": chat}, ["chat"]))


@pytest.mark.parametrize(
    "steps",
    [
        [FIRST, LAST],
        [FIRST, TOOL, LAST],
        [FIRST, TOOL, ("model", [ASK, calls("f"), said("user", [RESULT_BLOCK])], REPLY)],
        [FIRST, FIRST, TOOL, LAST, LAST],
        [("model", [ASK], None), FIRST, TOOL, LAST],
        [FIRST, ("tool f", {}, {"wrapped": "R"}), LAST],
        [FIRST, ("tool other_name", {}, "R"), LAST],
        [FIRST, TOOL, ("model", None, REPLY)],
        [FIRST, ("other f", {}, "R"), ("model", None, REPLY)],
        [FIRST, LAST, TOOL],
        [("agent", "Q", "A"), ("agent", None, None, 0), (*FIRST, 1), (*LAST, 0)],
        [FIRST, TOOL, ("model", [said("tool", "R")], REPLY)],
        [("model", [ASK], None), TOOL, ("model", None, REPLY)],
        [("model", "Q", "A"), (*FIRST, 0), (*TOOL, 0), (*LAST, 0)],
        [("other", "Q", "A"), (*TOOL, 0)],
        [("other", "Q", "A"), (*FIRST, 0), (*TOOL, 0)],
        [("other", {"messages": [ASK]}, {"messages": [*LAST[1], REPLY]}), (*TOOL, 0)],
        [("tool agent", "Q", "A"), (*FIRST, 0), (*TOOL, 0), (*LAST, 0)],
        [("guardrail", "Q", "A"), (*FIRST, 0), (*LAST, 0)],
        [("other essay-grader", "Q", "A"), (*FIRST, 0), (*LAST, 0)],
        [FIRST, LAST, ("grader", None, "FAIL"), ("model", "Grade it", "FAIL", 2)],
        [FIRST, LAST, ("model llmJudge", "Grade it", "FAIL")],
        [("guardrail", "Q", "safe"), ("model", "Is it safe?", "safe", 0), FIRST, LAST],
        [FIRST, LAST, ("tool llm_judge", "A", "FAIL")],
        [("model", [ASK], [calls("f"), REPLY]), (*TOOL, 0)],
        [("model", [ASK], [calls("f"), REPLY]), TOOL],
        [("model", [ASK], [*LAST[1][1:], REPLY]), (*TOOL, 0)],
        [("model", [ASK], [*LAST[1][1:], REPLY]), ("tool f", {}, {"wrapped": "R"}, 0)],
        [("agent", "Q", [calls("f"), REPLY]), (*TOOL, 0)],
        [("model", [ASK], REPLY), (*TOOL, 0)],
        [("model", "Q", "A"), ("model", [ASK], None, 0), (*TOOL, 0)],
        [("model", "Q", "A"), (*FIRST, 0), (*TOOL, 0), ("model", LAST[1], None, 0)],
        [FIRST, (*TOOL, 0), LAST],
        [FIRST, ("tool handoff to desk", "front", "desk"), LAST],
        [("embedding", "Q", [0.1]), FIRST, LAST],
        [("model OpenAI-embedding", "Q", [0.1]), FIRST, LAST],
    ],
)
def test_one_conversation_however_it_was_traced(steps):
    assert shown(*steps) == WHOLE


@pytest.mark.parametrize(
    "inner",
    [[("model", "Sub", "S")], [TOOL, ("model", "Sub", "S", 1)], [TOOL, ("model", "Sub", "S")]],
)
def test_a_sub_agent_stands_between_its_call_and_its_result(inner):
    aside = "sub-agent input: Sub | sub-agent reply: S | tool result"
    assert shown(FIRST, *inner, LAST) == WHOLE.replace("tool result", aside)


def test_an_agent_inside_the_agent_that_replies_is_a_sub_agent():
    inner = [("agent", "Sub", "S", 0), ("model", "Sub", "S", 1)]
    assert shown(("agent", "Q", "A"), *inner, ("model", [ASK], REPLY, 0)) == (
        "user: Q | sub-agent input: Sub | sub-agent reply: S | assistant: A"
    )


def test_a_repeated_call_or_word_is_shown_each_time_it_happened():
    again = ("model", LAST[1], calls("f"))
    last = ("model", [*LAST[1], *LAST[1][1:]], REPLY)
    assert shown(FIRST, TOOL, again, TOOL, last).count("tool call: f({}) | tool result: R") == 2
    window = ("model", [REPLY, ASK], "B")
    assert (
        shown(("model", [ASK], REPLY), window) == "user: Q | assistant: A | user: Q | assistant: B"
    )


def test_a_user_turn_that_each_call_sends_alone_is_shown_each_time():
    steps = [("model", words, f"A{n}") for n, words in enumerate(["Q", "Yes", "Yes"])]
    assert shown(*steps).count("user: Yes") == 2


def test_history_that_a_later_call_brings_goes_before_the_question():
    router = ("model", [ASK], "billing")
    main = ("model", [said("user", "Hi"), said("assistant", "Hello"), ASK], REPLY)
    assert shown(router, main).startswith("user: Hi | assistant: Hello | user: Q | ")


def test_instructions_that_change_do_not_repeat_the_conversation():
    first = ("model", [said("system", "One"), ASK], calls("f"))
    last = ("model", [said("system", "Two"), *LAST[1]], REPLY)
    assert shown(first, last) == f"system: One | {WHOLE}".replace("assis", "system: Two | assis")


@pytest.mark.parametrize(
    ("more", "output", "rest"),
    [
        ([], {"answer": "A", "sources": [1]}, "assistant: A"),
        ([], "RunResult(output='A')", "assistant: A"),
        ([("grader", "A", "FAIL")], "FAIL", "assistant: A"),
        ([], "Real", "draft: A | assistant: Real"),
        ([], {"count": 2, "ok": True}, 'assistant: A | output: {"count": 2, "ok": true}'),
        ([("guardrail", "A", "blocked")], {"output": "Real"}, "assistant: Real"),
        ([("other output-guardrail", "A", "blocked")], "Real", "assistant: Real"),
        ([("guardrail", "A", "Real")], None, "assistant: A | guardrail: Real"),
        ([("guardrail", "A", "blocked"), ("model", [ASK], "B")], "B", "assistant: B"),
        (
            [("model", "Title?", "T")],
            "A",
            "assistant: A | side call input: Title? | side call reply: T",
        ),
    ],
)
def test_the_reply_is_what_the_user_got(more, output, rest):
    assert shown(("model", [ASK], REPLY), *more, output=output) == f"user: Q | {rest}"


def test_the_question_and_retrieved_text_are_shown_unless_a_prompt_holds_them():
    search = ("retriever search", "Q", [{"text": "Facts"}])
    assert shown(search, ("model", "Facts. Q", "A"), input="Q") == "user: Facts. Q | assistant: A"
    assert shown(search, ("model", None, "A"), input={"question": "Why?"}) == (
        "user: Why? | tool call: search(Q) | tool result: Facts | assistant: A"
    )


def test_times_sort_whatever_their_precision_or_zone():
    times = ["2026-01-01T02:00:00+03:00", "2026-01-01T00:00:00Z", "2026-01-01 00:00:00.5"]
    assert sorted(times, key=moment) == times


BOOKED = ("model", [ASK], "Booked, José.\nEnjoy")


@pytest.mark.parametrize("output", [None, BOOKED[2]])
@pytest.mark.parametrize(
    ("prompt", "grade"),
    [
        (f"Rate this reply: {BOOKED[2]}", '{"score": 2, "why": "Curt."}'),
        (f"Bewerte die Antwort: {BOOKED[2]}", "Ungenügend"),
        (f"Is the answer correct? {json.dumps(BOOKED[2])}", "No"),
        ([said("system", "You judge."), ASK, said("assistant", BOOKED[2])], "Curt. GRADE: I"),
    ],
)
def test_an_unmarked_grader_is_named_unless_the_output_shows_what_it_is(prompt, grade, output):
    steps = [("other run", None, None), (*BOOKED, 0), ("other check", None, grade, 0)]
    steps.append(("model", prompt, grade, 2))
    assert shown(*steps, output=output, names=(names := StepNames())).endswith(output or grade)
    assert names.doubtful == (set() if output else {"check"})
    found = shown(*steps, output=output, names=(names := StepNames(["check"])))
    assert (found, names.doubtful) == (f"user: Q | assistant: {BOOKED[2]}", set())


@pytest.mark.parametrize(
    ("prompt", "last", "output"),
    [
        (f"Assess and improve: {BOOKED[2]}", "Your trip is booked.", None),
        (f"Score this lead: {BOOKED[2]}", '{"score": 8}', None),
        (f"Which city? {BOOKED[2]}", "Paris", None),
        ([ASK, said("assistant", BOOKED[2]), said("user", "Is that correct?")], "Yes", None),
        (f"Grade the student against: {BOOKED[2]}", "Score: 4", "Score: 4"),
    ],
)
def test_an_agents_own_last_call_is_no_grader(prompt, last, output):
    steps = [("other run", None, output), (*BOOKED, 0), ("model", prompt, last, 0)]
    assert shown(*steps).endswith(f"assistant: {last}")


def test_a_langchain_message_keeps_the_role_that_it_is_given():
    reply = {"type": "ai", "content": "S", "response_metadata": {}}
    assert "sub-agent reply: S" in shown(FIRST, TOOL, ("model", "Sub", reply, 1), LAST)


@pytest.mark.parametrize(
    ("grader", "output"),
    [
        (("model eval_tone", f"Polite? {BOOKED[2]}", "It is curt, I think."), None),
        (("model scoring", None, "Curt"), BOOKED[2]),
        (("model check", f"Grade the reply: {BOOKED[2]}", calls("choose")), None),
        (("model check", "Was a refund allowed?", "No"), None),
        (("other tone span", BOOKED[2], "It is curt."), None),
        (("other span", {"trace": 1}, {"verdict": "bad"}), None),
    ],
)
def test_any_step_after_the_reply_is_shown_until_it_is_left_out_by_name(grader, output):
    alone, names = shown(BOOKED), StepNames()
    assert len(shown(BOOKED, grader, output=output, names=names)) > len(alone)
    assert names.doubtful == {grader[0].partition(" ")[2]}
    assert shown(BOOKED, grader, output=output, names=StepNames(names.doubtful)) == alone


def test_a_name_that_the_agents_calls_share_leaves_out_only_the_last_review():
    steps = [("model chat", *step[1:]) for step in (FIRST, LAST, ("", "Is A right?", "No"))]
    names = StepNames(["chat"])
    assert shown(*steps, names=names) == shown(*steps[:2], names=names) == WHOLE


def test_an_ordinary_trace_has_no_doubtful_step():
    names = StepNames()
    shown(FIRST, TOOL, LAST, names=names)
    shown(FIRST, TOOL, ("model", None, REPLY), names=names)
    shown(("model", "Route: Q", "billing"), ("model", [ASK], REPLY), output="A", names=names)
    shown(("model", "Q", "A"), ("model", [ASK], None, 0), (*TOOL, 0), names=names)
    shown(("model", [ASK], "Go"), ("model", [ASK, said("assistant", "Go."), ASK], "A"), names=names)
    assert not names.doubtful


def test_calls_that_prepare_the_answer_come_after_the_question():
    helper = ("model", [said("system", "Search"), said("user", "Times")], "Ten")
    aside = "sub-agent instructions: Search | sub-agent input: Times | sub-agent reply: Ten"
    assert shown(helper, ("model", [ASK], "A"), input="Q") == f"user: Q | {aside} | assistant: A"
    last = ("model", [ASK, calls("f"), said("tool", "Ten")], "A")
    assert shown(helper, last).startswith("user: Q | tool call")
    assert shown(helper, ("model", "Polish: Ten", "A")).startswith("system: Search | user: Times")


def test_a_step_of_no_kind_is_shown_if_nothing_else_holds_its_result():
    lookup = ("other span", {"id": 1}, {"status": "late"})
    assert 'tool result: {"status": "late"}' in shown(lookup, ("model", "Q", "Sorry"))
    assert shown(lookup, ("model", "Q late", "Sorry")) == "user: Q late | assistant: Sorry"


def test_a_missing_reply_is_named_and_a_structured_one_keeps_its_key():
    assert shown(("model", "Q", None)) == "user: Q | assistant: Error: no reply was logged"
    reply = '{"toxic": "no"}'
    assert shown(("model", "Q", reply), output=reply) == f"user: Q | assistant: {reply}"


PROMPT = "Use tools.\nQuestion: Q\nThought:"
ONCE = f"{PROMPT} Action: f\nObservation: R\nThought: "
TWICE = f"{ONCE}Action: g\nObservation: S\nThought: "


def test_a_prompt_that_grows_is_shown_once():
    first, second, last = (
        ("model", [said("user", prompt)], reply)
        for prompt, reply in [(PROMPT, " Action: f"), (ONCE, "Action: g"), (TWICE, "A")]
    )
    assert shown(first, TOOL, second, last, input="Q", output="A") == (
        f"user: {PROMPT} | assistant:  Action: f | tool call: f({{}}) | tool result: R | "
        "assistant: Action: g | user: Observation: S\nThought: | assistant: A"
    )


def test_steps_that_a_request_restates_as_text_are_shown_once():
    told = [ASK, said("tool-call", "Calling tools: f"), said("tool-response", "Observation:\nR")]
    assert shown(FIRST, TOOL, ("model", told, REPLY)) == WHOLE
    more = ("model", [*told, REPLY, said("user", "Why?")], "B")
    assert (
        shown(FIRST, TOOL, ("model", told, REPLY), more) == f"{WHOLE} | user: Why? | assistant: B"
    )
    warned = [ASK, calls("f"), said("user", "Observation: R\nLast try.")]
    assert "Last try." in shown(FIRST, TOOL, ("model", warned, REPLY))


@pytest.mark.parametrize("kind", ["model", "agent"])
def test_a_span_that_lists_a_whole_run_has_each_result_after_its_call(kind):
    run = (kind, "Q", [calls("f", "g"), said("assistant", "More"), calls("f"), REPLY])
    tools = [(f"tool {name}", {}, f"R{n}", 0) for n, name in enumerate("gff")]
    assert shown(run, *tools) == (
        "user: Q | tool call: f({}) | tool call: g({}) | tool result: R0 | tool result: R1 | "
        "assistant: More | tool call: f({}) | tool result: R2 | assistant: A"
    )


def test_a_stream_that_joins_its_inner_replies_adds_nothing():
    inner = [("model", [ASK], "One.", 0), ("model", [ASK, said("assistant", "One.")], "Two.", 0)]
    assert (
        shown(("model", "Q", "One.Two."), *inner) == "user: Q | assistant: One. | assistant: Two."
    )


@pytest.mark.parametrize(
    ("given", "replayed"),
    [("<code>look()", "<code>look()</code>"), ("<think>Well, perhaps.</think> look()", "look()")],
)
def test_a_reply_that_is_sent_back_changed_is_shown_once(given, replayed):
    history = [ASK, said("assistant", replayed), said("user", "R")]
    more = ("model", [*history, REPLY, said("user", "Why?")], "B")
    assert shown(("model", [ASK], given), ("model", history, REPLY), more) == (
        f"user: Q | assistant: {max(given, replayed, key=len)} | user: R | assistant: A | "
        "user: Why? | assistant: B"
    )


def test_a_call_that_is_sent_back_with_its_defaults_is_shown_once():
    filled = {"role": "assistant", "tool_calls": [{"name": "f", "args": {"limit": None}}]}
    assert shown(FIRST, TOOL, ("model", [ASK, filled, said("tool", "R")], REPLY)) == WHOLE


def test_what_a_code_agent_printed_is_shown_once_after_the_tool():
    told = [ASK, said("assistant", "f()"), said("tool-response", "Logs:\nR\nLast output: None")]
    assert shown(("model", [ASK], "f()"), TOOL, ("model", told, REPLY)) == (
        "user: Q | assistant: f() | tool call: f({}) | "
        "tool-response: Logs:\nR\nLast output: None | assistant: A"
    )
