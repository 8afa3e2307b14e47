import pytest
from support.every_result import one_of_each, weekly_study


@pytest.fixture(scope="session")
def weekly(tmp_path_factory):
    return weekly_study(tmp_path_factory.mktemp("studies") / "support-bot")


@pytest.fixture(scope="session")
def every_result(weekly):
    return one_of_each(weekly)
