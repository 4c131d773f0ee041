"""The loop of `learn`: answer for each row, then learn it."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamlearn.cli.dialect import Dialect
from streamlearn.cli.errors import CommandError
from streamlearn.cli.learning.encoding import Encoding, Examples
from streamlearn.cli.learning.models import MODELS, QUESTIONS, Task, new_model
from streamlearn.cli.learning.plan import SAMPLE_ROWS, Wishes, growing, make_plan
from streamlearn.cli.learning.progress import progress
from streamlearn.cli.learning.rows import BadRow, Rows
from streamlearn.cli.learning.scores import score_for
from streamlearn.cli.notices import compile_notice, counted
from streamlearn.cli.source import Source
from streamlearn.storage.saving import save_with_table

# Rows between looks at the clock and at Ctrl-C. Fewer respond sooner, and cost more to score.
STEP_ROWS = 512


class Trainer:
    """Test-then-train for one model."""

    def __init__(self, model: Any, task: Task) -> None:
        self.model, self.score, self.learnt = model, score_for(task), 0
        self._task = task

    def learn(self, examples: Examples) -> Iterator[None]:
        """Pauses after every few rows."""
        for start in range(0, len(examples.x), STEP_ROWS):
            step, answers = slice(start, start + STEP_ROWS), list[Any]()
            x, y = examples.x[step], examples.y[step]
            try:
                self._run(x, y, answers)
            except (ValueError, TypeError) as error:
                line = int(examples.cells.lines[start + len(answers)])
                raise BadRow(line, _in_command_terms(error)) from error
            if not self.learnt:
                self.score.start(y[:1])
                answers, y = answers[1:], y[1:]
            self.score.add(answers, y)
            self.learnt += len(x)
            yield

    def _run(self, xs: list[Any], ys: list[Any], answers: list[Any]) -> None:
        ask, learn = getattr(self.model, QUESTIONS[self._task][0]), self.model.learn_one
        for arguments in zip(xs, ys, strict=True) if self._task.supervised else zip(xs):
            answer = ask(arguments[0])
            learn(*arguments)
            answers.append(answer)


def _in_command_terms(error: Exception) -> str:
    return str(error).replace("is y a measurement?", "for a measurement, give --task regression")


def run_learning(
    source: Source,
    dialect: Dialect,
    wishes: Wishes,
    supports: Any,
    save: Path | None,
    plot: Path | None,
    quiet: bool,
) -> None:
    """Learn a table until it ends or is interrupted. After an error nothing is saved."""
    given = [name for name in (wishes.target, *wishes.categorical, *wishes.ignore) if name]
    rows = Rows(source, dialect, [name for name in given if not name.isdecimal()])
    if (sample := rows.sample(SAMPLE_ROWS)) is None:
        if source.interrupt:
            return
        raise CommandError(f"{source.name} has no rows to learn from")
    plan = make_plan(rows.names, sample, wishes)
    encoding = plan.encoding
    if not quiet:
        print(*plan.notes, sep="\n", file=sys.stderr)
    trainer = Trainer(new_model(plan.model, supports), encoding.task)
    with compile_notice():
        skipped = _train(trainer, encoding, rows, source, quiet)
    if not trainer.learnt:
        raise CommandError(f"no row of {source.name} has a target")
    name, score = MODELS[plan.model][0], trainer.score
    if save:
        save_with_table(trainer.model, encoding.to_json(), save)
    if plot:
        from streamlearn.plotting.learning import save_learning_curve

        of = f", predicting {encoding.target}" if encoding.target else ""
        save_learning_curve(*score.curves(), score.name, plot, f"{name} on {source.name}{of}")
    result = {"model": name, "task": encoding.task, "target": encoding.target}
    print(json.dumps(result | {"rows": trainer.learnt, "skipped": skipped} | score.metrics()))
    if not quiet:
        parts = [f"{counted(trainer.learnt, 'row')} learnt", f"{skipped:,} skipped", score.line()]
        ending = f"saved to {save}" if save else "not saved (--save FILE keeps the model)"
        print(", ".join(filter(None, parts)), ending, sep="; ", file=sys.stderr)


def _train(trainer: Trainer, encoding: Encoding, rows: Rows, source: Source, quiet: bool) -> int:
    """Returns the number of rows that had no target."""
    skipped = 0

    def state() -> tuple[str, float | None]:
        total, metric = rows.estimated_total, trainer.score.line().partition(",")[0]
        line = ", ".join(filter(None, [counted(trainer.learnt, "row"), metric]))
        return line, min((trainer.learnt + skipped) / total, 1) if total else None

    with progress(state, not quiet) as advance:
        for cells in rows:
            usable = encoding.with_target(cells)
            skipped += len(cells) - len(usable)
            for run in growing(encoding, usable):
                for examples in encoding.labelled(run):
                    for _ in trainer.learn(examples):
                        advance()
                        # A file can be read again, but rows taken from a pipe would be lost.
                        if source.interrupt and not source.live:
                            return skipped
    return skipped
