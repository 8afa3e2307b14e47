"""Sessions of Claude Code and Codex, with one event a line. An item is one session."""

from collections import defaultdict
from collections.abc import Iterator

from trueup.data.fields import field
from trueup.data.logs.steps import as_aside
from trueup.data.messages import Message
from trueup.data.values import Record, Row, first, text


def fits_claude(entry: Record) -> bool:
    """A saved session, or what `--output-format stream-json` prints."""
    linked = entry.keys() & {"parentUuid", "parent_tool_use_id"}
    spoken = entry.get("type") in ("user", "assistant") and isinstance(entry.get("message"), dict)
    return bool(spoken and linked and entry.keys() & {"sessionId", "session_id"})


def read_claude(entries: Iterator[Row]) -> Iterator[Row]:
    sessions: dict[str, dict[str, Record]] = defaultdict(dict)
    for number, entry in entries:
        if key := first(entry, "sessionId", "session_id"):
            entry.pop("toolUseResult", None)  # a second copy of the result
            sessions[key].setdefault(entry.get("uuid") or f"row {number}", entry)
    items = (_claude_item(key, [*lines.values()]) for key, lines in sessions.items())
    yield from enumerate((item for item in items if item["messages"]), 1)


def _claude_item(key: str, lines: list[Record]) -> Record:
    threads: dict[str, list[Record]] = defaultdict(list)  # the main one, and each sub-agent's
    thread_of: dict[str | None, str] = {}
    main: list[Record] = []
    for line in _not_rewound(lines):
        thread = line.get("parent_tool_use_id") or ""
        if line.get("isSidechain"):
            thread = line.get("agentId") or thread_of.get(line.get("parentUuid")) or line["uuid"]
            thread_of[line["uuid"]] = thread
        if not threads[thread] or not thread:  # a sub-agent's first line stands for all of them
            main.append(line | {"thread": thread})
        threads[thread].append(line)
    for line in [line for line in main if line["thread"] and line.get("timestamp")]:
        main.remove(line)  # its own file may have been joined before or after the session's
        later = (n for n, one in enumerate(main) if text(one.get("timestamp")) > line["timestamp"])
        main.insert(next(later, len(main)), line)
    chat: list[Message] = []
    for line in main:
        own = threads[line["thread"]] if line["thread"] else [line]
        said = [message for one in own for message in _claude_message(one)]
        chat += as_aside("sub-agent", said) if line["thread"] and threads[""] else said
    models = (field(line, "message.model") for line in threads[""] or lines)
    return {
        "id": key,
        "timestamp": next((line["timestamp"] for line in lines if line.get("timestamp")), None),
        "model": next((model for model in models if model not in (None, "<synthetic>")), None),
        "messages": chat,
    }


def _not_rewound(lines: list[Record]) -> Iterator[Record]:
    """A user who edits a prompt leaves the old one, and all that followed it, in the file."""
    prompts = [line for line in lines if _is_prompt(line) and line.get("parentUuid")]
    latest = {line["parentUuid"]: line for line in prompts}
    gone = {line["uuid"] for line in prompts if latest[line["parentUuid"]] is not line}
    for line in lines:
        if first(line, "parentUuid", "logicalParentUuid") in gone:
            gone.add(line["uuid"])
        if line.get("uuid") not in gone:
            yield line


def _is_prompt(line: Record) -> bool:
    typed = line.get("type") == "user" and not line.get("isMeta") and not line.get("isSidechain")
    return typed and not field(line, "message.content.0.tool_use_id")


def _claude_message(line: Record) -> list[Message]:
    if field(line, "attachment.type") == "queued_command":  # typed while the agent worked
        return [{"role": "user", "content": field(line, "attachment.prompt")}]
    content = field(line, "message.content")
    if not content:
        return []
    speaker = field(line, "message.role") or line["type"]
    added = line.get("isMeta") or line.get("isCompactSummary")  # by the program, in the user's name
    return [{"role": "system" if added else speaker, "content": content}]


def fits_codex(entry: Record) -> bool:
    kinds = ("session_meta", "response_item")
    return entry.get("type") in kinds and isinstance(entry.get("payload"), dict)


def read_codex(entries: Iterator[Row]) -> Iterator[Row]:
    yield from enumerate((item for item in _codex_sessions(entries) if item["messages"]), 1)


def _codex_sessions(entries: Iterator[Row]) -> Iterator[Record]:
    """Events repeat the response items, so they are not shown."""
    item: Record = {"id": None, "timestamp": None, "model": None, "messages": []}
    turns: list[int] = []  # where each of the user's turns starts
    source = None
    for _, entry in entries:
        kind, payload, chat = entry["type"], entry.get("payload") or {}, item["messages"]
        if kind == "session_meta" and payload["id"] != item["id"]:
            if payload["id"] == source:  # a fork repeats the first line of the session it copies
                source = None
                continue
            source = payload.get("forked_from_id")
            yield item
            item = {"id": payload["id"], "timestamp": entry.get("timestamp"), "model": None}
            item["messages"], turns = [], []
        elif kind == "turn_context":
            item["model"] = payload.get("model")
        elif kind == "compacted" and payload.get("message"):
            chat.append({"role": "system", "content": payload["message"]})
        elif kind == "response_item" and payload.get("type") != "ghost_snapshot":
            source = None
            turns += [len(chat)] if payload.get("role") == "user" else []
            chat.append({key: v for key, v in payload.items() if key != "encrypted_content"})
        elif payload.get("type") == "thread_rolled_back" and turns and payload["num_turns"]:
            del chat[turns[-payload["num_turns"] :][0] :], turns[-payload["num_turns"] :]
    yield item
