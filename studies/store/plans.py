"""A plan: all that the store knows about a study, without the study's code."""

import ast
import functools
import importlib.metadata
import platform
import reprlib
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from _simdoe.description import Description

from ..changes.code_digests import digest
from ..changes.fingerprint import Fingerprint, Inspector, differences
from ..changes.introspection import OUR_PACKAGES
from ..tasks.evaluation import is_estimator, without_addresses

if TYPE_CHECKING:
    from ..study import Study

_ALWAYS_RECORDED = ("simdoe", "numpy", "scipy", "pandas", "scikit-learn", "numba")


class StudyChangedError(ValueError):
    """The folder holds results of a different model, method, metric or seed."""


@dataclass(frozen=True)
class Plan:
    seed: int
    replicates: int
    factors: list[str]
    metrics: list[str]
    common_random_numbers: list[str]
    shared: Fingerprint  # what every row depends on: seed, model and metrics
    methods: dict[str, Fingerprint]
    descriptions: dict[str, str]
    versions: dict[str, str]
    meaning: dict[str, Any] | None = None  # a plain `Description`; format 1 has none

    def description(self, points: pd.DataFrame) -> Description:
        if self.meaning is not None:
            return Description(**self.meaning)
        (labels,) = self.shared["labels"]  # a digest if the list was long
        said = Description(shared=self.common_random_numbers, methods=list(self.methods))
        named = ast.literal_eval(labels) if labels.startswith("[") else ()
        return said.completed(points[self.factors], replicated=self.replicates > 1, labels=named)

    def agrees_on(self, other: "Plan") -> list[str]:
        """The methods for which the other plan's rows are this plan's rows too."""
        if differences(self.shared, other.shared):
            return []
        common = [name for name in self.methods if name in other.methods]
        return [name for name in common if not differences(self.methods[name], other.methods[name])]


def plan_of(study: "Study") -> Plan:
    inspector = Inspector()
    shared = {
        "the seed": int(study.seed),
        "common_random_numbers": sorted(study.common_random_numbers),
        "labels": sorted(study.labels),
        "simulate": study.simulate,
        **{f"metric {name!r}": metric for name, metric in study.parts.metrics.items()},
    }
    methods = {f"method {name!r}": method for name, method in study.methods.items()}
    return Plan(
        seed=int(study.seed),
        replicates=int(study.replicates),
        factors=list(study.points.columns),
        metrics=list(study.parts.metrics),
        common_random_numbers=list(study.common_random_numbers),
        shared=inspector.fingerprint(shared),
        methods={
            name: inspector.fingerprint({path: method})
            for name, (path, method) in zip(study.methods, methods.items(), strict=True)
        },
        descriptions={"model": _describe(study.simulate)}
        | {
            "method 'model'" if name == "model" else name: _describe(method)
            for name, method in study.methods.items()
        },
        versions=_versions(inspector.libraries),
        meaning=study.description.plain(),
    )


def refuse_changes(plan: Plan, stored: list[tuple[Plan, set[str]]], folder: object) -> None:
    """Raise unless the plan agrees with stored plans, given with their methods that succeeded.

    Code that has only ever failed binds nothing, so a slip can be mended in the same folder.
    """
    changes = [differences(old.shared, plan.shared) for old, succeeded in stored if succeeded]
    mend = "Undo the change, or run the new study in a new folder."
    if not (changes and all(changes)):
        changes = []
        for name, method in plan.methods.items():
            found = [differences(old.methods[name], method) for old, ok in stored if name in ok]
            if found and all(found):
                changes = [[*(changes[0] if changes else []), *found[0]]]
        mend = (
            "Undo the change; or give the changed method a new name, which computes only that "
            "method, on the same data sets; or run the new study in a new folder."
        )
    if changes:
        listed = "".join(f"  - {change}\n" for change in changes[0][:12])
        raise StudyChangedError(
            f"The results in {folder} were made by a different study:\n{listed}"
            f"They are untouched. {mend}"
        )


def _describe(part: Any) -> str:
    if isinstance(part, functools.partial):
        fixed = ", ".join(f"{name}={_describe(value)}" for name, value in part.keywords.items())
        return f"{_describe(part.func)}({fixed})"
    if is_estimator(part):
        return without_addresses(" ".join(repr(part).split()))
    if callable(part):
        return getattr(part, "__name__", type(part).__name__)
    return " ".join(reprlib.repr(part).split())


@functools.cache
def _source_digest() -> str:
    """A clone changes without a new version number, and that must be reported too."""
    home = Path(__file__).parents[2]
    patterns = "estimators/**/*.py", "studies/models/*.py", "studies/*.py"
    files = sorted(file for pattern in patterns for file in home.glob(pattern))
    return digest("".join(file.read_text(encoding="utf-8") for file in files))[:8]


def _versions(libraries: set[str]) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in _ALWAYS_RECORDED}
    versions["simdoe"] += f"+{_source_digest()}"
    for name in sorted(libraries - {"sklearn", *OUR_PACKAGES} - sys.stdlib_module_names):
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions.setdefault(name, str(version))
    return versions
