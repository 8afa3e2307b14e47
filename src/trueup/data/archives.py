"""Zip archives, which is what workbooks and Inspect logs are."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trueup.core.errors import InputError

if sys.version_info >= (3, 14):  # Inspect compresses with Zstandard, which zipfile now reads
    from zipfile import BadZipFile, ZipFile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError
    from backports.zstd.zipfile import BadZipFile, ZipFile


@contextmanager
def opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except (BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
        raise InputError(f"the archive is damaged or cut short ({error}). Copy it again.") from None


def unpacked_size(archive: ZipFile) -> int:
    """The sizes that the archive states, past which zipfile does not read."""
    return sum(member.file_size for member in archive.infolist())
