"""From the steps of a trace to one transcript. Every reader of traces uses this.

Each call to a model repeats the conversation so far, so only what is new in it is added. A
sub-agent's turns stand where it was called, under roles of their own. Graders are left out, and
the last word goes to the trace's own output, which is what the user got.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any

from trueup.data.logs import graders
from trueup.data.logs.calls import (
    ANSWERS,
    NO_REPLY,
    QUESTIONS,
    comparable,
    compared,
    plain,
    reply_messages,
    request_messages,
    role,
    tool_result,
    unpacked,
)
from trueup.data.logs.conversation import Conversation, of_role
from trueup.data.logs.long_calls import around_tools, in_parts
from trueup.data.logs.tree import Step, Tree, quotes
from trueup.data.messages import Message
from trueup.data.transcripts import CALL, RESULT, Turn, tool_name
from trueup.data.values import first, text

_OBJECT = re.compile(r"[A-Z]\w+\(\w+=|<[\w.]+ object|\w+=['\"]")  # as Python prints one
_ASIDE = {"system": "instructions", "user": "input", "assistant": "reply"}


def transcript(
    steps: list[Step], input: Any, output: Any, names: graders.StepNames
) -> list[Message] | None:
    """The conversation in a trace, or None. `input` and `output` are the whole trace's own."""
    if steps and all(step.kind == "embedding" for step in steps):
        return None
    known: dict[str, list[Turn]] = {}
    for step in steps:
        step.known = known
    tree = Tree(steps)
    steps = _in_order(steps)
    names.mark(tree, steps)
    guards = [step for step in steps if step.kind == "guardrail"]
    every, steps = steps, graders.agents_own(steps)
    # A trace may take its output from any step, even a grader's.
    grades = [unpacked(s.output) for s in {*every} - {*steps} if graders.is_marked(s) and s.output]
    if graders.only_grades(every) and (not output or unpacked(output) in grades):
        return None
    models = _innermost(tree, [s for s in steps if s.kind == "model" and (s.sent or s.said)])
    around = [*tree.above(models[-1])][::-1] if models else steps
    around = [step for step in around if step.kind in ("agent", "other", "guardrail")]
    if input is None:
        input = next((step.input for step in around if step.input), None)
    outputs = (output, *(step.output for step in around))
    output = next(
        (one for one in outputs if one not in (None, "", {}, []) and unpacked(one) not in grades),
        None,
    )
    _find_tools(tree, steps, models, [input, output])
    kept = {
        *models,
        *(s for s in steps if _is_tool(tree, s, models) or _is_sub_agent(tree, s, models)),
    }
    steps = [step for step in steps if step in kept]
    reply = _reply(output)
    doubtful = graders.doubtful(tree, steps, models, _words(reply))
    if not models:
        names.doubtful |= {step.name for step in doubtful.values()}
        whole = Step("", None, "model", "", 0, input, output)
        return _merged(tree, around_tools(whole, steps)) if any(whole.call) else None

    steps = in_parts(tree, steps)
    models = [step for step in steps if step.kind == "model"]
    final = next((step for step in reversed(models) if _gives(step.said, reply)), None)
    end = steps.index(final) + 1 if final and final is not models[-1] else len(steps)
    if guards:  # a reply that was refused and asked for again
        again = pairwise(models)
        refused = {a for a, b in again if a.sent == b.sent and not of_role(a.said, CALL)}
        steps, end = [s for s in steps if s not in refused], end - len(refused & {*steps[:end]})
    asked = request_messages(input) or plain("user", _named_text(input, QUESTIONS))
    start = _start(tree, steps[:end], asked)
    helpers = as_aside("sub-agent", _merged(tree, steps[:start]))
    chat = _with_question(_merged(tree, steps[start:end], helpers), asked, input)
    # A later call that is sent the reply reviews it in some way, and may give a verdict.
    reviews = {step for step in steps[end:] if quotes(step.sent, _words(reply)[-1].content)}
    chat += as_aside("side call", _merged(tree, tree.without(steps[end:], reviews)))
    names.doubtful |= {doubtful[step].name for step in tree.without([*doubtful], reviews)}
    if final is None:
        chat = _with_reply(chat, reply, output, guarded=bool(guards))
    if not output:  # only the guardrails' own output tells whether they replaced the reply
        later = (guard for guard in guards if guard.start >= models[-1].start)
        chat += [message for guard in later for message in plain("guardrail", guard.output)]
        if not models[-1].said:
            chat.append({"role": "assistant", "error": models[-1].error or NO_REPLY})
    return chat or None


def _in_order(steps: list[Step]) -> list[Step]:
    """By start time. Of calls that start together, the one with the longer request is later."""
    ordered = []
    for _, group in groupby(sorted(steps, key=lambda step: step.start), lambda step: step.start):
        tied = list(group)
        calls = [step for step in tied if step.kind == "model" and step.sent]
        by_length = iter(sorted(calls, key=lambda step: len(step.sent)))
        ordered += [next(by_length) if step in calls else step for step in tied]
    return ordered


