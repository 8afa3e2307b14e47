"""The reply cache: every paid verdict, kept without expiry under its whole request."""

import json
import sqlite3
from collections.abc import Container
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import diskcache

from trueup.core.errors import TrueupError
from trueup.core.records import Verdict


class _TextOnly(diskcache.Disk):  # type: ignore[misc]
    """Text kept in the database itself. Unpickling a study from elsewhere would run its code."""

    def get(self, key: Any, raw: bool) -> Any:
        return key if raw else None

    def store(self, value: str, read: bool, key: Any = None) -> tuple[int, int, None, str]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return value if mode == diskcache.core.MODE_RAW else None

    def remove(self, file_path: str) -> None:
        """We keep no files, so a row that names one is not ours to act on."""


class Replies:
    """Each thread that uses it closes it. A score has no list of `answers`."""

    def __init__(self, folder: Path, answers: tuple[str, ...]) -> None:
        self._folder, self._answers = folder, answers
        try:
            self._cache = diskcache.Cache(
                folder, disk=_TextOnly, eviction_policy="none", cull_limit=0
            )
        except (sqlite3.Error, OSError, TypeError, ValueError) as error:
            raise self._unusable(error) from None

    def get(self, key: str) -> Verdict | None:
        try:
            answer, reason, chances, category, price = json.loads(self._cache.get(key) or "")
        except sqlite3.Error as error:
            raise self._unusable(error) from None
        except (ValueError, TypeError):  # absent, or a damaged entry that a new reply will replace
            return None
        if not isinstance(answer, str) or (self._answers and answer not in self._answers):
            return None
        return Verdict(answer, reason, chances, category, None, price, True)

    def put(self, key: str, verdict: Verdict) -> None:
        kept = [verdict.answer, verdict.reason, verdict.probabilities, verdict.category]
        try:
            self._cache.set(key, json.dumps([*kept, verdict.price]), retry=True)
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from None

    def keep_reasons(self, kept: Container[str], *, text_only: str) -> None:
        """Blank every other reason, also in the file's free pages. The answers stay.

        A reply whose answer is `text_only` is nothing without its reason, so it is deleted.
        """
        try:
            with self._cache.transact(retry=True):
                for key in list(self._cache):
                    with suppress(ValueError, TypeError):  # a damaged entry
                        answer, reason, *rest = json.loads(self._cache.get(key))
                        if answer == text_only:
                            self._cache.delete(key)
                        elif reason and reason not in kept:
                            self._cache.set(key, json.dumps([answer, "", *rest]))
            with closing(sqlite3.connect(self._folder / diskcache.core.DBNAME, timeout=60)) as db:
                db.execute("VACUUM")
                if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise OSError("another command is using it")
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from None

    def close(self) -> None:
        self._cache.close()

    def _unusable(self, error: Exception) -> TrueupError:
        name = getattr(error, "sqlite_errorname", "")
        if isinstance(error, OSError) or any(
            word in name for word in ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY")
        ):
            return TrueupError(
                f"cannot use the reply cache {self._folder}: {error}. "
                "Check that it can be written and that the disk has room, then judge again."
            )
        return TrueupError(
            f"the reply cache {self._folder} is damaged: {error}. Delete that folder and judge "
            "again. Verdicts already in the study are kept, and are not paid for again."
        )
