"""A data set in a few numbers, which tell whether it is the same one up to rounding."""

import numbers
import os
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
    """For each part: its longest array's length, a root mean square, and a weighted mean.

    A part's words are summed up apart from its numbers, and have a length of 0.
    """
    members = _members(data)
    cells = {}
    for name, part in islice(members.items(), _MOST_PARTS) if members else [("", data)]:
        arrays = list(islice(_arrays(part, _DEEPEST), _MOST_MEMBERS))
        if numeric := [each for each in arrays if each.dtype.kind == "f"]:
            cells[f"data:{name}"] = _summed(numeric, max(map(len, numeric)))
        if words := [each for each in arrays if each.dtype.kind == "u"]:
            cells[f"data:{name} (text)"] = _summed([each / 2**32 for each in words], 0)
    return cells


def _summed(arrays: list[np.ndarray], length: int) -> np.ndarray:
    values = np.arcsinh(np.nan_to_num(np.concatenate(arrays), nan=0.5))
    size = np.sqrt(np.mean(values**2))
    return np.array([length, size, np.mean(values * np.cos(np.arange(len(values)))) + 2 * size])


def _members(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        is_flat = type(value) is list and all(isinstance(v, numbers.Real) for v in value)
        return {} if is_flat else dict(enumerate(value))
    if isinstance(value, set | frozenset):
        return {"": sorted(value, key=repr)}
    if hasattr(value, "tocoo"):
        return {"": np.array([*(coo := value.tocoo()).nonzero(), coo.data[coo.data != 0]])}
    if (
        hasattr(value, "columns")
        and hasattr(value, "dtypes")
        and len(set(map(str, value.dtypes))) > 1
    ):
        return dict(islice(value.items(), _MOST_MEMBERS))
    if hasattr(value, "__array__") or callable(value) or isinstance(value, os.PathLike):
        return {}
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    return {name: getattr(value, name, None) for name in names if not name.startswith("__")}


def _arrays(value: Any, depth: int) -> Iterator[np.ndarray]:
    if members := _members(value):
        for member in islice(members.values(), _MOST_MEMBERS) if depth else ():
            yield from _arrays(member, depth - 1)
    elif isinstance(value, str | os.PathLike):
        yield _hashed([str(value)])
    elif isinstance(value, numbers.Number | list) or hasattr(value, "__array__"):
        try:
            array = np.asarray(value)
        except (TypeError, ValueError, RuntimeError):  # such as a tensor on another device
            return
        values = array.flat[:: array.size // _MOST_VALUES + 1]
        if array.dtype.kind not in "biuf":
            listed = values.tolist()
            if words := [each for each in listed if isinstance(each, str)]:
                yield _hashed(words)
            values = np.array([each.real for each in listed if isinstance(each, numbers.Complex)])
        if len(values):
            yield values.astype(float)


def _hashed(words: list[str]) -> np.ndarray:
    return np.array([zlib.crc32(ascii(word).encode()) for word in words], dtype=np.uint64)
