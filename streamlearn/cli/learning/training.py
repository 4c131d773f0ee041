"""A run of `learn`: plan, train, and report."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from streamlearn.cli.dialect import Dialect
from streamlearn.cli.errors import CommandError
from streamlearn.cli.learning.course import Course, batches
from streamlearn.cli.learning.models import MODELS
from streamlearn.cli.learning.plan import SAMPLE_ROWS, Wishes, make_plan
from streamlearn.cli.learning.progress import progress
from streamlearn.cli.learning.rows import Rows
from streamlearn.cli.notices import compile_notice, counted
from streamlearn.cli.resuming.request import StateRequest
from streamlearn.cli.resuming.session import Session
from streamlearn.cli.source import Source
from streamlearn.storage.saving import save_with_table


def run_learning(
    source: Source,
    dialect: Dialect,
    wishes: Wishes,
    supports: Any,
    save: Path | None,
    plot: Path | None,
    state: StateRequest | None,
    quiet: bool,
) -> None:
    """Learn a table until it ends or is interrupted. After an error nothing is saved."""
    given = [name for name in (wishes.target, *wishes.categorical, *wishes.ignore) if name]
    rows = Rows(source, dialect, [name for name in given if not name.isdecimal()])
    if rows.names:
        rows.use(*wishes.respelled(rows.names))
    course = Course(supports)
    session = Session(state, source, None, prints=False) if state else None
    with session.holding(course) if session else nullcontext():
        if course.name is None:
            if (sample := rows.sample(SAMPLE_ROWS)) is None:
                if source.interrupt:
                    return
                raise CommandError(f"{source.name} has no rows to learn from")
            course.begin(plan := make_plan(rows.names, sample, wishes))
            if not quiet:
                print(*plan.notes, sep="\n", file=sys.stderr)
        with compile_notice():
            _train(course, rows, source, session, quiet)
    if session and session.paused and not quiet:
        print(session.paused, file=sys.stderr)
    trainer, encoding, skipped = course.trainer, course.encoding, course.skipped
    if session and source.interrupt and not trainer.learnt:
        return
    if not trainer.learnt:
        raise CommandError(f"no row of {source.name} has a target")
    name, score = MODELS[str(course.name)][0], trainer.score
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


def _train(
    course: Course, rows: Rows, source: Source, session: Session | None, quiet: bool
) -> None:
    trainer = course.trainer

    def state() -> tuple[str, float | None]:
        total, metric = rows.estimated_total, trainer.score.line().partition(",")[0]
        line = ", ".join(filter(None, [counted(trainer.learnt, "row"), metric]))
        return line, min((trainer.learnt + course.skipped) / total, 1) if total else None

    with progress(state, not quiet) as course.advance:
        if session:
            session.run(batches(rows), course.advance)
            return
        for cells in rows:
            for _ in course.learn(cells):
                # A file can be read again, but rows taken from a pipe would be lost.
                if source.interrupt and not source.live:
                    return
