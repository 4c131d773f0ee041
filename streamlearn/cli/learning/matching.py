"""Finding a saved model's columns in another table."""

from collections.abc import Hashable
from typing import Any

from streamlearn.cli.columns import listing, plain
from streamlearn.cli.errors import CommandError
from streamlearn.cli.learning.encoding import Encoding
from streamlearn.cli.learning.kinds import Column, Verbatim
from streamlearn.cli.learning.models import Task
from streamlearn.reuse.supports import width_of


def encoding_of(model: Any, task: Task) -> Encoding:
    """For a model saved from Python: each of its features is the column of that name."""
    inputs = _inputs(model).items()
    columns: list[Column] = [Verbatim(str(key), key, textual) for key, textual in inputs]
    return Encoding([], columns, None, task)


def reads_unnamed(model: Any) -> bool:
    """Whether it asks a classifier whose features are known neither to that nor to the model."""
    coder = getattr(model, "_coder", None)
    if not coder or coder.own is not None or _remembered(model):
        return False
    if hasattr(model, "_features") or any(map(_inputs, coder.targets.values())):
        return False  # It has noted every feature that it was taught.
    supports = model.supports
    asked = [*(supports.models[at] for at in supports.others), *coder.targets.values()]
    return any(reads_unnamed(other) or not (_inputs(other) or width_of(other)) for other in asked)


def _remembered(model: Any) -> list[Any]:
    return getattr(getattr(model, "_memory", None), "examples", [])


def _inputs(model: Any) -> dict[Hashable, bool]:
    """The features that a model or its supports read, and whether each is text."""
    inputs: dict[Hashable, bool] = {}
    if hasattr(model, "_features"):
        inputs |= dict.fromkeys(model._features.names, False)
    inputs |= dict.fromkeys(getattr(model, "feature_names_in_", ()), False)
    if coder := getattr(model, "_coder", None):
        inputs |= dict.fromkeys(coder.panel.features.names, False)
        for order in coder.panel.orders.values():
            inputs |= dict.fromkeys(order, False)
        for other in (*model.supports.models, *coder.targets.values()):
            inputs |= _inputs(other)
        if model.supports.others or coder.targets:  # They may read more than they name.
            for x in _remembered(model):
                for name, value in x.items():
                    inputs[name] = inputs.get(name, False) or isinstance(value, str)
        for name, at in (coder.own or {}).items():
            inputs[name] = any(isinstance(value, str) for value in coder.vocabularies[at])
    return inputs


def locate(encoding: Encoding, names: list[str], headed: bool) -> dict[str, int]:
    """Where a table has each of the model's columns: by name, or by place if either has none."""
    wanted, learnt = [column.name for column in encoding.columns], encoding.names
    nameless = bool(learnt) and learnt == [str(at + 1) for at in range(len(learnt))]
    if nameless or not headed:
        for layout in learnt, [name for name in learnt if name != encoding.target]:
            if len(layout) == len(names):
                return {name: layout.index(name) for name in wanted}
        layout_hint = f", or the {len(learnt)} that were learnt, with or without the target"
        raise CommandError(
            f"the table has {len(names)} columns, which cannot be matched by name; the model "
            f"needs a header with {listing(wanted)}{layout_hint * bool(learnt)}"
        )
    positions = {}
    for name in wanted:
        for spelling in str, plain:
            # A column that is another of the model's under its own spelling is not a stand-in.
            free = (at for at, each in enumerate(names) if each == name or each not in wanted)
            if found := [at for at in free if spelling(names[at]) == spelling(name)]:
                positions[name] = found[0]
                break
        else:
            if any(each == f"{name} ({at + 1})" for at, each in enumerate(names)):
                raise CommandError(f"several columns are named {listing([name])}; keep one")
    if not positions:
        raise CommandError(
            f"the table has none of the model's columns, {listing(wanted)}; it has {listing(names)}"
        )
    return positions
