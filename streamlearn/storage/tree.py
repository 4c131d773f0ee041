"""A model as a tree of JSON values and a list of arrays, and back."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array
from streamlearn.storage.parts import class_named, name_of
from streamlearn.storage.values import MAKERS, taken_apart

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


class Flattener:
    """`foreign` is given each object that is not data, and returns what stands for it."""

    def __init__(self, foreign: Callable[[Any], Any]) -> None:
        self.arrays: list[Array] = []
        self._foreign = foreign
        self._parts: dict[int, tuple[int, Any]] = {}

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if kind in _AS_THEY_ARE or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return self._items(value)
        if kind is np.ndarray and not value.dtype.hasobject:
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if id(value) in self._parts:
            return {"same": self._parts[id(value)][0]}
        if name := name_of(kind):
            state = _state_of(value)
            fields = {field: self(item) for field, item in state.items()}
            self._parts[id(value)] = len(self._parts), value
            return {"class": name, "fields": fields}
        if (plain := taken_apart(value)) is not None:
            return {plain[0]: self._items(plain[1:])}
        return {"foreign": self._foreign(value)}

    def _items(self, items: Any) -> list[Any]:
        kinds = set(map(type, items))
        plain = kinds <= _AS_THEY_ARE or (kinds == {float} and math.isfinite(sum(items)))
        return list(items if plain else map(self, items))


def _state_of(value: Any) -> dict[str, Any]:
    if hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return value.__getstate__() or {}


class Builder:
    """The inverse of `Flattener`. It makes only the classes of `parts`, and plain values."""

    def __init__(self, arrays: list[Array], foreign: Callable[[Any], Any]) -> None:
        self._arrays = arrays
        self._foreign = foreign
        self._parts: list[Any] = []

    def __call__(self, node: Any) -> Any:
        if type(node) is list:
            return list(node if {list, dict}.isdisjoint(map(type, node)) else map(self, node))
        if type(node) is not dict:
            return node
        if "class" in node:
            kind = class_named(node["class"])
            part = make(kind, {field: self(item) for field, item in node["fields"].items()})
            self._parts.append(part)
            return part
        ((tag, content),) = node.items()
        if tag == "array":
            return np.array(self._arrays[content])
        if tag == "same":
            return self._parts[content]
        return self._foreign(content) if tag == "foreign" else MAKERS[tag](*map(self, content))


def make(kind: Any, fields: dict[str, Any]) -> Any:
    if issubclass(kind, tuple) or hasattr(kind, "__dataclass_fields__"):
        return kind(**fields)
    part = object.__new__(kind)
    if hasattr(part, "__setstate__"):
        part.__setstate__(fields)
    else:
        vars(part).update(fields)
    return part
