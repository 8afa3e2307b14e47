"""What tests of several packages share."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def need(present, what):
    """Skip where a real part is not installed, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
