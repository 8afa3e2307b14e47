import signal

import pytest
from support import SHARED
from support.provider import Provider
from support.studies import flags

# A shell's background job ignores Ctrl-C, and would hand that down to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def provider():
    with Provider(flags) as running:
        yield running


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return SHARED
