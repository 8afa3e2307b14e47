"""Copying into an item the images that it names by a path or a URL. No other code reads either."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.core.errors import InputError
from trueup.data import images, limits
from trueup.data.attachments import entries
from trueup.data.fields import field
from trueup.data.images import KEY, Image, Unusable
from trueup.data.transcripts import turns
from trueup.data.values import Record, Row

if TYPE_CHECKING:
    import httpx

MISSING = "image file not found"
OUTSIDE = "image path outside the data file's folder"
UNREACHABLE = "image host not reached"
_FIXES = {  # in a column, these refuse the file
    MISSING: "Put it there, or correct the path, which starts at {folder}",
    OUTSIDE: "Copy the image into {folder}",
    images.TOO_LARGE: "Make it smaller",
}
_SECONDS, _REDIRECTS = 30, 5  # for one URL


class Downloader:
    """Fetches from the listed hosts, and from no other."""

    def __init__(self, hosts: Sequence[str]) -> None:
        self._hosts = {host.lower() for host in hosts}
        self._down: set[bytes] = set()  # so that a dead host costs one wait

    @cached_property
    def _client(self) -> httpx.Client:
        import httpx

        return httpx.Client(timeout=_SECONDS, headers={"Accept-Encoding": "identity"})

    def close(self) -> None:
        if "_client" in vars(self):
            vars(self).pop("_client").close()

    def allows(self, source: str) -> bool:
        if not (self._hosts and images.is_url(source)):
            return False
        import httpx

        try:
            url = httpx.URL(source)  # the parser that the request will use
            host = f"[{url.host}]" if ":" in url.host else url.host
        except (httpx.InvalidURL, ValueError):
            return False
        port = url.port or (443 if url.scheme == "https" else 80)
        return not self._hosts.isdisjoint([host, f"{host}:{port}"])

    def get(self, source: str) -> bytes:
        import httpx

        if not self.allows(source):
            raise Unusable(images.NOT_FETCHED)
        url = httpx.URL(source)
        if (host := url.netloc) in self._down:
            raise Unusable(UNREACHABLE)
        try:
            for _ in range(_REDIRECTS):
                with self._client.stream("GET", url) as response:
                    if not response.next_request:
                        return _body(response)
                    url = response.next_request.url
                if url.netloc != host or not self.allows(str(url)):
                    break
        except (httpx.ConnectError, httpx.ConnectTimeout):
            self._down.add(host)
            raise Unusable(UNREACHABLE) from None
        except (httpx.HTTPError, httpx.InvalidURL):
            raise Unusable("image download failed") from None
        raise Unusable("image URL that redirects elsewhere")


def _body(response: httpx.Response) -> bytes:
    if not response.is_success:
        raise Unusable(f"image URL that gives HTTP {response.status_code}")
    data, deadline = bytearray(), time.monotonic() + _SECONDS
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > limits.IMAGE:
            raise Unusable(images.TOO_LARGE)
        if time.monotonic() > deadline:
            raise Unusable("image download failed")
    return bytes(data)


def _path(folder: Path, source: str) -> Path:
    """To look at a path such as //host/a.png, Windows would connect to that host."""
    return folder / re.sub("/+", "/", source.strip().replace("\\", "/"))


def read_file(folder: Path, source: str) -> bytes:
    try:
        path = Path(os.path.realpath(_path(folder, source)))
        if not path.is_relative_to(folder.resolve()):
            raise Unusable(OUTSIDE)
        if not path.is_file():
            raise Unusable(MISSING)
        with path.open("rb") as file:
            return file.read(limits.IMAGE + 1)
    except (OSError, ValueError):
        raise Unusable(MISSING) from None


