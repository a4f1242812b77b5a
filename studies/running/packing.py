"""Pack a study's code for its workers. Packed code is sent, never stored."""

import contextlib
import functools
import io
import pickle
import sys
from typing import Any, NamedTuple

import cloudpickle

from .evaluation import Parts
from .streams import GLOBAL_GENERATORS


class Package(NamedTuple):
    code: bytes
    # Set when workers must import the user's modules themselves, and so might find them edited.
    expected: dict[str, list[str]] | None

    def unpack(self) -> Parts:
        parts: Parts = pickle.loads(self.code)
        if self.expected is not None:
            from .fingerprint import Inspector, differences

            if changes := differences(self.expected, Inspector().fingerprint(_named(parts))):
                raise ValueError(f"the code on disk is not the code that was started: {changes[0]}")
        return parts


def pack(parts: Parts) -> Package:
    """Send the user's own code whole, so that workers need no files and see no later edits."""
    from .fingerprint import Inspector

    inspector = Inspector()
    fingerprint = inspector.fingerprint(_named(parts))
    names = inspector.user_modules - cloudpickle.list_registry_pickle_by_value()
    try:
        with contextlib.ExitStack() as stack:
            for module in (sys.modules[name] for name in names if name in sys.modules):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return Package(_dumps(parts), None)
    except Exception:  # a module holds something that can't travel, such as a connection
        try:
            return Package(_dumps(parts), fingerprint)
        except Exception as error:
            raise ValueError(
                f"The study can't be sent to a worker process: {error}. Create that object inside "
                "the function that uses it, or move the function to a module of its own."
            ) from error


def _named(parts: Parts) -> dict[str, Any]:
    methods = {f"method {name!r}": method for name, method in parts.methods.items()}
    metrics = {f"metric {name!r}": metric for name, metric in parts.metrics.items()}
    return {"simulate": parts.simulate, **methods, **metrics}


def _dumps(parts: Parts) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(parts)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A copy of a global generator, as inside a scipy distribution, would escape its seeding.
        for position, generator in enumerate(GLOBAL_GENERATORS):
            if value is generator:
                return _global_generator, (position,)
        # Cached functions go by name, which a script's or a notebook's worker can't look up.
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _global_generator(position: int) -> Any:
    return GLOBAL_GENERATORS[position]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
