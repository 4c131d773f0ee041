"""The kinds of column, each of which turns its cells into features."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import polars as pl

from streamlearn.cli.cells import TimeParser, is_missing, numbers
from streamlearn.inputs.clock import TIME_LIMIT
from streamlearn.inputs.values import VALUE_LIMIT
from streamlearn.numerics.compile import Array

_DAYS_A_YEAR = 365.2425


def filled(text: pl.Series) -> pl.Series:
    """Marks the cells that hold text. Among words, "none" is a word like any other."""
    return ~is_missing(text) | (text.fill_null("").str.to_lowercase() == "none")


@dataclass
class Column:
    """A column that has had no value yet, and so has no kind and no features."""

    kind: ClassVar[str] = "empty"
    name: str

    @property
    def respelled(self) -> bool:
        """Whether it holds numbers or dates, which tables write in many ways."""
        return isinstance(self, Number | Date)

    def features(self) -> list[Any]:
        return []

    def encode(self, text: pl.Series) -> list[Array]:
        """The values of each feature, NaN where the cell is missing. Raises `BadCell`."""
        return []


@dataclass
class Number(Column):
    kind = "number"

    def features(self) -> list[Any]:
        return [self.name]

    def encode(self, text: pl.Series) -> list[Array]:
        return [numbers(text, VALUE_LIMIT)]


@dataclass
class Category(Column):
    """A feature of 0 or 1 for each known value. Any other value is 0 in all."""

    kind = "category"
    values: list[str] = field(default_factory=list)

    def features(self) -> list[Any]:
        return [f"{self.name}={value}" for value in self.values]

    def encode(self, text: pl.Series) -> list[Array]:
        positions = range(len(self.values))
        codes = text.replace_strict(self.values, positions, default=-1, return_dtype=pl.Int64)
        table = (codes.to_numpy() == np.array(positions)[:, None]).astype(float)
        table[:, ~filled(text).to_numpy()] = np.nan
        return list(table)


@dataclass
class Date(Column):
    """Days since 1970, and the places in the year, the week and the day.

    `first` is a cell that shows how the column is spelled.
    """

    kind = "date"
    first: str
    clock: bool

    def features(self) -> list[Any]:
        parts = ["days", "year_sin", "year_cos", "weekday", *["hour"] * self.clock]
        return [f"{self.name}.{part}" for part in parts]

    def encode(self, text: pl.Series) -> list[Array]:
        present = ~is_missing(text)
        seconds = np.full(len(text), np.nan)
        if present.any():
            # Filling the holes keeps a bad cell's row number.
            whole = text.zip_with(present, text.filter(present)[:1].new_from_index(0, len(text)))
            times = np.concatenate(TimeParser(self.first, TIME_LIMIT).parse(whole))
            seconds = times.astype("datetime64[us]").astype(np.int64) / 1e6
            seconds[~present.to_numpy()] = np.nan
        days = seconds / 86_400
        angle = 2 * np.pi * days / _DAYS_A_YEAR
        weekday = (np.floor(days) + 3) % 7  # 1970 began on a Thursday, and Monday is 0.
        hour = seconds % 86_400 / 3600
        return [days, np.sin(angle), np.cos(angle), weekday, *[hour] * self.clock]


@dataclass
class Verbatim(Column):
    """A feature of a model from Python, under whatever key it has there, and perhaps as text."""

    kind = "verbatim"
    key: Any
    textual: bool = False

    @property
    def respelled(self) -> bool:
        return not self.textual

    def features(self) -> list[Any]:
        return [self.key]

    def encode(self, text: pl.Series) -> list[Array]:
        if self.textual:
            return [np.where(filled(text).to_numpy(), text.to_numpy(), np.array(None))]
        truths = text.str.to_lowercase().replace_strict({"true": "1", "false": "0"}, default=text)
        return [numbers(truths, VALUE_LIMIT)]


@dataclass
class Untyped(Column):
    """A column that a support may read: each cell is a number, a truth value or else text."""

    kind = "untyped"

    def features(self) -> list[Any]:
        return [self.name]

    def encode(self, text: pl.Series) -> list[Array]:
        values = np.where(filled(text).to_numpy(), text.to_numpy(), np.array(None))
        lower = text.str.to_lowercase()
        truths = lower.replace_strict({"true": True, "false": False}, default=None)
        for typed in text.cast(pl.Float64, strict=False), truths:
            known = typed.is_not_null()
            values[known.to_numpy()] = typed.filter(known).to_list()
        return [values]


KINDS = {each.kind: each for each in (Column, Number, Category, Date)}
