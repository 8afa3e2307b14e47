"""A model's kinds of failure, in kinds/NAME.toml to be edited, and each failure's kind."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress

from trueup.core.errors import InputError
from trueup.core.questions import digest, fold
from trueup.data.drafts import write_text
from trueup.data.text import read_text
from trueup.data.transcripts import Turn
from trueup.judges.grouping import TAKEN
from trueup.study.workspace import PRIVATE, Workspace

MOST_KINDS = 20
_HEAD = """\
# Kinds of failure, named by a model. Rename, describe, add or remove them, and then run
# `trueup failures --group`. Delete this file to have them named again. No judge or label uses it.
"""


class KeptKinds:
    def __init__(self, study: Workspace, question: str) -> None:
        self.name = f"kinds/{question}.toml"
        self._file, self._sorted = study.path / self.name, study.path / PRIVATE / "kinds.json"
        self.descriptions = self._read() if self._file.is_file() else {}

    def keep(self, descriptions: Mapping[str, str]) -> None:
        lines = (
            " = ".join(json.dumps(t, ensure_ascii=False) for t in p) for p in descriptions.items()
        )
        self._file.parent.mkdir(exist_ok=True)
        write_text(self._file, _HEAD + "".join(f"{line}\n" for line in lines))
        self.descriptions = dict(descriptions)

    def kinds_of(self, cases: Mapping[str, Sequence[Turn]]) -> dict[str, str]:
        """For the cases that were sorted into the kinds as they now are."""
        known, keys = self._known(), {name: self._key(turns) for name, turns in cases.items()}
        return {name: known[key] for name, key in keys.items() if key in known}

    def store(self, cases: Mapping[str, Sequence[Turn]], kinds: Mapping[str, str | None]) -> None:
        new = {self._key(cases[name]): kind for name, kind in kinds.items() if kind}
        write_text(self._sorted, json.dumps(self._known() | new))

    def _key(self, case: Sequence[Turn]) -> str:
        return digest(self.descriptions, list(case))

    def _known(self) -> dict[str, str]:
        with suppress(OSError, ValueError):  # the model's replies are cached, so nothing is lost
            return dict(json.loads(self._sorted.read_bytes()))
        return {}

    def _read(self) -> dict[str, str]:
        fix = f'Write 1 to {MOST_KINDS} lines such as "wrong fact" = "It states what is not so."'
        try:
            found = tomllib.loads(read_text(self._file))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self.name}: {error}. {fix}") from None
        if not 0 < len(found) <= MOST_KINDS or not all(isinstance(t, str) for t in found.values()):
            raise InputError(f"{self.name} does not list kinds. {fix}")
        taken = set(TAKEN)
        for name in found:
            if fold(name) in taken:
                raise InputError(f"{self.name}: the name {name!r} is taken. Choose another.")
            taken.add(fold(name))
        return found
