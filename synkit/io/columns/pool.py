"""The columns of a table that have no use yet."""

from collections.abc import Sequence

from synkit.io.columns import guesses
from synkit.io.columns.guesses import is_numeric
from synkit.io.options import Options
from synkit.io.table.model import Column, DataTable


class ColumnPool:
    """Each step of recognition takes its columns, so that later steps cannot."""

    def __init__(self, table: DataTable, options: Options) -> None:
        self.table, self.options = table, options
        self.free = list(table.columns)

    def named(self, keyword: str) -> list[Column]:
        return self.take([self.table.find(name, keyword) for name in self.options.columns(keyword)])

    def take_stated(self, role: str) -> list[Column]:
        """Take the columns to which the specification gives a role that has no option."""
        names = self.options.spec.columns.get(role, ())
        return self.take([self.table.find(name, "import_spec") for name in names])

    def of_kind(self, *kinds: str) -> list[Column]:
        return of_kind(self.free, *kinds)

    def take(self, columns: list[Column]) -> list[Column]:
        self.free = [column for column in self.free if column not in columns]
        return columns

    def numbers(self, kind: str) -> list[Column]:
        return self.take(list(filter(is_numeric, self.of_kind(kind)))[:1])

    def labels(self, kind: str, doses: Sequence[Column] = ()) -> list[Column]:
        """Take the columns of a kind. Given the doses, only those that label whole experiments."""
        found = [column for column in self.of_kind(kind) if not column.is_empty().all()]
        return self.take([c for c in found if not doses or guesses.holds_experiments(c, doses)])


def of_kind(columns: Sequence[Column], *kinds: str) -> list[Column]:
    return [column for column in columns if column.heading.kind in kinds]
