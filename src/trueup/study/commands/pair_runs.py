"""`init --pairs`: the outputs of several runs on the same inputs, as pairs to vote on."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from trueup.core.errors import InputError
from trueup.core.questions import digest
from trueup.data import images
from trueup.data.fields import field
from trueup.data.store.items import Run
from trueup.data.transcripts import messages, text
from trueup.data.values import Record
from trueup.study.state.without_text import no_text
from trueup.study.workspace import Workspace


class Pairs:
    """Shown columns that are alike in all the runs are the input. The rest are the response."""

    def __init__(self, study: Workspace, runs: Sequence[Run]) -> None:
        show, self.cluster = study.settings.items.show, study.settings.items.cluster
        by_input: dict[str, dict[str, Record]] = defaultdict(dict)
        for run in runs:
            if study.store.items.without_text(run):
                raise no_text(study, run)
            repeats = Counter[str]()
            for item in study.store.items.stream(run):
                key = item.id if study.settings.items.id else digest(field(item.record, show[0]))
                repeats[key] += 1
                by_input[f"{key} {repeats[key]}"][run.name] = item.record
        self.inputs = {key: own for key, own in by_input.items() if len(own) > 1}
        paired = {name for own in self.inputs.values() for name in own}
        for run in (run for run in runs if run.name not in paired):
            raise InputError(
                f"No other run has an input of {run.name!r}. Pairs need two or more runs whose "
                "items share an `id` or, without one, the first column of `show`."
            )
        differ = [name for name in show if self._differs(name)]
        if not differ:
            raise InputError("The runs show the same content. Add the output's column to `show`.")
        self.shared = [name for name in show if name not in differ]
        # A column with one value for each run, such as its system prompt, would give the run away.
        self.response = [name for name in differ if self._varies(name)] or differ
        self.runs = [run.name for run in runs]
        self.clustered = bool(self.cluster) or len(runs) > 2

    def _differs(self, name: str) -> bool:
        inputs = self.inputs.values()
        return any(len({digest(_value(r, name)) for r in own.values()}) > 1 for own in inputs)

    def _varies(self, name: str) -> bool:
        found = {
            (run, digest(_value(r, name))) for i in self.inputs.values() for run, r in i.items()
        }
        return len(found) > len({run for run, _ in found})

    def records(self) -> Iterator[Record]:
        """On each input, the runs stand in a random ring, and each meets its two neighbours."""
        for key, own in self.inputs.items():
            ring = Random(key).sample(sorted(own), len(own))
            group = field(own[min(own)], self.cluster) if self.cluster else key.rpartition(" ")[0]
            for place in range(len(ring) if len(ring) > 2 else 1):
                a, b = ring[place - 1], ring[place]
                record = {name: _value(own[a], name) for name in self.shared}
                record |= {"pair_id": f"p{digest(key, a, b)}", "input_id": group}
                record |= {"response_a": self._response(own[a]), "system_a": a}
                yield record | {"response_b": self._response(own[b]), "system_b": b}

    def _response(self, record: Record) -> Any:
        values = {name: _unnamed(_value(record, name)) for name in self.response}
        if len(values) == 1:
            return values[self.response[0]]
        chats = (messages(v) or [{"role": k, "content": text(v)}] for k, v in values.items())
        return [message for chat in chats for message in chat]


def _unnamed(value: Any) -> Any:
    """A transcript may say which model or agent wrote each reply."""
    if isinstance(value, list):
        return [*map(_unnamed, value)]
    if isinstance(value, dict) and value.get("role") == "assistant":
        return {key: own for key, own in value.items() if key not in ("name", "model")}
    return value


def _value(record: Record, name: str) -> Any:
    """With each image in place of its path, which the new study could not follow."""
    if not (found := images.copied(record)):
        return field(record, name)
    written = json.dumps(field(record, name))
    for source, uri in found.items():
        written = written.replace(json.dumps(source), json.dumps(uri))
    return json.loads(written)
