"""The mean response in bins of one factor or of two, and maps of where each method wins."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import ndimage

from ._columns import names, require
from ._means import Codes, Floats, check_level, critical
from ._points import Points, bin_factor, design_points, varying_scales
from ._sides import UNDECIDED, sides

# Fewer values than this may miss a skewed response's tail, and so understate its spread.
_TRUSTED_DF = 100


def main_effects(
    table: pd.DataFrame,
    response: str,
    factors: str | Iterable[str],
    *,
    bins: int = 10,
    log: str | Iterable[str] | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The mean response in equal-width bins of each factor, with its interval and quartiles.

    A factor with at most `bins` values gets a bin for each. `log` names the factors to bin on a
    log scale; by default, those whose values lie more evenly on it. Every point counts once in
    `mean`. Its error comes from the replicates in a replicated full factorial, and otherwise from
    the spread between points.

    >>> table = pd.DataFrame({"n": [10, 10, 20, 20], "mse": [3.0, 5.0, 1.0, 2.0]})
    >>> main_effects(table, "mse", ["n"])[["factor", "label", "mean", "se"]]
      factor label  mean   se
    0      n    10   4.0  1.0
    1      n    20   1.5  0.5
    """
    check_level(level)
    points = design_points(table, response, factors)
    logged = None if log is None else names(log)
    require(points.factors, logged or [])
    frames = []
    for name in (scale.name for scale in varying_scales(points.factors)):
        on_log = None if logged is None else name in logged
        which, described = bin_factor(points.factors[name], bins, log=on_log)
        quartiles = (
            pd.Series(points.values).groupby(which[points.index]).quantile([0.25, 0.5, 0.75])
        )
        frame = pd.concat(
            [
                described,
                _with_interval(_cell_means(points, which, len(described)), level),
                quartiles.unstack().set_axis(["q25", "median", "q75"], axis=1),
            ],
            axis=1,
        )
        frames.append(_labelled(frame.reset_index(names="bin"), response=response, factor=name))
    return pd.concat(frames, ignore_index=True)


def interaction_effects(
    table: pd.DataFrame,
    response: str,
    factors: Iterable[str],
    *,
    pair: Sequence[str] | None = None,
    bins: int = 10,
    lines: int = 3,
    level: float = 0.95,
) -> pd.DataFrame:
    """The mean response over `bins` of one factor, for each of a few ranges of another.

    `pair` is (x, y), by default the first two factors that vary. y is cut into `lines` ranges,
    unless it has six values or fewer. Lines that are not parallel show an interaction.

    >>> table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0.0, 0.0, 0.0, 5.0]})
    >>> interaction_effects(table, "y", ["a", "b"])["mean"].tolist()
    [0.0, 0.0, 0.0, 5.0]
    """
    check_level(level)
    points = design_points(table, response, factors)
    x, y = _pair(points, pair)
    lines = max(lines, 6) if points.factors[y].nunique() <= 6 else lines
    return _with_interval(_crossed(points, {x: bins, y: lines}), level)


