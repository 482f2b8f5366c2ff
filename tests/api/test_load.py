"""Saving and loading an analysis.

tests/data/saved_analysis stands for what users saved with release 0.1.0, and is never regenerated.
If it no longer loads, fix the code or add a migration. tests/test_release.py checks its bytes.
"""

import json
import shutil
import tempfile
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import synkit
from synkit.analysis.screen.ranking import TABLE_NAMES, order_columns
from synkit.builtin.marginals.hill import Hill
from synkit.io.storage import schema
from synkit.io.storage.table_schema import REQUIRED_COLUMNS
from synkit.models.block import Block, Scale
from synkit.plugin import Defines
from tests.support.screens import simulate_screen

DATA = Path(__file__).parents[1] / "data"
FORMAT_1, FORMAT_2 = DATA / "saved_analysis", DATA / "saved_format_2"


@pytest.fixture
def saved_directory(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "saved")


def read_document(directory):
    return json.loads((directory / "result.json").read_bytes())


@pytest.mark.filterwarnings("error::synkit.SynkitWarning")
def test_predict_from_format_1_refits_and_warns():
    points = pd.read_csv(FORMAT_1 / "points.csv")
    with pytest.warns(synkit.SynkitWarning, match="Predictions follow the new fit"):
        predicted = synkit.load(FORMAT_1).predict(points)
    assert predicted["fitted"].between(points["fitted"] - 0.1, points["fitted"] + 0.1).all()


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        (FORMAT_1, Defines(surface=True, band=True, test=True)),
        (
            DATA / "release" / "saved_kong_lee",
            Defines(surface=True, transformed=True, headline={"smoothing": "λ", "sigma": "σ"}),
        ),
    ],
)
def test_format_1_loads_without_any_installed_plugin(monkeypatch, directory, expected):
    monkeypatch.setattr("synkit.plugin.registry.load_registry", None)
    result = synkit.load(directory)
    assert result.defines == expected
    assert result.about_method.citations[0].startswith("Kong M, Lee JJ (2008)")
    assert list(result.summary) == list(pd.read_csv(directory / "summary.csv"))


def test_format_1_is_saved_again_as_format_2(tmp_path):
    result = synkit.load(FORMAT_1)
    result.save(tmp_path, report=False)
    assert read_document(tmp_path)["format_version"] == 3
    assert str(synkit.load(tmp_path)) == str(result)


@pytest.mark.filterwarnings("error::synkit.SynkitWarning")
def test_format_2_loads_with_every_table():
    """An edit to these files would give a warning, so this also checks their bytes."""
    result, paths = synkit.load(FORMAT_2), sorted(FORMAT_2.glob("*.csv"))
    assert len(paths) == 10
    for path in paths:
        expected = pd.read_csv(path).dropna(axis=1, how="all").select_dtypes(["number", "bool"])
        pd.testing.assert_frame_equal(getattr(result, path.stem)[expected.columns], expected)
    assert str(result).startswith("Pooled over 2 experiments")
    assert "Contrasts against normal" in result.report()


def test_format_2_is_migrated_with_no_import_record(tmp_path):
    synkit.load(FORMAT_2).save(tmp_path, report=False)
    assert read_document(tmp_path) == read_document(FORMAT_2) | {
        "format_version": 3,
        "import_record": None,
    }
    assert synkit.load(tmp_path).excluded_wells.empty


def test_written_keys_equal_those_of_format_3(tmp_path):
    """These keys are in users' files. To change one, add a format and a migration."""
    synkit.analyze(simulate_screen(1), method="fici", resamples=50).save(tmp_path, report=False)
    document = read_document(tmp_path)
    block, defines = document["blocks"][0], document["method"]["defines"]
    for entry, expected_keys in [
        (document, "format_version version settings statement method import_record tables blocks"),
        (
            document["settings"],
            "method marginal kernel weights reference resamples level min_effect rng",
        ),
        (
            document["statement"],
            "source layout sheets columns readings readings_notes direction direction_from plates "
            "blanks killed tokens time_zero wells missing scale normalised pooled spare",
        ),
        (document["import_record"], "spec plate_quality excluded_wells"),
        (document["method"], "defines paragraph citations"),
        (defines, "surface band test parameters ratios index transformed headline"),
        (defines["index"], "name label neutral synergy"),
        (document["tables"]["summary"], "rows columns"),
        (
            block,
            "name drugs units doses response scale rows plates plate_names plate_codes positions "
            "plate_shape totals sample condition series experiment missing notes",
        ),
        (block["scale"], "no_effect full_effect basis provisional"),
    ]:
        assert list(entry) == expected_keys.split()


