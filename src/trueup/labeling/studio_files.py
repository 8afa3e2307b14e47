"""What a study's own Label Studio keeps on disk."""

import json
import re
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from trueup.core.errors import InputError
from trueup.data.drafts import replacing


@dataclass(frozen=True)
class Credentials:
    login: str
    password: str = field(repr=False)
    token: str = field(repr=False)


class Address(NamedTuple):
    url: str  # from this machine
    public_url: str  # for annotators


class StudioFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder).resolve()
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.lock = self.folder / "running.lock"  # held for as long as the server lives
        self.owner = self.folder / "credentials.json"
        self.ready = self.folder / "ready"  # the address is that of this start, not the last
        self._address = self.folder / "address.json"

    def credentials(self) -> Credentials:
        try:
            return Credentials(**json.loads(self.owner.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise InputError(
                f"{self.owner} is missing or damaged. Delete it and start `trueup studio` again "
                "for a new login: the labels stay."
            ) from None

    def prepare(self) -> None:
        """Make the folder and, the first time, the owner's credentials."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.owner.exists():
            # Label Studio sets a password only on a new account, so lost credentials need one.
            name = f"owner-{secrets.token_hex(2)}" if self.data.exists() else "owner"
            made = Credentials(f"{name}@example.com", secrets.token_hex(12), secrets.token_hex(20))
            _write_private(self.owner, asdict(made))
        self.data.mkdir(mode=0o700, exist_ok=True)
        self.log.touch(mode=0o600)

    def secret_key(self) -> str:
        """The key that signs logins, from where Label Studio keeps it. It is made on first use."""
        path = self.data / ".env"
        path.touch(mode=0o600)
        if stored := re.findall(r"^SECRET_KEY=(.+)$", path.read_text("utf-8"), re.MULTILINE):
            return str(stored[-1])
        key = secrets.token_hex(32)
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\nSECRET_KEY={key}\n")
        return key

    def locked(self) -> bool:
        if not self.lock.exists():
            return False
        try:
            # Wait a little, in case another command is checking the lock too.
            with FileLock(self.lock, timeout=0.1):
                return False
        except Timeout:
            return True

    def running(self) -> Address | None:
        """Where the server answers now. Once it stops, another program may hold its port."""
        return self.last_address() if self.locked() and self.ready.exists() else None

    def last_address(self) -> Address | None:
        try:
            return Address(**json.loads(self._address.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def announce(self, address: Address) -> None:
        _write_private(self._address, address._asdict())
        self.ready.touch()


def _write_private(path: Path, content: object) -> None:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(content, indent=2), encoding="utf-8")
