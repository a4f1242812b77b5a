"""Random streams, keyed on what is simulated and never on where or when."""

import contextlib
import hashlib
import random
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

GLOBAL_GENERATORS = (np.random.mtrand._rand, random._inst)
_NUMBA = "numba._helperlib"  # seeds without a compilation, and with more than 32 bits


class Streams(NamedTuple):
    """The random numbers of one data set."""

    seed: int
    stream: int
    replicate: int

    def generator(self, purpose: str) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(self._words(purpose)))

    def integer(self, purpose: str) -> int:
        """A seed for a `random_state` argument."""
        return int(self._words(purpose)[0] >> 1)

    def seed_globals(self, purpose: str) -> None:
        """Make code that ignores `rng`, and draws from a global generator, repeatable too."""
        words = self._words(f"global {purpose}")
        np.random.seed(words)  # noqa: NPY002
        random.seed(int.from_bytes(words[::-1].tobytes(), "little"))
        for number, state in enumerate(_numba_states()):
            sys.modules[_NUMBA].rnd_seed(state, self._words(f"numba {number} {purpose}").tobytes())

    def _words(self, purpose: str) -> np.ndarray:
        key = f"{self.seed}|{self.stream}|{self.replicate}|{purpose}"
        return np.frombuffer(hashlib.sha256(key.encode()).digest(), dtype="<u4")


def _numba_states() -> tuple[int, ...]:
    """Compiled code has its own `np.random` and `random`, which Python's seeds don't reach."""
    numba = sys.modules.get(_NUMBA)
    return (numba.rnd_get_np_state_ptr(), numba.rnd_get_py_state_ptr()) if numba else ()


def global_states() -> tuple[Any, ...]:
    """The states of all global generators, in a form that can be compared."""
    name, key, *rest = np.random.get_state()  # noqa: NPY002
    compiled = {state: sys.modules[_NUMBA].rnd_get_state(state) for state in _numba_states()}
    return (name, bytes(key), *rest), random.getstate(), compiled  # type: ignore[arg-type]


def restore_globals(states: tuple[Any, ...]) -> None:
    (name, key, *rest), python_state, compiled = states
    np.random.set_state((name, np.frombuffer(key, np.uint32), *rest))  # type: ignore[arg-type]  # noqa: NPY002
    random.setstate(python_state)
    for state, content in compiled.items():
        sys.modules[_NUMBA].rnd_set_state(state, content)


@contextlib.contextmanager
def globals_restored() -> Iterator[None]:
    """Leave the global generators of the user's own process as they were."""
    states = global_states()
    try:
        yield
    finally:
        restore_globals(states)
