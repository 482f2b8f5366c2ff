"""Plurals, lists and aligned tables, for messages, the terminal and pages."""

from collections.abc import Collection, Sequence


def pluralize(count: float, singular: str, plural: str | None = None) -> str:
    """Return `singular` if `count` is 1, and else `plural`, which by default adds an s."""
    return singular if count == 1 else plural or f"{singular}s"


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Format a count with its noun, such as "1 well" or "1,200 wells"."""
    return f"{count:,} {pluralize(count, singular, plural)}"


def format_list(names: Sequence[str], max_count: int = 6) -> str:
    """Join names as "A, B and C", or the first `max_count` of them as "A, B and 9 more"."""
    items = (
        list(names)
        if len(names) <= max_count
        else [*names[:max_count], f"{len(names) - max_count:,} more"]
    )
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_text_table(
    rows: Sequence[Sequence[str]], right_aligned_indices: Collection[int] = ()
) -> list[str]:
    """Format rows as lines of columns, left-aligned except at `right_aligned_indices`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            text.rjust(width) if column_index in right_aligned_indices else text.ljust(width)
            for column_index, (text, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append("  ".join(cells).rstrip())
    return lines
