"""A support as bytes: one line of JSON, and after it a pickle unless the support is linear."""

import json
import pickle
from typing import Any

import numpy as np

from streamlearn.reuse.linear import Linear, linear_form

FORMAT = 1


def encode(name: str, model: Any) -> bytes:
    header: dict[str, Any] = {"format": FORMAT, "name": name, "linear": None}
    form, rest = linear_form(model), b""
    if form is not None and _is_plain((form.classes, form.inputs)):
        header["linear"] = {
            "classes": form.classes,
            "inputs": form.inputs,
            "weights": form.weights.tolist(),
            "biases": form.biases.tolist(),
        }
    else:
        try:
            rest = pickle.dumps(model)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise TypeError(
                f"support {name!r} cannot be stored ({error}); "
                "a function must be defined at the top of a module"
            ) from error
    return json.dumps(header).encode() + b"\n" + rest


def decode(line: bytes) -> tuple[str, Linear | None]:
    """The name in a first line, and the support unless it is pickled. Runs no code from it."""
    try:
        header = json.loads(line)
        if header["format"] != FORMAT:
            raise ValueError(f"its format is {header['format']!r}, and this version reads {FORMAT}")
        if not isinstance(header["name"], str):
            raise ValueError("its name is not text")
        return header["name"], None if header["linear"] is None else _linear(**header["linear"])
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"a field is missing or malformed: {error}") from None


def _linear(classes: Any, inputs: Any, weights: Any, biases: Any) -> Linear:
    """Checked in full, because kernels index these arrays without bounds checks."""
    classes, inputs = _tuples(classes), _tuples(inputs)
    weights, biases = np.array(weights, float), np.array(biases, float)
    rows = 1 if len(classes) == 2 else len(classes)
    if not (
        isinstance(classes, tuple)
        and len(set(classes)) == len(classes) > 1
        and (weights.ndim, len(weights), biases.shape) == (2, rows, (rows,))
        and (inputs is None or len(set(inputs)) == len(inputs) == weights.shape[1])
        and np.isfinite(np.append(weights, biases)).all()
    ):
        raise ValueError("its classes, inputs and weights do not fit together")
    return Linear(classes, inputs, weights, biases)


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return value is None or type(value) in (str, np.str_, int, float, bool)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
