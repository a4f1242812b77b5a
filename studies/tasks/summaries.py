"""A data set in a few numbers, which tell whether it is the same one up to rounding."""

import numbers
import zlib
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

_MOST_PARTS = 20
_MOST_MEMBERS = 1000
_DEEPEST = 5
_MOST_VALUES = 100_000  # of one array, spread evenly over it


def summary_of(data: Any) -> dict[str, np.ndarray]:
    """For each part: its longest array's length, a root mean square, and a weighted mean."""
    members = _members(data)
    cells = {}
    for name, part in islice(members.items(), _MOST_PARTS) if members else [("", data)]:
        if arrays := list(islice(_arrays(part, _DEEPEST), _MOST_MEMBERS)):
            values = np.arcsinh(np.nan_to_num(np.concatenate(arrays), nan=0.5))
            size = np.sqrt(np.mean(values**2))
            ordered = np.mean(values * np.cos(np.arange(len(values)))) + 2 * size
            cells[f"data:{name}"] = np.array([max(map(len, arrays)), size, ordered])
    return cells


def _members(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        is_flat = type(value) is list and all(isinstance(v, numbers.Real) for v in value)
        return {} if is_flat else dict(enumerate(value))
    if hasattr(value, "__array__") or hasattr(value, "tocoo") or callable(value):
        return {}
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    return {name: getattr(value, name, None) for name in names if not name.startswith("__")}


def _arrays(value: Any, depth: int) -> Iterator[np.ndarray]:
    if members := _members(value):
        for member in islice(members.values(), _MOST_MEMBERS) if depth else ():
            yield from _arrays(member, depth - 1)
    elif hasattr(value, "tocoo"):
        yield from _arrays(value.tocoo().data, depth)
    elif isinstance(value, numbers.Number | str | list) or hasattr(value, "__array__"):
        try:
            array = np.asarray(value)
        except (TypeError, ValueError, RuntimeError):  # such as a tensor on another device
            return
        values = array.flat[:: array.size // _MOST_VALUES + 1]
        if array.dtype.kind not in "biuf":
            values = np.array([_number(each) for each in values.tolist()])
        if len(values):
            yield values.astype(float)


def _number(value: Any) -> float:
    if isinstance(value, numbers.Complex):
        return float(value.real)
    return zlib.crc32(ascii(value).encode()) / 2**32 if isinstance(value, str) else 0.0
