"""Grading for a search that must take the same steps each time that it is run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from trueup.core.records import Verdict
from trueup.data.contents import content_hash
from trueup.judges.judge import Judge
from trueup.judges.run.runner import grade

K = TypeVar("K")


def grade_once(
    judge: Judge, items: Iterable[tuple[K, Mapping[str, Any]]], *, cache: Path, **options: Any
) -> Iterator[tuple[K, Verdict]]:
    """As `grade`, but a reply that was paid for and gave no answer is not asked for again.

    Its cause is cached under a key of its own, so `grade` still tries the item again.
    """
    from trueup.judges.cache import Replies

    records = dict(items)

    def key(name: K) -> str:
        return f"unanswered {judge.fingerprint} {content_hash(records[name], judge.show)}"

    with closing(Replies(cache, ())) as failures:
        causes = {name: kept.answer for name in records if (kept := failures.get(key(name)))}
        yield from ((name, Verdict(None, cause=cause)) for name, cause in causes.items())
        rest = (each for each in records.items() if each[0] not in causes)
        for name, verdict in grade(judge, rest, cache=cache, **options):
            if verdict.answer is None and verdict.price:
                failures.put(key(name), Verdict(str(verdict.cause)))
            yield name, verdict
