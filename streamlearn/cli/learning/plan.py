"""Choosing the task, the model and each column's kind, from the options and the first rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from streamlearn.cli.cells import DateStyle, is_missing
from streamlearn.cli.columns import find, listing
from streamlearn.cli.errors import CommandError, OptionError, quoted
from streamlearn.cli.learning.encoding import Encoding
from streamlearn.cli.learning.kinds import Category, Column, Date, Number, filled
from streamlearn.cli.learning.models import MODELS, TAKE_SUPPORTS, Task, default_model, short_name
from streamlearn.cli.notices import counted
from streamlearn.cli.table import Cells

# More rows show more of a sorted file, and keep a live stream waiting for longer.
SAMPLE_ROWS = 10_000
# Whole numbers with more different values than this are a measurement. Letters must fit.
NUMERIC_CLASSES = 30
# Each category is a feature, and a model's time grows faster than its features.
CATEGORY_LIMIT = 32
# Categories stop at this many features in all, which every model can take.
FEATURE_BUDGET = 128
# Text whose commonest values fill less of the column than this is taken for ids or prose.
LEAST_COVERAGE = 0.25
# Fewer values than this may all differ by chance.
FEWEST_IDS = 10
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index)|unnamed: 0)|.*[a-z]I[dD]")
_DATE_PROBES = 100


@dataclass(frozen=True)
class Wishes:
    """What the user said. Whatever is None is worked out."""

    target: str | None = None
    model: str | None = None
    task: Task | None = None
    supported: bool = False
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def settled(self) -> tuple[str | None, Task | None]:
        """The model and the task, as far as the options give them. Contradictions are refused."""
        model = short_name(self.model) if self.model else "supra" if self.supported else None
        task = MODELS[model][1] if model else self.task
        if self.supported and model not in TAKE_SUPPORTS:
            raise OptionError(f"--supports needs one of the models {', '.join(TAKE_SUPPORTS)}")
        if self.task not in (None, task):
            raise OptionError(f"the model {model} is for {task}, not for --task {self.task}")
        if task and not task.supervised and self.target is not None:
            raise OptionError(f"{task} takes no --target; leave a column out with --ignore")
        return model, task

    def respelled(self, names: list[str]) -> tuple[list[int], int | None]:
        """The columns that may hold numbers or dates, and the target's place."""
        target = None if self.target is None else find(self.target, names)
        as_written = {find(name, names) for name in (*self.categorical, *self.ignore)}
        if target is not None and self.settled()[1] is Task.CLASSIFICATION:
            as_written.add(target)
        return [at for at in range(len(names)) if at not in as_written], target


@dataclass
class Plan:
    """What to learn, and lines that tell the user so."""

    model: str
    encoding: Encoding
    notes: list[str]


def make_plan(names: list[str], sample: Cells, wishes: Wishes) -> Plan:
    """`sample` is the table's first `SAMPLE_ROWS` rows."""
    model, task = wishes.settled()
    if wishes.target is None and (task is None or task.supervised):
        raise OptionError(f"say which column to predict with --target; there are {listing(names)}")
    target = None if wishes.target is None else find(wishes.target, names)
    ignored = {find(name, names) for name in wishes.ignore}
    forced = {find(name, names) for name in wishes.categorical}
    if target in ignored:
        raise OptionError("the target cannot be left out with --ignore")
    why = ""
    if task is None:
        assert target is not None
        task, reason = _task_for(names[target], sample.column(target), target in forced)
        other = Task.CLASSIFICATION if task is Task.REGRESSION else Task.REGRESSION
        why = f", as {quoted(names[target])} holds {reason}; --task {other} overrides this"
    model = model or default_model(task)
    found = {
        name: _column_for(name, sample.column(at), at in forced)
        for at, name in enumerate(names)
        if at != target and at not in ignored
    }
    columns = [column for column in found.values() if column]
    _share_budget(columns)
    encoding = Encoding(names, columns, None if target is None else names[target], task)
    dropped = [name for name, column in found.items() if not column]
    if not columns:
        but = f", only ids or free text in {listing(dropped)}" * bool(dropped)
        raise CommandError(f"there is no column to learn from{but}")
    notes = [f"{task.capitalize()} with {MODELS[model][0]}{why}.", *_notes(columns, dropped)]
    return Plan(model, encoding, notes)


