"""Each instrument's export formats, with readings that encode their wells."""

import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import synkit
from synkit import InputError, SynkitWarning

LETTERS = "ABCDEFGH"
WELLS = [f"{row}{column}" for row in LETTERS for column in range(1, 13)]
PLATE = 1000 + 100 * np.arange(8)[:, None] + np.arange(1, 13)
"""1305 is the fourth row's fifth well."""


def format_line(*cells, sep=","):
    return sep.join(map(str, cells)) + "\n"


def format_grid(values=PLATE, corner="", sep=",", letters=LETTERS, side=()):
    top = format_line(corner, *range(1, values.shape[1] + 1), sep=sep)
    rows = zip(letters, values, strict=True)
    return top + "".join(format_line(letter, *row, *side, sep=sep) for letter, row in rows)


def format_bare_grid(values=PLATE):
    return "".join(format_line(*row, "") for row in values)


def format_list(*plates, before=(), sep=","):
    rows = zip(WELLS, *(plate.ravel() for plate in plates), strict=True)
    return "".join(format_line(*before, *row, sep=sep) for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "export.txt").write_bytes(text.encode(encoding))
        return synkit.read_plates(tmp_path / "export.txt")

    return read


def assert_readings(table, expected):
    """`expected` has, for each plate and readout, what was added to PLATE."""
    assert list(table) == ["plate", "well", "readout", "value"]
    groups = dict(list(table.groupby(["plate", "readout"], sort=False)))
    assert list(groups) == list(expected)
    for names, shift in expected.items():
        assert groups[names]["well"].tolist() == WELLS
        assert groups[names]["value"].tolist() == (PLATE + shift).ravel().tolist()


def format_info(number, barcode, last="Label", value="LUM(1)", repeat=1):
    return (
        f"Plate information \nPlate,Repeat,Barcode,{last},\n"
        f"{number},{repeat},{barcode},{value},\n\n"
        f"Background information\nPlate,Label,Result,Signal,\n{number},LUM,0,162,\n\n"
    )


ASSAY = "\nBasic assay information \nAssay ID: ,,,,31\n\nPlatemap:\nPlate,,,,1\n\n"
ASSAY += format_grid(np.full((8, 12), "- "))
RESULTS = "Results for LUM(1) - channel 1 (CPS)\n"
SOFTMAX = "Plate:\t{}\t1.3\t{}Format\t{}\tAbsorbance"
SOFTMAX += "\tRaw\tFALSE\t1\t\t\t\t\t\t2\t570 690 \t1\t12\t96\t{}\t8\n"
NUMBERS = range(1, 13)
GEN5 = "Software Version\t3.12\n\nPlate Number\tPlate {}\nReader Type:\tH1\n\nProcedure Details\n\n"
TECAN = "Application: Tecan i-control\nPlate,,,,Greiner 96\nPlate-ID (Stacker),,,,{}\n\n"
BMG = "User: U,Test run no.: 4\nTest name: CTG,Date: 1/9/2024\n\nID1: X1,ID2: 20 ul,ID3:\n\n"


def format_softmax(name="P1", kind="Endpoint"):
    text = SOFTMAX.format(name, "Plate", kind, 1)
    text += format_line("", "Temperature(¡C)", *NUMBERS, "", *NUMBERS, sep="\t")
    for index, row in enumerate(PLATE):
        text += format_line("", "" if index else 25.5, *row, "", *row + 1, sep="\t")
    text += "\n" + format_line("", "", *NUMBERS, sep="\t")
    return text + "".join(format_line("", "", *row + 2, sep="\t") for row in PLATE) + "~End\n"


def format_gen5_matrix():
    text = "Layout\n" + format_line("", *NUMBERS, sep="\t")
    for letter in LETTERS:
        text += format_line(letter, *(f"SPL{n}" for n in NUMBERS), "Well ID", sep="\t")
        text += format_line("", *NUMBERS, "Conc/Dil", sep="\t")
    text += "\nResults\n" + format_line("", *NUMBERS, sep="\t")
    for letter, row in zip(LETTERS, PLATE, strict=True):
        text += format_line(letter, *row, "CTG:Lum", sep="\t") + format_line(
            "", *row + 1, "Norm", sep="\t"
        )
    return text + "\n"


