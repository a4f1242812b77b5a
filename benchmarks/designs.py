"""Designs: distances against the best known, and times beside pydoe, SciPy, pandas and R."""

import math
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pydoe
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.stats import qmc

import doe

from .harness import Measurement, run_r, timed

# The best known squared separation on the integer grid, by (factors, points), computed from the
# designs of spacefillingdesigns.nl as the R package sfd ships them.
BEST_KNOWN = {
    (2, 30): 29, (2, 100): 109, (3, 20): 66, (3, 100): 554, (4, 10): 50, (4, 75): 867,
    (5, 50): 834, (5, 100): 2401, (6, 20): 285, (6, 75): 2365, (7, 30): 725, (7, 50): 1707,
    (8, 10): 133, (8, 75): 4228, (9, 20): 517, (9, 50): 2569, (10, 30): 1210, (10, 100): 10233,
}  # fmt: skip
# Points: the distance to reach with five factors, and the seconds allowed.
LARGE_TARGETS = {1000: (0.28, 3), 10_000: (0.17, 30)}


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    for width, size in (2, 20), (3, 300):  # loads every kernel
        doe.quality(doe.maximin_lhs(_cube(width), size, rng=rng, effort=0.01))
    yield from _small_maximin(rng, quick)
    yield from _large_maximin(rng, quick)
    for size in [int(rng.integers(40, 100))] + ([] if quick else [int(rng.integers(2500, 3500))]):
        yield from _other_hypercubes(size, rng)
        yield from _diagnostics(size, rng)
        yield from _tables(size, rng)
        yield _constant_ratio(size // 10, rng)


def _cube(width: int) -> dict[str, doe.Real]:
    return {f"x{j}": doe.Real(0, 1) for j in range(width)}


def _distance(design: ArrayLike) -> float:
    points = np.asarray(design)
    return float(KDTree(points).query(points, k=[2])[0].min())


def _corner_share(design: pd.DataFrame) -> float:
    """Points in the outer tenths of two factors at once, as a share of an even design's."""
    outer = (np.abs(design.to_numpy() - 0.5) > 0.4).astype(float)
    both = outer.T @ outer / len(outer)
    return float(both[np.triu_indices_from(both, 1)].mean() / 0.2**2)


def _small_maximin(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    shapes = list(BEST_KNOWN)
    if quick:
        shapes = [shapes[i] for i in rng.choice(len(shapes), 4, replace=False)]
    rows = []
    for width, size in shapes:
        best = math.sqrt(BEST_KNOWN[width, size]) / size
        seconds, ours = timed(partial(doe.maximin_lhs, _cube(width), size, rng=rng), budget=0)
        peer_seconds, theirs = timed(partial(pydoe.maximin_design, size, width, seed=rng), budget=0)
        rows.append((seconds, peer_seconds, _distance(ours) / best, _distance(theirs) / best))
    seconds, peer_seconds, share, peer_share = np.mean(rows, axis=0).tolist()
    yield Measurement(
        "maximin_lhs",
        f"mean of {len(shapes)} shapes, 10 to 100 points, 2 to 10 factors",
        seconds,
        "pydoe maximin_design",
        peer_seconds,
        f"{share:.1%} of the best known distance; peer {peer_share:.1%}",
        "99% in about 1 s",
        share >= 0.99 and seconds < 1.5,
    )
    # The peer stops early at a poor design, so also ask how soon we pass it.
    seconds, ours = timed(partial(doe.maximin_lhs, _cube(5), 100, rng=rng, effort=0.0005))
    peer_seconds, theirs = timed(partial(pydoe.maximin_design, 100, 5, seed=rng))
    yield Measurement(
        "maximin_lhs",
        "100 × 5, effort=0.0005",
        seconds,
        "pydoe maximin_design",
        peer_seconds,
        f"distance {_distance(ours):.3f}; peer {_distance(theirs):.3f}",
    )


def _large_maximin(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    for size in [1000] if quick else LARGE_TARGETS:
        wanted, allowed = LARGE_TARGETS[size]
        seconds, design = timed(partial(doe.maximin_lhs, _cube(5), size, rng=rng), budget=0)
        row = doe.quality(design, _cube(5)).iloc[0]
        accuracy = f"distance {row.min_distance:.3f}, correlation {row.max_correlation:.3f}"
        accuracy += f", corners {_corner_share(design):.0%} full"
        peer, peer_seconds = "", None
        if size == 1000:  # the peer's time grows with the cube of the size
            found = run_r(
                f"set.seed({rng.integers(2**31)})\n"
                f"seconds <- system.time(x <- lhs::maximinLHS({size}, 5))[['elapsed']]\n"
                "result <- c(seconds, min(dist(x)))"
            )
            peer, peer_seconds = "R lhs::maximinLHS", float(found[0])
            accuracy += f"; peer's distance {found[1]:.3f}"
        yield Measurement(
            "maximin_lhs",
            f"{size:,} × 5",
            seconds,
            peer,
            peer_seconds,
            accuracy,
            f"{wanted} in {allowed} s, correlation under 0.05",
            bool(row.min_distance >= wanted and seconds < allowed and row.max_correlation < 0.05),
        )
    if not quick:
        small, large = _peak_megabytes(4000, rng), _peak_megabytes(40_000, rng)
        yield Measurement(
            "maximin_lhs memory",
            "4,000 and 40,000 × 5",
            accuracy=f"{small:.0f} MB and {large:.0f} MB",
            target="linear",
            met=large < 12 * small,
        )


def _peak_megabytes(size: int, rng: np.random.Generator) -> float:
    tracemalloc.start()
    doe.maximin_lhs(_cube(5), size, rng=rng, effort=0.02)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def _other_hypercubes(size: int, rng: np.random.Generator) -> Iterator[Measurement]:
    cube = _cube(int(rng.integers(4, 7)))
    mixed = {**cube, "x0": doe.Integer(1, 4), "x1": ["a", "b", "c"]}
    old = doe.maximin_lhs(cube, size // 2, rng=rng, effort=0.2)
    cases: list[tuple[str, dict[str, Any], dict[str, Any], Callable[..., pd.DataFrame]]] = [
        ("maximin_lhs, mixed factors", mixed, {}, doe.maximin_lhs),
        ("maximin_lhs, constrained", cube, {"where": lambda x0, x1: x1 > x0}, doe.maximin_lhs),
        ("grow, doubling", cube, {}, partial(doe.grow, old)),
    ]
    for work, factors, rules, make in cases:
        seconds, design = timed(partial(make, factors, size, rng=rng, **rules), budget=0)
        designs = {"ours": design, "sobol": doe.sobol(factors, size, rng=rng, **rules)}
        ours, plain = doe.quality(designs, factors)["min_distance"]
        accuracy = f"distance {ours:.3f}; Sobol points have {plain:.3f}"
        yield Measurement(work, f"{size:,} × {len(factors)}", seconds, accuracy=accuracy)


def _diagnostics(size: int, rng: np.random.Generator) -> Iterator[Measurement]:
    import matplotlib.pyplot as plt

    cube = _cube(int(rng.integers(4, 7)))
    design, case = doe.sobol(cube, size, rng=rng), f"{size:,} × {len(cube)}"
    points = design.to_numpy()
    seconds, table = timed(partial(doe.quality, design, cube))
    peer_seconds, (square, *_) = timed(
        lambda: (qmc.discrepancy(points), _distance(points), np.corrcoef(points.T))
    )
    accuracy = f"discrepancies differ by {abs(table['discrepancy'][0] - math.sqrt(square)):.0e}"
    yield Measurement("quality", case, seconds, "SciPy", peer_seconds, accuracy)

    def draw(plot: Callable[[pd.DataFrame], Any]) -> None:
        plot(design)[0, 0].figure.canvas.draw()
        plt.close("all")

    seconds, _ = timed(partial(draw, doe.plot_pairs))
    peer_seconds, _ = timed(partial(draw, pd.plotting.scatter_matrix))
    yield Measurement("plot_pairs", case, seconds, "pandas scatter_matrix", peer_seconds)


def _tables(size: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Designs that a library computes, where the time is what checking and labelling add."""
    levels = {name: list(range(round(size**0.5 / 2))) for name in "abcd"}
    halves = [doe.full_factorial({name: levels[name] for name in half}) for half in ("ab", "cd")]
    width, exponent = int(math.log(size) * 2), round(math.log2(size * 30))
    signs = {f"x{j}": [-1, 1] for j in range(width)}
    seed = int(rng.integers(2**31))
    cases: list[tuple[str, Callable[[], pd.DataFrame], str, Callable[[], ArrayLike]]] = [
        (
            "full_factorial",
            partial(doe.full_factorial, levels),
            "pandas from_product",
            lambda: pd.MultiIndex.from_product(list(levels.values())).to_frame(index=False),
        ),
        (
            "cross",
            partial(doe.cross, *halves),
            "pandas merge",
            partial(pd.merge, *halves, how="cross"),
        ),
        (
            "fractional_factorial",
            partial(doe.fractional_factorial, signs, resolution=5),
            "pydoe",
            partial(pydoe.fracfact_by_res, width, 5),
        ),
        (
            "sobol",
            partial(doe.sobol, _cube(5), 2**exponent, rng=seed),
            "SciPy",
            lambda: qmc.Sobol(5, rng=np.random.default_rng(seed)).random_base2(exponent),
        ),
    ]
    for work, ours, peer, theirs in cases:
        seconds, design = timed(ours)
        peer_seconds, expected = timed(theirs)
        accuracy = f"differs by {np.abs(design.to_numpy() - np.asarray(expected)).max():.0e}"
        case = f"{len(design):,} × {design.shape[1]}"
        yield Measurement(work, case, seconds, peer, peer_seconds, accuracy)


def _constant_ratio(settings: int, rng: np.random.Generator) -> Measurement:
    base, scales, power = {"a": 1.0, "b": 1.0}, np.arange(1, settings + 1), rng.uniform(0.5, 3)
    seconds, design = timed(
        lambda: doe.constant_ratio(base, scales, ratio=lambda a, b: a / b**power)
    )
    error = np.abs(design["b"] / scales ** (1 / power) - 1).max()
    accuracy = f"relative error {error:.0e}"
    return Measurement("constant_ratio", f"{settings} settings", seconds, accuracy=accuracy)
