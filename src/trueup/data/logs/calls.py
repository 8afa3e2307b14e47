"""One request to a model and its reply, in any provider's shape, as messages."""

import ast
import json
from contextlib import suppress
from typing import Any, NamedTuple

from trueup.data.fields import field
from trueup.data.logs import streams
from trueup.data.messages import Message, messages
from trueup.data.transcripts import CALL, REASONING, RESULT, Turn, message_turns, tool_name
from trueup.data.values import Record, decoded, embedded, first, safe, text

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system"}
_SYSTEM = (
    *("system", "instructions", "preamble", "system_prompt"),
    *("systemInstruction", "system_instruction"),
    *("config.systemInstruction", "config.system_instruction"),
)
_HISTORIES = ("messages", "input", "inputs", "contents", "prompts", "prompt")
_PROMPTS = ("prompt", "input", "inputs", "contents", "inputText", "message", "prompts.0")
# Beside one of these, a prompt is a request to a model.
_SETTINGS = {
    *("model", "modelId", "config", "chat_history", "inputText", "prompts", "parameters"),
    *("max_tokens", "max_tokens_to_sample", "max_gen_len", "temperature"),
}
_REPLIES = (
    *("choices.0.message", "candidates.0.content", "output.message", "message"),
    *("generations.0.0.message", "generations.0.message", "generations.0.0.kwargs.message"),
    *("response.messages", "messages", "output", "outputs", "content"),
)
ANSWERS = ("final_output", "answer", "reply", "response", "output", "content", "text", "result")
QUESTIONS = ("input", "question", "query", "prompt", "message", "user_input")
NO_REPLY = "no reply was logged"
_COMPLETIONS = (
    *("choices.0.text", "generations.0.0.text", "generations.0.text"),
    *("results.0.outputText", "outputs.0.text", "generated_text", "completions.0.text"),
)
# Beside one of these, `text` and the like are a model's reply, and not a field of its own JSON.
_REPLY_MARKS = {
    *("done", "generation_id", "finish_reason", "finishReason"),
    *("stop_reason", "stopReason", "toolCalls", "tool_calls"),
    *("additional_kwargs", "response_metadata"),
}


class Call(NamedTuple):
    """What a model was sent, and what it said."""

    sent: list[Message]
    said: list[Message]


def call(request: Any, reply: Any) -> Call:
    """A call from its input and output. What is not understood is kept as plain text."""
    sent = request_messages(request) or plain("user", request)
    said = reply_messages(reply) or plain("assistant", reply)
    echo = _echo(sent, said)
    if not any(role(message) == "system" for message in sent):
        whole = unpacked(reply)  # the Responses API repeats its instructions
        stated = (
            whole.get("instructions") if isinstance(whole, dict) and "output" in whole else None
        )
        sent = _system(stated) + [m for m in said[:echo] if role(m) == "system"] + sent
    if not echo and len(said) > 1 and (asked := _spoken(sent)):
        answered = _spoken(said)
        if all(turn in answered for turn in asked):  # the reply holds it, with earlier turns
            rules = [] if role(said[0]) == "system" else [m for m in sent if role(m) == "system"]
            return Call(rules, said)
    return Call(sent, said[echo:])


def _echo(sent: list[Message], said: list[Message]) -> int:
    """How many of the reply's messages repeat the end of the request, as an agent's state does."""
    if all(role(message) == "assistant" for message in said):
        return 0
    asked = _spoken(sent)
    length = 0
    repeated: list[Turn] = []
    for count, message in enumerate(said, 1):
        repeated += (turns := _spoken([message]))
        if turns and repeated == asked[-len(repeated) :]:
            length = count
    return length


def _spoken(chat: list[Message]) -> list[Turn]:
    return [turn for message in chat for turn in compared(message) if turn.role != "system"]


def role(message: Message) -> str:
    name: str = message["role"].lower()
    return _ROLES.get(name, name)