SOFTMAX_READOUTS = {("P1", "570"): 0, ("P1", "690"): 1, ("P1", "Reduced"): 2}
FORMATS = {
    "envision, bare": (
        format_info(1, "X1")
        + format_bare_grid()
        + "\n"
        + format_info(2, "X2")
        + format_bare_grid(PLATE + 1)
        + ASSAY,
        {("X1", "LUM(1)"): 0, ("X2", "LUM(1)"): 1},
    ),
    "envision, calculated and raw": (
        format_info(1, '"=""007"""', "Formula", "Calc 1: Crosstalk = X")
        + f"Calculated results: Calc 1: Crosstalk = X\n{format_grid(PLATE + 1)}\n"
        + format_info(1, '"=""007"""')
        + f"{RESULTS}{format_grid()}{ASSAY}",
        {("007", "Calc 1: Crosstalk"): 1, ("007", "LUM(1) - channel 1 (CPS)"): 0},
    ),
    "envision, information last": (
        f"{RESULTS}{format_grid()}\n{format_info(1, 'X1')}{RESULTS}{format_grid(PLATE + 1)}\n"
        f"{format_info(2, '')}{ASSAY}".replace(",", ";"),
        {("X1", "LUM(1) - channel 1 (CPS)"): 0, ("2", "LUM(1) - channel 1 (CPS)"): 1},
    ),
    "envision, bare and information last": (
        f"{format_bare_grid()}\n{format_info(1, 'X1')}{format_bare_grid(PLATE + 1)}\n"
        f"{format_info(2, 'X2')}{ASSAY}",
        {("X1", "LUM(1)"): 0, ("X2", "LUM(1)"): 1},
    ),
    "envision, list": (
        format_info(1, "X1")
        + "Plate,Barcode,PlateRepeat,Well,Signal\n"
        + format_list(PLATE, before=(1, "X1", 1))
        + ASSAY,
        {("X1", "Signal"): 0},
    ),
    "softmax, plates": (
        f"##BLOCKS= 3\nNote:\nA note, with 1, 2, 3\n~End\n{format_softmax()}{format_softmax('P2')}",
        SOFTMAX_READOUTS | {("P2", name): shift for (_, name), shift in SOFTMAX_READOUTS.items()},
    ),
    "softmax, columns": (
        "##BLOCKS= 1\n"
        + SOFTMAX.format("P1", "Time", "Endpoint", 1)
        + format_line("", "Temperature(¡C)", *WELLS, sep="\t")
        + "\n".join(format_line("", 25.5, *(PLATE + n).ravel(), sep="\t") for n in (0, 1))
        + "\n"
        + format_line("", "", *WELLS, sep="\t")
        + format_line("", "", *(PLATE + 2).ravel(), sep="\t")
        + "~End\n",
        SOFTMAX_READOUTS,
    ),
    "gen5, plates": (
        GEN5.format(1) + format_gen5_matrix() + GEN5.format(2) + format_gen5_matrix(),
        {(f"Plate {n}", name): i for n in (1, 2) for i, name in enumerate(["CTG:Lum", "Norm"])},
    ),
    "gen5, one heading for two plates": (
        "Software Version\t3\n" + "".join(f"Plate {n}\n{format_gen5_matrix()}" for n in (2, 1)),
        {(f"Plate {n}", name): i for n in (2, 1) for i, name in enumerate(["CTG:Lum", "Norm"])},
    ),
    "gen5, by column": (
        GEN5.format(1) + "Results\nWell\t570\t690\n" + format_list(PLATE, PLATE + 1, sep="\t"),
        {("Plate 1", "570"): 0, ("Plate 1", "690"): 1},
    ),
    "gen5, by row": (
        GEN5.format(1)
        + format_line("Well", *WELLS, sep="\t")
        + format_line(570, *PLATE.ravel(), sep="\t"),
        {("Plate 1", "570"): 0},
    ),
    "gen5, with no header": (
        "Results\n" + format_grid(sep="\t", side=["Lum"]),
        {("1", "Lum"): 0},
    ),
    "tecan, labels": (
        TECAN.format("X1")
        + "".join(
            f"Label: L{n}\nMode,,,,Absorbance\n\n,Temperature: 21 °C\n"
            f"{format_grid(PLATE + n, '<>')}\n"
            for n in (0, 1)
        ),
        {("X1", "L0"): 0, ("X1", "L1"): 1},
    ),
    "tecan, reference": (
        TECAN.format("")
        + f"Mode,Absorbance\nName,MTT\nStart Time,,,,3:57\n\n{format_grid(corner='<>')}\n"
        + f"Reference\n{format_grid(PLATE + 1, '<>')}\nDifference\n{format_grid(PLATE + 2, '<>')}",
        {("1", "MTT"): 0, ("1", "Reference"): 1, ("1", "Difference"): 2},
    ),
    "tecan, lists": (
        "Application: SparkControl\n\n"
        + "".join(
            f"Mode,Absorbance\nName,L{n}\nTemperature,,,,24\n\n<>,Value,Time [ms]\n"
            f"{format_list(PLATE + n, PLATE * 7)}\nEnd Time,,,,4:00\n\n"
            for n in (0, 1)
        ),
        {("1", "L0"): 0, ("1", "L1"): 1},
    ),
    "tecan, several spots in a well": (
        TECAN.format("X1")
        + "Label: OD\n\nWell,Mean,StDev,0;1,1;1\n"
        + format_list(PLATE, *[PLATE + 5] * 3),
        {("X1", "OD"): 0},
    ),
    "tecan, magellan": (
        "OD,Well positions\n"
        + "".join(map(format_line, PLATE.ravel(), WELLS, strict=False))
        + "Date of measurement: 2024-01-09\nmtt.mth\n",
        {("1", "OD"): 0},
    ),
    "bmg, plates": (
        f"{BMG},1. Raw Data  (450)\n\n{format_grid()}\n"
        ",2. Blank corrected based on Raw Data (450)\n" + format_grid(PLATE + 1),
        {("X1", "Raw Data (450)"): 0, ("X1", "Blank corrected based on Raw Data (450)"): 1},
    ),
    "bmg, table": (
        f"{BMG}Well Row,Well Col,Content, Raw Data (450)\n\n"
        + "\n".join(
            map(
                lambda w, v: format_line(w[0], w[1:], "Sample X1", v),
                WELLS,
                PLATE.ravel(),
                strict=False,
            )
        ),
        {("X1", "Raw Data (450)"): 0},
    ),
    "titled plates": (
        f"HeLa\n{format_grid()}\nMCF7\n{format_grid(PLATE + 1)}",
        {("HeLa", "value"): 0, ("MCF7", "value"): 1},
    ),
    "titled readouts": (
        f"Plate 4\n570 nm\n{format_grid()}\n690 nm\n{format_grid(PLATE + 1)}",
        {("Plate 4", "570 nm"): 0, ("Plate 4", "690 nm"): 1},
    ),
    "side by side": (
        "".join(
            f"{left},,{right}\n"
            for left, right in zip(
                format_grid(corner="Plate 1").splitlines(),
                format_grid(PLATE + 1, "Plate 2").splitlines(),
                strict=True,
            )
        ),
        {("Plate 1", "value"): 0, ("Plate 2", "value"): 1},
    ),
    "one row of numbers for two plates": (
        f"Plate 1\n{format_grid()}\nPlate 2\n" + format_grid(PLATE + 1).partition("\n")[2],
        {("Plate 1", "value"): 0, ("Plate 2", "value"): 1},
    ),
    "a note inside": (format_grid().replace("\nF,", "\npage 2\n\nF,"), {("1", "value"): 0}),
    "a second page": (
        format_grid().replace("\nF,", "\nPage 2\n" + format_line("", *NUMBERS) + "F,"),
        {("1", "value"): 0},
    ),
    "statistics below": (
        format_grid() + format_line("Mean", *PLATE.mean(axis=0)) + format_line("N", *[8] * 12),
        {("1", "value"): 0},
    ),
    "marked letters": (
        format_grid(letters=["a", "B:", "Row C", " D", "E*", "f", "G", "H"]),
        {("1", "value"): 0},
    ),
    "a number typed over": (format_grid().replace(",5,", ",x,", 1), {("1", "value"): 0}),
    "merged row letters": (
        format_line("", *NUMBERS)
        + "".join(
            format_line(a, *row + n) for a, row in zip(LETTERS, PLATE, strict=True) for n in (0, 1)
        ),
        {("1", "value"): 0, ("1", "line 2"): 1},
    ),
    "glomax, two readings": (
        "".join(
            f",Filter:,,{filter_nm}\n,Reading:,,{n + 1},"
            + format_grid(PLATE + n).replace("\n", "\n,,,,").rstrip(",")
            for n, filter_nm in enumerate((560, 600))
        ),
        {("1", "Filter: 560"): 0, ("1", "Filter: 600"): 1},
    ),
    "skanit, two wavelengths": (
        "".join(
            f"Wavelength: {570 + n} nm\n\nPlate 1\n\n{format_grid(PLATE + n, 'Abs')}\n"
            for n in (0, 1)
        ),
        {("Plate 1", "Abs 570 nm"): 0, ("Plate 1", "Abs 571 nm"): 1},
    ),
    "kaleido 2": (
        f"\nResults for ABS 1\n\nBarcode: V-1 16:16, PlateRepeat: 1\n"
        f"{format_grid()}\nAnalysis Result\n"
        f"Barcode:,,V-1 16:16\nPlatemap\nPlate\n{format_grid(np.full((8, 12), '-'))}",
        {("V-1 16:16", "ABS 1"): 0},
    ),
    "kaleido 3, two readouts": (
        "".join(
            f"Result for L{n}\nBarcode,Repeat,Loop\nX1,1,\n\n{format_grid(PLATE + n)}\n"
            for n in (0, 1)
        ),
        {("X1", "L0"): 0, ("X1", "L1"): 1},
    ),
    "no letters": (f"Counts\n{format_bare_grid()}", {("1", "Counts"): 0}),
    "numbered rows": (format_grid(letters=range(1, 9)), {("1", "value"): 0}),
    "a column of readouts": (
        "readout,well,value\n"
        + format_list(PLATE, before=["red"])
        + format_list(PLATE + 1, before=["blue"]),
        {("1", "red"): 0, ("1", "blue"): 1},
    ),
}


