"""The columns of doses, and of their drugs and units."""

from collections.abc import Sequence

from synkit.io.cells.text import closest_spellings, key, natural
from synkit.io.cells.vocabulary import Role, names_a_measure
from synkit.io.columns import guesses
from synkit.io.columns.guesses import is_numeric, listed
from synkit.io.columns.pool import ColumnPool
from synkit.io.table.model import Column, DataTable
from synkit.models.units import is_unit
from synkit.runtime.errors import InputError

_COUNTERS = (
    "plate",
    "row",
    "column",
    "other",
    "block",
    "replicate",
    "repeat",
    "experiment",
    "batch",
)
_NO_LABELS = ("statistic", "response", "mean", "role", "total", "unit", "start", "background")
"""Kinds of column that never hold a few numbers and many zeros, unless they are a drug's."""


def drug_columns(table: DataTable, drugs: Sequence[str]) -> dict[Column, str]:
    """The columns of numbers that are named after these drugs, and the drug of each."""
    return {
        column: drug
        for column in table.columns
        if (drug := match_drug(column.name, drugs) or match_drug(column.heading.stem, drugs))
        and (is_numeric(column) or not column.heading.kind)
    }


def match_drug(name: str, drugs: Sequence[str]) -> str | None:
    """The one drug that goes by this name, whatever its case and punctuation."""
    found = closest_spellings(name, drugs)
    return drugs[found[0]] if len(found) == 1 else None


def named_doses(pool: ColumnPool) -> tuple[list[Column], list[Column]]:
    """The columns of doses and of drugs that the options or the study name."""
    doses = pool.named("doses") or pool.take(list(drug_columns(pool.table, pool.options.study)))
    drugs = pool.named("drugs")
    if not doses and not pool.of_kind("dose") and all(map(is_numeric, drugs)):
        return drugs, []  # with a column for each drug, the two options mean the same
    return doses, drugs


def _by_slot(pool: ColumnPool, columns: list[Column]) -> list[Column]:
    slots = [column.heading.slot for column in columns]
    if len(set(slots)) < len(slots):
        raise InputError(
            f"{pool.table.source}: some of {listed(columns)} stand for the same drug. "
            "Name the right columns with `doses` and `drugs`."
        )
    order = sorted(zip(slots, columns, strict=True), key=lambda s: (s[0] != "r", natural(s[0])))
    return [column for _, column in order]


def further_doses(pool: ColumnPool, known: list[Column], drugs: list[Column]) -> list[Column]:
    """The dose columns besides those that are `known` to be a study's."""
    table = pool.table
    slots = pool.of_kind("dose")
    if slots and not known and (drugs or pool.of_kind("drug", "drug id")):
        return _by_slot(pool, slots)
    plain = pool.of_kind("", "named dose", "dose", "drug", "perhaps response")
    unknown = [column for column in pool.free if column in plain or _is_misnamed(pool, column)]
    if not known and sum(0 in column.as_doses()[0].parsed[0] for column in unknown) < 2:
        # A combination needs two drugs, so a dilution series named like a position is a drug's.
        positions = list(filter(guesses.is_titration, pool.of_kind("row", "column")))
        unknown = [column for column in pool.free if column in unknown + positions]
    if known:
        # A column that is not the study's may be one of its drugs, misspelt.
        lacking = len(known) < len(pool.options.study)
        return list(filter(guesses.may_be_doses if lacking else guesses.is_titration, unknown))
    is_layout = bool(pool.of_kind("role") and pool.of_kind("well"))
    named = slots if len(slots) > 1 else pool.of_kind("named dose")
    if len(named) > 1 and not is_layout:
        if odd := [c for c in unknown if c not in named and guesses.is_titration(c)]:
            raise guesses.unclear_doses(table, odd, named + odd)
        return _by_slot(pool, slots) if named is slots else named
    return guesses.guess_doses(table, unknown, is_layout=is_layout)


def _is_misnamed(pool: ColumnPool, column: Column) -> bool:
    """Whether a column is a drug's in spite of its name, as those of CI-1040 and survivin are.

    One that is named like a label or a readout, such as "time" or "dead", must also be 0 in
    every marked control.
    """
    if column.heading.kind in _NO_LABELS and not names_a_measure(column.name):
        return guesses.may_be_doses(column)
    roles = role_columns(pool)
    if not roles or not guesses.may_be_doses(column):
        return False
    controls = roles[0].roles() == Role.CONTROL
    if not controls.any() or (column.parsed[0][controls] > 0).any():
        return False
    # A plate or a replicate that is numbered from 0 may hold all the controls too.
    return guesses.is_titration(column) or column.heading.kind not in _COUNTERS


def drug_name_columns(pool: ColumnPool, doses: list[Column], named: list[Column]) -> list[Column]:
    drugs = named or pool.take(_recognised_drugs(pool, doses))
    if drugs and len(drugs) != len(doses):
        raise InputError(
            f"{pool.table.source}: the drug columns {listed(drugs)} do not pair with the dose "
            f"columns {listed(doses)}. Name as many of each, in order, with `drugs` and `doses`."
        )
    return drugs


def _recognised_drugs(pool: ColumnPool, doses: list[Column]) -> list[Column]:
    slots = [column.heading.slot for column in doses]
    found = pool.of_kind("drug") or pool.of_kind("drug id")
    if not found:
        return _find_parallel_names(pool, slots)
    by_slot = {column.heading.slot: column for column in found}
    if len(by_slot) == len(found) and len(set(slots)) == len(slots) and set(slots) <= set(by_slot):
        return [by_slot[slot] for slot in slots]
    if len(doses) > 1:
        found = [column for column in found if column.heading.slot or len(found) > 1]
    if any(column.heading.kind != "dose" for column in doses) and len(found) != len(doses):
        return []
    return _by_slot(pool, found)


def _find_parallel_names(pool: ColumnPool, slots: list[str]) -> list[Column]:
    """Return text columns that are numbered as the doses are, such as ab1, ab2 beside d1, d2."""
    text_columns = {
        key(column.name): column
        for column in pool.of_kind("")
        if not is_numeric(column) and not any(map(is_unit, column.labels().names))
    }
    if len(slots) < 2 or not all(slots):
        return []
    for name in text_columns:
        names = [name.removesuffix(slots[0]) + slot for slot in slots]
        if set(names) <= text_columns.keys():
            return [text_columns[name] for name in names]
    return []


def unit_columns(pool: ColumnPool, doses: list[Column]) -> list[Column | None]:
    if len(names := pool.options.spec.columns.get("units", ())) == len(doses):
        stated = [pool.table.find(name, "import_spec") if name else None for name in names]
        pool.take([column for column in stated if column])
        return stated
    by_slot = {column.heading.slot: column for column in pool.of_kind("unit")}
    units = []
    for place, dose in enumerate(doses, 1):
        own = dose.heading
        slots = (key(own.stem), key(dose.name), own.slot or str(place), str(place), "")
        units.append(next((by_slot[slot] for slot in slots if slot in by_slot), None))
    pool.take([column for column in units if column])
    if stray := [column for column in pool.of_kind("unit") if len(column.labels().names) > 2]:
        raise InputError(
            f"{pool.table.source}: it is not clear whose units {listed(stray)} holds. "
            f"Name it after its dose column, as in '{doses[0].name} unit'."
        )
    return units


def role_columns(pool: ColumnPool) -> list[Column]:
    """A column such as "type", if it does say what wells are for."""
    return [c for c in pool.of_kind("role") if (c.roles() >= Role.CONTROL).any()][:1]