def _innermost(tree: Tree, models: list[Step]) -> list[Step]:
    """A call that two layers of software both logged counts once."""
    inner: dict[Step, list[Step]] = {step: [] for step in models}
    for step in models:
        for outer in tree.above(step):
            if outer.kind == "tool":
                break
            inner.get(outer, []).append(step)
    kept: list[Step] = []
    for step in models:
        said = [turn for one in inner[step] for turn in one.said]
        joined = _squeezed("".join(turn.content for turn in of_role(said, "assistant")))
        repeated = inner[step] and all(
            turn in said or _squeezed(turn.content) == joined for turn in step.said
        )
        twin = kept and step.sent and (step.sent, step.said) == (kept[-1].sent, kept[-1].said)
        if not repeated and not twin:
            kept.append(step)
    return kept


def _find_tools(tree: Tree, steps: list[Step], models: list[Step], ends: list[Any]) -> None:
    """A tool may be logged as a step of no special kind.

    It has the name that a model asked for, or else a result that is shown nowhere else.
    """
    parents = {step.parent for step in steps}
    said = [turn for model in models for turn in model.said]
    shown = {*said, *(turn for model in models for turn in model.sent)}
    shown |= {Turn("", words) for end in ends for words in _texts(unpacked(end))}
    reply = _words(_reply(ends[-1]))
    askers = {tool_name(turn): model for model in models for turn in of_role(model.said, CALL)}
    for step in steps:
        asker = askers.get(step.name) if step.kind == "other" else None
        if asker and step not in tree.above(asker):
            step.kind = "tool"
        elif step.untyped and step.id not in parents and step.input and step.output:
            if any(up.kind == "tool" for up in tree.above(step)) or request_messages(step.input):
                continue
            is_late = not models or step.start >= models[-1].start
            if is_late and reply and quotes([Turn("", text(step.input))], reply[-1].content):
                continue  # it is sent what the user got, and may give a verdict
            result = max(_texts(unpacked(step.output)), key=len, default=text(step.output))
            if not quotes(shown, result):
                step.kind = "tool"


def _start(tree: Tree, steps: list[Step], asked: list[Message]) -> int:
    """Where the conversation with the user starts, after any calls that only prepare for it."""
    models = [
        s for s in steps if s.kind == "model" and not any(up in steps for up in tree.above(s))
    ]
    if len(models) < 2:
        return 0
    question = of_role((turn for message in asked for turn in compared(message)), "user")[-1:]
    last = models[-1]
    rules, users = of_role(last.sent, "system"), of_role(last.sent, "user")
    results = of_role(last.sent, RESULT)
    main = next(
        model
        for model in models
        if model is last
        or not {*model.said, *of_role(model.sent, "user")}.isdisjoint([*last.sent, *question])
        or not of_role(model.sent, "user")
        or any(t.content.startswith(model.sent[-1].content) for t in users)  # a prompt that grows
        or (rules and of_role(model.sent, "system") == rules)
    )
    before = models[: models.index(main)]
    used = any(quotes(results, turn.content) for model in before[-1:] for turn in model.said)
    is_asked = question and any(
        quotes(model.sent, question[0].content) for model in models[len(before) :]
    )
    return steps.index(main) if before and users and (is_asked or used) else 0


def _is_sub_agent(tree: Tree, step: Step, models: list[Step]) -> bool:
    """Whether it works for the agent that replies, in a conversation of its own."""
    if step.kind != "agent" or not models:
        return False
    replier = next((up for up in tree.above(models[-1]) if up.kind == "agent"), None)
    if replier is None or replier not in tree.above(step):
        return False
    inner = {model for model in models if step in tree.above(model)}
    said = {turn for model in inner for turn in model.said}
    return bool(inner) and all(said.isdisjoint(m.sent) for m in models if m not in inner)


def _is_tool(tree: Tree, step: Step, models: list[Step]) -> bool:
    if step.kind == "tool":
        return not any(up.kind == "tool" and up.name == step.name for up in tree.above(step))
    if step.kind != "retriever" or any(up.kind == "tool" for up in tree.above(step)):
        return False
    found = max(_texts(unpacked(step.output)), key=len, default="")  # often put in the prompt
    return bool(found) and not _mentions((turn for one in models for turn in one.sent), found)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)


def _mentions(turns: Iterable[Turn], words: str) -> bool:
    wanted = comparable(Turn("", words)).content
    return any(wanted in turn.content for turn in turns)


def _merged(tree: Tree, steps: list[Step], helpers: Iterable[Message] = ()) -> list[Message]:
    """Calls to models and tools as one conversation. `helpers` come after its question."""
    conversation = Conversation()
    conversation.add_aside([*helpers])
    for step, inner in _nested(tree, steps):
        aside = as_aside("sub-agent", _merged(tree, inner)) if inner else []
        if step is None or step.kind == "agent":
            conversation.add_aside(aside)
        elif step.kind == "model":
            conversation.add_call(step)
        else:
            used = {"name": step.name, "arguments": unpacked(step.input)}
            result = [{"name": step.name} | m for m in tool_result(step.output, step.error)]
            conversation.add_tool(used, aside, result)
    return conversation.finished()