def compared(message: Message) -> list[Turn]:
    """A message's turns, spelled so that two copies of it are equal. Copies may lack reasoning."""
    turns = message_turns(message)
    return [comparable(turn) for turn in turns if turn.content.strip() and turn.role != REASONING]


def comparable(turn: Turn) -> Turn:
    name, content = "", turn.content.strip()
    if turn.role == CALL:
        name = f"{tool_name(turn)}("
        content = content.removeprefix(name).removesuffix(")") or "{}"
    if not isinstance(value := embedded(content), str):
        content = json.dumps(value, sort_keys=True, ensure_ascii=False)
    return Turn(role({"role": turn.role}), name + " ".join(content.split()))


def unpacked(value: Any) -> Any:
    """What a logged text holds: JSON, or a list or dict as Python prints it."""
    value = decoded(value)
    if isinstance(value, str) and value.startswith(("{'", "[{'")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return safe(ast.literal_eval(value))
    return value


def plain(speaker: str, value: Any) -> list[Message]:
    value = decoded(value)
    if isinstance(value, dict) and len(value) == 1 and value.keys() <= {*ANSWERS, *QUESTIONS}:
        [only] = value.values()
        value = only if isinstance(only, str) else value
    return [] if value in (None, "", {}, []) else [{"role": speaker, "content": text(value)}]


def request_messages(request: Any) -> list[Message]:
    """The messages in a request. Empty if it has no shape that a provider uses."""
    request = unpacked(request)
    if chat := _chat(request, "user"):
        return chat
    if not isinstance(request, dict):
        return []
    system = next((found for place in _SYSTEM if (found := field(request, place))), None)
    chat = next((found for key in _HISTORIES if (found := _chat(request.get(key), "user"))), [])
    if not chat and (system or request.keys() & _SETTINGS):
        prompt = next((found for place in _PROMPTS if (found := field(request, place))), None)
        asked = {"role": "user", "content": prompt}
        asked |= {key: request[key] for key in ("images", "tool_results") if request.get(key)}
        chat = [asked] if any(asked.get(key) for key in ("content", "tool_results")) else []
        chat = _chat(request.get("chat_history"), "user") + chat
    if not chat:
        return _wrapped(request)
    rules = _system(system)
    if rules and compared(rules[0]) == compared(chat[0]):
        rules = []
    return rules + plain("documents", request.get("documents")) + chat


def _wrapped(request: Record) -> list[Message]:
    """A request that was logged as the arguments of a function, or with its address."""
    places = ("kwargs", "args.0", "inputs", "input", "request", "body")
    inner = (decoded(field(request, place)) for place in places)
    return next(filter(None, (request_messages(one) for one in inner if one)), [])


def reply_messages(reply: Any) -> list[Message]:
    """The messages in a reply. Empty if it has no shape that a provider uses."""
    reply = unpacked(reply)
    if stream := streams.chunks(reply):
        reply = streams.joined(stream)
    if isinstance(reply, list) and reply and all(isinstance(one, dict) for one in reply):
        if all("toolName" in one and "type" not in one for one in reply):  # the Vercel AI SDK
            return [{"role": "assistant", "tool_calls": reply}]
        if all(isinstance(one.get("message"), dict) and "type" not in one for one in reply):
            reply = {"choices": reply}
        elif len(reply) == 1 and "generated_text" in reply[0]:  # Hugging Face
            reply = reply[0]
    if chat := _chat(reply, "assistant"):
        return chat
    if not isinstance(reply, dict):
        return []
    if field(reply, "steps.0.toolCalls") is not None and not field(reply, "response.messages"):
        steps = (step | {"finishReason": None} for step in reply["steps"])  # the Vercel AI SDK
        return [message for step in steps for message in reply_messages(step)]
    for place in _REPLIES:
        chat = _chat(field(reply, place), "assistant")
        if (
            chat and place == "messages" and role(chat[-1]) == "user"
        ):  # an agent's state may keep its reply apart
            return chat + plain("assistant", first(reply, *ANSWERS))
        if chat:
            return chat + _other_choices(reply)
    for place in _COMPLETIONS:
        if isinstance(completion := field(reply, place), str):
            return [{"role": "assistant", "content": completion}, *_other_choices(reply)]
    if reply.keys() & _REPLY_MARKS or isinstance(reply.get("usage"), dict):
        words = first(reply, "text", "response", "content", "completion", "generation")
        kept = ("thinking", "reasoning", "tool_calls", "toolCalls", "additional_kwargs")
        message = {key: reply[key] for key in kept if reply.get(key)}
        results = [{"type": "tool-result"} | one for one in reply.get("toolResults") or ()]
        if isinstance(words, str | list) or message:
            said = [{"role": "assistant", "content": words, **message}]
            return said + ([{"role": "tool", "content": results}] if results else [])
    inner = (reply.get(key) for key in ("output", "outputs", "body", "response", "result"))
    return next((c for one in inner if isinstance(one, dict) and (c := reply_messages(one))), [])


def _other_choices(reply: Record) -> list[Message]:
    choices = first(reply, "choices", "candidates")
    others = choices[1:] if isinstance(choices, list) else []
    found = (m for one in others for m in reply_messages({"choices": [one], "candidates": [one]}))
    return [message | {"role": "other choice"} for message in found]


def _chat(value: Any, speaker: str) -> list[Message]:
    """The messages in a value. Content that names no role is the speaker's."""
    value = unpacked(value)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0] if messages(value[0]) else value  # LangChain sends a batch of one
    entries = value if isinstance(value, list) else [value]
    if any(_is_block(entry) for entry in entries) and not any(map(_has_role, entries)):
        return [{"role": speaker, "content": entries}]
    named = [e | {"role": speaker} if _lacks_role(e) else e for e in entries]
    chat = [message for message in messages(named) if not _defines_tool(message)]
    if all(role(message) in ("user", "assistant", "system", "tool") for message in chat):
        return chat
    # LangChain.js gives a tool's result the tool's name as its role.
    tools = {tool_name(turn) for m in chat for turn in message_turns(m) if turn.role == CALL}
    return [m | {"role": "tool"} if m["role"] in tools else m for m in chat]