@pytest.mark.parametrize("format_name", FORMATS)
def test_read_plates_maps_readings_to_wells(format_name, read):
    text, expected = FORMATS[format_name]
    assert_readings(read(text), expected)
    assert_readings(read(text.replace("\n", "\r\n"), "utf-16"), expected)
    assert_readings(read(text, "cp1252"), expected)


@pytest.mark.parametrize("format_name", FORMATS)
def test_workbook_matches_text_export(format_name, tmp_path):
    text, expected = FORMATS[format_name]
    separator = max("\t;,", key=text.count)
    cells = pd.read_csv(
        io.StringIO(text), sep=separator, names=range(120), dtype=str, skip_blank_lines=False
    )
    with xlsxwriter.Workbook(
        tmp_path / "export.xlsx", {"strings_to_numbers": True, "strings_to_formulas": False}
    ) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(cells.fillna("").to_numpy()):
            sheet.write_row(number, 0, row)
    assert_readings(synkit.read_plates(tmp_path / "export.xlsx"), expected)


def test_read_plates_round_trips(read):
    table = read(FORMATS["gen5, plates"][0])
    assert read(table.to_csv(index=False)).equals(table)


@pytest.mark.parametrize("side_labels", [["Live"], []])
def test_small_integers_in_any_layer_keep_their_wells(side_labels, read):
    rng = np.random.default_rng(0)
    for max_count in (3, 15, 30, 70) * 5:
        counts = rng.integers(0, max_count, (8, 3, 12))
        counts[rng.integers(8), rng.integers(3), :8] = range(1, 9)
        text = "Results\n" + format_line("", *NUMBERS)
        for letter, layers in zip(LETTERS, counts, strict=True):
            for n, row in enumerate(layers):
                text += format_line(
                    "" if n else letter, *row, *(f"{label}{n}" for label in side_labels)
                )
        assert read(text)["value"].tolist() == counts.transpose(1, 0, 2).ravel().tolist()


