"""The runner's own costs: overhead, resuming, scaling, the forecast, and start-up."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
import pandas as pd

import studies
from estimators import ElasticNetCV
from studies import metrics, models

from .harness import Measurement, timed, timed_process

SIMDOE = Path(sys.executable).with_name("simdoe")
TRIVIAL = """
import pandas as pd
from studies import Study
design = pd.DataFrame({{"k": range(1000)}})
methods = {{"m": lambda x: {{"x": x}}}}
study = Study(design, lambda rng, k: rng.random(), methods, replicates={replicates})
"""
# What a user reaches for first in each package, and the libraries that this can't do without.
IMPORTS = {
    "from doe import maximin_lhs": "import numba, pandas",
    "from estimators import ElasticNetCV": "import numba, sklearn.base, sklearn.model_selection",
    "from analysis import disco, pairwise": "import numba, pandas, scipy.stats",
    "from studies import Study, run": "import pandas, pyarrow.parquet, pyarrow.compute",
}
FIRST_USE = """
import analysis, doe, estimators, pandas, studies.models
data = studies.models.block_regression(0, 30, 20)
estimators.warm_up()
doe.maximin_lhs({"a": doe.Real(0, 1), "b": doe.Real(0, 1)}, 10, effort=0.01)
analysis.disco(data.y, data.y > 0), analysis.disco(data.X, data.y > 0)
table = pandas.DataFrame({"x": data.X[:, 0], "y": data.y})
analysis.distance_correlation(table, "y", "x")
"""


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from trivial_tasks(folder, 100_000 if quick else 1_000_000)
        yield from scaling(folder, 100 if quick else 600)
        yield from rounds(folder, 1 if quick else 3)
        yield from forecasts(folder, rng, 100 if quick else 400)
        yield from library_forecasts(folder, rng, 1 if quick else 3)
        yield from added_metric(folder, rng, 60 if quick else 600)
        yield from start_up(folder)


def trivial_tasks(folder: Path, tasks: int) -> Iterator[Measurement]:
    file, case = folder / "trivial.py", f"{tasks:,} trivial tasks"
    file.write_text(TRIVIAL.format(replicates=tasks // 1000))
    seconds, memory, _ = timed_process([SIMDOE, "run", file, "--jobs", "2"])
    draw = joblib.delayed(lambda seed: {"x": np.random.default_rng(seed).random()})
    peer, _ = timed(lambda: joblib.Parallel(2)(map(draw, range(tasks))))
    each = 2 * seconds / tasks * 1e6
    yield Measurement(
        "`simdoe run`, two workers",
        case,
        seconds,
        "joblib, which stores nothing",
        peer,
        f"{each:.0f} core-µs a task; parent {memory:.0f} MB",
        "100 µs, 1 GB",
        each <= 100 and memory < 1000,
    )
    stored = folder / "runs" / "trivial"
    for work, arguments, limit in [
        ("`simdoe run`, finished", ["run", file], 10),
        ("`simdoe status`", ["status", stored], 10),
        ("`simdoe export`, Parquet", ["export", stored, folder / "out.parquet"], None),
        ("`simdoe export`, CSV", ["export", stored, folder / "out.csv"], None),
    ]:
        seconds, memory, _ = timed_process([SIMDOE, *arguments])
        target = {"target": f"{limit} s", "met": seconds < limit} if limit else {}
        yield Measurement(work, case, seconds, accuracy=f"{memory:.0f} MB", **target)


def busy(rng: np.random.Generator, cost: float) -> float:
    end = time.process_time() + cost
    while time.process_time() < end:
        pass
    return rng.random()


def scaling(folder: Path, tasks: int) -> Iterator[Measurement]:
    study = studies.Study(pd.DataFrame({"cost": [0.05]}), busy, {"m": float}, replicates=tasks)
    one, two = (time_run(study, folder / f"scaling-{jobs}", jobs) for jobs in (1, 2))
    case = f"{tasks} tasks of 50 ms"
    yield Measurement(
        "`run`, two workers", case, two, "one worker", one, "", "1.8×", one > 1.8 * two
    )


def rounds(folder: Path, size: int) -> Iterator[Measurement]:
    """All that `run_until` does while no task runs, except starting and stopping its workers."""
    from studies.running import rounds as module

    for points, each in ((4, 250), (16, 125 * size)):
        design = pd.DataFrame({"cost": np.full(points, 0.01)})
        study = studies.Study(design, busy, {"m": lambda x: {"y": x}}, sampled=[])
        spans: list[tuple[float, float]] = []

        def dispatch(
            *given: Any, spans: Any = spans, real: Any = module.dispatch, **more: Any
        ) -> Any:
            start = time.perf_counter()
            done = real(*given, **more)
            spans.append((start, time.perf_counter()))
            return done

        goal: Any = {"metric": "y", "mcse": (12 * each) ** -0.5, "max_replicates": 10 * each}
        with mock.patch.object(module, "dispatch", dispatch):
            seconds, results = timed(
                partial(studies.run_until, study, folder / f"until-{points}", **goal, n_jobs=2),
                budget=0,
            )
        starts, ends = np.transpose(spans)
        between = (starts[1:] - ends[:-1]).sum() * len(spans) / (len(spans) - 1)
        same = study.with_replicates(results.counts)
        yield Measurement(
            "`run_until`, two workers",
            f"{len(results.table):,} tasks of 10 ms at {points} points",
            seconds,
            "`run` of the same tasks",
            time_run(same, folder / f"at-once-{points}", 2),
            f"{between / seconds:.1%} between {len(spans)} rounds",
            "10%",
            between < 0.1 * seconds,
        )


def gram(rng: np.random.Generator, n: int, p: int) -> float:
    X = rng.normal(size=(n, p))
    return np.linalg.eigvalsh(X @ X.T)[-1]


def forecasts(folder: Path, rng: np.random.Generator, points: int) -> Iterator[Measurement]:
    design = pd.DataFrame(
        {"n": rng.integers(100, 1000, points), "p": rng.integers(300, 4000, points)}
    )
    study = studies.Study(design, gram, {"m": float})
    ends = [design.loc[pick(design["n"] ** 2 * design["p"])] for pick in (np.argmin, np.argmax)]
    least, most = (timed(lambda end=end: gram(rng, **end))[0] for end in ends)
    case = f"{points} tasks whose costs span {most / least:.0f} to 1"
    yield forecast_against_run(study, folder / "forecast", case)


def forecast_against_run(study: studies.Study, folder: Path, case: str) -> Measurement:
    seconds, expected = timed(lambda: studies.forecast(study, n_jobs=2), budget=0)
    real = time_run(study, folder, 2)
    return Measurement(
        "`forecast`",
        case,
        seconds,
        accuracy=f"said {expected.wall_seconds:.1f} s; took {real:.1f} s",
        target="within 30%",
        met=abs(expected.wall_seconds / real - 1) < 0.3,
    )


def mixed_model(data: models.RegressionData) -> dict[str, float]:
    import statsmodels.formula.api as smf  # inside, so that the first call pays for it

    table = pd.DataFrame({"y": data.y, "x": data.X[:, 0], "site": np.arange(len(data.y)) % 10})
    return {"mse": smf.mixedlm("y ~ x", table, groups="site").fit().scale}


def library_forecasts(folder: Path, rng: np.random.Generator, size: int) -> Iterator[Measurement]:
    from sklearn.ensemble import RandomForestRegressor

    design = pd.DataFrame({"n": rng.integers(50, 400, 20), "p": rng.integers(5, 20, 20), "s": 3})
    for name, method in {
        "statsmodels": mixed_model,
        "scikit-learn": RandomForestRegressor(20),
    }.items():
        given = {name: method}, {"mse": metrics.mse}, 15 * size
        study = studies.Study(design, models.linear_regression, *given)
        case = f"{len(design) * study.replicates} fits by {name}"
        yield forecast_against_run(study, folder / name, case)


def added_metric(folder: Path, rng: np.random.Generator, points: int) -> Iterator[Measurement]:
    design = pd.DataFrame(
        {"n": rng.integers(200, 400, points), "p": rng.integers(600, 1200, points)}
    )
    seconds = []
    for measures in ({"mse": metrics.mse}, {"mse": metrics.mse, "tpr": metrics.tpr}):
        study = studies.Study(design, models.block_regression, {"net": ElasticNetCV()}, measures)
        seconds.append(time_run(study, folder / "added", 2))
    whole, added = seconds
    kept = sum(file.stat().st_size for file in folder.glob("added/fits/*")) / 1e6
    case, target = f"{points} elastic-net fits", ("10×", whole > 10 * added)
    yield Measurement(
        "Adding a metric", case, added, "the run", whole, f"{kept:.1f} MB kept", *target
    )
    checked = time_run(study, folder / "added", 2)
    yield Measurement("Resuming with nothing left", case, checked, target="5 s", met=checked < 5)


def time_run(study: studies.Study, folder: Path, jobs: int) -> float:
    return timed(lambda: studies.run(study, folder, n_jobs=jobs, progress=False), budget=0)[0]


def start_up(folder: Path) -> Iterator[Measurement]:
    def fastest(*command: str | Path) -> float:
        return min(timed_process(command)[0] for _ in range(3))

    seconds = fastest(SIMDOE, "--help")
    yield Measurement("`simdoe --help`", "", seconds, target="0.3 s", met=seconds < 0.3)
    for ours, needed in IMPORTS.items():
        seconds, floor = (fastest(sys.executable, "-c", code) for code in (ours, needed))
        met = seconds - floor < 0.3
        yield Measurement(f"`{ours}`", "", seconds, f"`{needed}`", floor, "", "0.3 s more", met)
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    (cold, _, first), (warm, _, second) = (
        timed_process([sys.executable, "-c", FIRST_USE], env=empty_cache) for _ in range(2)
    )
    once = "compiling" in first and "compiling" not in second
    yield Measurement(
        "First-use compilation",
        "all four packages, and dcor",
        cold - warm,
        accuracy="announced, and only once" if once else "not announced, or repeated",
        target="20 s",
        met=once and cold - warm < 20,
    )