def test_converter_takes_keys_from_the_schema_and_not_from_field_names(monkeypatch):
    record_class = attrs.make_class("Record", {"renamed": attrs.field(type=int)})
    monkeypatch.setitem(schema.KEY_BY_FIELD, record_class, {"renamed": "original"})
    converter = schema._build_converter()
    assert converter.unstructure(record_class(1)) == {"original": 1}
    assert converter.structure({"original": 1}, record_class) == record_class(1)
    monkeypatch.setitem(schema.KEY_BY_FIELD, record_class, {"original": "original"})
    with pytest.raises(KeyError, match="renamed"):
        schema._build_converter()


def test_every_table_has_a_schema():
    assert set(REQUIRED_COLUMNS) == set(TABLE_NAMES)


# pandas' parser ends a cell at NUL, so no name that was read from a file holds one.
TEXTS = st.one_of(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6),
    st.text("'=+-@,\" \t\r\n1.eβ", max_size=4),
    st.sampled_from(["NA", "nan", "None", "null", "007", "True"]),
)
FINITE_FLOATS = st.floats(allow_nan=False, allow_infinity=False)
FLOATS_OR_NAN = FINITE_FLOATS | st.just(np.nan)


def generate_texts(min_size=0, max_size=3):
    return st.lists(TEXTS, min_size=min_size, max_size=max_size).map(tuple)


@st.composite
def generate_block(draw, name):
    well_count, drug_count = draw(st.integers(1, 5)), draw(st.integers(1, 4))
    integers = arrays(np.int64, well_count)
    scales = st.builds(Scale, st.floats(1, 1e9), st.floats(-1e9, 0), TEXTS, st.booleans())
    return Block(
        name=name,
        drugs=draw(generate_texts(drug_count, drug_count)),
        units=draw(generate_texts(drug_count, drug_count)),
        doses=draw(arrays(float, (drug_count, well_count), elements=FINITE_FLOATS)).T,
        response=draw(arrays(float, well_count, elements=FINITE_FLOATS)),
        scale=draw(scales),
        rows=draw(integers),
        plates=draw(st.none() | integers),
        plate_names=draw(generate_texts()),
        plate_codes=draw(st.none() | integers),
        positions=draw(st.none() | arrays(np.int64, (well_count, 2))),
        plate_shape=draw(st.none() | st.tuples(st.integers(1, 48), st.integers(1, 72))),
        totals=draw(st.none() | arrays(float, well_count, elements=FLOATS_OR_NAN)),
        **{field: draw(TEXTS) for field in ("sample", "condition", "series", "experiment")},
        missing=draw(st.integers(0, 1000)),
        notes=draw(generate_texts()),
    )


@st.composite
def generate_table(draw, table_name, block_names):
    row_count = len(block_names)
    text_cells = arrays(object, row_count, elements=TEXTS)
    numeric_cells = arrays(float, row_count, elements=FLOATS_OR_NAN)
    cells_by_column = {
        "block": st.just(np.array(block_names, dtype=object)),
        "status": arrays(object, row_count, elements=st.just("ok")),
        "verdict": arrays(object, row_count, elements=st.sampled_from(["", "mixed"])),
        "call": arrays(object, row_count, elements=st.sampled_from(["", "synergy"])),
        **dict.fromkeys(("dose1", "dose2"), arrays(float, row_count, elements=st.floats(0, 1e9))),
        "hit": arrays(bool, row_count),
        "wells": arrays(float, row_count, elements=st.sampled_from([0, 64, np.nan])),
        "missing": arrays(float, row_count, elements=st.integers(0, 9)),
    }
    text_columns, numeric_columns = map(str.split, REQUIRED_COLUMNS[table_name])
    table = {name: draw(cells_by_column.get(name, text_cells)) for name in text_columns}
    table |= {name: draw(cells_by_column.get(name, numeric_cells)) for name in numeric_columns}
    return table | {f"{draw(TEXTS)} detail": draw(text_cells | numeric_cells)}


