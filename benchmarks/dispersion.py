"""DISCO and the ratio tools, beside R's energy::disco and dcor."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import energy_distance

import analysis
import doe
import studies
from analysis.energy.library import load_dcor

from .harness import Measurement, run_r, timed, timed_process

PERMUTATIONS = 999
# Its time is linear in the permutations, so two short runs give the time of a long one.
_R_DISCO = """
suppressMessages(library(energy))
seconds <- function(R) system.time(fit <<- disco(x, factor(g), index = e, R = R))[["elapsed"]]
seconds(2)
base <- seconds(2)
result <- c(base + (seconds(timed) - base) * (wanted - 2) / (timed - 2), fit$statistic)
"""
_LARGE = """
import sys, numpy as np, analysis
rows, columns, permutations, seed = map(int, sys.argv[1:])
rng = np.random.default_rng(seed)
values, groups = rng.normal(size=(rows, columns)), rng.integers(5, size=rows)
print(analysis.disco(values, groups, permutations=permutations, rng=rng).pvalue)
"""


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    for columns in (1, 2):  # compile before the clock starts
        analysis.disco(rng.normal(size=(10, columns)), np.arange(10) % 2)
    columns = int(rng.integers(2, 11))
    yield _against_r(rng, 100, 1, 1.0, PERMUTATIONS)
    yield _against_r(rng, 2500, 1, 1.0, 20 if quick else 100, target=500)
    yield _against_r(rng, 2500, columns, 1.0, 20 if quick else 100, target=20)
    if not quick:
        yield _against_r(rng, 2500, 1, float(rng.choice([0.3, 0.5, 0.8, 1.5])), 50)
        yield _large(rng, 1_000_000, 1, seconds=30, megabytes=500)
        yield _large(rng, 20_000, columns, seconds=None, megabytes=1000)
    for size in (200,) if quick else (200, 50_000):
        yield _energy_distances(rng, size)
        yield from _ratio_tests(rng, size)
    for points in (200, 10_000) if quick else (200, 10_000, 100_000):
        yield _several_factors(rng, points)
    yield from _pilot(rng)


def _against_r(
    rng: np.random.Generator,
    rows: int,
    columns: int,
    exponent: float,
    timed_in_r: int,
    target: int | None = None,
) -> Measurement:
    groups = rng.integers(5, size=rows)
    values = rng.gamma(rng.uniform(1, 5), size=(rows, columns))
    seconds, ours = timed(partial(analysis.disco, values, groups, exponent=exponent, rng=rng))
    theirs, statistic = run_r(
        _R_DISCO, x=values, g=groups, e=exponent, timed=timed_in_r, wanted=PERMUTATIONS
    )
    scaled = f", scaled from {timed_in_r} permutations" if timed_in_r < PERMUTATIONS else ""
    error = abs(ours.statistic / statistic - 1)
    return Measurement(
        "disco",
        f"{rows:,} × {columns}, exponent {exponent:g}, {PERMUTATIONS} permutations",
        seconds,
        f"energy::disco{scaled}",
        theirs,
        f"F within {error:.0e}",
        f"{target}×" if target else "",
        bool(theirs >= target * seconds and error < 1e-8) if target else None,
    )


def _large(
    rng: np.random.Generator, rows: int, columns: int, seconds: int | None, megabytes: int
) -> Measurement:
    arguments = map(str, (rows, columns, PERMUTATIONS, rng.integers(2**31)))
    taken, peak, _ = timed_process([sys.executable, "-c", _LARGE, *arguments])
    return Measurement(
        "disco",
        f"{rows:,} × {columns}, {PERMUTATIONS} permutations, whole process",
        taken,
        accuracy=f"peak {peak:.0f} MB",
        target=f"{seconds} s, {megabytes} MB" if seconds else f"{megabytes} MB",
        met=peak < megabytes and taken < (seconds or np.inf),
    )


def _energy_distances(rng: np.random.Generator, size: int) -> Measurement:
    dcor = load_dcor()
    samples = rng.normal(size=(3, size)) * rng.uniform(1, 2, size=(3, 1))
    groups = np.arange(3 * size) // size
    seconds, pairs = timed(partial(analysis.energy_distances, samples.ravel(), groups, rng=rng))
    error = abs(pairs["distance"][0] / energy_distance(*samples[:2]) ** 2 - 1)
    peer, theirs = "", None
    if size <= 1000:
        test = partial(dcor.homogeneity.energy_test, num_resamples=PERMUTATIONS)
        test(*samples[:2, :10])  # compiles the peer's kernels
        peer = "dcor energy_test"
        theirs, _ = timed(lambda: [test(*np.delete(samples, k, axis=0)) for k in range(3)])
    accuracy = f"within {error:.0e} of SciPy"
    return Measurement("energy_distances", f"3 groups of {size:,}", seconds, peer, theirs, accuracy)


def _ratio_tests(rng: np.random.Generator, size: int) -> Iterator[Measurement]:
    block, setting = np.divmod(np.arange(5 * size), 5)
    table = pd.DataFrame({"block": block, "setting": setting, "y": rng.lognormal(size=5 * size)})
    for blocks in (None, "block"):
        seconds, tests = timed(
            partial(analysis.ratio_test, table, "y", setting="setting", blocks=blocks, rng=rng)
        )
        case = f"5 identical settings of {size:,}{', in blocks' if blocks else ''}"
        yield Measurement("ratio_test", case, seconds, accuracy=tests["verdict"][0])


def _several_factors(rng: np.random.Generator, points: int) -> Measurement:
    """The slowest case: every term has an effect, so no test stops early."""
    design = pd.DataFrame(rng.random((points, 5)), columns=list("abcde"))
    table = design.assign(y=np.exp(design @ rng.uniform(0.8, 1.2, 5)) + rng.normal(0, 0.3, points))
    seconds, terms = timed(partial(analysis.disco_factors, table, "y", list(design), rng=rng))
    found = f"{(terms['pvalue_holm'] < 0.05).sum()} of 15 real terms found"
    return Measurement("disco_factors", f"{points:,} points, 5 factors", seconds, accuracy=found)


def _pilot(rng: np.random.Generator) -> Iterator[Measurement]:
    """A model that costs nothing, so that the time is the pilot's own."""
    with tempfile.TemporaryDirectory() as folder:
        seconds, pilot = timed(
            partial(
                studies.ratio_pilot,
                lambda rng, mean, sd: rng.normal(mean, sd, size=20),
                {"t": lambda x: {"t": x.mean() / x.std()}},
                settings=doe.constant_ratio({"mean": 1.0, "sd": 2.0}, [1, 2, 3, 4, 5]),
                folder=folder,
                seed=int(rng.integers(2**31)),
                n_jobs=1,
                progress=False,
            ),
            budget=0,
        )
        case = "5 settings of 300, trivial model"
        yield Measurement("ratio_pilot", case, seconds, accuracy=pilot.verdict)
        seconds, _ = timed(partial(studies.write_ratio_report, pilot, Path(folder, "report.html")))
        yield Measurement("write_ratio_report", case, seconds)
