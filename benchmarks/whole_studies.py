"""The ready-made studies, from the command to the report, on two workers.

Their results stay in runs/benchmarks, which is emptied first.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import doe
import studies
from studies import method_comparison
from studies.models import block_regression

from .harness import Measurement, timed, timed_process
from .regression import Race

OUT = Path("runs", "benchmarks")
JOBS = 2


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    shutil.rmtree(OUT, ignore_errors=True)
    yield pilots(rng, 10 if quick else 500, sample=1 if quick else 2)
    yield from main_study(rng, sample=10 if quick else 200)
    for name in ("asymmetric_lasso", "model_selection", "oracle_inequality"):
        seconds = command(name, *(["--replicates", "20"] if quick else []))
        case = "20 replicates" if quick else "defaults"
        yield Measurement(
            f"`python -m studies.{name}`", case, seconds, target="180 s", met=seconds < 180
        )


def command(name: str, *options: str) -> float:
    options = ("--jobs", str(JOBS), "--out", str(OUT / name), *options)
    return timed_process([sys.executable, "-m", f"studies.{name}", *options])[0]


def pilots(rng: np.random.Generator, replicates: int, sample: int) -> Measurement:
    """R is timed on `sample` data sets of every setting, and only for its fits."""
    wall = command("pilot_ratio", "--replicates", str(replicates))
    r_seconds, count = 0.0, 0
    for pilot, setting in (("pilot1", "n"), ("pilot2", "theta"), ("pilot3", "theta")):
        results = studies.load(OUT / "pilot_ratio" / pilot)
        tasks = results.table.drop_duplicates(["point", "replicate"])
        drawn = tasks.groupby(setting).sample(sample, random_state=rng)[results.factors]
        for point in drawn.to_dict("records"):
            data = block_regression(rng, **point)
            race = Race("", data.X, data.y, rng.permutation(len(data.y)) % 10)
            for name in ("RidgeCV", "LassoCV", "ElasticNetCV"):
                peer = race.against_glmnet(name, None, check=False).peer_seconds or 0.0
                r_seconds += peer * len(tasks) / len(drawn)
        count += len(drawn)
    return Measurement(
        "`python -m studies.pilot_ratio`",
        f"{replicates} replicates; wall time × {JOBS} workers",
        wall * JOBS,
        f"cv.glmnet, scaled from {count} tasks",
        r_seconds,
        f"{wall:.0f} s on the clock",
        "20×",
        r_seconds >= 20 * wall * JOBS,
    )


def main_study(rng: np.random.Generator, sample: int) -> Iterator[Measurement]:
    design = doe.maximin_lhs(method_comparison.FACTORS, 10_000, rng=rng)
    whole = method_comparison.comparison(design)
    seconds, expected = timed(lambda: studies.forecast(whole, n_jobs=JOBS), budget=0)
    hours = expected.core_seconds / 3600
    case, goal = "10,000 points", "12 core-hours"
    yield Measurement(
        "Main study: forecast", case, seconds, "", None, f"{hours:.1f} core-hours", goal, hours < 12
    )
    part = method_comparison.comparison(design.sample(sample, random_state=rng))
    wall, results = timed(lambda: studies.run(part, OUT / "main_study", n_jobs=JOBS), budget=0)
    hours = wall * JOBS * len(design) / sample / 3600
    case, scaled = f"{sample} of those points", f"{hours:.1f} core-hours for all"
    yield Measurement("Main study: run", case, wall, "", None, scaled, goal, hours < 12)
    fits = results.table["seconds"].sum()
    yield Measurement(
        "Whole tasks: simulate, fit, measure, store",
        f"{case}; wall time × {JOBS} workers",
        wall * JOBS,
        "their fits alone",
        fits,
        f"{wall * JOBS / fits:.2f} times the fits",
        "1.3 times",
        wall * JOBS < 1.3 * fits,
    )
