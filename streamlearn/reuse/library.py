"""`SupportLibrary`."""

import hashlib
import os
import pickle
import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from streamlearn.inputs.features import Example, read_label
from streamlearn.inputs.settings import whole
from streamlearn.numerics.compile import Array
from streamlearn.reuse.coder import Coder
from streamlearn.reuse.linear import Linear
from streamlearn.reuse.records import decode, encode
from streamlearn.reuse.selection import choose, information
from streamlearn.reuse.supports import Supports
from streamlearn.storage.atomic import atomic_write

Labelled = Iterable[tuple[Example, Any]]


class SupportLibrary:
    """A folder of named, trained classifiers, from which to pick the supports for a new task.

    Each has a file of its own, written atomically, so processes can share a folder. Linear
    classifiers are stored as plain data. Any other is pickled.

    Parameters
    ----------
    folder
        Made when the first support is added.
    trusted
        Whether to load pickled supports, which can run any code. Say so only if you trust everyone
        who can write to the folder.

    Examples
    --------
    >>> import tempfile
    >>> from river import linear_model
    >>> from streamlearn import HNNClassifier, SupportLibrary
    >>> examples = [({"kg": 30, "wings": 0}, "dog"), ({"kg": 1, "wings": 2}, "bird")]
    >>> flies = linear_model.Perceptron()
    >>> flies.learn_one({"wings": 2}, True)
    >>> flies.learn_one({"wings": 0}, False)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     library = SupportLibrary(folder)
    ...     library.add("flies", flies)
    ...     model = HNNClassifier(library.select(examples, k=1))
    ...     library.rank(examples)
    [('flies', 1.0)]
    """

    def __init__(self, folder: str | os.PathLike[str], trusted: bool = False) -> None:
        if not isinstance(trusted, bool):
            raise ValueError(f"trusted must be True or False, not {trusted!r}")
        self.folder, self.trusted = Path(folder).expanduser().absolute(), trusted
        if self.folder.exists() and not self.folder.is_dir():
            raise NotADirectoryError(f"{self.folder} is a file; a support library is a folder")
        # What this object pickled, and the file's hash: using it again takes no unpickling.
        self._added: dict[str, tuple[bytes, Any]] = {}

    @property
    def names(self) -> list[str]:
        """The supports' names, sorted. Listing them unpickles nothing."""
        return sorted(self._header(path)[0] for path in self._files())

    def add(self, name: str, model: Any) -> None:
        """Store a trained model, in place of any of that name. The name may be any text."""
        path, model = self._path(name), Supports.of({name: model})[name]
        data = encode(name, model)
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(data)
        self._added.pop(name, None)
        if data.partition(b"\n")[2]:
            self._added[name] = hashlib.sha256(data).digest(), model

    def remove(self, name: str) -> None:
        self._existing(name).unlink()
        self._added.pop(name, None)

    def load(self, names: Iterable[str] | None = None) -> Supports:
        """The named supports, by default all, as a mapping to give to a classifier."""
        names = [names] if isinstance(names, str) else self.names if names is None else names
        return Supports.of({name: self._model(name) for name in names})

    def rank(self, examples: Labelled) -> list[tuple[Hashable, float]]:
        """Each name and its relevance in bits to the `(x, y)` pairs, the most relevant first."""
        supports = self.load()
        bits = information(*_coded(supports, examples)).tolist()
        return sorted(zip(supports.names, bits, strict=True), key=lambda pair: -pair[1])

    def select(self, examples: Labelled, k: int) -> Supports:
        """The `k` most relevant and least redundant supports, best first, or all there are."""
        k, supports = whole("k", k), self.load()
        chosen = choose(*_coded(supports, examples), k)
        return Supports({supports.names[at]: supports.models[at] for at in chosen})

    def __len__(self) -> int:
        return len(self._files())

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(name) and self._path(name).is_file()

    def __repr__(self) -> str:
        return f"SupportLibrary({str(self.folder)!r}, trusted={self.trusted})"

    def _files(self) -> list[Path]:
        # Hidden files are other programs', such as the "._" ones that macOS leaves.
        return [path for path in self.folder.glob("[!.]*.support") if path.is_file()]

    def _path(self, name: str) -> Path:
        """The hash tells names apart on any file system. The rest is for people to read."""
        if not isinstance(name, str):
            raise TypeError(f"a support's name must be text, not {name!r}")
        if not name:
            raise ValueError("a support's name must not be empty")
        readable = re.sub(r"[^a-z0-9]+", "_", name.lower())[:40]
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]
        return self.folder / f"{readable}-{digest}.support"

    def _existing(self, name: str) -> Path:
        if not (path := self._path(name)).is_file():
            raise KeyError(f"there is no support named {name!r} in {self.folder}")
        return path

    def _header(self, path: Path, line: bytes | None = None) -> tuple[str, Linear | None]:
        if line is None:
            with path.open("rb") as file:
                line = file.readline()
        try:
            name, form = decode(line)
            if self._path(name) != path:
                raise ValueError(f"it holds {name!r}, and must be called {self._path(name).name}")
        except ValueError as error:
            raise ValueError(f"{path} cannot be read as a support: {error}") from None
        return name, form

    def _model(self, name: str) -> Any:
        path = self._existing(name)
        data = path.read_bytes()
        line, _, pickled = data.partition(b"\n")
        if (form := self._header(path, line)[1]) is not None:
            return form
        if name in self._added and self._added[name][0] == hashlib.sha256(data).digest():
            return self._added[name][1]
        if not self.trusted:
            raise ValueError(
                f"support {name!r} is pickled, and loading it could run any code: "
                f"pass trusted=True if you trust everyone who can write to {self.folder}"
            )
        try:
            return pickle.loads(pickled)
        except Exception as error:
            raise ValueError(f"support {name!r} in {path} cannot be loaded: {error!r}") from error


def _coded(supports: Supports, examples: Labelled) -> tuple[Array, Array]:
    """A row of the supports' codes for each example, and its class."""
    coder, codes, classes = Coder(supports), [], []
    positions: dict[Hashable, int] = {}
    for at, pair in enumerate(examples):
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise TypeError(f"examples[{at}] must be a pair (x, y), not {pair!r}")
        label = read_label(pair[1], f"the label of examples[{at}]")
        codes.append(coder.learn(pair[0], label).copy() if supports else np.empty(0, np.int32))
        classes.append(positions.setdefault(label, len(positions)))
    if not classes:
        raise ValueError("there are no examples to judge the supports by")
    return np.array(codes), np.array(classes)
