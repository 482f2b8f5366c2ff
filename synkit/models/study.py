"""A study as its file describes it: the drugs, and what is known or required."""

# ruff: noqa: RUF009  (`define_field` makes an attrs field)

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from synkit.models.drug import Drug
from synkit.models.plates import PlateSettings
from synkit.models.validators import (
    check_count,
    check_fraction,
    check_non_negative,
    check_number,
    check_path,
    check_positive,
    check_positive_fraction,
    check_ratio,
    check_text,
    define_field,
    make_choice_validator,
    make_list_validator,
    make_table_validator,
)
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, format_suggestion

__all__ = ["Constraints", "Drug", "ModelSection", "NetworkSection", "PilotSection", "StudySpec"]

MAX_DRUGS = 100
DEFAULT_REPLICATES = 2
RESERVED_NAMES = (
    *("run", "replicates", "plate", "well", "role", "response"),
    *("predicted", "std_error", "lower", "upper"),
)
"""The other columns of the output files that have a column for each drug."""

_check_names = make_list_validator(check_text)


def _check_phi(value: Any, name: str) -> Any:
    check = make_table_validator(check_positive) if isinstance(value, Mapping) else check_positive
    return check(value, name)


def _check_kernel(value: Any, name: str) -> Any:
    return value if getattr(value, "kind", None) == "kernel" else check_text(value, name)


def _check_callable(value: Any, name: str) -> Any:
    if not callable(value):
        raise InputError(f"'{name}' must be a Python function, so it cannot be set in a file.")
    return value


@attrs.frozen(kw_only=True)
class ModelSection:
    """``[model]``. A value of None is estimated, or takes its default."""

    terms: tuple[tuple[str, ...], ...] | None = define_field(
        make_list_validator(_check_names), None
    )
    kernel: Any = define_field(_check_kernel, None)
    """A kernel's name, with any options, or a `Kernel`."""
    phi: float | Mapping[str, float] | None = define_field(_check_phi, None)
    """One value for all drugs, or a value for each by name."""
    prior_ratio: float | None = define_field(check_ratio, None)
    noise_ratio: float | None = define_field(check_non_negative, None)
    replicates: int | None = define_field(check_count, None)
    f_variance: float | None = define_field(check_positive, None)
    """σ_f², in squared units of the response. It only scales errors to those units."""


@attrs.frozen(kw_only=True)
class PilotSection:
    """``[pilot]``: earlier results, and how to read them where their columns are ambiguous."""

    file: Path = define_field(check_path)
    response: str | None = define_field(check_text, None)
    direction: str | None = define_field(make_choice_validator("decreasing", "increasing"), None)


@attrs.frozen(kw_only=True)
class NetworkSection:
    """``[network]``: a signalling network, and its outputs' weights on viability."""

    file: Path = define_field(check_path)
    outputs: Mapping[str, float] = define_field(make_table_validator(check_number))
    threshold: float = define_field(check_positive_fraction, 0.8)
    """The fraction of the variance that the selected terms must explain."""
    max_terms: int = define_field(check_count, 40)
    inputs: Mapping[str, float] = define_field(make_table_validator(check_fraction), {})
    """The resting activity of nodes that have no activator, if not the default."""
    unsigned: str = define_field(make_choice_validator("skip", "activate"), "skip")
    add_edges: tuple[str, ...] = define_field(_check_names, ())
    """Such as ``"BCL2 -| CASP9"``. Each replaces what the file has between its two nodes."""
    remove_edges: tuple[str, ...] = define_field(_check_names, ())

    def __attrs_post_init__(self) -> None:
        if not any(self.outputs.values()):
            raise InputError("'outputs' needs a node with a weight other than 0: { MYC = 1 }.")


@attrs.frozen(kw_only=True)
class Constraints:
    """``[constraints]``: which wells may be run.

    :param max_drugs_per_well: The most drugs that a well may hold.
    :param max_solvent_percent: The most solvent that the stocks may bring into a well.
    :param never_combine: Pairs, or larger groups, of which a well may hold only one drug.
    :param predicate: Takes a DataFrame of doses, one column per drug. True for each row that may be
        run.
    """

    max_drugs_per_well: int | None = define_field(check_count, None)
    max_solvent_percent: float | None = define_field(check_positive, None)
    never_combine: tuple[tuple[str, ...], ...] = define_field(make_list_validator(_check_names), ())
    predicate: Callable[[Any], Any] | None = define_field(_check_callable, None)


