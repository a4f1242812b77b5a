"""What a command works on: a Python file that defines a study, or a run's folder."""

import contextlib
import importlib.util
import re
import sys
import traceback
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from .._siblings import check_siblings
from ..adaptive.precision import ASKED
from ..results import Results
from ..running.resuming import refuse_edits
from ..running.rounds import INSTEAD_OF_RUN, Folder
from ..store import assembly
from ..store.folder import Store
from ..store.selection import Stored
from ..study import Study


class StudyFile(NamedTuple):
    study: Study
    folder: Path


class _Reached(BaseException):
    """The file has come to a call that would start a run."""


def is_study_file(target: str | Path) -> bool:
    return _split(target)[0].suffix == ".py"


def study_of(target: str | Path, out: Path | None = None, *, may_run: bool = False) -> StudyFile:
    """The Study that FILE.py defines, and its folder; FILE.py:NAME picks one of several.

    The file stops where it would run that study. It may run others on the way, such as a pilot,
    if `may_run`; otherwise it gets their stored results if they are whole. The folder is `out`,
    or the one that the file gives to `run`, or else runs/NAME beside the file.
    """
    path, name = _split(target)
    if not is_study_file(target):
        raise ValueError(
            f"{target} is not a Python file. A run's folder holds no code, so give the file that "
            "defines the study, and name the folder with --out."
        )
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    source, wanted = path.read_text(errors="replace"), name or "study"
    several = len(re.findall(r"\bStudy\(", source)) > 1
    is_named = bool(name or re.search(r"^\s*study\s*[:=]", source, re.MULTILINE))
    folders: dict[Study, Folder] = {}

    def instead_of_run(study: Study, folder: Folder) -> Results | None:
        folders[study] = folder
        if (is_named or several) and vars(sys.modules["__study__"]).get(wanted) is not study:
            if may_run:
                return None
            if not (results := _stored(study, folder)).missing:
                return results
            if wanted not in vars(sys.modules["__study__"]):
                raise ValueError(
                    f"This run of another study is unfinished, and {wanted!r} is not defined "
                    f"before it. Run the file first, or choose that study as {path}:NAME."
                )
        raise _Reached

    found = {k: v for k, v in _execute(path, instead_of_run).items() if isinstance(v, Study)}
    if not (found := found or dict(zip(["study"], reversed(folders), strict=False))):
        raise ValueError(f"{path} defines no Study. Add `study = Study(...)` at its top level.")
    chosen = name or (next(iter(found)) if len(found) == 1 else "study")
    if chosen not in found:
        raise ValueError(f"{path} defines the studies {list(found)}. Choose one as {path}:NAME.")
    usual = path.parent / "runs" / "-".join(filter(None, [path.stem, name]))
    return StudyFile(found[chosen], Path(out or folders.get(found[chosen]) or usual))


def results_of(target: str | Path, out: Path | None = None) -> Results:
    """What is stored so far, in a folder or for a study file."""
    return _stored(*study_of(target, out)) if is_study_file(target) else assembly.load(target)


def _stored(study: Study, folder: Folder) -> Results:
    store = Store(folder)
    has_goal = study in ASKED
    study, plan = assembly.as_stored(study, stored := Stored.of(store))
    refuse_edits(plan, stored, store.folder)
    if has_goal and stored.rows:  # only the folder knows how far each point has come
        return assembly.load(folder)
    results = assembly.results_of(plan, study.stored_points, stored, store.folder)
    assembly.warn_of_hidden(results)
    return results


def _split(target: str | Path) -> tuple[Path, str]:
    stem, marker, name = str(target).rpartition(".py:")
    return (Path(f"{stem}.py"), name) if marker else (Path(target), "")


def _execute(path: Path, instead_of_run: Any) -> dict[str, object]:
    location = str(path.resolve())
    sys.path.insert(0, str(Path(location).parent))  # as under `python FILE.py`
    sys.argv = [str(path)]
    spec = importlib.util.spec_from_file_location("__study__", location)
    module = sys.modules["__study__"] = importlib.util.module_from_spec(spec)  # type: ignore[arg-type]
    cloudpickle.register_pickle_by_value(module)  # no worker can import it
    token = INSTEAD_OF_RUN.set(instead_of_run)
    try:
        check_siblings()
        with contextlib.suppress(_Reached):
            # Not through the loader, whose cache misses an edit made within the same second.
            exec(compile(path.read_bytes(), location, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == location
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise ValueError(f"{where}: {type(error).__name__}: {error}") from None
    finally:
        INSTEAD_OF_RUN.reset(token)
    return vars(module)
