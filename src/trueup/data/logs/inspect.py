"""Inspect logs, as JSON or as `.eval` archives. An item is one epoch of one sample."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trueup.core.errors import InputError
from trueup.data import limits
from trueup.data.fields import field
from trueup.data.logs.calls import call
from trueup.data.logs.steps import as_aside
from trueup.data.messages import Message
from trueup.data.transcripts import turns
from trueup.data.values import Record, Row, decode, text

_SAMPLE = re.compile(r"samples/(.*)_epoch_(\d+)\.json", re.DOTALL)
_REFERENCE = re.compile(r"(?:attachment|tc)://(.*)")
_NO_GRADE = "Grade not found in model output"


def fits(entry: Record) -> bool:
    return isinstance(header := entry.get("eval"), dict) and header.keys() >= {"task", "model"}


def read(logs: Iterator[Row]) -> Iterator[Row]:
    samples = ((log["eval"], sample) for _, log in logs for sample in log.get("samples") or ())
    yield from enumerate((_item(*pair) for pair in samples), 1)


def archive_logs(path: Path) -> Iterator[Row]:
    """An archive as JSON logs of one sample each, so that only one is in memory at a time."""
    from trueup.data import archives

    with archives.opened(path) as archive:

        def member(name: str) -> Any:
            size = archive.getinfo(name).file_size
            limits.check_size(size, limits.DOCUMENT, name, "Log it without images.")
            try:
                return decode(archive.read(name).decode().strip())[0]
            except ValueError as error:
                raise InputError(f"{name} in the archive cannot be read: {error}") from None

        names = set(archive.namelist())  # a sample that was retried is there twice
        header = member("header.json" if "header.json" in names else "_journal/start.json")
        if not isinstance(header, dict) or not fits(header):
            raise InputError("its header is not an Inspect log's. Unpack it, and name one file.")
        for name in names:
            if name.startswith("samples/") and name[-1] != "/" and not _SAMPLE.fullmatch(name):
                raise InputError(
                    f"{name} is stored in a layout that trueup does not know. "
                    "Convert the log with `inspect log convert --to json`."
                )
        found = filter(None, map(_SAMPLE.fullmatch, names))
        ordered = sorted(found, key=lambda name: (int(name[2]), name[1].zfill(20)))
        for number, match in enumerate(ordered, 1):
            yield number, {"eval": header["eval"], "samples": [member(match[0])]}


def _verdict(score: Record) -> Record:
    if history := score.get("history"):  # a person edited it, or with one entry gave it
        score = history[0] if len(history) > 1 and not history[0].get("provenance") else {}
    reason = score.get("explanation") or score.get("reason")
    # Older versions record a grade that could not be read as incorrect.
    unread = text(reason).startswith(_NO_GRADE) or field(score, "metadata.unscored_reason")
    unread = unread or score.get("reason") in ("grader_failed", "scoring_failed")
    value = None if unread else score.get("value")
    return {"value": value, "reason": reason, "answer": score.get("answer")}


def _edited(score: Record) -> bool:
    """Whether a person set its value, and not only its explanation or metadata."""
    edits = score.get("history") or []
    return any(edit.get("value", "UNCHANGED") != "UNCHANGED" for edit in edits[1:] or edits)


def _item(header: Record, sample: Record) -> Record:
    attachments = sample.get("attachments") or {}

    def whole(value: Any) -> Any:
        """Long texts are stored once, and referred to."""
        if isinstance(value, dict):
            return {key: whole(child) for key, child in value.items()}
        if isinstance(value, list):
            return [whole(child) for child in value]
        reference = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
        return attachments.get(reference[1], value) if reference else value

    epoch = int(sample.get("epoch", 1))
    scores = sample.get("scores") or {}
    labels = {name: {"value": one.get("value")} for name, one in scores.items() if _edited(one)}
    output = field(sample, "output.completion") or field(sample, "output.choices.0.message.content")
    item = {
        "id": sample["id"] if epoch == 1 else f"{text(sample['id'])}_epoch_{epoch}",
        "sample": sample["id"],
        "epoch": epoch,
        "task": header["task"],
        "model": header["model"],
        "input": sample.get("input"),
        "choices": sample.get("choices"),
        "target": sample.get("target"),
        "output": output,
        "messages": _with_sub_agents(sample.get("messages") or [], sample) or None,
        "scores": {name: _verdict(score) for name, score in scores.items()},
        **({"labels": labels} if labels else {}),
        "metadata": sample.get("metadata"),
        "error": field(sample, "error.message"),
    }
    item = {name: whole(value) for name, value in item.items()}
    return item | {"messages": _with_output(item)}


def _with_sub_agents(chat: list[Message], sample: Record) -> list[Message]:
    """An agent that ran as a tool has its turns only in the events. They go before its result."""
    events = sample.get("events") or ()
    agents = {one["id"]: one for one in events if one.get("agent_span_id")}
    if not agents:
        return chat
    parents = {one["id"]: one.get("parent_id") for one in events if one["event"] == "span_begin"}
    last: dict[str, Record] = {}  # each span's last call to a model, which holds the earlier ones
    for event in events:
        span = event.get("span_id") if event["event"] == "model" else None
        while span and last.get(span) is not event:
            last[span], span = event, parents.get(span)
    stored = field(sample, "events_data.messages") or []

    def expanded(chat: list[Message]) -> Iterator[Message]:
        for message in chat:
            tool = agents.pop(message.get("tool_call_id"), {})
            handoff = text(tool.get("function")).startswith("transfer_to_")  # already in the chat
            if not handoff and (event := last.get(tool.get("agent_span_id", ""))):
                sent = [
                    m for start, end in event.get("input_refs") or () for m in stored[start:end]
                ]
                sent, said = call(sent or event["input"], event.get("output"))
                yield from as_aside("sub-agent", [*expanded(sent), *said])
            yield message

    return list(expanded(chat))


def _with_output(item: Record) -> Any:
    """The messages, and after them an output that a solver set without a message."""
    output = item["output"]
    if not isinstance(output, str) or not output.strip():
        return item["messages"]
    if any(output.strip() in turn.content for turn in turns(item, ["messages"])):
        return item["messages"]
    chat = item["messages"] or call(item["input"], None).sent
    return [*chat, {"role": "assistant", "content": output}]