def growing(encoding: Encoding, cells: Cells) -> Iterator[Cells]:
    """The rows in runs, between which the encoding takes on a new category or a column's kind.

    Each is taken on at its own first row, so the result does not depend on the chunks.
    """
    start, places = 0, encoding.positions
    arrivals = [
        (row, at)
        for at, column in enumerate(encoding.columns)
        for row in _arrivals(column, cells.column(places[column.name]))
    ]
    for row, at in sorted(arrivals):
        column = encoding.columns[at]
        full = isinstance(column, Category) and len(encoding.features()) >= FEATURE_BUDGET
        if full or not _has_room(column):
            continue
        cell = cells.column(places[column.name])[row : row + 1]
        yield cells[start:row]
        if isinstance(column, Category):
            column.values.append(cell[0])
        elif kind := _column_for(column.name, cell, False):
            encoding.columns[at] = kind
            if isinstance(kind, Category):  # Its other values were not looked for.
                yield from growing(encoding, cells[row:])
                return
        start = row
    yield cells[start:]


def _has_room(column: Column) -> bool:
    if isinstance(column, Category):
        return len(column.values) < CATEGORY_LIMIT
    return type(column) is Column


def _arrivals(column: Column, text: pl.Series) -> list[int]:
    """The rows at which a column has a value that it has no feature for."""
    if not _has_room(column):
        return []
    if not isinstance(column, Category):
        return (~is_missing(text)).arg_true()[:1].to_list()
    new = filled(text) & ~text.is_in(column.values) & text.is_first_distinct()
    return new.arg_true()[:CATEGORY_LIMIT].to_list()


def _as_numbers(present: pl.Series) -> pl.Series | None:
    """The numbers, if at least half of the cells are. The others are then mistakes."""
    values = present.cast(pl.Float64, strict=False).drop_nulls()
    return values if 2 * len(values) >= len(present) else None


def _task_for(name: str, text: pl.Series, categorical: bool) -> tuple[Task, str]:
    present = text.filter(~is_missing(text))
    if not len(present):
        raise CommandError(
            f"column {quoted(name)} is empty in the first {counted(len(text), 'row')}; "
            "if it has values later, give --task"
        )
    if categorical or (values := _as_numbers(present)) is None:
        return Task.CLASSIFICATION, "categories" if categorical else "text"
    count = values.n_unique()
    if (values != values.floor()).any():
        return Task.REGRESSION, "fractions"
    held = counted(count, "different whole number")
    if count <= 2 or count <= min(NUMERIC_CLASSES, len(values) / 2):
        return Task.CLASSIFICATION, f"only {held}"
    return Task.REGRESSION, held


def _column_for(name: str, text: pl.Series, categorical: bool) -> Column | None:
    """None for ids and free text."""
    present = text.filter(~is_missing(text))
    unique = FEWEST_IDS <= len(present) == present.n_unique()
    if not categorical:
        if not len(present):
            return Column(name)
        if _as_numbers(present) is not None:
            return None if unique and _ID_NAME.fullmatch(name) else Number(name)
        if date := _date_for(name, present):
            return date
    words = text.filter(filled(text)).alias("value")
    counts = words.value_counts().sort("count", "value", descending=[True, False])[:CATEGORY_LIMIT]
    repeated = counts.filter(pl.col("count") > 1)["count"].sum()
    if not categorical and len(words) >= FEWEST_IDS and repeated < LEAST_COVERAGE * len(words):
        return None
    return Category(name, counts["value"].to_list())


def _date_for(name: str, present: pl.Series) -> Date | None:
    probes = present.gather_every(len(present) // _DATE_PROBES + 1).to_list()
    dates = {cell: style for cell in probes if (style := DateStyle.of(cell))}
    if 2 * sum(cell in dates for cell in probes) < len(probes):
        return None
    return Date(name, next(iter(dates)), not all(style.days_only for style in dates.values()))


def _share_budget(columns: list[Column]) -> None:
    """Drop the rarest values of the widest categories, until the features fit."""
    categories = [column.values for column in columns if isinstance(column, Category)]
    for _ in range(sum(len(column.features()) for column in columns) - FEATURE_BUDGET):
        if len(widest := max(categories, key=len, default=[])) > 2:
            widest.pop()


def _notes(columns: list[Column], dropped: list[str]) -> Iterator[str]:
    count = sum(type(column) is Number for column in columns)
    parts = [counted(count, "column") + " of numbers"] * bool(count)
    for kind, title in (Category, "categories"), (Date, "dates"), (Column, "nothing yet"):
        if names := [column.name for column in columns if type(column) is kind]:
            parts.append(f"{title} in {listing(names)}")
    yield f"Features: {'; '.join(parts)}."
    if dropped:
        yield f"Left out as ids or free text: {listing(dropped)}; --categorical COL keeps one."
