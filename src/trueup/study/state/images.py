"""The images of items that are already stored."""

from contextlib import closing

from trueup.core.errors import InputError
from trueup.data import images
from trueup.data.contents import has_text
from trueup.data.fields import field
from trueup.data.image_sources import Downloader, completed
from trueup.data.store.items import Record, Run, encode
from trueup.study.workspace import Workspace


def fetch_images(study: Workspace, run: Run) -> None:
    """Try again the URLs that `add` could not fetch, as when their host was not yet listed."""
    settings, items = study.settings.items, study.store.items
    if not (settings.image_hosts or settings.images):
        return
    with closing(Downloader(settings.image_hosts)) as downloader:
        for item in (item for item in items.stream(run) if has_text(item.record)):
            for name in settings.images or ():
                if field(item.record, name) and name not in images.stored(item.record, "columns"):
                    raise InputError(
                        f"The run {run.name!r} was added with {name!r} as text, not as images. "
                        "Add its file again under another --run, or take it out of `images`."
                    )
            if (whole := completed(item.record, settings.show, downloader)) is not item.record:
                items.update([(item.key, encode(whole))])


def changed_image(stored: Record, given: Record) -> str | None:
    """A path or URL that now holds another image."""
    old, new = images.copied(stored), images.copied(given)
    return next((source for source in old if new.get(source, old[source]) != old[source]), None)


def with_new_images(stored: Record, given: Record) -> Record | None:
    """The stored item, if `given` has images that it lacks. A column added as text stays text."""
    columns, new = images.stored(stored, "columns") or [], images.copied(given)
    if new.keys() <= images.copied(stored).keys() or images.stored(given, "columns") != columns:
        return None
    return stored | {
        images.KEY: {"columns": columns, "found": images.stored(stored, "found") | new}
    }
