"""What a file's columns hold, guessed from their names and values, for `init --from`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from trueup.core.questions import fold
from trueup.data import images
from trueup.data.fields import field
from trueup.data.logs import is_trace
from trueup.data.logs.chats import CONTENT_ID
from trueup.data.logs.repeats import repeated_input
from trueup.data.messages import messages
from trueup.data.transcripts import turns
from trueup.data.values import Record, Row, embedded, text

_LOOKED_AT = 300  # rows whose text is read; ids, clusters and verdicts are read in every row


def _named(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})s?\b")


_ID = _named(r"((item|trace|row|record|request|response|example|case|sample) )?(id|uu?id)|\w+ id")
_RUN = _named(r"(run|system|agent|model|provider|version|variant)( name| id)?")
_CLUSTERS = [  # the first that repeats is taken
    _named(r"(conversation|conv|session|thread|dialog|dialogue|chat|ticket|episode)( id)?"),
    _named(r"(question|task|prompt|problem|query|sample|test|example|case|input|doc\w*) id|id"),
    _named(r"question|task|prompt|problem|query|sample|test|example|input"),
]
_OUTPUT = _named(
    r"output|response|reply|answer|completion|pred(iction)?|generation|candidate(?!s)|assistant|"
    r"summary"
)
_INPUT = _named(
    r"input|prompt|question|query|request|instruction|intent|task|context|document|passage|"
    r"text|title|subject|body|message|content|choices|options"
)
_AGENTS = _named(
    r"((model|agent|llm|bot|actual|generated|predicted|final) )?(output|prediction|completion)|"
    r"(model|agent|llm|bot|generated|predicted) (answer|response|reply|code|text)"
)
_REMARK = _named(r"note|comment|review|feedback")  # the item itself, if nothing else is
_REFERENCE = _named(r"reference|target|expected|expectation|gold|ideal|rubric|criteria")
_JUDGE = _named(
    r"judge|verdict|evaluator|autorater|reward|success|passed|"
    r"(llm|gpt|auto) (grade|score|label|eval)"
)
_PERSON = _named(r"human|annotat\w+|rater|reviewer|labell?er|expert|manual|truth|gold|true")
_ABOUT = _named(r"reason\w*|rationale|explanation|justification|model|name|prompt|id|version|cost")
_TELLING = _named(
    r"label\w*|verdict|judg\w+|grad(e|ed|er|ing)|scor\w+|rat(ing|er|ed)|annotat\w+|human|truth|"
    r"eval\w*|assess\w+|review\w*|critique|feedback|reason\w*|rationale|explanation|analysis|"
    r"justification|comment|note|remark|vote|winner|prefer\w+|reward|pass(ed)?|fail\w*|success\w*|"
    r"(in)?correct\w*|accura\w+|quality|outcome|status|resolved|error|issue type|flag\w*|why|qa|"
    r"hallucinat\w+|toxic\w*|faithful\w*|relevan\w+|helpful\w*|is|has"
)
_BOOKKEEPING = _named(r"id|uu?id|metadata|attributes|tag|time\w*|date|at|url|path|name|email|type")
_PAIRS = [
    pair.split("/")
    for pair in ("1/0", "pass/fail", "passed/failed", "correct/incorrect", "c/i", "good/bad")
]
_MEANS = {word for pair in _PAIRS for word in pair} | {"yes", "no"}
_OPENS_WITH_VERDICT = re.compile(
    rf"\W*(true|false|{'|'.join(_MEANS - {'0', '1'})})\s*([,.:;!-]|$)", re.I
)
# A log's checks of other things, and those where 1 is the bad end, do not answer the question.
_OFF_TOPIC = _named(r"cost|latency|perplexity|length|toxic\w*|hallucinat\w+|bias|harm\w*|refus\w+")


@dataclass(frozen=True)
class Columns:
    """
    Attributes:
        runs: columns that name several systems. `runs_by` is the one without which ids repeat.
        verdicts: of yes or no, with `means` for other spellings. The likeliest judge is first.
        evidence: judges' scores.
        hidden: not shown, because they look like labels or verdicts.
    """

    id: str | None
    show: tuple[str, ...]
    cluster: str | None
    runs_by: str | None
    runs: tuple[str, ...]
    verdicts: tuple[str, ...]
    means: tuple[str, ...]
    evidence: tuple[str, ...]
    hidden: tuple[str, ...]
    example: Record


def guess(rows: Iterable[Row], runs_by: str | None = None) -> Columns:
    head: list[Record] = []
    keys: dict[str, dict[int, object]] = defaultdict(dict)
    graded: dict[str, set[str | None]] = defaultdict(set)
    kinds: dict[str, tuple[bool, bool]] = {}
    count, wrapped = 0, set[str]()
    for count, (_, record) in enumerate(rows, 1):
        if count <= _LOOKED_AT:
            head.append(record)
        if runs_by and runs_by not in record:
            record = record | {runs_by: field(record, runs_by)}
        for name, value in (*record.items(), *_logged(record)):
            if isinstance(value, dict) and "value" in value:
                wrapped.add(name)
                value = value["value"]
            if name not in kinds:
                kinds[name] = name == runs_by or _is_key(name), _is_judge(name)
            if kinds[name][0] and isinstance(value, str | int | float):
                keys[name][count] = hash(text(value).strip())
            if kinds[name][1] and value is not None:
                graded[name].add(fold(text(value)[:40]))
    runs = [n for n in keys if _RUN.fullmatch(_words(n)) and 1 < len({*keys[n].values()}) <= 50]
    # Beside a count of trials, the file's own id is the input's, and repeats in the next file.
    made = any(text(r.get("id")).startswith(CONTENT_ID) and not repeated_input(r) for r in head)
    id, runs_by = _id(keys, count, runs, runs_by, made)
    # A trace may belong to no session, but an empty cell in a table may be a mistake.
    groups = {n: v for n, v in keys.items() if n != id and (len(v) == count or is_trace(head[0]))}
    cluster = _cluster(groups, count, keys.get(runs_by or ""))
    two_way = [n for n in graded if graded[n] <= _MEANS]
    verdicts = [name for name in two_way if not _OFF_TOPIC.search(_words(name))]
    verdicts.sort(key=lambda name: not re.search("judge|llm|rubric|model|gpt", name.lower()))
    used = [pair for pair in _PAIRS if any(graded[name] & {*pair} for name in verdicts)]
    means = [rule for yes, no in used for rule in (f"{yes}=yes", f"{no}=no")]
    scores = [n for n in graded if n not in two_way and all(map(_is_number, graded[n]))]
    scores = [f"{name}.value" if name in wrapped else name for name in scores]
    systems = (name for name in kinds if _RUN.fullmatch(_words(name)) and name != "system")
    show, hidden = _shown(head, {id, runs_by, *graded, *systems})
    return Columns(
        *(id, tuple(show), cluster, runs_by, tuple(runs), tuple(verdicts), tuple(means)),
        *(tuple(scores), tuple(hidden), head[0]),
    )


def _words(name: str) -> str:
    """
    >>> _words("sessionId"), _words("LLM_Grade2.why")
    ('session id', 'llm grade why')
    """
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _logged(record: Record) -> Iterator[tuple[str, Any]]:
    scores = record.get("scores")
    for name, score in scores.items() if isinstance(scores, dict) else ():
        yield f"scores.{name}", score


def _is_key(name: str) -> bool:
    return any(kind.fullmatch(_words(name)) for kind in (_ID, _RUN, *_CLUSTERS))


def _is_judge(name: str) -> bool:
    words = _words(name)
    if name.startswith("scores."):
        return not (_PERSON.search(words) or words == "scores label")
    return bool(_JUDGE.search(words)) and not (_PERSON.search(words) or _ABOUT.search(words))


def _is_number(value: object) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", text(value).strip()))


def _id(
    keys: dict[str, dict[int, object]], count: int, runs: list[str], runs_by: str | None, made: bool
) -> tuple[str | None, str | None]:
    """The column that tells the rows apart: by itself, or else within each run.

    An `id` that was `made` from the content comes last, since it pairs no changed output.
    """
    named = [name for name in keys if _ID.fullmatch(_words(name)) and len(keys[name]) == count]
    # A user's or a session's id may differ on every row of this file, and repeat in the next.
    named = [n for n in named if n not in runs and not re.match("user|customer|session", _words(n))]
    for name in sorted(named, key=lambda name: (_words(name) == "id") == made):
        for by in [runs_by] if runs_by else [None, *runs]:
            if (
                _distinct(keys[name], keys.get(by or "")) == count
                and len(keys[by or name]) == count
            ):
                return name, by
    return None, runs_by


def _distinct(values: dict[int, object], runs: dict[int, object] | None) -> int:
    return len({(value, runs and runs.get(row)) for row, value in values.items()})


def _cluster(
    keys: dict[str, dict[int, object]], count: int, runs: dict[int, object] | None
) -> str | None:
    """A column that repeats within a run. One with only a few values is a category instead."""
    for name in (name for kind in _CLUSTERS for name in keys if kind.fullmatch(_words(name))):
        filled, groups = len(keys[name]), _distinct(keys[name], runs)
        if max(2, min(20, count / 10)) <= groups + count - filled and groups < filled:
            return name
    return None


def _leaves(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted name, so that a label inside an object is seen by itself."""
    for key, cell in record.items():
        value = embedded(cell)
        if isinstance(value, dict) and prefix.count(".") < 3 and not messages(value):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value not in (None, "", [], {}):
            yield f"{prefix}{key}", value


