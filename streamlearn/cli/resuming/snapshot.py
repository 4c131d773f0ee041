"""A job's progress as bytes, in the container of saved models: data only, with a checksum.

An object that outlives a run lists in `resumed` the attributes that a later run takes over. Those
may have a `resumed` of their own. Otherwise they hold models, plain values, and the classes below.
"""

import zlib
from collections import Counter
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from streamlearn.storage.container import pack, unpack
from streamlearn.storage.tree import Builder, Flattener, make

# Goes up whenever a `resumed` attribute, or a class below, changes its meaning.
LAYOUT = 1
_HELD = {
    "Signal": "cli.signal_job",
    "Tally": "cli.summary",
    "Watch": "cli.detectors",
    "Timeline": "cli.timeline",
    "Curve": "cli.curves.job",
    "Rows": "cli.curves.held",
    "Identity": "cli.curves.kept",
    "Kept": "cli.curves.kept",
    "CurvePiece": "tracking.curve.pieces",
    "SignalSketch": "plotting.sketch",
    "Trace": "plotting.sketch",
    "CurveSketch": "plotting.curve_sketch",
    "Shapes": "plotting.curve_sketch",
    **dict.fromkeys(("Score", "Accuracy", "Errors", "NoScore"), "cli.learning.scores"),
    "DateStyle": "cli.cells",
}


def snapshot(owner: Any) -> dict[str, Any]:
    """The `resumed` attributes. They are not copied."""
    parts = {name: getattr(owner, name) for name in owner.resumed}
    return {name: snapshot(x) if hasattr(x, "resumed") else x for name, x in parts.items()}


def restore(owner: Any, saved: dict[str, Any]) -> None:
    for name in owner.resumed:
        if hasattr(part := getattr(owner, name), "resumed"):
            restore(part, saved[name])
        else:
            setattr(owner, name, saved[name])


def encode(state: dict[str, Any]) -> bytes:
    def held(value: Any) -> list[Any]:
        if isinstance(value, np.dtype):
            return ["dtype", value.str]
        if isinstance(value, Counter):
            return ["counter", flatten(dict(value))]
        if isinstance(value, pl.DataFrame):
            columns = {name: value[name].to_list() for name in value.columns}
            return ["text", flatten(columns)]
        if (name := type(value).__name__) not in _HELD:
            raise TypeError(f"a state cannot hold a {name}")
        names = [each.name for each in fields(value)] if is_dataclass(value) else vars(value)
        return [name, {each: flatten(getattr(value, each)) for each in names}]

    flatten = Flattener(held)
    return pack({"layout": LAYOUT, "state": flatten(state)}, flatten.arrays)


def decode(data: bytes) -> dict[str, Any]:
    """The inverse of `encode`. Its errors are `ValueError`s that say "it" for the data."""

    def held(node: list[Any]) -> Any:
        name, content = node
        if name == "dtype":
            return np.dtype(content)
        if name == "counter":
            return Counter(build(content))
        if name == "text":
            columns = build(content)
            return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
        kind = getattr(import_module(f"streamlearn.{_HELD[name]}"), name)
        return make(kind, {field: build(each) for field, each in content.items()})

    try:
        document, arrays = unpack(data)
        if "layout" not in document:
            raise ValueError("it is a saved model, not the state of a command")
        if document["layout"] != LAYOUT:
            raise ValueError("it was saved by a release that lays its state out differently")
        build = Builder(arrays, held)
        return build(document["state"])
    except (LookupError, TypeError, AttributeError, RecursionError, zlib.error) as error:
        raise ValueError(f"it is damaged ({type(error).__name__}: {error})") from error
