"""``synkit.read_plates`` and ``synkit.read_layout``."""

import pandas as pd

from synkit.io.cells.sheets import Source
from synkit.io.instruments.exports import read_export, tabulate_plates
from synkit.io.instruments.layouts import read_dosing


def read_plates(path: Source) -> pd.DataFrame:
    """Read a plate reader's export as a table: `plate`, `well`, `readout` and `value`.

    Every readout is included, measured or calculated. A well that was not read has no row, and one
    that is saturated or flagged has no value.

    :param path: The export as the instrument's software wrote it, or a DataFrame of its cells.
    """
    return tabulate_plates(read_export(path))


def read_layout(path: Source) -> pd.DataFrame:
    """Read a plate layout as a table: `plate`, `well`, `role`, any labels, and each drug's dose.

    `well` is the physical address. ``attrs["units"]`` holds the unit of each drug's doses.

    :param path: Plate-shaped maps, a dispenser's protocol or report, a manifest, or a table.
    """
    dosing = read_dosing(path)
    wells = dosing.wells.drop(columns="row")
    key_columns = ["plate", "well", "role"]
    wells = wells[[*key_columns, *wells.columns.drop(key_columns)]].replace({"plate": {"": "1"}})
    layout = pd.concat([wells, dosing.pivot_doses()], axis=1)
    layout.attrs["units"] = dosing.units
    return layout
