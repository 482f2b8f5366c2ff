"""The pages in a real browser: their text, keys, downloads, printing and narrow screens."""

import csv
import io
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import synkit
from synkit.report.page import Page, Section
from synkit.report.summary import Summary, Table

TEXT_AUDIT = Path(__file__).with_name("text_audit.js").read_text("utf-8")
KINDS = "pair paper triple design plates size comparison response sensitivity simulation screen"


@pytest.mark.parametrize("kind", KINDS.split())
def test_figure_text_is_unclipped_separate_literal_and_legible_on_a_phone(visit, request, kind):
    page = visit(request.getfixturevalue(kind).report())
    for width in (1100, 375):
        page.set_viewport_size({"width": width, "height": 800})
        audit = page.evaluate(TEXT_AUDIT)
        assert audit["problems"] == []
        assert (audit["bold"], audit["unnamed"]) == (0, 0)
        assert audit["smallest"] is None or audit["smallest"] >= 7
        assert "\\$" not in audit["text"]


def read_download(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def parse_csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_a_figure_downloads_with_its_names_as_text(visit, triple, names):
    page = visit(triple.report())
    figure = page.locator("figure").first
    svg = ElementTree.fromstring(read_download(page, figure.get_by_role("button", name="SVG")))
    assert names[0] in [text.text for text in svg.findall(".//{*}text")]
    assert not svg.findall(".//{*}b")
    png = read_download(page, figure.get_by_role("button", name="PNG"))
    pixels = matplotlib.image.imread(io.BytesIO(png))
    assert pixels.shape[1] > 1400
    assert pixels[..., :3].std() > 0.05


def test_long_table_expands_downloads_and_prints_every_row(visit):
    frame = pd.DataFrame({"name": ["=1+1", 'a, "b"', *"x" * 38], "value": -np.arange(40.0)})
    items = [Table(frame, visible_rows=5), Table(frame, "Folded", collapsed=True)]
    texts = {"topic": "", "summary": Summary(title=""), "methods": ""}
    page = visit(Page(**texts, sections=[Section("T", "", items)], settings={}).render_html("1"))
    visible_rows = page.locator("tbody tr:visible")
    expect(visible_rows).to_have_count(5)
    rows = parse_csv_rows(read_download(page, page.get_by_role("button", name="CSV").first))
    assert [row["name"] for row in rows[:2]] == ["'=1+1", 'a, "b"']
    assert [float(row["value"]) for row in rows] == frame["value"].tolist()
    page.get_by_role("button", name="All 40 rows").first.click()
    expect(visible_rows).to_have_count(40)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(visible_rows).to_have_count(80)


def test_summary_table_downloads_from_the_header(visit):
    summary = Summary(title="Title", tables=[Table(pd.DataFrame({"wells": [12]}))])
    page = visit(
        Page(topic="", summary=summary, sections=[], methods="", settings={}).render_html("1")
    )
    content = read_download(page, page.get_by_role("button", name="CSV"))
    assert parse_csv_rows(content) == [{"wells": "12"}]


def test_a_saved_page_links_to_the_files_beside_it(visit, pair, tmp_path):
    links = (
        visit(pair).locator("nav a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    )
    assert {"summary.csv", "points.csv"} <= set(links)
    assert all((tmp_path / link).is_file() for link in links)


def list_visible_blocks(page):
    return page.locator("tr.block td.block").all_text_contents()


def get_focused_block(page):
    return page.evaluate("document.activeElement.block?.block")


@pytest.fixture
def page(visit, screen):
    return visit(screen)


def test_the_table_pages_and_sorts(page, screen):
    first = list_visible_blocks(page)
    expect(page.locator("#range")).to_have_text("1–20 of 25")
    page.click("#next")
    assert first + list_visible_blocks(page) == screen.summary["block"].tolist()
    page.locator("th").get_by_role("button", name="Synergy").click()
    assert list_visible_blocks(page)[0] == "2"
    page.locator("th").get_by_role("button", name="Block").click()
    assert list_visible_blocks(page) == [str(number) for number in range(1, 21)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [("5-fu/β", "2"), ("5FU", "2"), ("Block 2", "2"), ("a13 cal-148", "13"), ("A12+hela", "12")],
)
def test_search_ignores_case_and_punctuation(page, query, expected):
    page.fill("#search", query)
    assert list_visible_blocks(page) == [expected]


def test_the_table_is_filtered_and_downloads_as_filtered(page, screen):
    page.select_option("#filter", "hit")
    assert list_visible_blocks(page) == ["1", "2"]
    page.select_option("#filter", "hit-synergy")
    assert list_visible_blocks(page) == ["1"]
    page.select_option("#filter", "")
    page.select_option("#sample", "HeLa")
    page.select_option("#drug", "=1+1")
    expected = screen.summary.query("sample == 'HeLa'")
    rows = parse_csv_rows(read_download(page, page.locator("#csv")))
    assert [row["block"] for row in rows] == expected["block"].tolist()
    np.testing.assert_allclose([float(row["synergy"]) for row in rows], expected["synergy"], 0.006)
    page.fill("#search", "nothing like it")
    expect(page.locator("#range")).to_have_text("No block matches")


def test_the_keys_move_through_the_rows_and_open_them(page, screen):
    ranked = screen.summary["block"].tolist()
    page.locator("tr.block").first.focus()
    for key, index in [("Tab", 1), ("ArrowDown", 2), ("ArrowUp", 1), ("End", 24), ("Home", 0)]:
        page.keyboard.press(key)
        assert get_focused_block(page) == ranked[index]
    page.keyboard.press("Space")
    expect(page.locator("#name")).to_have_text("</script><b>x</b> + $a$ in CAL148 (block 1)")
    page.keyboard.press("ArrowDown")
    assert get_focused_block(page) == ranked[1]
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()


def test_row_keeps_its_position_when_its_panel_opens(page):
    page.locator("tr.block").nth(1).click()
    expect(page.locator("#maps figure")).to_have_count(3)
    row = page.locator("tr.block").nth(8)
    row.scroll_into_view_if_needed()
    before = row.bounding_box()
    row.click()
    after, panel = row.bounding_box(), page.locator("#detail").bounding_box()
    assert after["y"] == pytest.approx(before["y"], abs=2)
    assert panel["y"] == pytest.approx(after["y"] + after["height"], abs=2)


def test_reload_restores_filter_sort_and_open_block(page):
    page.select_option("#sample", "HeLa")
    page.locator("th").get_by_role("button", name="Synergy").click()
    page.locator("tr.block").nth(3).click()
    before = list_visible_blocks(page), page.inner_text("#name")
    page.reload()
    assert (list_visible_blocks(page), page.inner_text("#name")) == before


def test_a_row_leads_to_its_maps_curves_and_full_page(page, screen, run, tmp_path, monkeypatch):
    page.fill("#search", "block 2")
    page.click("tr.block")
    points = screen.points.query("block == '2'")
    expect(page.locator("#curves figure")).to_have_count(2)
    for index, expected in ((0, 100 - points["observed"]), (2, points["synergy"])):
        cells = page.locator("#maps figure").nth(index).locator("rect title").all_text_contents()
        displayed = [float(cell.split(": ")[1].replace("−", "-")) for cell in cells]
        np.testing.assert_allclose(displayed, expected, atol=0.501)
    assert cells[-1].startswith("5-FU/β 100, =1+1 100")
    dashes = page.locator('#maps path[stroke-dasharray="4 3"]').count()
    assert dashes == (points["call"] == "antagonism").sum() > 0
    for title in page.locator("#curves svg > text:first-child").all_text_contents():
        assert float(title.split()[1]) == pytest.approx(20, rel=0.15)  # the plate's true IC50

    monkeypatch.chdir(tmp_path)
    command = shlex.split(page.inner_text("#command"))
    assert run(*command[1:]).exit_code == 0
    assert re.search(
        r'id="answer">[^.]*[Aa]ntagonis', Path(command[-1], "report.html").read_text("utf-8")
    )


def test_a_skipped_block_shows_its_reason(page, screen):
    page.select_option("#filter", "skipped")
    page.click("tr.block")
    expect(page.locator("#remarks")).to_have_text(screen.summary["reason"].iloc[-1])
    expect(page.locator("#detail figure")).to_have_count(0)


def test_every_row_is_printed(page):
    page.evaluate("addEventListener('beforeprint', () => { self.printed = body.rows.length })")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("printed") == 25
    assert len(list_visible_blocks(page)) == 20


def test_a_phone_shows_each_blocks_score_and_verdict(visit, screen):
    page = visit(screen.report(), width=375)
    page.locator("tr.block").first.click()
    expect(page.locator("#maps figure")).to_have_count(3)
    for part in ("tr.block td.n:visible", "tr.block td.verdict", "#maps figure"):
        box = page.locator(part).first.bounding_box()
        assert box["x"] + box["width"] <= 375


def test_small_bound_keeps_its_sign(page):
    assert page.evaluate("[-0.04, 0, 0.26].map(formatSigned)") == ["−0.04", "+0.0", "+0.3"]


def test_each_plate_prints_on_a_page_of_its_own(visit, study, design):
    def count_pages(plates):
        return len(re.findall(rb"/Type /Page\b", visit(plates.report()).pdf()))

    few, many = (
        synkit.lay_out_plates(study, design.design.assign(replicates=n), plate_size=96)
        for n in (2, 8)
    )
    added = (
        many.files()["plates.csv"]["plate"].nunique() - few.files()["plates.csv"]["plate"].nunique()
    )
    assert count_pages(many) - count_pages(few) == added > 0
