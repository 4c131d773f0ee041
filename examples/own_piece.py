"""Your own kind of piece: group a log's events into sessions of similar pace."""

import math
from dataclasses import dataclass

import numpy as np

from streamlearn import Merger, Occam


@dataclass
class Session:
    events: int
    seconds: float

    def log_likelihood(self) -> float:
        """Of the waits between events, if they arrive at random at this session's rate."""
        return self.events * (math.log(self.events / self.seconds) - 1)


def merge(a: Session, b: Session) -> Session:
    return Session(a.events + b.events, a.seconds + b.seconds)


def cost(a: Session, b: Session) -> float:
    return 2 * (a.log_likelihood() + b.log_likelihood() - merge(a, b).log_likelihood())


random = np.random.default_rng(0)
waits = np.concatenate([random.exponential(mean, 200) for mean in (1, 20, 3)])

merger = Merger(cost, merge, stop=Occam(variance=1, count=len(waits)))
merger.extend(Session(1, wait) for wait in waits)
merger.run()
for session in merger.pieces:
    print(f"{session.events} events, one every {session.seconds / session.events:.1f} s")
