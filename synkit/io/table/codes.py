"""Integer codes for labels, numbered so that the order of a file's rows does not matter."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from synkit.io.cells.text import fold, natural
from synkit.runtime.arrays import Bools, Floats, Ints

type Codes = NDArray[np.signedinteger[Any]]
"""Integers that may be narrow, to save memory."""


@attrs.frozen(eq=False)
class Labels:
    """A label for each row: `names[codes[row]]`. Code 0 is always the empty label."""

    codes: Codes
    names: Sequence[str]

    @classmethod
    def merge(cls, codes: Codes, texts: Sequence[str], *, exact: bool = False) -> Labels:
        """Give one code to the spellings of each label, and show the commonest of them."""
        if not any(texts):
            return cls(np.zeros(codes.shape, dtype=np.int8), [""])
        keys = texts if exact else [fold(text) for text in texts]
        counts = np.bincount(codes.ravel(), minlength=len(texts)).tolist()
        shown = {"": (-codes.size - 1, "")}
        for key, text, count in zip(keys, texts, counts, strict=True):
            if count:
                shown[key] = min(shown.get(key, (0, "")), (-count, text))
        order = {key: i for i, key in enumerate(sorted(shown, key=lambda k: (natural(k), k)))}
        recode = np.array([order.get(key, 0) for key in keys], dtype=np.int32)
        return cls(recode[codes], [shown[key][1] for key in order])

    @classmethod
    def join(cls, parts: Sequence[Labels], rows: int) -> Labels:
        """One label for each combination of the parts' labels."""
        if len(parts) < 2:
            return parts[0] if parts else cls(np.zeros(rows, dtype=np.int8), [""])
        codes, first = combine(part.codes for part in parts)
        names = [", ".join(filter(None, (part.at(row) for part in parts))) for row in first]
        return cls(codes + 1, ["", *names]) if names[0] else cls(codes, names)

    def titled(self, title: str) -> Labels:
        """The labels, with a title before those that are numbers: "time 48"."""
        return Labels(self.codes, [f"{title} {n}" if n[:1].isdigit() else n for n in self.names])

    def at(self, row: int) -> str:
        return self.names[int(self.codes[row])]

    def fill(self, is_selected: Bools, name: str) -> Labels:
        """Return the labels with `name` for the selected rows that have none."""
        if not (is_selected := is_selected & (self.codes == 0)).any():
            return self
        codes = np.where(is_selected, len(self.names), self.codes.astype(np.int32))
        return Labels(codes, [*self.names, name])

    def take(self, rows: Ints | Bools) -> Labels:
        return Labels(self.codes[rows], self.names)


def combine(columns: Iterable[Codes]) -> tuple[Ints, Ints]:
    """Number the distinct rows of non-negative columns in sorted order; give a row of each."""
    first, *others = columns
    key, span = first.astype(np.int64), int(first.max()) + 1
    for column in filter(np.count_nonzero, others):
        size = int(column.max()) + 1
        if span * size >= 2**62:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key *= size
        key += column
        span *= size
    if span <= 4 * len(key):
        codes = ((np.bincount(key) > 0).cumsum() - 1)[key]
    else:
        codes = np.searchsorted(np.unique(key), key)
    example = np.empty(int(codes.max()) + 1, dtype=np.int64)
    example[codes] = np.arange(len(codes))
    return codes, example


def means(codes: Ints, values: Floats, size: int = 0) -> Floats:
    """The mean for each code, NaN where it has no value. Sorting makes the sum repeatable."""
    order = np.argsort(values)
    counts = np.bincount(codes, minlength=size)
    totals = np.bincount(codes[order], values[order], minlength=size)
    return np.asarray(totals / np.where(counts, counts, np.nan), dtype=np.float64)