def _shown(head: list[Record], taken: set[str | None]) -> tuple[list[str], list[str]]:
    """The columns to show, and those left out because they may give the answer away."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for record in head:
        for name, value in _leaves(record):
            columns[name].append(value)
    columns = {n: v for n, v in columns.items() if not _BOOKKEEPING.search(_words(n))}
    hidden = [name for name in columns if _tells(name, columns)]
    free = {n: v for n, v in columns.items() if n not in hidden and n not in taken}
    references = [name for name in free if _REFERENCE.search(_words(name))]
    rest = {name: values for name, values in free.items() if name not in references}
    references = [name for name in references if 2 * len(free[name]) > len(head)]
    if any(messages(values[0]) for values in rest.values()):
        show = _beside_transcript(rest, head)
    else:
        show = [name for name, values in rest.items() if _is_content(name, values)]
        prose = [n for n, v in columns.items() if _is_prose(v) and 2 * len(v) > len(head)]
        # Text under another name is the item only while an input or an output is missing.
        others = [name for name in prose if name in rest and name not in show]
        show, hidden = show + others[: (room := max(2 - len(show), 0))], hidden + others[room:]
        if all(_words(name) == "title" or _OUTPUT.search(_words(name)) for name in show):
            show += [name for name in prose if _REMARK.fullmatch(_words(name))][:1]
    tops = (re.sub(r"^((scores|labels)\.[^.]+|[^.]+).*", r"\1", n) for n in hidden if n not in show)
    order = sorted(columns, key=lambda name: name != "messages")
    return [name for name in order if name in (*show, *references)], list(dict.fromkeys(tops))


def _beside_transcript(columns: dict[str, list[Any]], head: list[Record]) -> list[str]:
    """The fullest transcript, and content that it lacks."""
    chats = [name for name, values in columns.items() if messages(values[0])]
    show = [min(chats, key=lambda name: (name != "messages", -len(text(columns[name][0]))))]
    if head[0].keys() >= {"messages", "scores"}:  # a log's transcript has its input and output
        return show
    for name, values in columns.items():
        plain = " " not in _words(name) or _is_prose(values) or _is_image(values[0])
        content = name in chats or (plain and _is_content(name, values))
        if content and not all(_repeats(record, name, show) for record in head[:20]):
            show.append(name)
    return show


def _tells(name: str, columns: dict[str, list[Any]]) -> bool:
    """Whether a column looks like a label, a verdict or the reason for one."""
    words, values = _words(name), columns[name]
    if words == "human" and {"assistant", "ai", "gpt"} & {*map(fold, columns)}:
        return not _is_prose(values)  # one side of a chat
    entries = [] if messages(values[0]) else [e for v in values if isinstance(v, list) for e in v]
    keys = " ".join({_words(key) for entry in entries if isinstance(entry, dict) for key in entry})
    if _TELLING.search(words) or _JUDGE.search(keys) or _PERSON.search(keys) or "label" in keys:
        return True
    if not _are_verdicts(values):
        return False
    if _is_number(values[0]) and not _is_output(name):  # no other numbers are shown
        return bool(_REFERENCE.search(words))
    # An agent may itself answer yes or no, but then no other column holds its output.
    outputs = {n: v for n, v in columns.items() if _is_output(n) and n != name}
    if not _is_output(name) or not all(map(_are_verdicts, outputs.values())):
        return True
    return not (_AGENTS.fullmatch(words) or not outputs or _is_prose(values))


def _is_output(name: str) -> bool:
    return bool(_OUTPUT.fullmatch(_words(name)) or _AGENTS.fullmatch(_words(name)))


def _are_verdicts(values: list[Any]) -> bool:
    """Whether they are yes or no, numbers from 0 to 1, or a few grades."""
    texts = [text(value).strip() for value in values]
    if all(map(_is_number, texts)):
        most = 10 if 3 * len({*texts}) <= len(texts) else 1
        return all(abs(float(one.replace(",", "."))) <= most for one in texts)
    return fmean(bool(_OPENS_WITH_VERDICT.match(one)) for one in texts) > 0.8


def _is_content(name: str, values: list[Any]) -> bool:
    """Whether it is an image, or its name ends as an input's or output's: not `response_tone`."""
    words, texts = _words(name), [text(value) for value in values]
    if _is_output(name) or _is_image(values[0]):
        return True
    last = re.sub(r" [ab]$", "", words).rpartition(" ")[2]
    category = last in ("intent", "task", "subject") and fmean(map(len, texts)) < 25
    if (category and 3 * len({*texts}) <= len(texts)) or all(map(_is_number, values)):
        return False
    return bool(_OUTPUT.fullmatch(last) or _INPUT.fullmatch(last) or words in ("q", "a"))


def _is_prose(values: list[Any]) -> bool:
    """Whether the values are sentences, and not a few categories."""
    texts = [text(value) for value in values]
    # Chinese and Japanese have no spaces.
    words = fmean(
        len(re.findall(r"[\u3000-\u9fff]{1,2}|[^\s\u3000-\u9fff]+", t[:400])) for t in texts
    )
    return words >= 8 or (words >= 3 and 3 * len({*texts}) > len(texts))


def _is_image(value: Any) -> bool:
    first = value[0] if isinstance(value, list) else value
    return bool(images.named_kind(first) or images.inline_kind(first))


def _repeats(record: Record, name: str, show: list[str]) -> bool:
    shown = "\n".join(turn.content for turn in turns(record, show))
    return all(turn.content in shown for turn in turns(record, [name]))
