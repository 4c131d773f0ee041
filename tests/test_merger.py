import itertools
import math

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from streamlearn import Budget, ErrorLevel, Merger, Occam


def cost(a, b):
    spread = max(a + b) - min(a + b)
    return math.inf if spread > 15 else spread


def join(a, b):
    return a + b


class AgainstNaiveMerger(RuleBasedStateMachine):
    """The naive merger is a list of (id, piece) whose pairs are all priced anew at each step."""

    values = st.integers(0, 20)
    rules = st.none() | st.builds(ErrorLevel, values) | st.builds(Budget, st.integers(1, 5))

    def __init__(self):
        super().__init__()
        self.merger = Merger(cost, join)
        self.naive = []
        self.ids = itertools.count()

    def naive_step(self):
        pairs = enumerate(itertools.pairwise(self.naive))
        priced = [(cost(a, b), i, j, at) for at, ((i, a), (j, b)) in pairs]
        price, _, _, at = min(priced, default=(math.inf, 0, 0, 0))
        stop = self.merger.stop
        if price == math.inf or (stop and not stop(price, len(self.naive))):
            return None
        new = next(self.ids)
        self.naive[at : at + 2] = [(new, self.naive[at][1] + self.naive[at + 1][1])]
        return new

    @rule(value=values)
    def add(self, value):
        self.naive.append((self.merger.add((value,)), (value,)))
        assert self.naive[-1][0] == next(self.ids)

    @precondition(lambda self: self.naive)
    @rule(at=st.integers(0, 99))
    def remove(self, at):
        id, piece = self.naive.pop(at % len(self.naive))
        assert self.merger.remove(id) == piece

    @precondition(lambda self: self.naive)
    @rule(at=st.integers(0, 99), value=values)
    def replace(self, at, value):
        at %= len(self.naive)
        new = self.merger.replace(self.naive[at][0], (value,))
        assert new == next(self.ids)
        self.naive[at] = new, (value,)

    @rule(stop=rules)
    def step(self, stop):
        self.merger.stop = stop
        assert self.merger.step() == self.naive_step()

    @rule(stop=rules)
    def run(self, stop):
        self.merger.stop = stop
        assert self.merger.run() == len(list(iter(self.naive_step, None)))

    @invariant()
    def agrees(self):
        self.merger._check()
        assert list(zip(self.merger.ids, self.merger.pieces, strict=True)) == self.naive


TestAgainstNaiveMerger = AgainstNaiveMerger.TestCase


def test_a_nan_cost_is_refused_and_changes_nothing():
    merger = Merger(lambda a, b: math.nan if a + b > 5 else 1.0, join)
    merger.extend([1, 2, 3])
    for change in (lambda: merger.add(9), merger.step):
        with pytest.raises(ValueError, match="is nan"):
            change()
        merger._check()
        assert merger.pieces == [1, 2, 3]


def test_an_unknown_id_is_named():
    with pytest.raises(KeyError, match="no piece has id 7"):
        Merger(cost, join).remove(7)


def test_a_step_prices_only_the_new_neighbours():
    calls = []
    merger = Merger(lambda a, b: calls.append(1) or abs(a - b), max)
    merger.extend(i * i % 1009 for i in range(1000))
    assert merger.run() == 999
    assert len(calls) <= 3 * 999


def test_occam_charges_for_each_parameter():
    stop = Occam(variance=2, count=100, parameters=3)
    assert stop(27.6, 5)
    assert not stop(27.7, 5)


@pytest.mark.parametrize("make", [lambda: Budget(0), lambda: ErrorLevel(-1), lambda: Occam(1, 0)])
def test_bad_rules_are_refused(make):
    with pytest.raises(ValueError, match="must be"):
        make()
