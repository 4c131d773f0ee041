"""A model's way through a table, which `--state` can save and take up again."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from streamlearn.cli.columns import Columns
from streamlearn.cli.errors import CommandError
from streamlearn.cli.learning.encoding import Encoding
from streamlearn.cli.learning.models import new_model
from streamlearn.cli.learning.plan import Plan, growing
from streamlearn.cli.learning.rows import Rows
from streamlearn.cli.learning.trainer import Trainer
from streamlearn.cli.reader import Batch
from streamlearn.cli.table import Cells
from streamlearn.storage.saving import dumps, loads

# Rows between chances to save a state. Fewer heed Ctrl-C sooner, and cost more to encode.
BATCH_ROWS = 4096


class Course:
    """It has no model until `begin` is called, or `saved` is set."""

    resumed = ("saved",)
    columns = Columns((), None, (), ())

    def __init__(self, supports: Any) -> None:
        self.name: str | None = None
        self.skipped = 0
        self.advance: Callable[[], None] = lambda: None
        self._supports = supports

    def begin(self, plan: Plan) -> None:
        self.name, self.encoding = plan.model, plan.encoding
        self.trainer = Trainer(new_model(plan.model, self._supports), plan.encoding.task)

    def runs(self, cells: Cells) -> Iterator[Cells]:
        """The rows that have a target, in runs between which the encoding grows."""
        usable = self.encoding.with_target(cells)
        self.skipped += len(cells) - len(usable)
        return growing(self.encoding, usable)

    def learn(self, cells: Cells) -> Iterator[None]:
        """Pauses after every few rows."""
        for run in self.runs(cells):
            for examples in self.encoding.labelled(run):
                for _ in self.trainer.learn(examples):
                    self.advance()
                    yield

    def update(self, batch: Batch) -> None:
        for _ in self.learn(Cells(batch.text.drop("line"), batch.text["line"].to_numpy())):
            pass

    def finish(self) -> None:
        """Nothing is left open."""

    @property
    def saved(self) -> tuple[Any, ...] | None:
        if self.name is None:
            return None
        trainer = self.trainer
        model = np.frombuffer(dumps(trainer.model), np.uint8)
        return (
            self.name,
            self.encoding.to_json(),
            model,
            trainer.score,
            trainer.learnt,
            self.skipped,
        )

    @saved.setter
    def saved(self, saved: tuple[Any, ...]) -> None:
        self.name, encoding, model, score, learnt, self.skipped = saved
        self.encoding = Encoding.from_json(encoding)
        try:
            self.trainer = Trainer(loads(model.tobytes(), self._supports), self.encoding.task)
        except ValueError as error:
            raise CommandError(f"cannot resume with the model in --state: {error}") from error
        self.trainer.score, self.trainer.learnt = score, learnt


def batches(rows: Rows) -> Iterator[Batch]:
    """The rows, numbered by their lines, in the form in which a state checks its input.

    A row's whole text is its key, and the values are there only for their names.
    """
    for cells in rows:
        for start in range(0, len(cells), BATCH_ROWS):
            part = cells[start : start + BATCH_ROWS]
            text = part.frame.select(pl.concat_str(pl.all().fill_null(""), separator="\t"))
            named = {name: np.empty(0) for name in rows.names}
            # A resumed run may renumber the rows, but errors must name the file's own lines.
            lined = part.frame.with_columns(line=pl.Series(part.lines))
            yield Batch(part.lines, named, text, None, part.lines, lined)