@attrs.frozen
class StudySpec:
    """Every section of a study. `synkit.Study` adds the reading of its file."""

    drugs: tuple[Drug, ...] = attrs.field(converter=tuple)
    model: ModelSection = attrs.field(factory=ModelSection, kw_only=True)
    pilot: PilotSection | None = attrs.field(default=None, kw_only=True)
    network: NetworkSection | None = attrs.field(default=None, kw_only=True)
    constraints: Constraints = attrs.field(factory=Constraints, kw_only=True)
    plates: PlateSettings = attrs.field(factory=PlateSettings, kw_only=True)
    path: Path | None = attrs.field(default=None, kw_only=True, eq=False)

    def __attrs_post_init__(self) -> None:
        self._check_drugs()
        self._check_model()
        for group in self.constraints.never_combine:
            if len(self.indices(group, "[constraints] never_combine")) < 2:
                raise InputError("[constraints] never_combine: each list needs two or more drugs.")
        names_without_stock = [drug.name for drug in self.drugs if drug.stock is None]
        if self.constraints.max_solvent_percent and names_without_stock:
            raise InputError(
                "[constraints] max_solvent_percent needs every drug's stock. "
                f'Add one, such as stock = "10 mM", to {", ".join(names_without_stock)}.'
            )

    def _check_drugs(self) -> None:
        if not 1 <= len(self.drugs) <= MAX_DRUGS:
            raise InputError(
                f"A study needs 1 to {MAX_DRUGS} [[drug]] sections, got {len(self.drugs)}."
            )
        folded_names = [name.casefold() for name in self.names]
        for name in self.names:
            if folded_names.count(name.casefold()) > 1:
                raise InputError(f"Two drugs are named '{name}'. Rename one.")
            if name.casefold() in RESERVED_NAMES:
                raise InputError(f"'{name}' is kept for a column of the output. Rename the drug.")

    def _check_model(self) -> None:
        previous_terms = set()
        for term in self.model.terms or ():
            drug_indices = self.indices(term, "[model] terms")
            if not drug_indices:
                raise InputError("[model] terms: remove the empty term. The intercept is implied.")
            if drug_indices in previous_terms:
                raise InputError(f"[model] terms lists {'*'.join(term)} twice. Remove one.")
            previous_terms.add(drug_indices)
        if isinstance(self.model.phi, Mapping):
            self.indices(self.model.phi, "[model] phi")
            if missing := [name for name in self.names if name not in self.model.phi]:
                raise InputError(f"[model] phi needs a value for {', '.join(missing)} too.")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(drug.name for drug in self.drugs)

    @property
    def levels(self) -> tuple[int, ...]:
        """The number of listed doses of each drug."""
        return tuple(len(drug.doses) for drug in self.drugs)

    @property
    def replicates(self) -> int:
        return self.model.replicates or DEFAULT_REPLICATES

    @property
    def label(self) -> str:
        """The study's name in messages."""
        return str(self.path or "The study")

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The study's file and the files that it names."""
        section_files = [section.file for section in (self.pilot, self.network) if section]
        return (*([self.path] if self.path else []), *section_files)

    def indices(self, names: Iterable[str], where: str = "terms") -> tuple[int, ...]:
        """Return the indices of the named drugs, in ascending order.

        :param names: Names of drugs.
        :param where: The key to name in an error message.
        """
        names = list(names)
        for name in names:
            if name not in self.names:
                raise InputError(
                    f"{where}: no drug is named '{name}'. {format_suggestion(name, self.names)}"
                )
            if names.count(name) > 1:
                raise InputError(f"{where}: '{name}' occurs twice in {names}. List it once.")
        return tuple(sorted(map(self.names.index, names)))

    def term_name(self, term: Iterable[int]) -> str:
        """Format a term as the tables name it, such as ``A*B``.

        :param term: The indices of its drugs.
        """
        return "*".join(self.drugs[index].name for index in term) or "intercept"

    def coordinates(self, doses: ArrayLike) -> Floats:
        """Convert doses to the model's coordinates.

        :param doses: Doses in the drugs' units, with the drugs along the last axis.
        """
        columns = np.moveaxis(np.asarray(doses, dtype=float), -1, 0)
        return np.stack(list(map(Drug.coordinate, self.drugs, columns, strict=True)), axis=-1)

    def doses(self, coordinates: ArrayLike) -> Floats:
        """Convert the model's coordinates to doses in the drugs' units.

        :param coordinates: From 0 to 1, with the drugs along the last axis.
        """
        columns = np.moveaxis(np.asarray(coordinates, dtype=float), -1, 0)
        return np.stack(list(map(Drug.dose, self.drugs, columns, strict=True)), axis=-1)