def test_empty_edges_count_towards_a_position(read):
    inner = PLATE.astype(object)
    inner[[0, 1, 7]] = inner[:, [0, 11]] = ""
    table = read(format_info(1, "X1") + format_bare_grid(inner) + ASSAY)
    assert table.iloc[[0, -1]][["well", "value"]].to_numpy().tolist() == [
        ["C2", 1202],
        ["G11", 1611],
    ]
    with pytest.raises(InputError, match=r"row 9: this grid has no letters.*cannot be placed"):
        read(format_info(1, "X1") + format_bare_grid(inner[2:7]) + ASSAY)


@pytest.mark.parametrize(
    "gap", ["", format_line("", 25.5, sep="\t") + format_line("", "", sep="\t")]
)
def test_softmax_unread_rows_are_empty_or_omitted(gap, read):
    text = SOFTMAX.format("P1", "Plate", "Endpoint", 3)
    text += format_line("", "Temperature(C)", *NUMBERS, sep="\t") + gap
    text += "".join(format_line("", "", "", *row[1:4], sep="\t") for row in PLATE[2:4]) + "~End\n"
    table = read(text)
    assert table["well"].tolist() == ["C2", "C3", "C4", "D2", "D3", "D4"]
    assert table["value"].tolist() == PLATE[2:4, 1:4].ravel().tolist()


