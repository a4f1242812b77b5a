"""Pack a study's code for its workers. Packed code is sent, never stored."""

import contextlib
import functools
import io
import pickle
import re
import sys
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle
import numpy as np

from ..tasks.evaluation import Parts
from ..tasks.streams import GLOBAL_GENERATORS

if TYPE_CHECKING:  # it loads pandas, which a worker may never need
    from ..changes.fingerprint import Inspector

_FORMULA_LIBRARIES = {"patsy", "formulaic"}
_HEADER = ("__name__", "__package__", "__path__", "__file__")


class Package(NamedTuple):
    code: bytes
    # Set when workers must import the user's modules themselves, and so might find them edited.
    expected: dict[str, list[str]] | None
    libraries: list[str] | None = None  # set when a worker is to report its versions

    def unpack(self) -> Parts:
        parts, modules, unlisted = pickle.loads(self.code)
        for name, module in modules.items():
            sys.modules.setdefault(name, module)
        for function, name, value in unlisted:
            function.__globals__.setdefault(name, value)
        if self.expected is not None:
            from ..changes.fingerprint import Inspector, differences

            if changes := differences(self.expected, Inspector().fingerprint(parts.named)):
                raise ValueError(f"the code on disk is not the code that was started: {changes[0]}")
        return parts


def pack(parts: Parts, texts: Iterable[str] = ()) -> Package:
    """Send the user's own code whole, so that workers need no files and see no later edits.

    `texts` are the design's, which may be formulas that name globals.
    """
    from ..changes.fingerprint import Inspector

    inspector = Inspector()
    fingerprint, used = inspector.fingerprint(parts.named), dict(inspector.values)
    inspector.texts.update(texts)
    unlisted = list(_named_in_text(inspector))
    names = inspector.user_modules - cloudpickle.list_registry_pickle_by_value()
    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        for module in (sys.modules[name] for name in names if name in sys.modules):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        late = {
            name: module
            for name, module in sys.modules.copy().items()
            if any(f"{inner}.".startswith(f"{name}.") for inner in inspector.imported_late)
        }
        return Package(_dumps(parts, late, [each for each in unlisted if _travels(each[2])]), None)
    try:  # a module holds something that can't travel, such as a connection
        sendable = [each for each in unlisted if _travels(each[2])]
        return Package(_dumps(parts, {}, sendable), fingerprint)
    except Exception as error:
        stuck = [path for path in parts.named if not _travels(used[path])]
        inner = (p for p, v in used.items() if p.startswith(tuple(stuck)) and not _travels(v))
        raise ValueError(
            f"{next(inner, 'The study')} can't be sent to a worker process: {error}. Create that "
            "object inside the function that uses it, or move the function to a module of its own."
        ) from error


def _named_in_text(inspector: "Inspector") -> Iterator[tuple[FunctionType, str, Any]]:
    """The globals that only a string names, as in a formula or a query, and those that they use."""
    from ..changes.code_digests import nested

    seen: set[tuple[int, str]] = set()
    while True:
        found, homes = [], {id(each.__globals__): each for each in inspector.functions}
        codes = [(f, code) for f in inspector.functions for code in nested(f.__code__)]
        texts = [text for f, code in codes for text in code.co_consts if text is not f.__doc__]
        words = set(re.findall(r"\w+", " ".join(t for t in (*_flat(texts), *inspector.texts))))
        # A formula or a lookup may put its names together, so any function or number may be one.
        looks_up = any({"globals", "eval"} & {*code.co_names} for _, code in codes)
        is_open = looks_up or not _FORMULA_LIBRARIES.isdisjoint(sys.modules)
        for home, function in homes.items():
            for name, value in function.__globals__.items():
                likely = is_open and _could_be_named(value)
                if (name in words or likely) and name[:2] != "__" and (home, name) not in seen:
                    seen.add((home, name))
                    found.append((function, name, value))
        if not found:
            return
        for function, name, value in found:
            if not type(value).__module__.startswith("studies."):  # such as the Study itself
                with contextlib.suppress(ValueError):  # a generator must not travel
                    inspector.fingerprint({name: value})
                    yield function, name, value


def _could_be_named(value: Any) -> bool:
    if isinstance(value, FunctionType):  # but not what runs the study, which would drag much along
        ours = value.__module__.startswith("studies.")
        return not ours and {"run", "Study", "write_report"}.isdisjoint(value.__code__.co_names)
    return isinstance(value, float | int | str | np.ufunc) or value is np


def _flat(constants: Iterable[Any]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, tuple | frozenset):
            yield from _flat(constant)
        elif isinstance(constant, str):
            yield constant


def _dumps(*content: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(content)
    return buffer.getvalue()


def _travels(value: Any) -> bool:
    with contextlib.suppress(Exception):
        return bool(_dumps(value))
    return False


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
        self._users = {"__main__", "__mp_main__", *self._sent_whole}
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
        if isinstance(value, functools.cached_property):  # it holds a lock before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, np.lib.npyio.NpzFile):
            file = io.BytesIO()
            np.savez(file, allow_pickle=value.allow_pickle, **value)
            return np.load, (io.BytesIO(file.getvalue()), None, value.allow_pickle)
        # A ufunc doesn't know its module, and pickle may take the user's own for it.
        if isinstance(value, np.ufunc):
            own = value.__name__
            for name, module in sys.modules.copy().items():
                if name not in self._users and getattr(module, "__dict__", {}).get(own) is value:
                    return getattr, (module, own)
        # Cached and dispatching functions would go by name, even where their module goes whole.
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__ in self._users:
            return _cached, (value.__wrapped__, value.cache_parameters())
        if (
            type(value) is FunctionType
            and hasattr(value, "dispatch")
            and value.__module__ in self._users
        ):
            known = vars(value)
            given = (known["__wrapped__"],), dict(known["registry"])
            return functools.singledispatch, *given, None, None, _register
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


def _register(function: Any, registry: dict[type, Any]) -> None:
    for kind, implementation in registry.items():
        function.register(kind, implementation)
