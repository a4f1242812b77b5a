"""Pack a study's code for its workers. Packed code is sent, never stored."""

import contextlib
import functools
import io
import pickle
import sys
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from ..tasks.evaluation import Parts
from ..tasks.streams import GLOBAL_GENERATORS

_HEADER = ("__name__", "__package__", "__path__", "__file__")


class Package(NamedTuple):
    code: bytes
    # Set when workers must import the user's modules themselves, and so might find them edited.
    expected: dict[str, list[str]] | None

    def unpack(self) -> Parts:
        parts, modules = pickle.loads(self.code)
        sys.modules.update(modules)
        if self.expected is not None:
            from ..changes.fingerprint import Inspector, differences

            if changes := differences(self.expected, Inspector().fingerprint(_named(parts))):
                raise ValueError(f"the code on disk is not the code that was started: {changes[0]}")
        return parts


def pack(parts: Parts) -> Package:
    """Send the user's own code whole, so that workers need no files and see no later edits."""
    from ..changes.fingerprint import Inspector

    inspector = Inspector()
    fingerprint = inspector.fingerprint(_named(parts))
    names = inspector.user_modules - cloudpickle.list_registry_pickle_by_value()
    try:
        with contextlib.ExitStack() as stack:
            for module in (sys.modules[name] for name in names if name in sys.modules):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            late = {
                name: module
                for name, module in sys.modules.copy().items()
                if any(f"{inner}.".startswith(f"{name}.") for inner in inspector.imported_late)
            }
            return Package(_dumps(parts, late), None)
    except Exception:  # a module holds something that can't travel, such as a connection
        try:
            return Package(_dumps(parts, {}), fingerprint)
        except Exception as error:
            raise ValueError(
                f"The study can't be sent to a worker process: {error}. Create that object inside "
                "the function that uses it, or move the function to a module of its own."
            ) from error


def _named(parts: Parts) -> dict[str, Any]:
    methods = {f"method {name!r}": method for name, method in parts.methods.items()}
    metrics = {f"metric {name!r}": metric for name, metric in parts.metrics.items()}
    return {"simulate": parts.simulate, **methods, **metrics}


def _dumps(parts: Parts, modules: dict[str, ModuleType]) -> bytes:
    """The parts, and the modules that their own `import` statements are to find."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump((parts, modules))
    return buffer.getvalue()


class _Call:
    """Arrives as the result of the call, the same object wherever it is used."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.recipe = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.recipe


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._sent_whole = cloudpickle.list_registry_pickle_by_value() & set(sys.modules)
        # Left to cloudpickle, a module and its functions would get separate globals, and
        # `model.beta = beta; model.run()` would silently use the old beta.
        self._copies: dict[ModuleType, _Call] = {}
        for module in (sys.modules[name] for name in self._sent_whole):
            header = {key: value for key, value in vars(module).items() if key in _HEADER}
            self._copies[module] = _Call(_new_module, header)
            self.globals_ref[id(vars(module))] = _Call(vars, self._copies[module])

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value in self._copies:
            content = {key: member for key, member in vars(value).items() if key != "__builtins__"}
            return _itself, (self._copies[value],), content
        # A copy of a global generator, as inside a scipy distribution, would escape its seeding.
        for position, generator in enumerate(GLOBAL_GENERATORS):
            if value is generator:
                return _global_generator, (position,)
        # Cached functions would go by name, even where the rest of their module goes whole.
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__ in {
            "__main__",
            *self._sent_whole,
        }:
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _new_module(header: dict[str, Any]) -> ModuleType:
    module = ModuleType(header["__name__"])
    vars(module).update(header)
    return module


def _itself(value: Any) -> Any:
    return value


def _global_generator(position: int) -> Any:
    return GLOBAL_GENERATORS[position]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
