"""The tables that account for a file's readings: each plate's quality, and the wells not used."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from synkit.io.cells.vocabulary import Role
from synkit.io.plate_quality import assess_plates
from synkit.io.table.codes import Codes, Labels, combine
from synkit.io.wells.read import Wells
from synkit.io.wells.readout import Readout
from synkit.models.addresses import format_well_name
from synkit.models.block import Block
from synkit.runtime.errors import warn

PLATE_QUALITY_TYPES = {
    "plate": "str",
    "control_count": "int64",
    **dict.fromkeys(("control_mean", "control_cv", "z_prime"), "float64"),
    **dict.fromkeys(("status", "reason"), "str"),
}
EXCLUDED_WELL_TYPES = {"plate": "str", "well": "str", "row": "int64", "reason": "str"}
TABLE_TYPES = {"plate_quality": PLATE_QUALITY_TYPES, "excluded_wells": EXCLUDED_WELL_TYPES}


def make_empty_table(table_name: str) -> pd.DataFrame:
    column_types = TABLE_TYPES[table_name]
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in column_types.items()})


def exclude_failed_plates(source: str, wells: Wells) -> tuple[Wells, pd.DataFrame]:
    """Return `wells` without the plates that failed, and the table of plate quality.

    A file with no plate column is one plate for each experiment, if it gives the wells' addresses.
    """
    if len(wells.plate.names) == 1 and wells.positions is None:
        return wells, make_empty_table("plate_quality")
    plate_indices, examples = combine([wells.experiment.codes, wells.plate.codes])
    names = [wells.plate.at(index) or "1" for index in examples]
    name_counts = Counter(names)
    names = [
        name if name_counts[name] == 1 else f"{name} ({wells.experiment.at(index)})"
        for name, index in zip(names, examples, strict=True)
    ]
    groups = combine(wells.contexts())[0]
    quality = assess_plates(
        names, plate_indices, wells.roles.astype(np.int64), wells.response, groups
    )
    failed = quality[quality["status"] == "failed"]
    for index, name, reason in zip(failed.index, failed["plate"], failed["reason"], strict=True):
        warn(f"{source}: plate {name} failed and was left out: {reason}.")
        wells = wells.exclude(plate_indices == index, f"plate {name} failed")
    return wells, quality.reset_index(drop=True).astype(PLATE_QUALITY_TYPES)


def list_unused_references(wells: Wells, readout: Readout) -> pd.DataFrame:
    """List the excluded wells, and the blanks and other reference wells that serve no purpose."""
    reasons = wells.exclusions.fill(wells.roles == Role.UNUSED, "its role is empty or excluded")
    unused_roles = {
        Role.BLANK: ("a blank, which this scale does not subtract", readout.blanks),
        Role.POSITIVE: (
            "a positive control, which does not set the scale",
            readout.killed or wells.positives is not None,
        ),
        Role.START: ("read at time 0, which only growth rates use", wells.starts is not None),
    }
    for role, (reason, is_used) in unused_roles.items():
        reasons = reasons if is_used else reasons.fill(wells.roles == role, reason)
    return tabulate_exclusions(wells, reasons)


def tabulate_exclusions(wells: Wells, reasons: Labels) -> pd.DataFrame:
    """Return the rows of ``excluded_wells.csv`` for the wells that have a reading and a reason."""
    is_listed = (reasons.codes > 0) & ~np.isnan(wells.response)
    columns = {
        "plate": np.array(wells.plate.names, dtype=object)[wells.plate.codes[is_listed]],
        "well": "" if wells.positions is None else _name_wells(wells.positions[is_listed]),
        "row": wells.rows[is_listed],
        "reason": np.array(reasons.names, dtype=object)[reasons.codes[is_listed]],
    }
    return pd.DataFrame(columns).astype(EXCLUDED_WELL_TYPES)


def tabulate_blocks(blocks: Iterable[Block]) -> pd.DataFrame:
    """Return ``wells.csv``: a row for each well of each block."""
    parts = []
    for block in blocks:
        plate_names = np.array(block.plate_names or [""], dtype=object)
        part: dict[str, Any] = {
            "block": block.name,
            "sample": block.sample,
            "condition": block.condition,
            "experiment": block.experiment,
            "plate": "" if block.plate_codes is None else plate_names[block.plate_codes],
            "well": "" if block.positions is None else _name_wells(block.positions),
            "row": block.rows,
            "response": block.response,
        }
        for number, entries in enumerate(
            zip(block.drugs, block.doses.T, block.units, strict=True), 1
        ):
            part |= zip((f"drug{number}", f"dose{number}", f"unit{number}"), entries, strict=True)
        parts.append(pd.DataFrame(part))
    if not parts:
        return pd.DataFrame(columns=["block", "plate", "well", "row", "response"])
    return pd.concat(parts, ignore_index=True)


def add_skipped_blocks(
    excluded_wells: pd.DataFrame, blocks: Sequence[Block], skip_reasons: Mapping[str, str]
) -> pd.DataFrame:
    """Add the wells that belong only to blocks whose names are in `skip_reasons`."""
    if not (skipped := [block for block in blocks if block.name in skip_reasons]):
        return excluded_wells
    wells = tabulate_blocks(skipped)
    shared_rows = set(wells["row"].tolist())
    fitted = tabulate_blocks(
        block
        for block in blocks
        if block.name not in skip_reasons and not shared_rows.isdisjoint(block.rows.tolist())
    )
    wells = pd.concat([fitted, wells], ignore_index=True) if len(fitted) else wells
    # A shared well has the same key in each block. Replicates in one row are told apart by rank.
    wells["total_dose"] = wells.filter(regex=r"^dose\d").sum(axis=1)
    keys = ["sample", "condition", "experiment", "plate", "well", "row", "total_dose"]
    wells["rank"] = wells.groupby(["block", *keys]).cumcount()
    wells = wells.drop_duplicates([*keys, "rank"]).assign(reason=wells["block"].map(skip_reasons))
    added = wells.dropna(subset="reason")[list(EXCLUDED_WELL_TYPES)].astype(EXCLUDED_WELL_TYPES)
    return pd.concat([excluded_wells, added]).sort_values("row", kind="stable", ignore_index=True)


def _name_wells(positions: Codes) -> list[str]:
    return [format_well_name(row, column) for row, column in positions.tolist()]
