from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "notebook.ipynb"


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def test_the_notebook_is_saved_without_outputs():
    assert not outputs(nbformat.read(NOTEBOOK, 4))


@pytest.mark.slow
def test_the_notebook_runs_and_shows_a_frame_and_a_plot(tmp_path, monkeypatch):
    for name in ("TMPDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for output in outputs(notebook)]
    assert any("per_cluster.all" in each.get("text/html", "") for each in shown)
    assert "image/png" in shown[-1]
