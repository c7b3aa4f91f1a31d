"""Every example runs: in the docstrings, on the pages and in the notebooks."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pytest

from unweave import kernels, shapes

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SECTIONS = [
    pytest.param(EXAMPLE.findall(section), id=f"{page.stem}: {section.splitlines()[0].strip('# ')}")
    for page in PAGES
    for section in re.split(r"^(?=##+ )", page.read_text(), flags=re.MULTILINE)
    if EXAMPLE.search(section)
]
PUBLIC = [(package, name) for package in (kernels, shapes) for name in package.__all__]


def assert_runs(text, names):
    example = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("package", "name"), PUBLIC, ids=[name for _, name in PUBLIC])
def test_public_names_are_documented(package, name):
    public = getattr(package, name)
    assert_runs(public.__doc__, {**vars(importlib.import_module(public.__module__)), "np": np})
    assert re.search(rf"\b{name}\b", (ROOT / "docs/api.md").read_text())


@pytest.mark.parametrize("examples", SECTIONS)
def test_sections(examples):
    names = {"np": np, "kernels": kernels, "shapes": shapes}
    for language, code in examples:
        for module in re.findall(r"^(?:>>> )?import (\w+)", code, re.MULTILINE):
            pytest.importorskip(module)
        assert_runs(code, names) if language == "pycon" else exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tour", "benchmark"])
def test_notebooks(name):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    notebook = nbformat.read(ROOT / f"docs/{name}.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=600).execute()
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
