"""Cases and results as bytes: a JSON tree, then the arrays that it points to.

Unpacking runs no code from the data, and equal content gives equal bytes, which the cache's keys
depend on.
"""

import dataclasses
import datetime
import hashlib
import json
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, TypeAdapter

from tieline.common.table import Nested, Table

_LENGTH_BYTES = 8


def pack(value: object) -> bytes:
    """Pack dataclasses, pydantic models, tables, arrays and JSON's own types, nested freely."""
    buffers: list[bytes] = []

    def encode(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            if item.dtype.kind in "OU":
                return _encode_objects(item)
            buffers.append(item.tobytes())
            return {"$array": [item.dtype.str, item.shape]}
        if isinstance(item, Table):
            return {"$table": item.columns}
        if isinstance(item, Nested):
            return {"$nested": [item.offsets, item.items]}
        if isinstance(item, BaseModel):
            return {name: getattr(item, name) for name in type(item).model_fields}
        if dataclasses.is_dataclass(item):
            return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
        if isinstance(item, datetime.date):
            return item.isoformat()
        if isinstance(item, np.generic):
            return item.item()
        raise TypeError(f"A {type(item).__name__} cannot be stored.")

    tree = json.dumps(value, default=encode, separators=(",", ":")).encode()
    return b"".join([len(tree).to_bytes(_LENGTH_BYTES, "little"), tree, *buffers])


def _encode_objects(array: NDArray[Any]) -> dict[str, Any]:
    # Names and statuses repeat, so each is written once.
    values = array.tolist()
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    coded = np.fromiter(map(codes.__getitem__, values), np.int32, len(values))
    return {"$objects": [list(codes), coded]}


def unpack[T](kind: type[T], data: bytes) -> T:
    position = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")

    def decode(node: dict[str, Any]) -> Any:
        nonlocal position
        match node:
            case {"$array": [dtype, shape]}:
                array = np.frombuffer(data, dtype, int(np.prod(shape)), position)
                position += array.nbytes
                # A copy is aligned and writable: Numba would compile again for any other array.
                return array.reshape(shape).copy()
            case {"$objects": [values, codes]}:
                return np.array(values, dtype=object)[codes]
            case {"$table": columns}:
                return Table(**columns)
            case {"$nested": [offsets, items]}:
                return Nested(offsets, items)
        return node

    tree = json.loads(data[_LENGTH_BYTES:position], object_hook=decode)
    return cast(T, _adapter(cast(Any, kind)).validate_python((tree,))[0])


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # Only through a container does the setting reach a plain dataclass.
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
