"""The bytes of a saved model: a line with the version, a checksum, and a compressed payload."""

import hashlib
import json
import math
import re
import zlib
from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array
from streamlearn.storage.values import describe_dtype, make_dtype

VERSION = 1
SIZE_LIMIT = 2**31  # bytes, of a file and of its payload. The largest models are a tenth of this.
_HEADER = re.compile(rb"streamlearn (\d{1,9})\n")
_DIGEST = hashlib.sha256().digest_size


def check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, and this streamlearn reads up to {VERSION}: "
            "it is damaged, or was saved by a newer release"
        )


def check_size(size: int) -> None:
    if size > SIZE_LIMIT:
        raise ValueError(f"it is too large: the limit is {SIZE_LIMIT:,} bytes")


def read_header(data: bytes) -> bytes:
    if not (header := _HEADER.match(data)):
        raise ValueError("it is not a saved streamlearn model, or its start is damaged")
    check_version(int(header[1]))
    return header[0]


def pack(document: dict[str, Any], arrays: list[Array]) -> bytes:
    listed = [{"dtype": describe_dtype(array.dtype), "shape": array.shape} for array in arrays]
    text = json.dumps(document | {"arrays": listed}, separators=(",", ":"), allow_nan=False)
    payload = b"".join([text.encode(), b"\n", *(array.tobytes() for array in arrays)])
    check_size(len(payload))
    header, body = b"streamlearn %d\n" % VERSION, zlib.compress(payload, 1)
    return header + hashlib.sha256(header + body).digest() + body


def unpack(data: bytes) -> tuple[dict[str, Any], list[Array]]:
    header = read_header(data)
    digest, body = data[len(header) :][:_DIGEST], data[len(header) + _DIGEST :]
    if hashlib.sha256(header + body).digest() != digest:
        raise ValueError("it is damaged or cut short: its checksum does not match")
    payload = zlib.decompressobj().decompress(body, SIZE_LIMIT + 1)
    check_size(len(payload))
    offset = payload.index(b"\n") + 1
    document, arrays = json.loads(payload[:offset]), []
    for each in document.pop("arrays"):
        dtype, shape = make_dtype(each["dtype"]), each["shape"]
        arrays.append(np.frombuffer(payload, dtype, math.prod(shape), offset).reshape(shape))
        offset += arrays[-1].nbytes
    return document, arrays
