"""Writing a file whole, or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trueup.core.errors import InputError, TrueupError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if the block ends well."""
    target = path.resolve()  # a link stays a link
    draft = target.parent / f".{secrets.token_hex(8)}{path.suffix.lower()}"
    try:
        if not target.parent.is_dir() or (target.exists() and not target.is_file()):
            raise InputError("no file can be written there. Name one in a folder that exists.")
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)  # a private file stays private
        draft.replace(target)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise TrueupError(
            f"{path}: cannot be written ({error.strerror or error}). Check that there is room, "
            "that you may write there and that no other program has it open."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
