import pytest
from support import SHARED


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return SHARED
