"""A logged call that spans several turns, as a streamed call or a whole agent's run does.

It starts before its tools and inner calls, but each part of its reply comes after some of them.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise, takewhile

from trueup.data.logs.calls import Call
from trueup.data.logs.conversation import of_role
from trueup.data.logs.tree import Step, Tree, quotes
from trueup.data.messages import Message
from trueup.data.transcripts import CALL, RESULT, tool_name


def in_parts(tree: Tree, steps: list[Step]) -> list[Step]:
    """The steps, with each such call split into parts that stand where they were said."""
    inside: dict[Step, list[Step]] = defaultdict(list)
    for step in steps:
        for outer in tree.above(step):
            inside[outer].append(step)

    def is_call(step: Step) -> bool:
        return step.kind == "model" and not any(up.kind == "tool" for up in tree.above(step))

    for step in [step for step in steps if step.kind == "model" and step.said]:
        if not inside[step] and len(_turns(step)) == 1:
            continue
        later = steps[steps.index(step) + 1 :]
        during = [one for one in steps if one in inside[step]]
        during = during or [*takewhile(lambda one: not is_call(one), later)]
        following = next((one.sent for one in later if is_call(one) and one not in during), [])
        if any(map(is_call, during)):
            parts = _after_inner_calls(step, during)
        elif any(a == step.said[-1] and b.role == RESULT for a, b in pairwise(following)):
            continue  # the next request shows that the results came after all of it
        else:
            parts = around_tools(step, during)
        at = min(map(steps.index, [step, *during]))
        steps = [*steps[:at], *parts, *(s for s in steps[at:] if s not in {step, *during})]
    return steps


def around_tools(step: Step, during: list[Step]) -> list[Step]:
    """The call's parts, with each tool after the part that asks for it."""
    calls = _turns(step)
    if len(calls) == 1 and not of_role(step.said, CALL):  # the tools ran before the last message
        calls = [Call(step.call.sent, step.call.said[:-1]), Call([], step.call.said[-1:])]
    waiting = [_part(step, call) for call in calls]
    ordered: list[Step] = []
    asked: Counter[str] = Counter()
    for one in during:
        while waiting and (not ordered or (asked[one.name] < 1 and one.name in _asked(waiting))):
            asked += _asked(waiting[:1])
            ordered.append(waiting.pop(0))
        asked[one.name] -= 1
        ordered.append(one)
    return ordered + waiting


def _turns(step: Step) -> list[Call]:
    """Its reply, cut after each request for tools. The next part was sent any listed results."""
    calls = [Call(step.call.sent, [])]
    for message in step.call.said:
        roles = {turn.role for turn in step.turns(message)}
        last = [turn for one in calls[-1].said[-1:] for turn in step.turns(one)]
        if of_role(last, CALL) and roles != {CALL}:
            calls.append(Call([], []))
        answers = roles == {RESULT} and len(calls) > 1 and not calls[-1].said
        (calls[-1].sent if answers else calls[-1].said).append(message)
    return calls


def _after_inner_calls(step: Step, during: list[Step]) -> list[Step]:
    """The inner calls, and then what only the outer one logged of the reply."""
    inner = [one for one in during if one.kind == "model"]
    reviews = any(one.said and quotes(one.sent, step.said[-1].content) for one in inner)
    if step.said[-1].role != "assistant" or reviews:
        return [step, *during]  # they follow from its reply
    known = {turn for one in inner for turn in (*one.sent, *one.said)}
    shown = (CALL, RESULT) if any(one.kind == "tool" for one in during) else ()

    def is_new(message: Message) -> bool:
        return any(turn not in known and turn.role not in shown for turn in step.turns(message))

    request = [] if any(one.sent for one in inner) else [_part(step, Call(step.call.sent, []))]
    said = [*filter(is_new, step.call.said)]
    return [*request, *during, *([_part(step, Call([], said))] if said else [])]


def _part(step: Step, call: Call) -> Step:
    part = replace(step)
    part.call = call
    return part


def _asked(parts: list[Step]) -> Counter[str]:
    return Counter(tool_name(turn) for part in parts for turn in of_role(part.said, CALL))