@given(st.data())
def test_save_then_load_returns_equal_tables_and_blocks(data):
    names = data.draw(st.lists(TEXTS, min_size=1, max_size=3, unique=True))
    tables = {name: order_columns(name, {}) for name in TABLE_NAMES}
    for table_name, block_names in [("summary", names), ("points", names * 2), ("curves", names)]:
        tables[table_name] = data.draw(generate_table(table_name, block_names))
    blocks = tuple(data.draw(generate_block(name)) for name in names)
    result = attrs.evolve(synkit.load(FORMAT_1), tables=tables, blocks=blocks)
    with tempfile.TemporaryDirectory() as directory:
        result.save(directory, report=False)
        loaded = synkit.load(directory)
    for name in TABLE_NAMES:
        actual, expected = getattr(loaded, name), getattr(result, name)
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    for loaded_block, block in zip(loaded.blocks, blocks, strict=True):
        for name, expected in attrs.asdict(block, recurse=False).items():
            if isinstance(expected, np.ndarray):
                np.testing.assert_array_equal(getattr(loaded_block, name), expected, strict=True)
            else:
                assert getattr(loaded_block, name) == expected


def test_screen_with_unusual_block_names_round_trips(tmp_path):
    table = simulate_screen(4).query("block_id != 3 or conc2 > 0")
    names = {1: "007", 2: "=1+1", 3: 'a,"b"', 4: "5-FU/β"}
    result = synkit.analyze(table.assign(block_id=table.block_id.map(names)), level=0.9, rng=5)
    result.save(tmp_path, report=False)
    loaded = synkit.load(tmp_path)
    assert set(loaded.summary.block) == set(names.values())
    assert str(loaded) == str(result)
    for name in ("summary", "points", "curves", "parts"):
        actual, expected = getattr(loaded, name), getattr(result, name)
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    pd.testing.assert_frame_equal(loaded.predict([2, 5], "007"), result.predict([2, 5], "007"))


@pytest.mark.parametrize("method", ["kong-lee", "fici", "braid"])
def test_repeats_and_contrasts_of_each_kind_of_method_satisfy_the_schema(tmp_path, method):
    wells = simulate_screen(4).assign(drug1="A", drug2="B")
    wells["viability"] = wells.viability.clip(1, 99)  # kong-lee takes the logit
    wells = wells.assign(cell_line=wells.block_id % 2, experiment=(wells.block_id - 1) // 2)
    against = "0" if method == "braid" else None
    result = synkit.analyze(wells, method=method, resamples=50, against=against)
    result.save(tmp_path, report=False)
    assert str(synkit.load(tmp_path)) == str(result)


def test_kong_lee_round_trips(examples, tmp_path):
    result = synkit.analyze(examples / "umscc22b.csv", method="kong-lee", resamples=50)
    result.save(tmp_path, report=False)
    loaded = synkit.load(tmp_path / "result.json")
    pd.testing.assert_frame_equal(loaded.summary, result.summary)
    pd.testing.assert_frame_equal(loaded.predict([1, 1]), result.predict([1, 1]))


def test_plugin_object_is_needed_only_to_predict(tmp_path):
    class CustomHill(Hill):
        name = "custom"

    result = synkit.analyze(simulate_screen(1), marginal=CustomHill())
    result.save(tmp_path, report=False)
    assert len(synkit.load(tmp_path).points) == 64
    with pytest.raises(synkit.PluginError, match=r"synkit\.load"):
        synkit.load(tmp_path).predict([1, 1])
    loaded = synkit.load(tmp_path, marginal=CustomHill())
    pd.testing.assert_frame_equal(loaded.predict([1, 1]), result.predict([1, 1]))


def test_predict_warns_if_the_refit_differs(saved_directory):
    document = read_document(saved_directory)
    document["settings"]["reference"] = "hsa"
    (saved_directory / "result.json").write_text(json.dumps(document))
    with pytest.warns(synkit.SynkitWarning, match="no longer fits"):
        synkit.load(saved_directory).predict([1, 1])


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("result.json", None, "does not exist"),
        ("result.json", lambda text: text[:500], "not a saved analysis"),
        ("result.json", lambda _: "[]", "not a saved analysis"),
        ("result.json", lambda text: text.replace('version": 1', 'version": 99'), "99"),
        ("points.csv", None, "is missing"),
        ("points.csv", lambda text: text.replace("fitted", "other"), "has changed"),
        ("points.csv", lambda text: text[: text.rindex("\n", 0, -1)], "29 rows, not 30"),
    ],
)
def test_load_rejects_a_missing_or_corrupt_file(saved_directory, name, edit, message):
    path = saved_directory / name
    if edit:
        path.write_text(edit(path.read_text()))
    else:
        path.unlink()
    with pytest.raises(synkit.InputError, match=message):
        synkit.load(saved_directory)
