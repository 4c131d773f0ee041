"""How a table's rows become examples. It is plain data, and encoding changes nothing in it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import repeat
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from streamlearn.cli.cells import BadCell, is_missing, numbers
from streamlearn.cli.errors import quoted
from streamlearn.cli.learning.kinds import KINDS, Column, filled
from streamlearn.cli.learning.models import Task
from streamlearn.cli.learning.rows import BadRow
from streamlearn.cli.table import Cells
from streamlearn.inputs.values import VALUE_LIMIT

T = TypeVar("T")


class Examples(NamedTuple):
    """Rows, and what they were encoded as. `y` is empty where no target was asked for."""

    cells: Cells
    x: list[dict[Any, Any]]
    y: list[Any]


@dataclass
class Encoding:
    """`names` are all those of the table that was learnt; `columns` are the ones with features."""

    names: list[str]
    columns: list[Column]
    target: str | None
    task: Task

    def to_json(self) -> dict[str, Any]:
        columns = [{"kind": column.kind, **asdict(column)} for column in self.columns]
        return vars(self) | {"columns": columns, "task": self.task.value}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        columns = [KINDS[each.pop("kind")](**each) for each in map(dict, saved["columns"])]
        return cls(saved["names"], columns, saved["target"], Task(saved["task"]))

    @property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def features(self) -> list[Any]:
        return [name for column in self.columns for name in column.features()]

    def with_target(self, cells: Cells) -> Cells:
        """The rows that can be learnt from."""
        if self.target is None:
            return cells
        text = cells.column(self.positions[self.target])
        present = filled(text) if self.task is Task.CLASSIFICATION else ~is_missing(text)
        return cells if present.all() else cells[present.to_numpy()]

    def labelled(self, cells: Cells) -> Iterator[Examples]:
        """Rows `with_target`, of a table like the one that was learnt, as examples and targets."""
        return self._up_to_a_fault(cells, self.positions, self.target)

    def unlabelled(self, cells: Cells, positions: Mapping[str, int]) -> Iterator[Examples]:
        """Rows of any table as examples, given where it has each column that it has."""
        return self._up_to_a_fault(cells, positions, None)

    def _up_to_a_fault(
        self, cells: Cells, positions: Mapping[str, int], target: str | None
    ) -> Iterator[Examples]:
        """Yields the rows before the first bad one, in whichever column, and then raises."""
        if not len(cells):
            return
        try:
            examples = self._examples(cells, positions, target)
        except BadRow as bad:
            before = cells[: int(np.argmax(cells.lines == bad.line))]  # Lines may run backwards.
            yield from self._up_to_a_fault(before, positions, target)
            raise
        yield examples

    def _examples(self, cells: Cells, positions: Mapping[str, int], target: str | None) -> Examples:
        names, values = [], []
        for column in self.columns:
            if column.name in positions:
                names += column.features()
                values += _read(cells, column.name, positions[column.name], column.encode)
        rows = zip(*(each.tolist() for each in values), strict=True)
        pairs = map(zip, repeat(names), rows if names else repeat((), len(cells)))
        y = [] if target is None else _read(cells, target, positions[target], self._targets)
        return Examples(cells, list(map(dict, pairs)), y)

    def _targets(self, text: pl.Series) -> list[Any]:
        if self.task is Task.CLASSIFICATION:
            return text.to_list()
        return np.asarray(numbers(text, VALUE_LIMIT)).tolist()


def _read(cells: Cells, name: str, at: int, read: Callable[[pl.Series], T]) -> T:
    text = cells.column(at)
    try:
        return read(text)
    except BadCell as bad:
        message = f"{quoted(text[bad.row] or '')} in column {quoted(name)} {bad.reason}"
        raise BadRow(int(cells.lines[bad.row]), message) from None
