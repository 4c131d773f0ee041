"""An example as a code: one small integer for the label of each classifier."""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from streamlearn.inputs.features import Example, in_order, read_label
from streamlearn.inputs.values import is_missing
from streamlearn.numerics.compile import Array
from streamlearn.reuse.linear import ABSTAINS
from streamlearn.reuse.panel import PLAIN, Panel, present
from streamlearn.reuse.supports import Supports

# Labels told apart in one column. Later ones are learnt as abstentions, which bounds memory when a
# column is really a measurement.
LABEL_LIMIT = 4095
COLUMN_LIMIT = 10_000  # of features used as labels


def named_targets(targets: Any) -> dict[Hashable, Any]:
    """From a river classifier, a list or a dict of them, or `None`."""
    if not isinstance(targets, Mapping):
        listed = [targets] if hasattr(targets, "learn_one") else targets or []
        targets = {f"target {at}": target for at, target in enumerate(listed)}
    for name, target in targets.items():
        if not (hasattr(target, "learn_one") and hasattr(target, "predict_one")):
            raise TypeError(f"{name} must be a river classifier, not {type(target).__name__}")
    return dict(targets)


class Coder:
    """The columns are the target classifiers, then the supports.

    With no supports at the start, the example's own features take their place, as they appear. A
    label's code is its position in its column's vocabulary. Only learning adds to a vocabulary.
    """

    def __init__(self, supports: Supports, targets: Any = None, graded: bool = False) -> None:
        self.panel = Panel(supports, graded)
        self.targets = deepcopy(named_targets(targets))
        self.names: list[Hashable] = []
        self.vocabularies: list[dict[Any, int]] = []
        self.own: dict[Hashable, int] | None = None if supports or graded else {}  # their columns
        self.columns = np.empty(0, int)  # of the supports
        for name in self.targets:
            self._add_column(name, ())
        self.room: tuple[Array, Array] | None = None
        self._add_supports()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "room"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_room()

    def code(self, x: Example) -> Array:
        """For a question: `ABSTAINS` for an abstention, and for a label that was never learnt."""
        code, loose = self._ask(x)
        if self.targets:
            loose += enumerate(self.target_labels(x))
        if loose:
            known = self.vocabularies
            code[[at for at, _ in loose]] = [
                ABSTAINS if label is None else known[at].get(label, ABSTAINS) for at, label in loose
            ]
        return code

    def learn(self, x: Example, y: Hashable) -> Array:
        """For an example to remember, which the targets learn first. Abstaining is a label here."""
        code, loose = self._ask(x)
        new = []
        if self.own is not None:
            new = in_order(present(x).keys() - self.own.keys())
            if len(self.own) + len(new) > COLUMN_LIMIT:
                raise ValueError(f"this model takes at most {COLUMN_LIMIT} features")
            loose += [
                (len(code) + k, read_label(x[n], f"feature {n!r}")) for k, n in enumerate(new)
            ]
        for target in self.targets.values():
            target.learn_one(present(x), y)
        loose += enumerate(self.target_labels(x))
        for name in new:
            self.own[name] = self._add_column(name, [None])  # type: ignore[index]
        code = np.append(code, np.zeros(len(new), np.int32)) if new else code
        for at, label in loose:
            code[at] = self.enrol(at, label)
        if len(code) and code[code.argmin()] < 0:  # `min` itself is several times slower
            code = code.copy()  # The panel may give the same answers again.
            for at in np.flatnonzero(code < 0).tolist():
                code[at] = self.enrol(at, None)
        return code

    def target_labels(self, x: Example) -> list[Any]:
        return [target.predict_one(present(x)) for target in self.targets.values()]

    def enrol(self, column: int, label: Any) -> int:
        vocabulary = self.vocabularies[column]
        if label not in vocabulary and len(vocabulary) >= LABEL_LIMIT:
            label = None
        return vocabulary.setdefault(label, len(vocabulary))

    def label(self, column: int, code: int) -> Any:
        return None if code < 0 else list(self.vocabularies[column])[code]

    def add_support(self, name: Hashable, model: Any, examples: Sequence[Example]) -> Array:
        """Add a last column and return its code for each example, or raise and change nothing."""
        panel = self.panel
        supports = panel.supports.plus(name, model)
        alone = Panel(Supports({name: supports[name]}), False, panel.orders)
        labels = [alone.labels(x)[0] for x in examples]
        self.panel = Panel(supports, panel.graded, alone.orders)
        if self.own == {} and not examples:
            self.own = None
        self._add_supports()
        return np.array([self.enrol(len(self.names) - 1, label) for label in labels], np.int32)

    def translate(self, other: "Coder", codes: Array) -> Array:
        """Take on another coder's columns and labels, and return its codes as this one's."""
        orders = self.panel.orders
        if any(orders.get(width, order) != order for width, order in other.panel.orders.items()):
            raise ValueError("the models cannot merge: their supports take features in two orders")
        self.panel = Panel(self.panel.supports, self.panel.graded, other.panel.orders | orders)
        theirs = {name: at for at, name in enumerate(other.names) if at >= len(other.targets)}
        for name in other.own or ():
            if self.own is not None and name not in self.own:
                self.own[name] = self._add_column(name, [None])
        translated = np.empty((len(codes), len(self.names)), np.int32)
        for at, name in enumerate(self.names):
            source = at if at < len(self.targets) else theirs.get(name)
            labels = [None] if source is None else other.vocabularies[source]
            table = np.array([self.enrol(at, label) for label in labels])
            translated[:, at] = table[0 if source is None else codes[:, source]]
        return translated

    def _add_supports(self) -> None:
        supports, known = self.panel.supports, len(self.columns)
        new = zip(supports.names[known:], supports.forms[known:], strict=True)
        added = [self._add_column(name, form.classes if form else ()) for name, form in new]
        self.columns = np.array([*self.columns, *added], int)
        self._make_room()

    def _make_room(self) -> None:
        """Scratch for `decide`, if the stacked supports are all that there is to ask."""
        supports, self.room = self.panel.supports, None
        if len(supports) == len(self.names) and not supports.others and self.own is None:
            self.room = np.empty(len(supports.stack.owners)), np.empty(len(supports), np.int32)

    def _add_column(self, name: Hashable, labels: Sequence[Any]) -> int:
        self.names.append(name)
        self.vocabularies.append({label: code for code, label in enumerate(labels)})
        return len(self.names) - 1

    def _ask(self, x: Example) -> tuple[Array, list[tuple[int, Any]]]:
        """The stacked supports' codes in place, and the other labels with their columns."""
        answers, others = self.panel.ask(x), self.panel.supports.others
        if self.room:
            return answers.codes, []
        code = np.empty(len(self.names), np.int32)
        code[self.columns] = answers.codes
        loose = list(zip(self.columns[list(others)].tolist(), answers.labels, strict=True))
        if self.own is not None:
            for name, at in self.own.items():
                label = x.get(name)
                if type(label) not in PLAIN:
                    label = None if is_missing(label) else read_label(label, f"feature {name!r}")
                loose.append((at, label))
        return code, loose
