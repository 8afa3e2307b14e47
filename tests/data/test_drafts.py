import os

import pytest

from trueup.core.errors import InputError, TrueupError
from trueup.data.drafts import replacing, write_text


def test_a_failed_write_leaves_the_old_file_and_no_draft(save, tmp_path):
    path = save("old")
    with pytest.raises(TrueupError, match="items.csv: cannot be written"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_link_is_written_through_and_a_private_file_stays_private(save, tmp_path):
    (path := save("old")).chmod(0o600)
    (link := tmp_path / "latest.csv").symlink_to(path)
    write_text(link, "new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for path in (pipe, tmp_path, tmp_path / "missing" / "page.html"):
        with pytest.raises(InputError, match="no file can be written there"):
            write_text(path, "new")
