"""Quick commands stay quick only while they leave the large libraries alone."""

import subprocess
import sys

import pytest


@pytest.mark.slow
def test_add_loads_no_pandas_and_status_no_scipy():
    script = """if True:
        import sys, trueup.study.commands.add
        assert "pandas" not in sys.modules
        import trueup.study.commands.status
        assert "scipy.special" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)
