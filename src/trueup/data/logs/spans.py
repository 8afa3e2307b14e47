"""One OpenTelemetry span as a step of a trace, whichever convention names its attributes.

Messages are in `gen_ai.input.messages` and `gen_ai.output.messages`, in the indexed attributes
`gen_ai.prompt.N.*` and `gen_ai.completion.N.*`, in one event each, or under a library's own names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from trueup.data.logs import openinference
from trueup.data.logs.attributes import nested
from trueup.data.logs.calls import Call, call, unpacked
from trueup.data.logs.scores import Score
from trueup.data.logs.tree import Kind, Step, kind_of
from trueup.data.messages import Message
from trueup.data.values import Record, decoded, first, text

_MESSAGE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_REPLY = re.compile(r"(^|[._])(output|response|completion|reply)s?([._](text|content|body))?$")
_KINDS = (
    *("openinference.span.kind", "langfuse.observation.type", "langsmith.span.kind"),
    *("traceloop.span.kind", "gen_ai.operation.name", "mlflow.spanType"),
)
_WRAPPERS = ("invoke_workflow", "workflow", "chain", "task", "span", "prompt", "parser")
_KEPT = ("tool_calls", "function_call", "refusal", "tool_call_id")
_BLOCKS = {"text", "toolUse", "toolResult", "reasoningContent", "image"}  # Bedrock's
_TOOLS = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
# Where libraries keep what went into a step of any kind, and what came out.
_INPUTS = (
    *("gen_ai.tool.call.arguments", "input.value", "ai.toolCall.args", "ai.toolCall.input"),
    *("ai.prompt.messages", "ai.prompt", "traceloop.entity.input", "langfuse.observation.input"),
    *("mlflow.spanInputs", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
)
_OUTPUTS = (
    *("gen_ai.tool.call.result", "output.value", "ai.toolCall.result", "ai.toolCall.output"),
    *("ai.response.object", "traceloop.entity.output", "langfuse.observation.output"),
    *("mlflow.spanOutputs", "tool_response", "gcp.vertex.agent.tool_response"),
)


@dataclass
class Span:
    id: str = ""
    parent: str | None = None
    name: str = ""
    kind: str | None = None  # as Phoenix exports it, beside the attributes
    start: float = 0
    error: Any = None
    attributes: Record = field(default_factory=dict)
    events: list[tuple[str, Record]] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)

    def step(self) -> Step:
        known = self.attributes
        sent, said = self._chat()
        kind = self._kind(Call(sent, said))
        given, made = first(known, *_INPUTS), first(known, *_OUTPUTS)
        if isinstance(noted := decoded(made), dict) and noted.keys() == {"id", "model"}:
            made = None  # Phoenix writes this for a call whose content was not logged
        name = text(first(known, *_TOOLS) or self.name.removeprefix("execute_tool "))
        if kind == "retriever":
            made = openinference.documents(known) or made
        if kind == "tool":  # Strands logs its arguments and result as messages
            given = _content(sent) if given is None else given
            made = _content(said) if made is None else made
            sent, said = [], []
        if sent and not said and kind == "model":
            said = call(None, made or _unread_reply(known)).said
        name = name if kind == "tool" else self.name
        untyped = kind == "other" and (first(known, *_KINDS) or self.kind or "span") == "span"
        given, made = sent or given, said or made
        return Step(self.id, self.parent, kind, name, self.start, given, made, self.error, untyped)

    def _kind(self, chat: Call) -> Kind:
        known = self.attributes
        named = text(decoded(first(known, *_KINDS)) or self.kind).strip().lower()
        if "._prepare" in self.name:  # LlamaIndex marks it as a call, but it only builds one
            return "other"
        if (kind := kind_of(named)) != "other":
            return kind
        if "gen_ai.evaluation.name" in known and not any(chat) and self.parent:
            return "grader"
        if named in _WRAPPERS:
            return "other"
        if known.keys() & {"gen_ai.tool.name", "ai.toolCall.name"}:
            return "tool"
        if known.get("llm.request.type") == "embedding":
            return "embedding"
        if named and not chat.said and not first(known, "llm.model_name", "gen_ai.request.model"):
            return "other"  # a prompt's template has messages too, but no model and no reply
        return "model" if any(chat) or "ai.prompt.messages" in known else "other"

    def _chat(self) -> Call:
        """The messages that the span itself names as such."""
        known = self.attributes.copy()
        sent: list[Message] = []
        said: list[Message] = []
        for name, event in self.events:
            body = decoded(event.get("gen_ai.event.content")) or event
            if role := _MESSAGE.fullmatch(name):
                sent.append(_message(role[1], body))
            elif name == "gen_ai.choice":
                message = _message("assistant", decoded(nested(body, "message") or body))
                said.append(message | {"role": "other choice"} if body.get("index") else message)
            elif name != "gen_ai.evaluation.result":
                known |= event
        made = call(
            known.get("gen_ai.input.messages")
            or _indexed(known, "prompt")
            or openinference.chat(known, "input")
            or sent
            or _first_prompt(known)
            or unpacked(known.get("gcp.vertex.agent.llm_request")),
            known.get("gen_ai.output.messages")
            or _indexed(known, "completion")
            or openinference.chat(known, "output")
            or said
            or _vercel_reply(known)
            or unpacked(known.get("gcp.vertex.agent.llm_response")),
        )
        instructions = decoded(known.get("gen_ai.system_instructions"))
        if instructions and not any(message["role"] == "system" for message in made.sent[:1]):
            made.sent.insert(0, {"role": "system", "content": instructions})
        return made

    def all_scores(self) -> Iterator[Score]:
        yield from self.scores
        for event in (self.attributes, *(event for _, event in self.events)):
            if name := event.get("gen_ai.evaluation.name"):
                failed = event.get("error.type") or (event is self.attributes and self.error)
                result = {} if failed else nested(event, "gen_ai.evaluation.score") or {}
                reason = None if failed else event.get("gen_ai.evaluation.explanation")
                yield Score(name, first(result, "label", "value"), reason, result.get("value"))


def _message(role: str, body: Any) -> Message:
    body = body if isinstance(body, dict) else {"content": body}
    content = nested(body, "content")
    blocks = decoded(content)
    if (
        type(blocks) is list
        and blocks
        and all(type(b) is dict and b.keys() <= _BLOCKS for b in blocks)
    ):
        content = blocks
    kept = {key: body[key] for key in _KEPT if body.get(key)}
    return {"role": body.get("role", role), "content": content, **kept}


def _content(chat: list[Message]) -> Any:
    return chat[0].get("content") if len(chat) == 1 else chat or None


def _indexed(known: Record, side: str) -> Any:
    name = f"gen_ai.{side}"
    numbered = {key: v for key, v in known.items() if re.match(rf"{name}(\.\d|$)", key)}
    found = nested(numbered, name)
    if not isinstance(found, list):
        return found
    return [_message("user" if side == "prompt" else "assistant", one) for one in found]


def _first_prompt(known: Record) -> Any:
    """The text sent to a model that takes no messages."""
    prompts = nested(known, "llm.prompts")
    prompt = prompts[0] if isinstance(prompts, list) and prompts else prompts
    return nested(prompt, "prompt") or prompt if isinstance(prompt, dict) else prompt


def _unread_reply(known: Record) -> Record:
    """What may be the reply, under a name of the program's own."""
    return {
        name: value
        for name, value in known.items()
        if _REPLY.search(name) and not isinstance(value, int | float)
    }


def _vercel_reply(known: Record) -> list[Message]:
    words, calls = known.get("ai.response.text"), decoded(known.get("ai.response.toolCalls"))
    return [{"role": "assistant", "content": words, "tool_calls": calls}] if words or calls else []
