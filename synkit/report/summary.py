"""A result's answer, worded once, and rendered as terminal text here or as HTML by `Page`.

This module imports neither matplotlib nor Jinja, so printing a result stays fast.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import pandas as pd

from synkit.report.formatting import MISSING, format_number
from synkit.runtime.wording import format_text_table

THIRD, HALF, TWO_THIRDS, FULL = 2, 3, 4, 6
"""Widths of a page item, in sixths of the page."""

_MINUS_SIGN = re.compile(r"−(?=\d)")


@attrs.frozen
class Fact:
    """A labelled value: a card on a page, and the line ``name: value (detail)`` in a terminal."""

    name: str
    value: str
    detail: str = ""

    def render_text(self) -> str:
        return f"{self.name}: {self.value}" + (f" ({self.detail})" if self.detail else "")


@attrs.frozen(eq=False)
class Table:
    """A table of which `visible_rows` show at first. A page can expand and download the rest."""

    kind: ClassVar[str] = "table"
    MAX_ROWS: ClassVar[int] = 5000
    """The number of rows that a page embeds. The page states it if `frame` has more."""

    frame: pd.DataFrame
    caption: str = ""
    width: int = FULL
    visible_rows: int = 30
    formats: Mapping[str, Callable[[Any], str]] = attrs.field(factory=dict)
    """A formatter for each column that should not have the default one."""

    emphasis: pd.DataFrame | None = None
    """A mask with the shape of `frame`, true for the cells that a page sets in bold."""

    collapsed: bool = False
    """Whether a page shows only the caption until it is clicked."""

    @property
    def is_numeric(self) -> list[bool]:
        return [dtype.kind in "iuf" for dtype in self.frame.dtypes]

    def format_rows(self, row_count: int = MAX_ROWS) -> list[list[str]]:
        """Return the cells of the first `row_count` rows as text."""
        return [
            [self._format_cell(*cell) for cell in zip(self.frame.columns, row, strict=True)]
            for row in self.frame.head(row_count).itertuples(index=False, name=None)
        ]

    def render_text(self) -> str:
        rows = [list(map(str, self.frame.columns)), *self.format_rows(self.visible_rows)]
        right_aligned = [index for index, is_numeric in enumerate(self.is_numeric) if is_numeric]
        lines = format_text_table(rows, right_aligned)
        if (hidden_count := len(self.frame) - self.visible_rows) > 0:
            lines.append(f"and {hidden_count:,} more")
        return "\n".join(filter(None, [self.caption, *(f"  {line}" for line in lines)]))

    def _format_cell(self, column: str, value: Any) -> str:
        if pd.isna(value):
            return MISSING
        if column in self.formats:
            return self.formats[column](value)
        if isinstance(value, bool):
            return "yes" if value else ""
        return format_number(value, 4) if isinstance(value, float) else str(value)


@attrs.frozen(kw_only=True)
class Summary:
    """What a command prints, and what its page starts with."""

    title: str
    """The subject, such as the drugs' names."""

    headline: str = ""
    """The outcome in a few words, such as "synergy (p = 0.002)". It follows the title."""

    answer: str = ""
    """The outcome in sentences."""

    verdict: str = ""
    """A key of `style.CALLS`, which colors the answer on a page."""

    facts: Sequence[Fact] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    glossary: Mapping[str, str] = attrs.field(factory=dict)
    """Definitions of the terms used. Only a page shows them."""

    def render_text(self, *appendices: str) -> str:
        """Return plain text, followed by a paragraph for each of the non-empty `appendices`."""
        heading = f"{self.title}: {self.headline}" if self.headline else self.title
        lead = [heading, self.answer, *(fact.render_text() for fact in self.facts)]
        paragraphs = [
            "\n".join(filter(None, lead)),
            *(table.render_text() for table in self.tables),
            "\n".join(self.notes),
            *appendices,
        ]
        return _MINUS_SIGN.sub("-", "\n\n".join(filter(None, paragraphs)))
