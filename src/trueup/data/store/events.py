"""The steps that the store records: one class for each kind.

A field that refers to rows, or that holds private text, says so in its type. Removal, renaming,
`sync`'s export and its merge act on those types alone. Kinds and field names are part of the stored
format. A field that is added later needs a default, and is stored only where it differs from it.
"""

import shlex
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, ClassVar, NamedTuple, dataclass_transform

Detail = dict[str, Any]  # an event's own fields, as stored
Translate = Callable[[str, Any], Any]  # from a table and a reference; None if the row is gone


class Reference(NamedTuple):
    table: str
    owner: bool = False  # the event goes when this row does
    valued: bool = False  # each reference is paired with a value


LAST_LABEL = "last label"  # in place of a table: a time, as the key of the latest label then
PRIVATE = "private"

# A run is known by its name, and other rows by their keys. A list loses the rows that are removed.
OwnRun = Annotated[str, Reference("runs", owner=True)]
Runs = Annotated[list[str], Reference("runs")]
Items = Annotated[list[int], Reference("items")]
ItemValues = Annotated[list[tuple[int, float]], Reference("items", valued=True)]
Batches = Annotated[list[int], Reference("batches")]
Labels = Annotated[list[int], Reference("labels")]
# By the hash of an item's content: an answer, and a reason that never reaches record/.
Reasons = Annotated[dict[str, tuple[str, str]], PRIVATE]

KINDS: dict[str, type["Event"]] = {}


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class _Declared:
    kind: ClassVar[str]
    local: ClassVar[bool]  # it stays in this store, and record/ never has it
    everywhere: ClassVar[bool]  # it says what the user has seen, which holds on every branch

    def __init_subclass__(
        cls, kind: str = "", local: bool = False, everywhere: bool = False
    ) -> None:
        cls.kind, cls.local, cls.everywhere = kind, local, everywhere
        made: Any = dataclass(frozen=True)(cls)
        if kind:
            KINDS[kind] = made


class Event(_Declared):
    """`clock` and `at` are given by the store. Events that differ only in them are equal."""

    clock: int = field(default=0, compare=False, kw_only=True)
    at: str = field(default="", compare=False, kw_only=True)

    @property
    def detail(self) -> Detail:
        own = ((each, getattr(self, each.name)) for each in fields(self) if each.compare)
        return {each.name: value for each, value in own if value != each.default}


class Migration(Event, kind="migration", local=True):
    name: str


class FileAdded(Event, kind="added"):
    run: OwnRun
    file: str
    items: Items
    labels: Labels
    batches: Batches
    runs_by: str | None = None
    commit: str | None = None  # git's at the time, with "-dirty" if files had changed since
    files: dict[str, str] | None = None  # a hash for each of `files` under [check]


class VerdictsAdded(Event, kind="added verdicts"):
    """A file gave verdicts to items that the run already had."""

    run: OwnRun
    file: str
    judge: str  # here and below, a fingerprint
    items: Items


class RunRenamed(Event, kind="run renamed"):
    run: OwnRun
    new: str


class RowsRemoved(Event, kind="removed"):
    """It makes every clone drop these rows."""

    uids: list[str]
    erase: bool
    options: dict[str, str] | None = None  # those of `remove`; since format 3, unless it erases
    leaks: Sequence[str] = ()  # the uids of the `Leaked` events that go if it is undone

    @property
    def command(self) -> str:
        return shlex.join(x for key, to in (self.options or {}).items() for x in (f"--{key}", to))


class RemovalUndone(Event, kind="removal undone"):
    removal: str  # the uid of its event


class ItemErased(Event, kind="erased"):
    """It keeps a removed item out of its `run` or, with none, out of all."""

    show: Sequence[str]
    id: str | None  # hashed
    content: str
    run: Annotated[str | None, Reference("runs", owner=True)] = None
    any_content: bool = False  # it also takes this id from the runs that other clones have added


class TasksSent(Event, kind="tasks sent"):
    """They went to a server or into a sheet."""

    projects: list[str]


class AuditBegun(Event, kind="audit begun"):
    """From here until the run has `most` labels, its gates may be checked after every label."""

    run: OwnRun
    others: Runs  # that it also labels
    goal: str
    options: dict[str, Any]  # of the command that goes on with it
    project: str  # in Label Studio, for all its rounds
    answers: int  # on all its runs, before it
    had: int  # the run's labels so far
    most: int  # 0 if it looks only after whole rounds


