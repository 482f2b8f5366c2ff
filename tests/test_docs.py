"""The manual's examples run, page by page and in order, beside the example files.

So do those of each released manual: a program that follows one must keep working.
"""

import re

import pytest

from synkit import plots
from tests.manual import CURRENT, PLUGIN_TUTORIAL, ROOT, parse_code_blocks, select_pages
from tests.refresh_manual import (
    REFERENCES,
    build_references_page,
    list_publications,
    run_page,
    strip_accents,
)

PAGES = {name: page for name, page in select_pages().items() if page.name != PLUGIN_TUTORIAL}
DOCS = ROOT / "docs"
STALE = "run `python -m tests.refresh_manual`"


def split_words(text):
    """Mask the numbers, since a search can end elsewhere on another processor."""
    return re.sub(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", "#", text).split()


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_examples_run_and_give_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, figures = run_page(page)
    assert split_words(text) == split_words(page.read_text("utf-8")), STALE
    for path, figure in figures.items():
        assert path.is_file(), STALE
        marks = [ax.has_data() or ax.collections for ax in figure.axes]
        assert any(marks), f"{path.name} has nothing to draw"
    if page.name == "gallery.md":
        assert set(figures) == set((DOCS / "_static").rglob("*.png"))


def test_the_gallery_shows_every_plot():
    gallery = CURRENT["gallery.md"]
    called = re.findall(
        r"^plots\.(\w+)\(", "".join(code for _, code in parse_code_blocks(gallery)), re.M
    )
    pictured = re.findall(r"\(_static/gallery/(\w+)\.png\)", gallery.read_text("utf-8"))
    assert set(plots.__all__) <= set(called) & set(pictured)


def test_the_pictures_stay_small():
    assert sum(path.stat().st_size for path in (DOCS / "_static").rglob("*.png")) < 1_500_000


def test_the_index_lists_every_page():
    lines = (DOCS / "index.md").read_text("utf-8").splitlines()
    assert {page.stem for page in DOCS.glob("*.md")} - set(lines) == {"index"}


def test_the_page_of_references_is_that_of_the_code():
    assert REFERENCES.read_text("utf-8") == build_references_page(), STALE


def test_whatever_is_cited_is_among_the_references():
    known = {
        (strip_accents(name), re.search(r"\((\d{4})\)", text)[1])
        for text in list_publications()
        for name in re.findall(r"[\w']+", text.split("(")[0])
    }
    citation = re.compile(r"([A-Z][a-z']\w+)(?:'s| et al\.)?(?:,? | \()((?:19|20)\d\d)(?=[),;])")
    sources = [*CURRENT.values(), *(ROOT / "synkit").rglob("*.py")]
    cited = {
        citation_key
        for path in sources
        for citation_key in citation.findall(
            " ".join(strip_accents(path.read_text("utf-8")).split())
        )
    }
    assert ("Lee", "2008") in cited
    assert cited <= known


def test_the_table_of_equations_names_real_code():
    table = (DOCS / "equations.md").read_text("utf-8")
    locations = re.findall(r"`([\w/]+\.py)::(\w+)", table)
    assert locations
    for path, name in locations:
        source = ROOT / path if path.startswith("tests/") else ROOT / "synkit" / path
        assert re.search(rf"(def|class) {name}\b", source.read_text("utf-8")), f"{path}::{name}"
