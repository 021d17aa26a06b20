"""The examples in the README, the manual and `examples/` run."""

import re
import runpy
from pathlib import Path

import pytest

import mixfit

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(
        compile("\n".join(BLOCK.findall(page.read_text("utf-8"))), page, "exec"),
        {"__name__": "page"},
    )


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_reference_names_everything_and_links_lead_somewhere():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in mixfit.__all__ if f"`{name}" not in reference] == []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
        assert [target for target in targets if not (page.parent / target).exists()] == []
