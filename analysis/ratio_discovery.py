"""Which pairs of factors act only through their ratio, or through a power a / b^k?"""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ._columns import names, require
from ._groups import ranks_within
from ._means import Floats, check_level, critical
from ._points import Points, Scale, design_points, scale_of, varying_scales
from ._ratio_models import RICHNESS, PairModels, Richness

VERDICTS = ("ratio", "power", "inconclusive", "keep both", "no joint effect")
_FEWEST_ROWS = 30
_GRID_ROWS = 1000
_SEARCH_ROWS = 600
_MOST_COLUMNS = 300
_MOST_PAIRS = 200
_LEAST_PART = 0.002  # of the pair's effect; less may be the splines' own error


def discover_ratios(
    table: pd.DataFrame,
    response: str,
    factors: str | Iterable[str],
    *,
    pairs: Iterable[tuple[str, str]] | None = None,
    margin: float = 0.05,
    level: float = 0.95,
    rng: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Rank pairs of positive factors by what is lost when only their ratio is kept.

    `share` is the part of the response's variance that a pair explains beyond the other factors.
    `loss` is the part of that which a/b alone misses, and `power_loss` the part that the best
    a/b^k misses; k is `exponent`, and is negative for a product. The `verdict` is

    - `ratio` or `power` if the upper limit of that loss is below `margin`, and then `pilot`
      describes the study that would confirm it;
    - `keep both` if even the best power loses more than `margin`;
    - `no joint effect` unless each of the two factors is shown to matter;
    - `inconclusive` otherwise.

    The earlier factor is the numerator, unless `pairs` lists (numerator, denominator).

    >>> draw = np.random.default_rng(1)
    >>> table = pd.DataFrame(draw.uniform(1, 10, (400, 3)), columns=["a", "b", "c"])
    >>> table["y"] = np.log(table["a"] / table["b"]) + draw.normal(0, 0.1, 400)
    >>> discover_ratios(table, "y", ["a", "b", "c"], rng=1).loc[0, ["ratio", "verdict"]].tolist()
    ['a/b', 'ratio']
    """
    check_level(level)
    if not 0 < margin < 1:
        raise ValueError(f"margin is a share of a pair's effect, between 0 and 1, not {margin!r}.")
    generator = np.random.default_rng(rng)
    points = design_points(table, response, factors).independent(generator, _FEWEST_ROWS)
    points.require_variation()
    scales = {scale.name: scale for scale in varying_scales(points.factors)}
    candidates = _candidates(scales, pairs)
    design, values = _independent_rows(points)
    sample = generator.permutation(len(values))[:_SEARCH_ROWS]
    rows = []
    for a, b in candidates:
        others = [scale for name, scale in scales.items() if name not in (a, b)]
        row = _assess(design, values, (a, b), others, sample, margin, level, len(candidates))
        row["pilot"] = _describe_pilot(design, row) if row["verdict"] in VERDICTS[:2] else None
        rows.append(row)
    ranked = pd.DataFrame(rows).astype({"pilot": "str"})
    order = np.lexsort((-ranked["share"], ranked["loss"], ranked["verdict"].map(VERDICTS.index)))
    return ranked.iloc[order].reset_index(drop=True)


def confirming_pilot(
    table: pd.DataFrame,
    numerator: str,
    denominator: str,
    factors: str | Iterable[str] = (),
    *,
    exponent: float = 1.0,
    settings: int = 5,
) -> pd.DataFrame:
    """A design that holds numerator / denominator^exponent constant while both change.

    The settings pass through the middle of the two ranges on the log scale, and go as far as the
    ranges allow. Whole-number factors are rounded. The other `factors` stay at a middle value.

    >>> ranges = pd.DataFrame({"p": [100, 1600], "n": [50, 800]})
    >>> confirming_pilot(ranges, "p", "n", settings=3).to_numpy().tolist()
    [[100, 50], [400, 200], [1600, 800]]
    """
    require(table, [numerator, denominator, *names(factors)])
    if settings < 2 or not np.isfinite(exponent) or exponent == 0:
        raise ValueError("A pilot needs at least 2 settings, and a finite exponent other than 0.")
    parts = [scale_of(table[name]) for name in (numerator, denominator)]
    for scale in parts:
        if scale.categorical or len(scale.levels) < 2 or scale.levels[0] <= 0:
            raise ValueError(f"{scale.name!r} must be a positive number that varies.")
    ends = np.log([scale.levels[[0, -1]] for scale in parts])
    slopes = np.array([exponent, 1.0])
    reach = np.min(np.ptp(ends, axis=1) / 2 / np.abs(slopes))
    values = np.exp(ends.mean(axis=1) + np.outer(np.linspace(-reach, reach, settings), slopes))
    whole = [pd.api.types.is_integer_dtype(table[scale.name]) for scale in parts]
    if any(whole):
        # The part that is rounded first sets the other, so that rounding moves the ratio least.
        first = int(np.argmin(np.where(whole, values.min(axis=0), np.inf)))
        rounded = _round_inward(values[:, first])
        values *= (rounded / values[:, first])[:, None] ** (slopes / slopes[first])
    pilot = pd.DataFrame(
        {
            scale.name: column.round().astype(int)
            if integer
            else [float(f"{x:.12g}") for x in column]
            for scale, column, integer in zip(parts, values.T, whole, strict=True)
        }
    )
    for name in names(factors):
        if name not in pilot:
            ordered = table[name].dropna().sort_values()
            pilot[name] = ordered.iloc[len(ordered) // 2]
    return pilot.drop_duplicates(ignore_index=True)


def _round_inward(values: Floats) -> Floats:
    """Whole numbers within the values' range, or the two around it if it holds fewer than two."""
    low, high = np.ceil(values.min() - 1e-9), np.floor(values.max() + 1e-9)
    if high > low:
        return np.clip(values.round(), low, high)
    low = np.floor(values.min() + 1e-9)
    return np.linspace(low, low + 1, len(values)).round()


def _candidates(
    scales: dict[str, Scale], pairs: Iterable[tuple[str, str]] | None
) -> list[tuple[str, str]]:
    usable = [
        name
        for name, scale in scales.items()
        if not scale.categorical and scale.levels[0] > 0 and len(scale.levels) >= 3
    ]
    candidates = list(combinations(usable, 2) if pairs is None else pairs)
    if not candidates or any(len(set(pair) & set(usable)) != 2 for pair in candidates):
        raise ValueError(
            "A ratio needs two factors that are positive numbers and take at least three values. "
            f"Here those are: {', '.join(map(str, usable)) or 'none'}."
        )
    if len(candidates) > _MOST_PAIRS:
        raise ValueError(
            f"{len(candidates)} pairs are over the limit of {_MOST_PAIRS}. Use pairs=."
        )
    return candidates


def _independent_rows(points: Points) -> tuple[pd.DataFrame, Floats]:
    """Each point's mean; on a replicated grid, the means of a few batches of its replicates."""
    batches = -(-_GRID_ROWS // len(points)) if points.on_grid else 1
    batch = ranks_within(points.index, points.replicates) % batches
    means = pd.Series(points.values).groupby(points.index * batches + batch).mean()
    if len(means) < _FEWEST_ROWS:
        raise ValueError(
            f"Looking for ratios takes at least {_FEWEST_ROWS} design points with their own "
            f"random numbers, or a factorial with as many data sets; there are {len(means)}."
        )
    if np.ptp(means) == 0:
        raise ValueError(f"{points.response!r} has the same mean at every point.")
    values = (means - means.mean()) / means.std()
    return points.factors.iloc[means.index // batches], values.to_numpy()


def _richness(rows: int, others: list[Scale]) -> Richness:
    for richness in RICHNESS:
        if richness.columns(others) <= min(0.6 * rows, _MOST_COLUMNS):
            return richness
    raise ValueError(f"{rows} points are too few to look for ratios among so many factors.")


def _assess(
    design: pd.DataFrame,
    values: Floats,
    pair: tuple[str, str],
    others: list[Scale],
    sample: np.ndarray,
    margin: float,
    level: float,
    tests: int,
) -> dict[str, Any]:
    logs = np.log(design[list(pair)].to_numpy(dtype=float))
    sds = logs.std(axis=0)
    u, v = ((logs - logs.mean(axis=0)) / sds).T
    richness = _richness(len(values), others)
    models = rough = PairModels(values, (u, v), design, others, richness)
    if len(sample) < len(values):
        plain = _richness(len(sample) // 2, others)
        rough = PairModels(
            values[sample], (u[sample], v[sample]), design.iloc[sample], others, plain
        )
    angle = rough.search()
    ratio_angle = float(np.arctan2(sds[1], sds[0]))

    neither, ratio, power = models.without(), models.through(ratio_angle), models.through(angle)
    both = models.with_both([ratio_angle, angle])
    effect = neither - both
    row: dict[str, Any] = {"numerator": pair[0], "denominator": pair[1], "ratio": _name(*pair, 1)}
    row |= {"verdict": "no joint effect", "share": max(effect.mean(), 0.0)}
    for name in ("loss", "exponent", "power_loss"):
        row |= _with_limits(name, [np.nan] * 3)

    def gains(worse: Floats, better: Floats) -> bool:
        gain = worse - better
        error = gain.std(ddof=1) / np.sqrt(len(gain))
        floor = max(_LEAST_PART * effect.mean(), 1e-9)
        return gain.mean() > max(-special.ndtri((1 - level) / tests) * error, floor)

    if not (gains(neither, both) or gains(neither, power)):
        return row
    alone = models.through(0.0), models.through(np.pi / 2)
    if not all(gains(part, power) or gains(part, both) for part in alone):
        return row

    angle, error, df = models.estimate(angle)
    power, both = models.through(angle), models.with_both([ratio_angle, angle])
    effect = neither - both
    power = min(power, ratio, key=np.sum)
    row |= _with_limits("loss", _fieller(ratio - both, effect, level))
    row |= _with_limits("power_loss", _fieller(power - both, effect, level))
    half = critical(level, df) * error
    row |= _with_limits("exponent", sds[0] / sds[1] * _tangents(angle, half))
    # Where one factor has by far the wider range, the ratio is little more than that factor.
    if row["loss_high"] < margin and all(gains(part, ratio) for part in alone):
        return row | {"verdict": "ratio"}
    if row["power_loss_high"] < margin:
        return row | {"verdict": "power"}
    return row | {"verdict": "keep both" if row["power_loss_low"] > margin else "inconclusive"}


def _with_limits(name: str, values: Iterable[float]) -> dict[str, float]:
    return dict(zip([name, f"{name}_low", f"{name}_high"], values, strict=True))


def _fieller(top: Floats, bottom: Floats, level: float) -> Floats:
    """The ratio of two paired means and Fieller's limits, all clipped to [0, 1]."""
    means = np.array([top.mean(), bottom.mean()])
    slack = critical(level) ** 2 * np.cov(top, bottom) / len(top)
    (constant, linear), (_, square) = np.outer(means, means) - slack
    if square <= 0 or means[1] <= 0:
        return np.array([np.clip(means[0] / means[1], 0, 1) if means[1] > 0 else 1.0, 0.0, 1.0])
    half = np.sqrt(max(linear**2 - constant * square, 0))
    return np.clip([means[0] / means[1], (linear - half) / square, (linear + half) / square], 0, 1)


def _tangents(angle: float, half: float) -> Floats:
    """Of an angle and its limits; infinite where a limit passes the vertical."""
    angles = (angle + np.pi / 2) % np.pi - np.pi / 2 + np.array([0, -half, half])
    finite = np.clip(angles, -np.pi / 2, np.pi / 2)
    return np.where(angles == finite, np.tan(finite), np.copysign(np.inf, angles))


def _name(a: str, b: str, k: float) -> str:
    a, b = (f"({part})" if set(str(part)) & set("/·^") else part for part in (a, b))
    return f"{a}{'/' if k > 0 else '·'}{b}" + (f"^{abs(k):g}" if abs(k) != 1 else "")


def _describe_pilot(design: pd.DataFrame, row: dict[str, Any]) -> str:
    a, b = row["numerator"], row["denominator"]
    k = 1.0 if row["verdict"] == "ratio" else float(f"{row['exponent']:.2g}")
    pilot = confirming_pilot(design, a, b, exponent=k)
    settings = ", ".join(
        "({}, {})".format(*(x if isinstance(x, int) else f"{x:.4g}" for x in setting))
        for setting in pilot.itertuples(index=False)
    )
    return f"To confirm {_name(a, b, k)}, run a ratio pilot at ({a}, {b}) = {settings}."