def completed(
    record: Record, show: Sequence[str], downloader: Downloader, folder: Path | None = None
) -> Record:
    """The record with the images that it lacks, or their causes. Without `folder`, only URLs'."""
    columns = images.stored(record, "columns") or []
    if not columns and not any("image" in str(field(record, name)) for name in show):
        return record
    before = images.stored(record, "found")
    found, attached = dict(before), (a for turn in turns(record, show) for a in turn.attachments)
    lacking = [a.source for a in attached if a.kind == "image" and not (a.is_inline or a.image)]
    for source in filter(None, dict.fromkeys(lacking)):
        try:
            if images.is_url(source):
                found[source] = Image.of(downloader.get(source)).uri
            elif folder and (columns or images.named_kind(source)):
                found[source] = Image.of(read_file(folder, source)).uri
        except Unusable as error:
            found[source] = str(error)
        if sum(map(len, found.values())) > limits.ITEM:
            found[source] = f"images over {limits.ITEM // limits.MB} MB in one item"
    return record if found == before else record | {KEY: {"columns": columns, "found": found}}


def _is_plain(value: object) -> bool:
    """Most cells can be seen at once to be no transcript, list, URL or file name."""
    if not isinstance(value, str) or value.startswith(("[", "{", '"', "http", "HTTP")):
        return False
    return "." not in value.rstrip()[-5:-3]


class ImageRows:
    """A file's rows, with their images. `declared` columns hold images; None detects them."""

    def __init__(
        self,
        file: Path,
        rows: Callable[[], Iterator[Row]],
        show: Sequence[str],
        declared: Sequence[str] | None,
        hosts: Sequence[str],
    ) -> None:
        self._file, self._folder = file, file.absolute().parent
        self._rows, self._show, self._declared = rows, show, declared
        self._downloader = Downloader(hosts)
        self._detected: dict[str, bool] = {}
        self.notes: list[str] = []

    def __call__(self) -> Iterator[Row]:
        try:
            for number, record in self._rows():
                if not self._declared and all(map(_is_plain, map(record.get, self._show))):
                    yield number, record
                    continue
                if columns := [name for name in self._show if self._holds_images(record, name)]:
                    record = record | {KEY: {"columns": columns, "found": {}}}
                record = completed(record, self._show, self._downloader, self._folder)
                for name in columns:
                    self._check(number, record, name)
                yield number, record
        finally:
            self._downloader.close()

    def _holds_images(self, record: Record, name: str) -> bool:
        if self._declared is not None:
            return name in self._declared and bool(entries(field(record, name)))
        if self._detected.get(name) is False or not self._names(field(record, name)):
            return False
        if name not in self._detected:
            self._detected[name] = self._detect(name)
        return self._detected[name]

    def _names(self, value: object) -> list[str]:
        """The cell's entries, if each could name an image."""
        if isinstance(value, str) and value[:2] not in ('["', "[\n"):
            named = images.named_kind(value) or self._downloader.allows(value)
            return [value] if named else []
        listed = entries(value)
        if listed == [value]:  # text that only starts like a list
            return []
        return listed if all(isinstance(e, str) and self._names(e) for e in listed) else []

    def _detect(self, name: str) -> bool:
        """Text can end in .png too. So most cells must, and one must be a URL or a real file."""
        lead, real = 0, False
        for _, record in self._rows():
            if value := field(record, name):
                named = self._names(value)
                lead += 1 if named or images.inline_kind(value) else -1
                real = real or any(map(self._is_real, named))
        if lead > 0 and not real:
            self.notes.append(
                f"{name!r} looks like file names, but no such file is in {self._folder}. It was "
                "added as text. If it is images, put them there and add it under another --run."
            )
        return real and lead > 0

    def _is_real(self, source: str) -> bool:
        path = _path(self._folder, source)
        return images.is_url(source) or os.path.isfile(path)  # noqa: PTH113 (it never raises)

    def _check(self, number: int, record: Record, name: str) -> None:
        for each in (a for turn in turns(record, [name]) for a in turn.attachments):
            if each.found in _FIXES and not images.is_url(each.source):
                fix = _FIXES[each.found].format(folder=self._folder)
                raise InputError(
                    f"{self._file}, row {number}: {each.found}: {each.source!r:.200} in {name!r}. "
                    f"{fix}. If the column is only text, set `images = []` under [items]."
                )
