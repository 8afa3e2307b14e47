"""A conversation, built from calls that each repeat some of what came before."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from trueup.data.logs.calls import Call, comparable, compared, role
from trueup.data.logs.tree import Step, quotes
from trueup.data.messages import Message
from trueup.data.transcripts import CALL, REASONING, RESULT, Turn, message_turns, tool_name
from trueup.data.values import Record

_LABEL = re.compile(r"\A\w+( \w+)?:\s*")  # such as "Observation:"
_PRINTED = "tool-response"
_RESTATING = ("user", "tool-call", _PRINTED)


def of_role(turns: Iterable[Turn], role: str) -> list[Turn]:
    return [turn for turn in turns if turn.role == role]


class _Entry(NamedTuple):
    message: Message  # empty for one that only restates others
    turns: list[Turn]  # as they are compared; none for a message that no later call repeats
    said: bool = False  # by the model, in this trace


class _Tool(NamedTuple):
    used: Record | None  # its name and arguments; None for a sub-agent that ran in no tool
    aside: list[Message]
    result: list[Message]


class Conversation:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._tools: list[_Tool] = []  # run since the last call, which may yet repeat their results
        self._unclaimed: Counter[Turn] = Counter()  # repeated results with no tool's step so far
        self._asked: Counter[str] = Counter()  # tools that the model asked for, by name
        self._last = Call([], [])

    def add_tool(self, used: Record, aside: list[Message], result: list[Message]) -> None:
        self._tools.append(_Tool(used, aside, result))

    def add_aside(self, aside: list[Message]) -> None:
        if aside:
            self._tools.append(_Tool(None, aside, []))

    def add_call(self, step: Step) -> None:
        call, started = step.call, bool(self._entries)
        self._match_replays(call.sent, step.request)
        new = self._insert_history(call.sent, step.request)
        new = [entry._replace(message=self._new_part(entry)) for entry in new]
        self._last = call
        turns = [turn for entry in new for turn in entry.turns]
        self._asked.update(map(tool_name, of_role(turns, CALL) if started else ()))
        before, after = self._tool_entries(new, by_count=started)
        if not started and new:  # nothing comes before the first question
            before, after = [], before + after
        said = [_Entry(message, step.turns(message), said=True) for message in call.said]
        self._entries += [*before, *new, *after, *said]
        self._asked.update(tool_name(t) for entry in said for t in of_role(entry.turns, CALL))

    def finished(self) -> list[Message]:
        before, after = self._tool_entries([], by_count=False)
        return [entry.message for entry in (*self._entries, *before, *after) if entry.message]

    def _new_part(self, entry: _Entry) -> Message:
        """Some agents tell the model its earlier steps as text, and those are shown already."""
        message = entry.message
        if not self._last.said or any(turn.role not in _RESTATING for turn in entry.turns):
            return message
        if role(message) == "tool-call":  # smolagents' account of the last reply
            return {}
        whole = _text([message])
        words = _after(whole, [_text(self._last.sent[-1:]), _text(self._last.said)])
        results = [_text(tool.result) for tool in self._tools if tool.result]
        rest = _after(whole if words is None else words, results) if results else words
        if rest is not None and not _LABEL.sub("", rest):
            return {}
        return message if words is None else {"role": message["role"], "content": words}

    def _match_replays(self, sent: list[Message], request: list[list[Turn]]) -> None:
        """An agent may trim or extend a reply before it sends it back. It is still that reply."""
        known = {turn for entry in self._entries for turn in entry.turns}
        unsent = known - {turn for turns in request for turn in turns}
        goes_on = False  # the turn before is a known one
        for message, turns in zip(sent, request, strict=True):
            for turn in turns:
                if turn not in known and turn.role in ("assistant", CALL):
                    goes_on = self._respell(message, turn, unsent, goes_on=goes_on)
                else:
                    goes_on = turn in known and turn.role != "system"

    def _respell(self, message: Message, new: Turn, unsent: set[Turn], *, goes_on: bool) -> bool:
        for place, entry in reversed([*enumerate(self._entries)]):
            for old in of_role(entry.turns, new.role) if entry.said else ():
                short, long = sorted((old, new), key=lambda turn: len(turn.content))
                if new.role == CALL:
                    same = goes_on and tool_name(old) == tool_name(new)
                else:
                    near = goes_on or 2 * len(short.content) >= len(long.content)
                    same = near and quotes([long], short.content)
                if same and old in unsent:
                    unsent.remove(old)
                    shown = entry.message
                    if long is new and new.role != CALL and type(shown.get("content")) is str:
                        words = (t for t in message_turns(message) if comparable(t) == new)
                        shown = shown | {"content": next(words).content}
                    turns = [new if turn == old else turn for turn in entry.turns]
                    self._entries[place] = _Entry(shown, turns, said=True)
                    return True
        return False

    def _insert_history(self, sent: list[Message], request: list[list[Turn]]) -> list[_Entry]:
        """Insert what is new before a known message, and give what is new after the last one."""
        places: dict[Turn, deque[int]] = defaultdict(deque)
        for place, entry in enumerate(self._entries):
            for turn in entry.turns:
                places[turn].append(place)
        inserted: dict[int, list[_Entry]] = defaultdict(list)
        new: list[_Entry] = []
        # What follows a reply cannot be a copy of what came before that reply.
        replied = self._last_reply() if self._only_new(request) else -1
        goes_on = any(turn in places for turns in request for turn in turns)
        instructed = goes_on and any(turn.role == "system" for turn in places)
        changed: list[_Entry] = []  # instructions, which stand before the reply that follows them
        for message, turns in zip(sent, request, strict=True):
            found = [
                self._take(places[turn], -1 if turn.role == "system" else replied) for turn in turns
            ]
            known = [place for place in found if place is not None]
            if not known:
                if turns or not self._entries:
                    is_change = instructed and role(message) == "system"
                    (changed if is_change else new).append(_Entry(message, turns))
                continue
            if turns[0].role != "system":
                inserted[min(known)] += new
                new = []
            replied = max([replied, *(place for place in known if self._entries[place].said)])
            missing = {turn for turn, place in zip(turns, found, strict=True) if place is None}
            for turn in message_turns(message) if missing else ():
                if comparable(turn) in missing:
                    new.append(_Entry(turn._asdict(), [comparable(turn)]))
        self._entries = [
            one for place, entry in enumerate(self._entries) for one in (*inserted[place], entry)
        ]
        return new + changed

    def _last_reply(self) -> int:
        return max((place for place, entry in enumerate(self._entries) if entry.said), default=-1)

    def _only_new(self, request: list[list[Turn]]) -> bool:
        """Whether the same agent was sent no history, as when the provider keeps it."""
        known = [turn for entry in self._entries for turn in entry.turns]
        opening = of_role(known, "user")[:1]
        return all(
            turn in known
            if turn.role == "system"
            else turn.role in ("user", RESULT) and turn not in opening
            for turns in request
            for turn in turns
        )

    @staticmethod
    def _take(places: deque[int], earliest: int) -> int | None:
        while places and places[0] < earliest:
            places.popleft()
        return places.popleft() if places else None

    def _tool_entries(
        self, new: list[_Entry], *, by_count: bool
    ) -> tuple[list[_Entry], list[_Entry]]:
        """The waiting tools' calls and results that no call holds: before and after the new turns.

        A request may spell a result otherwise than the tool did, so results are also matched
        `by_count`. A tool that the program ran by itself comes after the user's new turn.
        """
        repeated = of_role((turn for entry in new for turn in entry.turns), RESULT)
        # A code agent tells the model what its tools printed, though no call asked for them.
        printed = of_role((t for entry in new if entry.message for t in entry.turns), _PRINTED)
        unmatched = Counter(repeated) + self._unclaimed  # clocks can put a tool after the next call
        held = []
        for tool in self._tools:
            turn = next((turn for message in tool.result for turn in compared(message)), None)
            held.append(turn is not None and unmatched[turn] > 0)
            if turn is not None and held[-1]:
                unmatched[turn] -= 1
        spare = (unmatched & Counter(repeated)).total() if by_count else 0
        self._unclaimed = unmatched if by_count else Counter()
        before: list[_Entry] = []
        after: list[_Entry] = []
        for (used, aside, result), is_held in zip(self._tools, held, strict=True):
            entries = [_Entry(message, []) for message in aside]
            asked = used is None or self._asked[used["name"]] > 0
            if used is not None:
                if not is_held and spare and (asked or not +self._asked):
                    is_held, spare = True, spare - 1
                if asked:
                    self._asked[used["name"]] -= 1
                elif not is_held:
                    request = {"role": "assistant", "tool_calls": [used]}
                    entries.insert(0, _Entry(request, compared(request)))
                if not is_held and not quotes(printed, _text(result)):
                    entries += [_Entry(message, compared(message)) for message in result]
            (before if asked or is_held or printed else after).extend(entries)
        self._tools = []
        return before, after


def _text(chat: list[Message]) -> str:
    """The words of these messages. None are given if they hold an image, which text would lose."""
    turns = [turn for message in chat for turn in message_turns(message) if turn.role != REASONING]
    attached = any(turn.attachments for turn in turns)
    return "" if attached else "\n".join(turn.content for turn in turns).strip()


def _after(words: str, parts: list[str]) -> str | None:
    """What follows the parts, if the words start with them. A label may come before each."""
    for part in parts:
        words = words if words.startswith(part) else _LABEL.sub("", words)
        if not part or not words.startswith(part):
            return None
        words = words[len(part) :].lstrip()
    return words
