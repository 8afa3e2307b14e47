"""The same gate as a test. Copy it into the study's folder, and run `pytest`."""

import subprocess
import sys
from datetime import datetime
from pathlib import Path

import trueup


def test_the_agent_is_no_worse_than_the_baseline(tmp_path: Path) -> None:
    study, outputs = trueup.Study(Path(__file__).parent), tmp_path / "outputs.jsonl"
    study.sync()
    outputs.write_bytes(subprocess.check_output([sys.executable, "agent.py"], cwd=study.path))
    run = study.add(outputs, run=f"test-{datetime.now():%Y%m%d-%H%M%S-%f}").run
    study.judge(run=run)
    result = study.check(run=run, judge_only=True)
    assert result.status == "pass", str(result)