class AuditEnded(Event, kind="audit ended"):
    """It took back the tasks that were open."""

    run: OwnRun
    others: Runs


class TasksRemoved(Event, kind="tasks removed"):
    tasks: list[str]


class JudgeMade(Event, kind="judge"):
    fingerprint: str


class CallablePassed(Event, kind="callable"):
    judge: str


class ExamplesChosen(Event, kind="examples"):
    judge: str  # its fingerprint without the examples
    items: Items


class FingerprintFound(Event, kind="fingerprint"):
    """For clones that lack the text of the judge's examples."""

    outline: str
    judge: str


class JudgeSampleAsked(Event, kind="judge-sample"):
    run: OwnRun
    judge: str
    size: int
    salt: str


class JudgeTried(Event, kind="trial"):
    """The judge graded the run's labelled items first."""

    judge: str
    run: OwnRun


class Replayed(Event, kind="replay"):
    judge: str
    verdicts: Reasons


class FlipsMeasured(Event, kind="probe"):
    judge: str
    run: OwnRun
    flips: list[float]  # an estimate


class Improved(Event, kind="improved", everywhere=True):
    """One use of the run's test labels."""

    run: OwnRun
    wording: str
    test_labels: int
    baseline: str
    judge: str


class BatchMade(Event, kind="batch"):
    run: Annotated[str | None, Reference("runs")]  # the batches of other runs may share the event
    sampling: str


class SampledAgainst(Event, kind="sampled against"):
    runs: Runs
    batches: Batches


class ChecksDrawn(Event, kind="checks drawn"):
    """These labels got a chance of a second opinion, or a higher one."""

    run: OwnRun
    wording: str
    chances: ItemValues
    drawn: Items


class Shown(Event, kind="shown", everywhere=True):
    """The user saw the batches' train and dev labels or, with `test`, all of them."""

    wording: str
    batches: Batches
    test: bool
    truths: bool = False


class Unordered(Event, kind="unordered", local=True):
    """Other clones' `Shown` events, which may have come before `event`. Each merge writes it."""

    event: int
    shown: list[int]


class Pasted(Event, kind="pasted"):
    """Labelled items whose text is in the judge's prompt."""

    judge: str
    items: Items


class Leaked(Event, kind="leaked"):
    """What a judge's author saw of rows that were then removed. With no judge, every later one."""

    judge: str | None
    wording: str
    batches: Batches
    test: bool
    contents: list[str]


class SameMeaning(Event, kind="same meaning"):
    question: str
    wordings: list[str]


class AnnotatorRenamed(Event, kind="annotator renamed"):
    old: str
    new: str
    last_label: Annotated[int | None, Reference(LAST_LABEL)]


class AnnotatorSetAside(Event, kind="annotator set aside"):
    annotator: str


class AnnotatorRestored(Event, kind="annotator restored"):
    annotator: str


def _marks(kind: str, detail: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """The name and mark of each of the detail's fields whose type has one."""
    for each in fields(KINDS[kind]):
        for mark in getattr(each.type, "__metadata__", ()) if each.name in detail else ():
            yield each.name, mark


def translated(kind: str, detail: Mapping[str, Any], translate: Translate) -> Detail | None:
    """The detail with each reference translated, or None if the event goes with a removed row."""
    found = dict(detail)
    for name, mark in _marks(kind, detail):
        if not isinstance(mark, Reference):
            continue
        if mark.valued:
            pairs = ((translate(mark.table, key), value) for key, value in detail[name])
            found[name] = [[key, value] for key, value in pairs if key is not None]
        elif isinstance(detail[name], list):
            each = (translate(mark.table, reference) for reference in detail[name])
            found[name] = [reference for reference in each if reference is not None]
        else:
            found[name] = translate(mark.table, detail[name])
            if found[name] is None and mark.owner:
                return None
    return found


def private_fields(kind: str, detail: Mapping[str, Any]) -> Detail:
    return {name: detail[name] for name, mark in _marks(kind, detail) if mark == PRIVATE}


def without_reasons(
    kind: str, detail: Detail, blank: str, contents: Container[str] | None = None
) -> Detail:
    """The detail with `blank` for each private reason: of all items, or those with `contents`."""
    return detail | {
        name: {
            content: [answer, blank if contents is None or content in contents else reason]
            for content, (answer, reason) in said.items()
        }
        for name, said in private_fields(kind, detail).items()
    }
