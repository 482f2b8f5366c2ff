"""Reading 1,000 plates of 384 wells in each instrument's format, with and without a layout."""

import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import Row, format_duration, print_rows
from benchmarks.peers.timing import measure_cpu_time

PLATE_COUNT, ROW_LABELS, COLUMN_NUMBERS = 1000, "ABCDEFGHIJKLMNOP", range(1, 25)
WELL_NAMES = [f"{row}{column}" for row in ROW_LABELS for column in COLUMN_NUMBERS]
DOSES = np.array([(a, b) for a in [0, *2.0 ** np.arange(7)] for b in [0, 1, 3, 9, 27, 81]] * 8)
MAX_SECONDS = 10


def format_rows(rows, separator: str = ",") -> str:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def format_grid(plate, corner: str = "", separator: str = ",", trailing_cells=()) -> str:
    rows = ([label, *row, *trailing_cells] for label, row in zip(ROW_LABELS, plate, strict=True))
    return format_rows([[corner, *COLUMN_NUMBERS], *rows], separator)


def format_softmax(name: str, plate) -> str:
    header = ["Plate:", name, 1.3, "PlateFormat", "Endpoint", "Absorbance", "Raw", "FALSE", 1]
    header += [*[""] * 5, 1, 570, 1, 24, 384, 1, 16]
    rows = (["", "", *(signal / 1e5 for signal in row)] for row in plate)
    return format_rows([header, ["", "Temperature(C)", *COLUMN_NUMBERS], *rows, ["~End"]], "\t")


PLATE_FORMATTERS = {
    "EnVision": lambda name, plate: (
        f"Plate information\nPlate,Barcode\n1,{name}\n\n{format_rows(plate)}\n"
    ),
    "Gen5": lambda name, plate: (
        f"Software Version\t3\nPlate Number\t{name}\n\nResults\n"
        + format_grid(plate, "", "\t", ["Lum"])
    ),
    "SoftMax Pro": format_softmax,
    "Tecan": lambda name, plate: (
        f"Plate-ID (Stacker),{name}\nLabel: L\n{format_grid(plate, '<>')}\n"
    ),
    "BMG": lambda name, plate: f"Test name: T\nID1: {name}\n\nRaw Data (L)\n{format_grid(plate)}\n",
    "plain grids": lambda name, plate: f"Barcode: {name}\n{format_grid(plate)}\n",
    "a list": lambda name, plate: (
        ("plate,well,value\n" if name == "X0" else "")
        + format_rows(zip([name] * 384, WELL_NAMES, np.ravel(plate), strict=True))
    ),
}


def time_reader(label: str, read_input: Callable[[], object]) -> Row:
    seconds = measure_cpu_time(read_input, repeat_count=1, warm_up=False)
    return Row(label, format_duration(seconds), f"{MAX_SECONDS} s", seconds < MAX_SECONDS)


def run_benchmark(directory: Path) -> Iterator[Row]:
    mean_signal = 1e5 / np.prod(1 + DOSES / [8, 10], axis=1)
    signals = mean_signal * np.random.default_rng(0).lognormal(0, 0.05, (PLATE_COUNT, 384))
    grids = signals.astype(int).reshape(-1, 16, 24).tolist()
    plates = {f"X{index}": plate for index, plate in enumerate(grids)}
    for format_name, format_plate in PLATE_FORMATTERS.items():
        path = directory / f"{format_name}.txt"
        path.write_text("".join(format_plate(name, plate) for name, plate in plates.items()))
        yield time_reader(f"`read_plates`, {format_name}", partial(synkit.read_plates, path))

    wells = pd.DataFrame({"well": WELL_NAMES, "A": DOSES[:, 0], "B": DOSES[:, 1]})
    layout = pd.concat(wells.assign(plate=name, sample=name) for name in plates)
    layout.to_csv(directory / "layout.csv", index=False)
    read_with_layout = partial(synkit.read, directory / "layout.csv")
    path = directory / "EnVision.txt"
    yield time_reader("`read`, a layout and one file", partial(read_with_layout, readings=path))
    paths = [directory / f"{name}.csv" for name in plates]
    for path, (name, plate) in zip(paths, plates.items(), strict=True):
        path.write_text(PLATE_FORMATTERS["BMG"](name, plate))
    yield time_reader("`read`, a layout and 1,000 files", partial(read_with_layout, readings=paths))


if __name__ == "__main__":
    warnings.simplefilter("error", synkit.SynkitWarning)
    with tempfile.TemporaryDirectory() as temporary_directory:
        sys.exit(not print_rows(run_benchmark(Path(temporary_directory))))
