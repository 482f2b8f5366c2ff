"""Results of every kind, with drug names that need escaping, and a browser to open their pages."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import synkit
from synkit.api.study import Drug
from tests.support.requirements import skip_unless

NAMES = ["<b>x</b>", "=1+1", "$a$", "5-FU/β"]
DOSES = np.array([0, 1, 3, 10, 30, 100.0])


def simulate_plate(names=NAMES[:2], synergy=0.6, seed=0, levels=DOSES, replicates=2):
    """Loewe additivity of curves with slope 1 and IC50 20, and a synergy of the first two."""
    doses = np.stack(np.meshgrid(*[levels] * len(names)), -1).reshape(-1, len(names))
    doses = doses.repeat(replicates, axis=0)
    pair = (doses[:, :2] / (doses[:, :2] + 3)).prod(axis=1)
    viability = 100 * (1 - synergy * pair) / (1 + doses.sum(axis=1) / 20)
    noise = np.random.default_rng(seed).normal(0, 1.5, len(doses))
    return pd.DataFrame(doses, columns=names).assign(viability=viability + noise)


@pytest.fixture(scope="session")
def make_plate():
    return simulate_plate


@pytest.fixture(scope="session")
def names():
    return NAMES


@pytest.fixture(scope="session")
def pair():
    return synkit.analyze(simulate_plate(NAMES[2:]), resamples=200)


@pytest.fixture(scope="session")
def paper(examples):
    return synkit.analyze(examples / "umscc22b.csv", method="kong-lee", resamples=50)


@pytest.fixture(scope="session")
def triple():
    return synkit.analyze(simulate_plate(NAMES[:3], levels=DOSES[[0, 2, 3, 4]]), resamples=200)


@pytest.fixture(scope="session")
def screen():
    """Block 1 is synergistic, block 2 antagonistic, 3 to 24 additive, and 25 has no curves."""
    blocks = []
    for number in range(1, 26):
        wells = simulate_plate(["conc1", "conc2"], {1: 0.6, 2: -0.9}.get(number, 0), number)
        first = {1: "</script><b>x</b>", 2: "5-FU/β"}.get(number, f"A{number}")
        wells = wells.assign(block=number, drug1=first, drug2="$a$" if number == 1 else "=1+1")
        wells = wells.assign(cell_line="CAL148" if number % 2 else "HeLa")
        blocks.append(wells.query("conc1 > 0 and conc2 > 0") if number == 25 else wells)
    return synkit.analyze(pd.concat(blocks), resamples=200, jobs=1)


@pytest.fixture(scope="session")
def study():
    return synkit.Study([Drug(name, (0, 3, 10, 30), "nM", stock="1 mM") for name in NAMES])


@pytest.fixture(scope="session")
def design(study):
    return synkit.build_design(study, 20, starts=1, plate_size=96)


@pytest.fixture(scope="session")
def plates(study, design):
    return synkit.lay_out_plates(study, design, plate_size=384)


@pytest.fixture(scope="session")
def size(study):
    return synkit.find_sample_size(study, [0.1, 0.05], replicates=[1, 2], max_runs=24, starts=1)


@pytest.fixture(scope="session")
def comparison(study):
    criteria = ["integrated-variance", "max-entropy"]
    return synkit.compare_designs(study, [12, 20], criteria=criteria, starts=1)


@pytest.fixture(scope="session")
def response(study):
    wells = simulate_plate(NAMES, levels=DOSES[[0, 2, 3, 4]], replicates=1)
    return synkit.fit_response(study, wells.iloc[::5])


@pytest.fixture(scope="session")
def sensitivity():
    """On two levels of three drugs, the variances of 3a, 2b and c are as 9 to 4 to 1."""
    return synkit.sensitivity_indices(lambda x: x @ [3, 2, 1], drugs=NAMES[:3], levels=2)


@pytest.fixture(scope="session")
def simulation():
    scenarios = {"<b>x</b>": synkit.KongLeeScenario()}
    return synkit.compare_analyses(
        scenarios, methods=["anchored", "kong-lee"], runs=3, resamples=20
    )


@pytest.fixture(scope="session")
def browser():
    executable = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    skip_unless(executable, "the browser tests need chromium on PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page, or a result saved to a directory. No script may fail, and nothing be fetched."""
    problems, pages = [], []

    def open_page(report, width=1100):
        if isinstance(report, str):
            (tmp_path / "report.html").write_text(report, encoding="utf-8")
        else:
            report.save(tmp_path)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.route("http*://**", lambda route: (problems.append(route.request.url), route.abort()))
        page.goto((tmp_path / "report.html").as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []
