import json

import pytest

from trueup.data.files import read_rows


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or a JSON value to a file, and give its path."""

    def write(content, name="items.csv", encoding="utf-8"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def items(save):
    """The records of a log that is saved as one JSON document, or as several lines."""

    def read(*documents):
        lines = "".join(json.dumps(document) + "\n" for document in documents)
        path = save(lines if len(documents) > 1 else documents[0], "log.json")
        return [record for _, record in read_rows(path)]

    return read
