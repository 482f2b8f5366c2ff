"""Each input file of a study is read and parsed once per call."""

import itertools
from collections import Counter

import attrs
import numpy as np
import pandas as pd
import pytest

from synkit import Drug, Study, build_design, compare_designs, lay_out_plates
from synkit.io.cells import sheets
from synkit.io.table import read
from synkit.models.study import PilotSection
from synkit.study.model import resolve_model

DOSES = [0, 1, 3, 10]
STUDY = Study([Drug(name, DOSES) for name in "ABC"])
FAST_OPTIONS = {"starts": 1, "jobs": 1}


@pytest.fixture
def result_files(tmp_path):
    """Two files, each with the readings of 20 combinations."""
    table = pd.DataFrame(itertools.product(DOSES, repeat=3), columns=list("ABC"))
    noise = np.random.default_rng(0).normal(0, 2, len(table))
    table["viability"] = 100 / (1 + table.sum(axis=1) / 5) + noise
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    table[:20].to_csv(paths[0], index=False)
    table[20:40].to_csv(paths[1], index=False)
    return paths


@pytest.fixture
def assert_read_once(monkeypatch):
    """Count the reads and the parses of each text file, and assert on both."""
    read_counts, parse_counts = Counter(), Counter()
    read_text, parse_sheet = sheets._text, read.sheet_table

    def count_read(path):
        read_counts[str(path)] += 1
        return read_text(path)

    def count_parse(sheet):
        parse_counts[sheet.source] += 1
        return parse_sheet(sheet)

    def assert_counts(paths):
        assert read_counts == parse_counts == dict.fromkeys(map(str, paths), 1)

    monkeypatch.setattr(sheets, "_text", count_read)
    monkeypatch.setattr(read, "sheet_table", count_parse)
    return assert_counts


def test_build_design_reads_each_augment_file_once(result_files, assert_read_once):
    result = build_design(STUDY, 4, augment=result_files, plate_size=96, **FAST_OPTIONS)
    assert result.model.sources["curves"] == "fitted to the readings so far"
    assert_read_once(result_files)


def test_build_design_reads_pilot_once_for_fit_and_model(result_files, assert_read_once):
    study = attrs.evolve(STUDY.with_model(phi=1.5), pilot=PilotSection(file=result_files[0]))
    build_design(study, 4, augment=result_files[1], **FAST_OPTIONS)
    assert_read_once(result_files)


def test_build_design_rereads_pilot_that_changed_between_calls(result_files):
    study = attrs.evolve(STUDY.with_model(phi=1.5), pilot=PilotSection(file=result_files[0]))
    assert "20 wells" in resolve_model(study).notes[0]
    pd.concat(map(pd.read_csv, result_files)).to_csv(result_files[0], index=False)
    assert "40 wells" in build_design(study, 4, **FAST_OPTIONS).model.notes[0]


def test_lay_out_plates_reads_each_file_once(result_files, assert_read_once):
    lay_out_plates(STUDY, result_files[1], plate_size=96, augment=result_files[0])
    assert_read_once(result_files)


def test_compare_designs_reads_each_design_once(result_files, assert_read_once):
    compare_designs(STUDY, design=result_files, criteria=[], match=False, **FAST_OPTIONS)
    assert_read_once(result_files)


def test_compare_designs_reads_pilot_once_for_network_and_model(result_files, assert_read_once):
    directory = result_files[0].parent
    (directory / "net.sif").write_text("".join(f"{name}\t1\tOUT\n" for name in "ABC"))
    drugs = "".join(
        f'[[drug]]\nname = "{name}"\ndoses = {DOSES}\nic50 = 5\ntargets = ["{name}"]\n'
        for name in "ABC"
    )
    sections = '[pilot]\nfile = "first.csv"\n[network]\nfile = "net.sif"\noutputs = { OUT = 1 }\n'
    (directory / "study.toml").write_text(drugs + sections)
    compare_designs(directory / "study.toml", 12, criteria=[], match=False, **FAST_OPTIONS)
    assert_read_once(result_files[:1])
