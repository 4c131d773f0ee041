"""How functions are compiled, and where the result is kept."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import lower_builtin, register_jitable, type_callable
from numpy.typing import NDArray
from platformdirs import user_cache_dir

F = TypeVar("F", bound=Callable[..., Any])

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of an array whose dtype comes from `record`. It is a view, not a copy."""

EPSILON = float(np.finfo(np.float64).eps)

# Callers hand kernels their working space, so numba's reference counting, which would cost more
# than the arithmetic of a small function, is switched off.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ROOT = Path(__file__).parents[2]


def record(**fields: Any) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, both compiled and interpreted."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def kernel(function: F) -> F:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    if numba.config.DISABLE_JIT:
        return function
    # numba notices edits only to the kernel's own file. A folder named after everything the file
    # imports also keeps an upgrade from running stale machine code.
    chosen = numba.config.CACHE_DIR
    folder = Path(chosen or user_cache_dir("streamlearn"), _fingerprint(function.__module__))
    numba.config.CACHE_DIR = str(folder)
    try:
        compiled.enable_caching()
    except RuntimeError:
        pass  # Nowhere is writable, so each process compiles for itself.
    finally:
        numba.config.CACHE_DIR = chosen
    return cast(F, compiled)


class Steady:
    """A kernel whose arguments always have the types that they had on its first call.

    Working out the types of a few dozen arrays takes longer than most kernels run, so it is done
    once. Only NUMBA_BOUNDSCHECK checks them again: pass a model's own state, and C-ordered arrays.
    """

    def __init__(self, function: Any) -> None:
        def first(*arguments: Any) -> Any:
            types = tuple(map(numba.typeof, arguments))
            vars(self)["call"] = function.compile(types)
            return self.call(*arguments)

        def checked(*arguments: Any) -> Any:
            kinds.add(numba._dispatcher.compute_fingerprint(arguments))
            assert len(kinds) == 1, f"{function} was called with other types than at first"
            return function(*arguments)

        kinds: set[bytes] = set()
        chosen = checked if numba.config.BOUNDSCHECK else first
        self.call: Callable[..., Any] = function if numba.config.DISABLE_JIT else chosen


def helper(function: F) -> F:
    """Let kernels call a function. Called from Python, it stays plain Python."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """A `helper` for inner loops, which is compiled into each of its callers."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def local(dtype: np.dtype[Any]) -> Callable[[], Record]:
    """A function that gives a zeroed record which lasts until its caller returns.

    Compiled, the record is on the stack, where its fields can be kept in registers.
    """
    kind = numba.from_dtype(dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(kind), zfill=True)

    def make() -> Record:
        return np.zeros(1, dtype)[0]

    type_callable(make)(lambda context: lambda: kind)
    lower_builtin(make)(emit)
    return make


def bit_count(word: Any) -> int:
    """The number of ones in a 64-bit word, which compiles to one instruction."""
    return int(word).bit_count()


type_callable(bit_count)(lambda context: lambda word: numba.int64)
lower_builtin(bit_count, numba.uint64)(lambda context, builder, _, words: builder.ctpop(words[0]))


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of the project's modules that it imports."""
    path = _ROOT / module.replace(".", "/")
    source = "" if path.is_dir() else path.with_suffix(".py").read_text(encoding="utf-8")
    imported = re.findall(r"^from (streamlearn\.[\w.]+) import", source, re.MULTILINE)
    text = source + "".join(map(_fingerprint, imported)) + str(numba.config.BOUNDSCHECK)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
