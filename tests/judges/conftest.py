import pytest

from trueup.judges.run import retries


@pytest.fixture(autouse=True)
def quick_and_keyless(monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF", 0.005)
    monkeypatch.setattr(retries, "LONGEST_OUTAGE", 0.05)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"
