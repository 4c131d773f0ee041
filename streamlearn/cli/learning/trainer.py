"""Test-then-train: answer for each row, then learn it."""

from collections.abc import Iterator
from typing import Any

from streamlearn.cli.learning.encoding import Examples
from streamlearn.cli.learning.models import QUESTIONS, Task
from streamlearn.cli.learning.rows import BadRow
from streamlearn.cli.learning.scores import score_for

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
