"""Compile numba kernels once for each installation, and say so when it happens."""

import contextlib
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit(cache=True, **options)`, but safe when processes share the cache.

    numba checks only a kernel's own file for changes, so kernels that call each other belong
    in one file.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            dispatcher: Any = njit(cache=True, **options)(function)
        except RuntimeError:  # no folder is writable, so each process compiles for itself
            return njit(**options)(function)
        if dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
            dispatcher.compile = _one_process_at_a_time(dispatcher)
        return dispatcher

    return decorate


def _one_process_at_a_time(dispatcher: Any) -> Callable[[Any], Any]:
    compile_or_load = dispatcher.compile
    package = dispatcher.py_func.__module__.partition(".")[0]

    def compile_under_lock(signature: Any) -> Any:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, NotImplementedError):  # some file systems can't lock
                stack.enter_context(_lock(dispatcher.stats.cache_path))
            stack.enter_context(event.install_listener("numba:compile", _Announcer(package)))
            return compile_or_load(signature)

    return compile_under_lock


@functools.cache
def _lock(folder: str) -> Any:
    from filelock import FileLock

    return FileLock(Path(folder) / "compile.lock")


class _Announcer(event.Listener):
    """Hears a real compilation; a load from the cache raises no event."""

    def __init__(self, package: str) -> None:
        self.package = package

    def on_start(self, _: Any) -> None:
        _announce(self.package)

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def _announce(package: str) -> None:
    print(f"simdoe: compiling {package} kernels (first use only)", file=sys.stderr, flush=True)
