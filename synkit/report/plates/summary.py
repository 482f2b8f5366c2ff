"""The summary, methods paragraph and settings of a plate layout."""

from synkit.report.plates.data import PlatesData
from synkit.report.summary import Summary
from synkit.runtime.wording import format_count, pluralize


def build_plate_summary(data: PlatesData) -> Summary:
    role_counts, notes = data.wells["role"].value_counts(), []
    if edge := data.plate.edge:
        rings = pluralize(edge, "ring of wells stays", f"{edge} rings of wells stay")
        notes.append(f"The outer {rings} unused.")
    if data.skipped_monotherapy_count:
        doses = format_count(data.skipped_monotherapy_count, "single-drug dose")
        notes.append(f"Not plated again: {doses} of earlier rounds. Analyse the rounds together.")
    plates = format_count(len(data.plate_numbers), "plate")
    roles = [f"{role_counts[role]:,} {role}" for role in data.role_colors if role in role_counts]
    return Summary(
        title=f"{len(data.wells):,} wells on {plates} of {data.plate.size}",
        headline=", ".join(roles),
        notes=[*notes, *_describe_dispensing(data)],
    )


def _describe_dispensing(data: PlatesData) -> list[str]:
    if not (dispensing := data.dispensing):
        return ["No dispenser's files: they need each drug's stock, such as stock = \"10 mM\"."]
    delivered_doses = dispensing.delivered_doses
    dilutions = delivered_doses.query("dilution > 1").drop_duplicates(["drug", "dilution"])
    max_error = delivered_doses["error_percent"].abs().max()
    if not max_error > 1e-9:
        accuracy = "Every dose is delivered exactly as planned."
    elif dispensing.records_delivered_doses:
        accuracy = f"The doses recorded are those delivered, within {max_error:.2g}% of the plan."
    else:
        accuracy = "The doses recorded are those planned. "
        accuracy += f"Rounding moves them {max_error:.2g}% at most."
    lines = [
        f"{dispensing.plan.summary} Diluted stocks to make: {len(dilutions):,}.",
        f"Every well holds {dispensing.solvent_percent:.3g}% solvent in a final volume of "
        f"{data.plate.well_volume_ul:g} µL ([plates] well_volume_ul).",
        accuracy,
    ]
    if drugs_without_stock := [drug.name for drug in data.study.drugs if drug.stock is None]:
        lines.append(f"Not dispensed, for want of a stock: {', '.join(drugs_without_stock)}.")
    return lines


def format_replicate_range(data: PlatesData) -> str:
    """Format the number of wells per treatment as "2", or as "2 to 6" if it varies."""
    min_count, max_count = data.replicate_counts.min(), data.replicate_counts.max()
    return str(max_count) if min_count == max_count else f"{min_count} to {max_count}"


def describe_plate_methods(data: PlatesData) -> str:
    """Return the sentences on layout and dispensing for a report's methods paragraph."""
    plate, noun = data.plate, pluralize(int(data.replicate_counts.max()), "replicate")
    text = (
        f"Combinations and single drugs were placed in random wells of {plate.size}-well plates, "
        f"in {format_replicate_range(data)} {noun} (synkit, seed {data.seed}), with at least "
        f"{format_count(plate.controls, 'untreated control')} on each plate."
    )
    if plate.edge:
        rings = pluralize(plate.edge, "ring of wells was", f"{plate.edge} rings of wells were")
        text += f" The outer {rings} not used."
    if dispensing := data.dispensing:
        text += (
            f" {dispensing.plan.method}, with every well back-filled to "
            f"{dispensing.solvent_percent:.3g}% solvent in {plate.well_volume_ul:g} µL."
        )
        if dispensing.records_delivered_doses:
            text += " The doses recorded are those delivered after rounding."
    return text


def get_plate_settings(data: PlatesData) -> dict[str, object]:
    """Return the plate format and the dispenser, for a page's table of settings."""
    names = ("well_volume_ul", "edge", "controls", "positives", "blanks")
    settings = {"plate_size": data.plate.size} | {name: getattr(data.plate, name) for name in names}
    return settings | ({"dispenser": data.dispensing.dispenser_name} if data.dispensing else {})
