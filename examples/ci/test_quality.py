"""The same gate as a test. Copy it into the study's folder, and run `pytest`."""

from pathlib import Path

import trueup


def test_the_latest_run_passes_its_thresholds() -> None:
    study = trueup.Study(Path(__file__).parent)
    study.sync()
    result = study.check()
    assert result.status == "pass", str(result)
