"""A linear model's fit as plain numbers, from which a later metric is computed without fitting."""

import functools
import json
import zlib
from typing import Any

import numpy as np

from .fitting import steps_of

_SMALL = 32  # elements of an array that is kept even if the coefficients are fewer


class NotKept(BaseException):
    """A metric asked for a part of the fit that was left out. No `except Exception` may hide it."""


def keep(fitted: Any) -> bytes | None:
    """What each step learnt, less its objects and any array larger than the coefficients."""
    steps = steps_of(fitted)
    if not isinstance(coefficients := vars(steps[-1]).get("coef_"), np.ndarray):
        return None
    header, content = [], []
    for step in steps:
        plain, arrays, dropped, given = {}, {}, [], step.get_params(deep=False)
        for name in sorted(vars(step).keys() - given.keys()):
            value = vars(step)[name]
            if type(value) in (bool, int, float, str, type(None)):
                plain[name] = value
            elif (array := _array(value)) is None or array.size > max(coefficients.size, _SMALL):
                dropped.append(name)
            else:
                arrays[name] = array.dtype.str, array.shape, value.dtype.hasobject, value is array
                content.append(array.tobytes())
        header.append((plain, arrays, dropped))
    return zlib.compress(b"\n".join([json.dumps(header).encode(), b"".join(content)]), 1)


def restored(unfitted: Any, kept: bytes) -> Any:
    """The estimator as it was when it was kept."""
    header, _, content = zlib.decompress(kept).partition(b"\n")
    steps, learnt, offset = steps_of(unfitted), json.loads(header), 0
    if len(steps) != len(learnt):
        raise NotKept
    for step, (plain, arrays, dropped) in zip(steps, learnt, strict=True):
        vars(step).update(plain)
        for name, (dtype, shape, was_text, was_array) in arrays.items():
            array = np.frombuffer(content, dtype, int(np.prod(shape)), offset).reshape(shape).copy()
            offset += array.nbytes
            vars(step)[name] = (
                array.astype(object) if was_text else array if was_array else array[()]
            )
        if dropped:
            step.__class__ = _lacking(step.__class__, frozenset(dropped))
    return unfitted


def _array(value: Any) -> np.ndarray | None:
    if type(value) is not np.ndarray and not isinstance(value, np.generic):
        return None
    array = np.asarray(value)
    if array.dtype.hasobject and all(type(label) is str for label in array.flat):
        return array.astype(str)
    return array if array.dtype.kind in "biufU" else None


@functools.cache
def _lacking(estimator: Any, dropped: frozenset[str]) -> type:
    def missing(self: Any, name: str) -> Any:
        if name in dropped:
            raise NotKept(name)
        return getattr(estimator, "__getattr__", estimator.__getattribute__)(self, name)

    members = {"__getattr__": missing, "__module__": estimator.__module__}
    return type(estimator.__name__, (estimator,), members)
