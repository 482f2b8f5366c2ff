"""What a user may say about a file. Every function that reads one takes these keywords."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict, get_args

import attrs
import pandas as pd

from synkit.io.cells.sheets import Source
from synkit.io.cells.text import key
from synkit.io.spec import OPTION_ROLES, ImportSpec, SpecSource, load_spec
from synkit.models.block import Direction
from synkit.runtime.errors import InputError, format_suggestion

type Names = str | Iterable[str] | None
"""Column names, as a sequence or in one string with commas."""

type Readings = Source | Iterable[Source] | None

SCALES = "percent", "fraction", "signal", "growth", "gr"
LOGARITHM_BASES = {"log10": 10.0, "neglog10": 0.1, "log2": 2.0, "ln": math.e}
_CHOICES = {
    "direction": get_args(Direction),
    "scale": SCALES,
    "decimal": (".", ","),
    "dose_scale": ("linear", *LOGARITHM_BASES),
}


class ReadoutOptions(TypedDict, total=False):
    """The keywords that say where a file's readings are, and what they measure.

    :param response: The column of readings, or one for each replicate.
    :param plate: The column of plates, or "none" to leave plates as they are.
    :param readings: A plate reader's exports, which are joined to the layout by plate and well.
    :param readout: Which of an export's readouts to use, by its name or number.
    :param plate_order: The layout's name for each plate of `readings`, in their order.
    :param orientation: How the plates lay in the reader: "upright", "rotated", "mirrored-rows" or
        "mirrored-columns", for all plates or, as in "P2:rotated", for one.
    :param controls: The untreated wells that a layout does not list, such as "A12-H12", or "none".
    :param total: The column of numbers tested, where the response is a count.
    :param scale: What the readings are, where the file leaves it open: "percent", "fraction",
        "signal", "growth" (from 100 to −100, or 1 to −1), or "gr" to turn a signal into growth
        rates with the time-0 wells.
    :param direction: "decreasing" or "increasing": how the readings move when a drug works.
    :param decimal: "." or ",": the decimal mark of numbers such as 1,234.
    :param dose_scale: "log10", "neglog10", "log2" or "ln" if the doses are logarithms, or "linear".
    :param exclude: Wells ("C5", "P2:C5") or plates ("P2") to leave out.
    :param ignore: Columns that are to have no role, so that wells which differ in them are pooled.
    :param import_spec: An ``import.toml``. What it states is not inferred. Keywords override it.
    """

    response: Names
    plate: Names
    readings: Readings
    readout: str | None
    plate_order: Names
    orientation: Names
    controls: Names
    total: Names
    scale: str | None
    direction: str | None
    decimal: str | None
    dose_scale: str | None
    exclude: Names
    ignore: Names
    import_spec: SpecSource | None


class ReadingOptions(ReadoutOptions, total=False):
    """Those, and the keywords that say how a file's wells make blocks.

    :param doses: The columns of doses.
    :param drugs: The columns that name the drugs, in the order of `doses`.
    :param block: The columns that identify a block, or "none".
    :param sample: The column of cell lines or samples, or "none".
    :param condition: Columns that keep blocks apart and are not repeats, such as a medium.
    :param experiment: The column of independent repeats, such as days or passages. With "none",
        a recognised column still keeps its blocks apart, but they are not taken for repeats.
    """

    doses: Names
    drugs: Names
    block: Names
    sample: Names
    condition: Names
    experiment: Names


def expand_reading_options[F: Callable[..., object]](function: F) -> F:
    """Show the keywords behind ``**reading: Unpack[...]`` in its signature and help."""
    signature = inspect.signature(function)
    *parameters, reading = signature.parameters.values()
    keywords = get_args(reading.annotation)[0].__annotations__
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in keywords.items()
    ]
    entries = re.findall(
        r"(?m)^(:param (\w+):.*(?:\n .*)*)",
        f"{inspect.getdoc(ReadingOptions)}\n{inspect.getdoc(ReadoutOptions)}",
    )
    described = [entry for entry, name in entries if name in keywords]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", *described])
    function.__signature__ = signature.replace(parameters=[*parameters, *added])  # type: ignore[attr-defined]
    return function


def as_sources(readings: Readings) -> tuple[Source, ...]:
    if isinstance(readings, str | Path | pd.DataFrame):
        return (readings,)
    return () if readings is None else tuple(readings)


def _normalize_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords that have a value, with every list as a tuple (not an iterator)."""
    normalized = {}
    for keyword, value in given.items():
        if not (kind := ReadingOptions.__annotations__.get(keyword)):
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        if kind == Readings:
            value = as_sources(value)
        elif kind == Names and value is not None:
            parts = value.split(",") if isinstance(value, str) else value
            value = tuple(filter(None, (str(part).strip() for part in parts)))
        if value:
            normalized[keyword] = value
    return normalized


@attrs.frozen
class Options:
    """The keywords as the stages consult them. An absent one leaves the matter to the reader."""

    given: Mapping[str, Any] = attrs.field(converter=_normalize_keywords)
    study: tuple[str, ...] = ()
    """The names of a study's drugs: a column with such a name holds doses."""

    need_direction: bool = True

    spec: ImportSpec = attrs.Factory(ImportSpec)
    spec_keywords: frozenset[str] = frozenset()
    """The keywords in `given` whose values come from `spec`."""

    spec_files: tuple[Path, ...] = ()

    def __attrs_post_init__(self) -> None:
        for keyword, choices in _CHOICES.items():
            if (value := self.given.get(keyword, choices[0])) not in choices:
                raise InputError(
                    f"`{keyword}` cannot be {value!r}. {format_suggestion(str(value), choices)}"
                )

    def apply_spec(self) -> Options:
        """Return the options completed by `import_spec`, whose roles for columns they override."""
        if not (source := self.given.get("import_spec")):
            return self
        spec = load_spec(source)
        stated = {k: v for k, v in spec.to_keywords().items() if k not in self.given}
        for role in stated.keys() & {"sample", "condition", "experiment", "ignore"}:
            stated[role] = [name for name in stated[role] if not self.names_column(name)]
        return attrs.evolve(
            self,
            given={**stated, **self.given},
            spec=spec,
            spec_keywords=frozenset(stated),
            spec_files=() if isinstance(source, ImportSpec) else (Path(source),),
        )

    def is_user_specified(self, keyword: str) -> bool:
        """Return whether a keyword was passed or is "none", and is not just recorded in `spec`."""
        return self.declines(keyword) or (keyword in self and keyword not in self.spec_keywords)

    def list_column_names(self) -> list[str]:
        return [name for role in OPTION_ROLES for name in self.columns(role)]

    def names_column(self, name: str) -> bool:
        return key(name) in map(key, self.list_column_names())

    def __contains__(self, keyword: str) -> bool:
        return keyword in self.given

    @property
    def readings(self) -> tuple[Source, ...]:
        return as_sources(self.given.get("readings"))

    @property
    def readout(self) -> str | None:
        return self.given.get("readout")

    @property
    def scale(self) -> str | None:
        return self.given.get("scale")

    @property
    def direction(self) -> Direction | None:
        return self.given.get("direction")

    def declines(self, keyword: str) -> bool:
        """Whether a keyword says that no column is to be used."""
        return [name.lower() for name in self.given.get(keyword, ())] == ["none"]

    def columns(self, keyword: str) -> tuple[str, ...]:
        return () if self.declines(keyword) else self.given.get(keyword, ())
