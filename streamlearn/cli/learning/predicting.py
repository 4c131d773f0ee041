"""The loop of `predict`: a row of answers for each row of a table, as soon as it arrives."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from streamlearn.cli.columns import find, listing, plain
from streamlearn.cli.dialect import Dialect
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.learning.encoding import Encoding
from streamlearn.cli.learning.kinds import Untyped
from streamlearn.cli.learning.matching import encoding_of, locate, reads_unnamed
from streamlearn.cli.learning.models import QUESTIONS, Task, task_of
from streamlearn.cli.learning.progress import progress
from streamlearn.cli.learning.rows import Rows
from streamlearn.cli.notices import counted
from streamlearn.cli.source import Source
from streamlearn.cli.writer import Writer
from streamlearn.storage.saving import load_with_table

# Rows in one write. Fewer appear sooner from a slow model, and cost more to format.
STEP_ROWS = 1024


class Predictor:
    """A saved model's answers as frames. `flat` gives each class's probability a column."""

    def __init__(self, path: Path, supports: Any, coverage: float, flat: bool) -> None:
        try:
            self.model, table = load_with_table(path, supports)
        except ValueError as error:
            hint = "pass it in load(path, supports=...)", "give its library with --supports FOLDER"
            raise CommandError(str(error).replace(*hint)) from error
        if (task := task_of(self.model)) is None:
            kind = type(self.model).__name__
            raise CommandError(f"{path} holds a {kind}, which does not predict from a table's rows")
        self.encoding = Encoding.from_json(table) if table else encoding_of(self.model, task)
        self.takes_all = not table and reads_unnamed(self.model)
        if not self.encoding.columns and not self.takes_all:
            raise CommandError(f"the model in {path} has learnt no features by name")
        self._coverage, self.flat = coverage, flat

    def answers(self, examples: list[dict[Any, Any]]) -> pl.DataFrame:
        task, model = self.encoding.task, self.model
        if task is Task.CLASSIFICATION:
            return self._classes(examples)
        method, name = QUESTIONS[task]
        values = list(map(getattr(model, method), examples))
        if task is Task.CLUSTERING:
            return pl.DataFrame({name: values}, {name: pl.Int64})
        columns = {name: np.array(values, float)}
        if hasattr(model, "predict_interval_one"):
            bounds = [model.predict_interval_one(x, self._coverage) for x in examples]
            columns["low"], columns["high"] = np.array(bounds).reshape(-1, 2).T
        return pl.DataFrame(columns).select(pl.when(pl.all().is_finite()).then(pl.all()))

    def _classes(self, examples: list[dict[Any, Any]]) -> pl.DataFrame:
        classes = self.model._classes
        names = list(map(str, classes))
        if len(set(names)) < len(names):
            names = list(map(repr, classes))
        if not classes:
            raise CommandError("the model has learnt nothing")
        rows = map(self.model.predict_proba_one, examples)
        table = np.array([[row.get(c, 0.0) for c in classes] for row in rows], float)
        table = table.reshape(len(examples), len(classes))
        best = table.argmax(axis=1)
        # Each model breaks ties in its own way.
        for at in np.flatnonzero((table == table.max(axis=1)[:, None]).sum(axis=1) > 1):
            if (label := self.model.predict_one(examples[at])) is not None:
                best[at] = classes.index(label)
        native = set(map(type, classes)) in ({int}, {float}, {bool})
        labels = pl.Series("prediction", classes if native else names).gather(best)
        frame = pl.DataFrame([labels, pl.Series("probability", table.max(axis=1))])
        order = sorted(range(len(names)), key=names.__getitem__)
        prefix = "p_" * self.flat
        chances = pl.DataFrame({prefix + names[at]: table[:, at] for at in order})
        if self.flat:
            return frame.hstack(chances)
        return frame.hstack([chances.to_struct("probabilities")])


def run_predictions(
    predictor: Predictor,
    source: Source,
    dialect: Dialect,
    keep: Sequence[str],
    writer: Writer,
    quiet: bool,
) -> None:
    """A bad row is raised after the answers for those before it have been written."""
    encoding, done = predictor.encoding, 0
    wanted = [column.name for column in encoding.columns if column.features()]
    heading = predictor.answers([{}] * source.live)[:0]  # Kernels load before the first row comes.
    in_order = replace(dialect, reverse=bool(dialect.reverse))  # Answers line up with their rows.
    rows = Rows(source, in_order, [name for name in wanted if not name.isdecimal()], closed=False)
    if not rows.names:
        return
    if predictor.takes_all:
        named = set(map(plain, wanted))
        others = [Untyped(name) for name in rows.names if plain(name) not in named]
        encoding = replace(encoding, columns=[*encoding.columns, *others])
        if not rows.headed:
            raise CommandError("a support does not name its features, so the table needs a header")
        print("A support does not name its features, so it gets every column.", file=sys.stderr)
    positions = locate(encoding, rows.names, rows.headed)
    respelled = (column.name for column in encoding.columns if column.respelled)
    rows.use([positions[name] for name in respelled if name in positions])
    if absent := [name for name in wanted if name not in positions]:
        print(f"Predicting without {listing(absent)}, which the table lacks.", file=sys.stderr)
    kept = {rows.names[at]: at for at in (find(name, rows.names) for name in keep)}
    if clash := [name for name in kept if name in heading.columns]:
        raise OptionError(f"--keep {listing(clash)}: the results have a column of that name")
    if predictor.flat:
        writer.head([*kept, *heading.columns])

    def state() -> tuple[str, float | None]:
        total = rows.estimated_total
        return counted(done, "row"), min(done / total, 1) if total else None

    # Answers printed to the terminal would tear the bar, and show progress well enough.
    with progress(state, not quiet and not source.live and not sys.stdout.isatty()) as advance:
        steps = (
            (examples.cells[start : start + STEP_ROWS], examples.x[start : start + STEP_ROWS])
            for cells in rows
            for examples in encoding.unlabelled(cells, positions)
            for start in range(0, len(examples.x), STEP_ROWS)
        )
        for cells, x in steps:
            copied = [cells.column(at).alias(name) for name, at in kept.items()]
            try:
                answers = predictor.answers(x)
            except (ValueError, TypeError) as error:
                raise CommandError(f"from line {cells.lines[0]} on: {error}") from error
            writer.write(pl.DataFrame([*copied, *answers.get_columns()]))
            done += len(x)
            advance()
            if source.interrupt and not source.live:
                break
    if not quiet:
        name = type(predictor.model).__name__
        print(f"{counted(done, 'row')} predicted by {name}", file=sys.stderr)
