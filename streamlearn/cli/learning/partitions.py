"""Learning a table in partitions on Dask's workers. This process reads, plans and merges."""

from collections import deque
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.learning.cluster import one_line
from streamlearn.cli.learning.course import Course
from streamlearn.cli.learning.encoding import Encoding
from streamlearn.cli.learning.models import MODELS, model_class
from streamlearn.cli.learning.rows import Rows
from streamlearn.cli.learning.trainer import Trainer
from streamlearn.cli.source import Source
from streamlearn.cli.table import Cells
from streamlearn.distributed.dask import merged

# Larger partitions need fewer merges. They take more memory, and longer to finish after Ctrl-C.
PARTITION_ROWS = 50_000
# A wide table's partitions are cut at this many cells instead, for the same reasons.
PARTITION_CELLS = 4_000_000
# Partitions sent ahead for each worker. More ride out a slow one, and take more memory.
AHEAD = 2


def check_mergeable(name: str | None) -> None:
    if name and not hasattr(model_class(name), "merge"):
        able = ", ".join(each for each in MODELS if hasattr(model_class(each), "merge"))
        raise OptionError(f"the model {name} cannot merge, so workers cannot learn it; use {able}")


class Partition:
    """Runs of rows, each with the encoding as it stood when the run was read."""

    def __init__(self, blank: Any) -> None:
        self.blank, self.size = blank, 0
        self.runs: list[tuple[Encoding, Cells]] = []

    def add(self, encoding: Encoding, cells: Cells) -> None:
        self.runs.append((deepcopy(encoding), cells))
        self.size += len(cells)

    def learn(self) -> Trainer | str:
        """On a worker. It changes nothing, so it can be run again. A fault is returned as text."""
        trainer = Trainer(deepcopy(self.blank), self.runs[0][0].task)
        try:
            for encoding, cells in self.runs:
                for examples in encoding.labelled(cells):
                    deque(trainer.learn(examples), 0)
        except CommandError as error:
            return str(error)
        return trainer


def learn_in_partitions(course: Course, rows: Rows, source: Source, client: Any) -> int:
    """Leaves the merged model and the pooled score in the course, and counts the partitions.

    Models are merged here: a merge on the cluster would make the scheduler keep every row that
    led to it, in case it had to be done again.
    """
    total, count = course.trainer, 0
    tree: list[Any] = []  # models of ever fewer partitions, each a power of two
    for count, trainer in enumerate(_learnt(_cut(course, rows, source), client), 1):
        total.score.pool(trainer.score)
        total.learnt += trainer.learnt
        tree.append(trainer.model)
        _fold(tree, count.bit_count())
        course.advance()
    if tree:
        _fold(tree, 1)
        total.model = tree[0]
    return count


def _cut(course: Course, rows: Rows, source: Source) -> Iterator[Partition]:
    """The cuts depend on neither the chunks nor the workers, so the model does not either."""
    size = max(min(PARTITION_ROWS, PARTITION_CELLS // len(rows.names)), 1)
    part = Partition(course.trainer.model)
    for cells in rows:
        for run in course.runs(cells):
            while len(run):
                # A file can be read again, but rows taken from a pipe would be lost.
                if source.interrupt and not source.live:
                    return
                room = size - part.size
                part.add(course.encoding, run[:room])
                run = run[room:]
                if part.size == size:
                    yield part
                    part = Partition(part.blank)
    if part.size:
        yield part


def _learnt(parts: Iterator[Partition], client: Any) -> Iterator[Trainer]:
    """In the table's order, with only a few partitions on their way at a time."""
    sent: deque[Any] = deque()
    for part in parts:
        try:
            sent.append(client.submit(Partition.learn, part, pure=False))
            limit = AHEAD * max(sum(client.nthreads().values()), 1)
        except Exception as error:
            raise _failure(error) from error
        while sent and (len(sent) >= limit or sent[0].done()):
            yield _result(sent.popleft())
    while sent:
        yield _result(sent.popleft())


def _result(future: Any) -> Trainer:
    try:
        result = future.result()
    except Exception as error:
        raise _failure(error) from error
    if isinstance(result, str):
        raise CommandError(result)
    return result


def _failure(error: BaseException) -> CommandError:
    return CommandError(f"the cluster failed with {type(error).__name__}: {one_line(error)}")


def _fold(tree: list[Any], length: int) -> None:
    try:
        while len(tree) > length:
            tree[-2:] = [merged(*tree[-2:])]
    except ValueError as error:
        raise CommandError(f"cannot merge the partitions: {error}") from error
