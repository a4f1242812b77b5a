"""What a command works on: a Python file that defines a study, or a run's folder."""

import importlib.util
import sys
import traceback
from pathlib import Path

import cloudpickle

from .._siblings import check_siblings
from ..results import Results
from ..store import assembly
from ..store.folder import Store
from ..store.plans import plan_of
from ..study import Study


def is_study_file(target: str | Path) -> bool:
    return _split(target)[0].suffix == ".py"


def folder_of(target: str | Path, given: Path | None = None) -> Path:
    """Where a study file's results go: as given, or in runs/NAME beside the file."""
    path, name = _split(target)
    return given or path.parent / "runs" / "-".join(filter(None, [path.stem, name]))


def study_of(target: str | Path) -> Study:
    """The Study that FILE.py defines; FILE.py:NAME picks one of several."""
    path, name = _split(target)
    if not is_study_file(target):
        raise ValueError(
            f"{target} is not a Python file. A run's folder holds no code, so give the file that "
            "defines the study, and name the folder with --out."
        )
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    found = {key: value for key, value in _execute(path).items() if isinstance(value, Study)}
    if not found:
        raise ValueError(f"{path} defines no Study. Add `study = Study(...)` at its top level.")
    name = name or (next(iter(found)) if len(found) == 1 else "study")
    if name not in found:
        raise ValueError(f"{path} defines the studies {list(found)}. Choose one as {path}:NAME.")
    return found[name]


def results_of(target: str | Path, folder: Path | None = None) -> Results:
    """What is stored so far, in a folder or for a study file."""
    if not is_study_file(target):
        return assembly.load(target)
    study, store = study_of(target), Store(folder_of(target, folder))
    plan = plan_of(study)
    return assembly.results_of(
        plan, study.points_with_truths, assembly.read_for(plan, store), store.folder
    )


def _split(target: str | Path) -> tuple[Path, str]:
    stem, marker, name = str(target).rpartition(".py:")
    return (Path(f"{stem}.py"), name) if marker else (Path(target), "")


def _execute(path: Path) -> dict[str, object]:
    location = str(path.resolve())
    sys.path.insert(0, str(Path(location).parent))  # as `python FILE.py` would
    spec = importlib.util.spec_from_file_location("__study__", location)
    module = sys.modules["__study__"] = importlib.util.module_from_spec(spec)  # type: ignore[arg-type]
    cloudpickle.register_pickle_by_value(module)  # no worker can import it
    try:
        check_siblings()
        # Not through the loader, whose cache misses an edit made within the same second.
        exec(compile(path.read_bytes(), location, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == location
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise ValueError(f"{where}: {type(error).__name__}: {error}") from None
    return vars(module)