def winner_map(
    table: pd.DataFrame,
    response: str,
    factors: Iterable[str],
    *,
    pair: Sequence[str] | None = None,
    bins: int | None = None,
    higher_is_better: bool = False,
    methods: Sequence[str] | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The mean of W_AB in each cell of a grid over two factors, and the winner there.

    The intervals hold for all cells at once (Bonferroni), and `winner` is "undecided" where one
    includes 0. The other factors are averaged over. `methods` is (A, B), by default read from a
    response named "A − B". By default a cell holds about 16 points or more, up to 10 × 10 cells.

    >>> rng = np.random.default_rng(0)
    >>> table = pd.DataFrame({"a": np.repeat([-1, 0, 1], 40), "b": np.tile([0, 1], 60)})
    >>> table["lasso − ridge"] = rng.normal(table["a"], 0.2)
    >>> winner_map(table, "lasso − ridge", ["a", "b"])["winner"].tolist()
    ['lasso', 'lasso', 'undecided', 'undecided', 'ridge', 'ridge']
    """
    check_level(level)
    points = design_points(table, response, factors)
    winners = sides(response, methods, higher_is_better)
    x, y = _pair(points, pair)
    fitting = int(np.clip(np.sqrt(len(points) / 16), 2, 10))
    levels = points.factors.nunique()
    sizes = {
        name: bins or (10 if points.on_grid or levels[name] <= 10 else fitting) for name in (x, y)
    }
    cells = _crossed(points, sizes)
    cells["se"] = _cautious_errors(cells)
    tested = int(cells["se"].notna().sum())
    if not tested:
        raise ValueError(f"No cell over {x!r} and {y!r} has two values, so none can be decided.")
    # Equal values have no spread, and then only their number is evidence, as in a sign test.
    credible = (cells["se"] > 1e-12 * cells["mean"].abs()) | (
        0.5 ** cells["df"] < (1 - level) / tested
    )
    cells = _with_interval(cells, 1 - (1 - level) / tested)
    cells["sign"] = ((cells["low"] > 0).astype(int) - (cells["high"] < 0)) * credible
    cells["winner"] = cells["sign"].map({**winners, 0: UNDECIDED})
    return cells


def _pair(points: Points, pair: Sequence[str] | None) -> Sequence[str]:
    varying = [scale.name for scale in varying_scales(points.factors)]
    if len(varying) < 2:
        raise ValueError(f"This needs two factors that vary, and only {varying[0]!r} does.")
    if pair is None:
        return varying[:2]
    if len(names(pair)) != 2 or len(set(pair) & set(varying)) != 2:
        raise ValueError(f"pair must name two of the factors that vary, {varying}, not {pair!r}.")
    return pair


def _crossed(points: Points, bins: dict[str, int]) -> pd.DataFrame:
    """A row for each pair of bins of two factors, the second running fastest."""
    which, axes = [], []
    for prefix, (name, count) in zip(("x_", "y_"), bins.items(), strict=True):
        codes, described = bin_factor(points.factors[name], count)
        which.append(codes)
        axes.append(_labelled(described.reset_index(names="bin"), factor=name).add_prefix(prefix))
    cells = axes[0].merge(axes[1], how="cross")
    means = _cell_means(points, which[0] * len(axes[1]) + which[1], len(cells))
    return _labelled(pd.concat([cells, means], axis=1), response=points.response)


def _cell_means(points: Points, cell: Codes, size: int) -> pd.DataFrame:
    found = {}
    for code, rows in pd.Series(points.values).groupby(cell[points.index]).indices.items():
        mean = points.mean_of(rows)
        found[code] = (mean.points, len(rows), mean.value, mean.error, mean.df)
    frame = pd.DataFrame.from_dict(
        found, orient="index", columns=["points", "rows", "mean", "se", "df"]
    )
    return (
        frame.reindex(range(size))
        .fillna({"points": 0, "rows": 0})
        .astype({"points": int, "rows": int})
    )


def _cautious_errors(cells: pd.DataFrame) -> Floats:
    """Errors for which a small cell is taken to vary at least as much as the cells around it."""
    shape = (cells["x_bin"].nunique(), cells["y_bin"].nunique())
    variance = (cells["se"] ** 2 * cells["points"]).to_numpy().reshape(shape)
    around = ndimage.generic_filter(
        variance, _median_of_present, size=3, mode="constant", cval=np.nan
    )
    # A cell that is far quieter than its neighbours really is quieter.
    floor = np.sqrt(np.minimum(around, 4 * variance).ravel() / cells["points"].clip(lower=1))
    return np.where(cells["df"] < _TRUSTED_DF, np.maximum(cells["se"], floor), cells["se"])


def _median_of_present(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else np.nan


def _with_interval(cells: pd.DataFrame, level: float) -> pd.DataFrame:
    half = critical(level, cells["df"]) * cells["se"]
    return cells.drop(columns="df").assign(low=cells["mean"] - half, high=cells["mean"] + half)


def _labelled(frame: pd.DataFrame, **labels: str) -> pd.DataFrame:
    return frame.assign(**labels)[[*labels, *frame.columns]]
