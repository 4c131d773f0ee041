"""A run of `learn`: plan, train, and report."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from streamlearn.cli.dialect import Dialect
from streamlearn.cli.errors import CommandError
from streamlearn.cli.learning.cluster import Cluster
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

POOLED = "test-then-train within each partition"


def run_learning(
    source: Source,
    dialect: Dialect,
    wishes: Wishes,
    supports: Any,
    save: Path | None,
    plot: Path | None,
    state: StateRequest | None,
    quiet: bool,
    cluster: Cluster | None = None,
) -> None:
    """Learn a table until it ends or is interrupted. After an error nothing is saved."""
    if cluster:
        from streamlearn.cli.learning.partitions import check_mergeable

        check_mergeable(wishes.settled()[0])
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
            partitions = _train(course, rows, source, session, cluster, quiet)
    if session and session.paused and not quiet:
        print(session.paused, file=sys.stderr)
    trainer, encoding, skipped = course.trainer, course.encoding, course.skipped
    if (session or cluster) and source.interrupt and not trainer.learnt:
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
    result: dict[str, Any] = {"model": name, "task": encoding.task, "target": encoding.target}
    result |= {"rows": trainer.learnt, "skipped": skipped}
    metrics = score.line()
    if cluster:
        result["partitions"] = partitions
        if metrics:
            result["scoring"] = POOLED
            metrics += f" ({POOLED}, before merging)"
    print(json.dumps(result | score.metrics()))
    if not quiet:
        parts = [f"{counted(trainer.learnt, 'row')} learnt", f"{skipped:,} skipped", metrics]
        ending = f"saved to {save}" if save else "not saved (--save FILE keeps the model)"
        print(", ".join(filter(None, parts)), ending, sep="; ", file=sys.stderr)


def _train(
    course: Course,
    rows: Rows,
    source: Source,
    session: Session | None,
    cluster: Cluster | None,
    quiet: bool,
) -> int:
    """Gives the number of partitions that were learnt apart."""
    trainer = course.trainer

    def state() -> tuple[str, float | None]:
        total, metric = rows.estimated_total, trainer.score.line().partition(",")[0]
        metric += " within partitions" * bool(cluster and metric)
        line = ", ".join(filter(None, [counted(trainer.learnt, "row"), metric]))
        return line, min((trainer.learnt + course.skipped) / total, 1) if total else None

    with progress(state, not quiet) as course.advance:
        if cluster:
            from streamlearn.cli.learning.partitions import learn_in_partitions

            with cluster.client() as client:
                return learn_in_partitions(course, rows, source, client)
        if session:
            session.run(batches(rows), course.advance)
            return 1
        for cells in rows:
            for _ in course.learn(cells):
                # A file can be read again, but rows taken from a pipe would be lost.
                if source.interrupt and not source.live:
                    return 1
    return 1