def _nested(tree: Tree, steps: list[Step]) -> Iterator[tuple[Step | None, list[Step]]]:
    """The agent's own steps, each with those inside it. A sub-agent in no tool comes with None."""
    inside: dict[Step, list[Step]] = {step: [] for step in steps}
    own: list[Step] = []
    for step in steps:
        tools = [up for up in tree.above(step) if up in inside and up.kind != "model"]
        (inside[tools[-1]] if tools else own).append(step)
    if "model" in {step.kind for step in steps} - {step.kind for step in own}:
        yield from _nested(tree, [s for s in steps if not inside[s]])  # the agent runs as a tool
        return
    at = 0
    while at < len(own):
        step = own[at]
        yield step, inside[step]
        between = own[at + 1 : _resumed(own, at)]
        at += len(between) + 1
        asked = Counter(map(tool_name, of_role(step.said, CALL))) if between else Counter()
        aside: list[Step] = []
        for other in between:
            if other.kind != "model" and (asked[other.name] > 0 or not aside):
                asked[other.name] -= 1
                yield None, aside
                yield other, inside[other]
                aside = []
            else:
                aside += [other, *inside[other]]
        yield None, aside


def _resumed(steps: list[Step], at: int) -> int:
    """Where a model that asked for a tool goes on. What runs until then is not its reply."""
    if steps[at].kind != "model" or not (asked := of_role(steps[at].said, CALL)):
        return at + 1
    models = [n for n in range(at + 1, len(steps)) if steps[n].kind == "model"]
    for n in models:
        if asked[0] in steps[n].sent:
            return n
        if not steps[n].sent or steps[n].sent == steps[at].sent:  # more of the same reply
            break
    return at + 1


def as_aside(name: str, chat: list[Message]) -> list[Message]:
    """With roles that cannot be taken for the user's or the agent's own."""
    return [m | {"role": f"{name} {_ASIDE[role(m)]}"} if role(m) in _ASIDE else m for m in chat]


def _named_text(value: Any, keys: tuple[str, ...]) -> str | None:
    """The text that a trace's input or output is, or holds under a usual name."""
    value = unpacked(value)
    while isinstance(value, dict):
        only = next(iter(value.values())) if len(value) == 1 and "status" not in value else None
        value = first(value, *keys) or only
    return value if isinstance(value, str) and not _OBJECT.match(value) else None


def _reply(output: Any) -> list[Message]:
    """What the user got, if the trace's output says so."""
    if chat := reply_messages(output):
        return chat[-1:] if of_role(compared(chat[-1]), "assistant") else []
    return plain("assistant", _named_text(output, ANSWERS))


def _words(reply: list[Message]) -> list[Turn]:
    return [turn for message in reply for turn in of_role(compared(message), "assistant")]


def _gives(said: list[Turn], reply: list[Message]) -> bool:
    return any(words in said for words in _words(reply)[-1:])


def _with_question(chat: list[Message], asked: list[Message], input: Any) -> list[Message]:
    """With what the user wrote, where no call to a model holds it."""

    def shown() -> Iterator[Turn]:  # lazily, since the question is nearly always among the first
        return (turn for message in chat for turn in compared(message) if turn.role != CALL)

    if not asked and not any(turn.role == "user" for turn in shown()):
        asked = plain("user", input)
    missing = [m for m in asked if not all(_mentions(shown(), t.content) for t in compared(m))]
    missing = [m for m in missing if all(t.role not in (CALL, RESULT) for t in compared(m))]
    at = next((n for n, message in enumerate(chat) if role(message) != "system"), len(chat))
    return [*chat[:at], *missing, *chat[at:]]


def _with_reply(
    chat: list[Message], reply: list[Message], output: Any, *, guarded: bool
) -> list[Message]:
    """With a trace's output that no model wrote. The model's last words were then a draft."""
    last = compared(chat[-1]) if chat else []
    draft = last[0].content if [turn.role for turn in last] == ["assistant"] else None
    whole = [
        comparable(Turn("assistant", one))
        for one in (text(unpacked(output)), *_texts(unpacked(output)))
    ]
    if not reply:
        known = reply_messages(output) or (draft and _mentions(whole, draft))
        return chat if known else chat + plain("output", output)
    spoken = "".join(t.content for m in chat for t in of_role(compared(m), "assistant"))
    words = "".join(turn.content for turn in compared(reply[0]))
    if draft is None:
        return chat + reply
    if draft == whole[0].content or (
        len(words) > len(draft) and _squeezed(spoken).endswith(_squeezed(words))
    ):
        return chat  # the same JSON, or several replies joined
    return [*chat[:-1], *([] if guarded else [chat[-1] | {"role": "draft"}]), *reply]


def _squeezed(words: str) -> str:
    return "".join(words.split())
