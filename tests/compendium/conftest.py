import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Put a small notebook into a working copy, and go there. ``# `` starts a Markdown cell."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notebooks").mkdir()

    def write(name, *sources):
        defaults = 'word = "a"\nseed = 0\nquick = False\nout = "results"'
        cells = [new_code_cell(defaults, metadata={"tags": ["parameters"]})]
        cells += [(new_markdown_cell if s[:2] == "# " else new_code_cell)(s) for s in sources]
        kernel = {"name": "not-installed", "display_name": "Gone", "language": "python"}
        content = new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(content, tmp_path / "notebooks" / f"{name}.ipynb")

    return write
