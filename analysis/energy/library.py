"""dcor, without the 20 s that its import spends on compiling kernels that we never call."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any
from unittest import mock

import numba

from _simdoe.kernels import kernel

_guvectorize = numba.guvectorize


@functools.cache
def load_dcor() -> ModuleType:
    """Import dcor so that each of its kernels compiles on its first call instead."""
    with mock.patch.multiple(numba, njit=_njit_on_call, guvectorize=_guvectorize_on_call):
        return importlib.import_module("dcor")


def _njit_on_call(*signatures: Any, cache: bool = False, **options: Any) -> Any:
    return kernel(**options)


def _guvectorize_on_call(*arguments: Any, **options: Any) -> Callable[..., Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = functools.cache(lambda: _guvectorize(*arguments, **options)(function))
        return lambda *values, **named: compiled()(*values, **named)

    return decorate
