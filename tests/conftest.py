import os
import signal
from pathlib import Path

import pytest
from support.provider import Provider
from support.studies import flags

# A shell's background job ignores Ctrl-C, and would hand that down to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Each worker has a core. More threads would only compete, and would change a sum's last digits.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all that need Label Studio, and one each file, so fixtures are made once."""
    for item in items:
        file = f"{item.path.parent.name}/{item.path.stem}"
        group = "studio" if "studio" in item.fixturenames else file
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture
def provider():
    with Provider(flags) as running:
        yield running


@pytest.fixture(scope="session")
def shared():
    """The folder with other people's data sets (`data/`) and logs (`formats/`)."""
    if not (folder := os.environ.get("TRUEUP_TEST_DATA")):
        pytest.skip("needs the public data: set TRUEUP_TEST_DATA")
    return Path(folder).resolve()
