"""`save` and `load`, and pickling through the same state."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, SupportsIndex

from streamlearn.numerics.compile import Array
from streamlearn.storage.atomic import atomic_write
from streamlearn.storage.container import (
    VERSION,
    check_size,
    check_version,
    pack,
    read_header,
    unpack,
)
from streamlearn.storage.parts import is_model, name_of
from streamlearn.storage.tree import Builder, Flattener, make


class Saved:
    """A public model. Its pickle holds the saved form, which names no module but the package."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if not name_of(type(self)):  # somebody's subclass
            return super().__reduce_ex__(protocol)
        foreign: list[Any] = []

        def keep(value: Any) -> int:
            foreign.append(value.model if isinstance(value, Outside) else value)
            return len(foreign) - 1

        flatten = Flattener(keep)
        return unpickle, (VERSION, flatten(self), flatten.arrays, foreign)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return make(type(self), deepcopy(self.__getstate__() or {}, memo))  # type: ignore[arg-type]


class Working(Saved, ABC):
    """A model with scratch space in `_work`, which is made afresh instead of being saved."""

    @abstractmethod
    def _make_work(self) -> None: ...

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_work"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_work()


def unpickle(version: int, tree: Any, arrays: list[Array], foreign: list[Any]) -> Any:
    """What a pickled model is made by. It is public only so that pickles can name it."""
    check_version(version)
    return Builder(arrays, foreign.__getitem__)(tree)


unpickle.__module__ = "streamlearn"


class Outside:
    """Stands in a model's state for a support that is not data."""

    def __init__(self, name: Hashable, model: Any) -> None:
        self.name, self.model = name, model


class _NotGiven(LookupError):
    pass


def dumps(value: Any, table: Any = None) -> bytes:
    """The saved form of a model, or of any lists, dicts and arrays that hold some.

    `table` is JSON that says how a table's columns became the model's features.
    """

    def by_name(outside: Any) -> Any:
        if isinstance(outside, Outside):
            return flatten(outside.name)
        raise TypeError(
            f"the model holds a {type(outside).__name__}, which cannot be saved as data: use "
            "streamlearn's own models as targets and plain values as labels, or pickle it"
        )

    flatten = Flattener(by_name)
    document = {"model": flatten(value)} | ({} if table is None else {"table": table})
    return pack(document, flatten.arrays)


def loads(data: bytes, supports: Any = None) -> Any:
    """The inverse of `dumps`. Its errors say "it" for the data."""
    return _read(data, supports)[0]


def _read(data: bytes, supports: Any) -> tuple[Any, Any]:
    given = supports if isinstance(supports, Mapping) else dict(enumerate(supports or ()))

    def by_name(node: Any) -> Any:
        if (name := build(node)) not in given:
            raise _NotGiven(f"it needs the support {name!r}: pass it in load(path, supports=...)")
        return Outside(name, given[name])

    try:
        document, arrays = unpack(data)
        build = Builder(arrays, by_name)
        return build(document["model"]), document.get("table")
    except _NotGiven as error:
        raise ValueError(*error.args) from None
    except (LookupError, TypeError, AttributeError, RecursionError, zlib.error) as error:
        raise ValueError(f"it is damaged ({type(error).__name__}: {error})") from error


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, as data alone. The file is replaced whole, or not at all.

    Supports from other libraries, and functions, are stored by name: give them to `load` again.

    Examples
    --------
    >>> import tempfile, streamlearn
    >>> tracker = streamlearn.SignalTracker(tolerance=1)
    >>> tracker.update_many([0, 1, 2], [5, 6, 7])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     streamlearn.save(tracker, f"{folder}/tracker.sl")
    ...     streamlearn.load(f"{folder}/tracker.sl").pieces == tracker.pieces
    True
    """
    if not is_model(type(model)):
        raise TypeError(
            f"save takes one of streamlearn's models, not a {type(model).__name__}: "
            "pickle a pipeline or a subclass"
        )
    save_with_table(model, None, path)


def save_with_table(model: Any, table: Any, path: str | os.PathLike[str]) -> None:
    """`save`, with the `table` of `dumps`."""
    data = dumps(model, table)
    with atomic_write(Path(path).resolve()) as file:
        file.write(data)


def load(path: str | os.PathLike[str], supports: Any = None) -> Any:
    """Read a model that `save` wrote. No code in the file is run.

    `supports` are those that the model was made with, in a dict by name or a list.
    """
    return load_with_table(path, supports)[0]


def load_with_table(path: str | os.PathLike[str], supports: Any = None) -> tuple[Any, Any]:
    """The model, and the `table` that it was saved with, or None."""
    try:
        with open(path, "rb") as file:
            check_size(os.fstat(file.fileno()).st_size)
            read_header(start := file.read(32))
            return _read(start + file.read(), supports)
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from error