def _is_block(entry: Any) -> bool:
    if not isinstance(entry, dict) or "text" not in entry:
        return False
    return entry.get("type") == "text" or len(entry) == 1


def _has_role(entry: Any) -> bool:
    return isinstance(entry, dict) and "role" in entry


def _lacks_role(entry: Any) -> bool:
    return isinstance(entry, dict) and type(entry.get("parts")) is list and not entry.get("role")


def _defines_tool(message: Message) -> bool:
    """Langfuse lists the tools that a model may call as if they were results."""
    if message["role"] != "tool" or first(message, "tool_call_id", "name"):
        return False
    if not isinstance(content := decoded(message.get("content")), dict):
        return False
    tool = content.get("function") or content.get("toolSpec") or content
    schemas = {"parameters", "input_schema", "inputSchema"}
    named = isinstance(tool, dict) and "name" in tool
    is_function = named and (tool.keys() & schemas or content.get("type") == "function")
    return bool(is_function or content.keys() & {"function_declarations", "functionDeclarations"})


def _system(instructions: Any) -> list[Message]:
    if not instructions:
        return []
    if isinstance(instructions, dict) and "parts" in instructions:  # Gemini, whatever its role
        instructions = instructions["parts"]
    return messages(instructions) or [{"role": "system", "content": instructions}]


def tool_result(output: Any, error: Any = None) -> list[Message]:
    """What a tool gave, as a message. Empty if the log does not say."""
    value = unpacked(output)
    if isinstance(value, dict) and value.keys() == {"output"}:  # LangSmith
        value = value["output"]
    chat = messages(value)
    if chat and all(turn.role == RESULT for message in chat for turn in message_turns(message)):
        return chat
    if value is None and not error:
        return []
    content = value if isinstance(value, list | dict) and value else text(value)
    failure = {"error": error} if error else {}
    return [{"role": "tool", "content": content or ("" if error else "[empty]"), **failure}]