@pytest.mark.parametrize(
    "letters",
    [
        [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ", *"abcdef"],
        [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ", *("A" + second for second in "ABCDEF")],
        [first + second for first in LETTERS for second in "abcd"],
        [first + second for first in LETTERS for second in "ABCD"],
    ],
)
def test_row_notations_of_1536_wells(letters, read):
    table = read(format_grid(100 + np.arange(1536).reshape(32, 48), letters=letters))
    assert table["value"].tolist() == list(range(100, 1636))
    assert table["well"][[0, 48, 26 * 48, 1535]].tolist() == ["A1", "B1", "AA1", "AF48"]


@pytest.mark.parametrize("word", ["OVRFLW", "OVER", "*******", "#SAT", "Range?", ">4.0", "*1001*"])
def test_a_flagged_well_has_no_value(word, read):
    table = read(format_grid().replace("1001", word))
    assert table["well"].tolist() == WELLS
    assert table["value"].isna().tolist() == [True] + [False] * 95


def test_decimal_mark_is_inferred(read):
    counts = PLATE * 10
    marked = np.vectorize(lambda count: f"{count:,}".replace(",", "."), otypes=[object])(counts)
    assert read(format_grid(marked))["value"].tolist() == (counts / 1000).ravel().tolist()
    with pytest.raises(InputError, match=r"row 2: '10.010' in well A1 could have a decimal mark"):
        read(format_grid(marked, sep=";"))
    marked[-1, -1] = counts[-1, -1] = 244
    for text in (format_grid(marked, sep=";"), format_grid(marked, sep="\t").replace(".", ",")):
        assert read(text)["value"].tolist() == counts.ravel().tolist()
    commas = format_grid(PLATE / 2000, sep=";").replace(".", ",")
    assert read(commas)["value"].tolist() == (PLATE / 2000).ravel().tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (format_grid().replace("\nC,", "\nC3?,"), r"row 4: 'C3\?' is not a row"),
        (format_grid().replace("\nC,", "\n,"), "row 4: this line has readings but no row letter"),
        (format_grid().replace("\nC,", "\nB,"), "row 4: row B appears twice"),
        (format_grid().replace("1203", "12O3"), "row 4: '12O3' in well C3 is not a number"),
        (format_grid(PLATE / 7).replace(".", ","), "more readings than columns"),
        ("well,value\n" + format_list(PLATE) * 2, "row 98: well A1 appears twice"),
        ("well,value\n" + format_list(PLATE).replace("B2", "2B"), "row 15: '2B' is not a well"),
        (format_softmax().replace("~End\n", ""), "no '~End'"),
        (
            format_grid() + "\n" + format_grid().replace(",1,2,3", ",,,"),
            "row 12: this grid has no 1, 2, 3",
        ),
        ("Nothing, but a note\n", "has no readings"),
    ],
    ids=lambda value: value[-20:],
)
def test_malformed_export_is_rejected(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_unlabelled_last_line_warns(read):
    with pytest.warns(SynkitWarning, match="row 9: this line has no row letter"):
        assert len(read(format_grid().replace("\nH,", "\n,"))) == 84


TIMES = "".join(format_line(f"0:0{n}:00", 37, *PLATE.ravel(), sep="\t") for n in range(3))


@pytest.mark.parametrize(
    "text",
    [
        GEN5.format(1)
        + format_line("Time", "T° 600", *WELLS, sep="\t")
        + TIMES
        + "\n"
        + format_gen5_matrix(),
        GEN5.format(1)
        + "".join(f"600 - Time {n} (0:0{n}:00)\n{format_grid(sep=chr(9))}\n" for n in (1, 2)),
        format_softmax(kind="Kinetic"),
        TECAN.format("")
        + "Cycle Nr.,1,2,3\nTime [s],0,60,120\n"
        + format_list(PLATE, PLATE, PLATE),
        TECAN.format("")
        + ("Cycle Nr.\tTime [s]\t" + "\t".join(WELLS) + "\n" + TIMES).replace("\t", ","),
        f"{BMG}Well,Content,Raw Data (600),Raw Data (600)\n,Time,0 min,5 min\n"
        + format_list(*[PLATE] * 3),
        BMG + "".join(f"Cycle {n} ({n} min)\nRaw Data (600)\n{format_grid()}\n" for n in (1, 2)),
        "\n".join(format_info(1, "X1", repeat=n) + format_bare_grid() for n in (1, 2)),
        "time,well,value\n" + format_list(PLATE, before=[0]) + format_list(PLATE, before=[5]),
    ],
    ids=lambda text: text[:12],
)
def test_kinetic_export_is_rejected(text, read):
    with pytest.raises(InputError, match=r"export\.txt, row \d+: this is a kinetic read"):
        read(text)


@pytest.mark.parametrize(
    ("name", "plates", "readouts", "wells", "expected_values"),
    [
        ("envision.csv", 1, 1, 252, {"C2": 111728, "N22": 128047}),
        ("tecan_icontrol.xlsx", 4, 1, 60, {"B2": 1193, "G11": 716014}),
        ("gen5.txt", 1, 3, 96, {"A1": 0.091, "H12": 0.136}),
        ("softmax.txt", 1, 1, 96, {"A1": 1.3864, "H12": -0.0869}),
        ("bmg_1536.csv", 1, 1, 288, {"A1": 985, "Y48": 53634, "AE1": 36809}),
    ],
)
def test_real_exports(name, plates, readouts, wells, expected_values, public_data):
    table = synkit.read_plates(public_data / "instruments" / name)
    assert (table["plate"].nunique(), table["readout"].nunique()) == (plates, readouts)
    assert len(table) == plates * readouts * wells
    assert (
        table[:wells].set_index("well")["value"][list(expected_values)].to_dict() == expected_values
    )


def test_envision_workbooks_agree_with_gdr(public_data):
    directory = public_data / "instruments" / "gdr"
    actual = pd.concat(synkit.read_plates(directory / f"RawData_day{day}.xlsx") for day in (0, 7))
    reference = pd.read_csv(directory / "ref_RawData_day0_day7_xlsx.csv", sep=";")
    wells = reference["WellRow"] + reference["WellColumn"].astype(str)
    expected = reference.set_index(["Barcode", wells])["ReadoutValue"].to_dict()
    assert actual.set_index(["plate", "well"])["value"].to_dict() == expected
