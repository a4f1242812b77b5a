"""From the results of one or several runs to a pooled difference between two methods."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._columns import names, require
from ._groups import first_rows
from ._means import Codes, Floats, group_moments, pooled_variance
from ._paired import Paired, contrast_name
from ._points import design_points
from .meta import MetaAnalysis, pool

_REPLICATES_FOR_OWN_VARIANCE = 10
_TOLERATED_BIAS = 0.25  # in standard errors of the pooled effect


def pool_contrast(
    runs: Any,
    metric: str,
    a: str,
    b: str,
    *,
    factors: str | Iterable[str] | None = None,
    moderators: str | Iterable[str] | None = None,
    across: str | None = None,
    method: str = "REML",
    knapp_hartung: bool = True,
    level: float = 0.95,
    rng: int | np.random.Generator | None = 0,
) -> MetaAnalysis:
    """Meta-analysis of W_AB, the metric of method `a` minus that of method `b`.

    `runs` is a long results table, anything with a `.table`, or a list or dict of these. The
    studies are the design points of one run, or the runs if there are several; `across="points"`
    pools the points of several runs. `moderators` names columns to regress on; across runs, a
    numeric one enters as its mean over the run's design.

    A point's variance is that of its replicates' mean. Where weights from so few or such skewed
    replicates would bias the result, the points share one pooled variance. Without replicates
    they share the held-out error of a surrogate on the `factors` (by default the run's own).
    `.studies["variance_from"]` says which.

    >>> table = pd.DataFrame({"point": np.repeat([1, 2, 3], 4), "replicate": [0, 0, 1, 1] * 3,
    ...     "method": ["ridge", "lasso"] * 6, "mse": [1, 2, 1, 4, 1, 4, 1, 6, 1, 6, 1, 8]})
    >>> pooled = pool_contrast(table, "mse", "lasso", "ridge")
    >>> round(pooled.estimate, 3), round(pooled.tau2, 3)
    (4.0, 3.0)
    """
    runs = _named(runs)
    across = across or ("points" if len(runs) == 1 else "runs")
    if across not in ("points", "runs"):
        raise ValueError(f"across must be 'points' or 'runs', not {across!r}.")
    if a == b:
        raise ValueError(f"Name two different methods, not {a!r} twice.")
    moderators = [] if moderators is None else names(moderators)
    read = {}
    for label, run in runs.items():
        try:
            read[label] = _Run(run, metric, a, b, factors, moderators)
        except ValueError as error:
            raise ValueError(f"{label}: {error}" if len(runs) > 1 else str(error)) from None
    _refuse_shared_datasets(read)
    shared = (0.0, np.inf)
    if across == "runs":
        parts = [run.as_one_study(label) for label, run in read.items()]
    else:
        prefix = "{}: " if len(read) > 1 else ""
        parts = [run.as_points(prefix.format(label), rng) for label, run in read.items()]
        points = sum(run.mean.points for run in read.values())
        variance = sum(run.mean.shared * (run.mean.points / points) ** 2 for run in read.values())
        if variance:
            shared = variance, min(run.shared_df for run in read.values() if run.mean.shared)
    studies, values = (pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True))
    return pool(
        studies,
        values,
        method=method,
        knapp_hartung=knapp_hartung,
        level=level,
        name=contrast_name(a, b),
        shared=shared,
    )


def _named(runs: Any) -> dict[str, Any]:
    if isinstance(runs, pd.DataFrame) or hasattr(runs, "table"):
        runs = [runs]
    if isinstance(runs, list | tuple):
        runs = {f"run {number}": run for number, run in enumerate(runs, start=1)}
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError(
            "runs must be a results table, a run's results, or a list or dict of them."
        )
    return {str(label): run for label, run in runs.items()}


class _Run:
    """One run's differences, summed up by design point."""

    def __init__(
        self,
        run: Any,
        metric: str,
        a: str,
        b: str,
        factors: str | Iterable[str] | None,
        moderators: list[str],
    ) -> None:
        table = run if isinstance(run, pd.DataFrame) else getattr(run, "table", None)
        if not isinstance(table, pd.DataFrame):
            raise ValueError(f"A {type(run).__name__} is no results table, and has no .table.")
        if factors is None:
            factors = [] if run is table else getattr(run, "factors", [])
        self.factors, self.moderators = names(factors), moderators
        require(table, "method")
        for name in (a, b):
            if not (table["method"] == name).any():
                present = list(table["method"].unique())
                raise ValueError(f"There is no method {name!r}. The methods are {present}.")
        paired = Paired.of(table[table["method"].isin([a, b])], metric, self.factors + moderators)
        paired.require_pairs()
        self.values = paired.values[:, [paired.methods.index(a), paired.methods.index(b)]]
        self.differences = self.values[:, 0] - self.values[:, 1]
        self.paired, self.seed = paired, None if run is table else getattr(run, "seed", None)
        self.points: Codes = paired.points
        self.design = paired.datasets.iloc[first_rows(self.points)].reset_index(drop=True)
        self.counts, self.means, self.variances = group_moments(self.differences, self.points)
        self.mean = paired.mean(self.differences)

    @property
    def shared_df(self) -> float:
        """The degrees of freedom of the error that common random numbers add."""
        return self.counts.max() - 1.0 if self.paired.streams is None else self.mean.df

    def marks(self) -> list[tuple[Any, ...]]:
        """What this run would have in common with another only by sharing its random numbers."""
        ids = self.design.get("stream", self.design.get("point", []))
        marks = [("seed", self.seed, stream) for stream in ids if self.seed is not None]
        # Results with many digits, which never repeat within a run, don't match by chance.
        values = pd.DataFrame(self.values).dropna()
        if not values.duplicated().any():
            marks += values[values[0] != values[0].round(8)].itertuples(index=False, name=None)
        return marks

    def as_one_study(self, label: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        study = {"label": label, "effect": self.mean.value, "variance": self.mean.error**2}
        study |= {"datasets": self.counts.sum(), "variance_from": "the run"}
        values = {}
        for name, column in self.design.loc[self.counts > 0, self.moderators].items():
            if column.nunique() > 1 and not pd.api.types.is_numeric_dtype(column):
                raise ValueError(f"{name!r} varies within {label}. Pass across='points'.")
            values[name] = column.mean() if column.nunique() > 1 else column.iloc[0]
        return pd.DataFrame([study]), pd.DataFrame([values])

    def as_points(self, prefix: str, rng: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        if np.sum(self.counts > 0) < 2 and not prefix:
            raise ValueError("The run has one design point, so there is nothing to pool.")
        if self.paired.streams is not None:
            streams = self.design.groupby(self.paired.streams[first_rows(self.points)])
            for name in self.moderators:
                if streams[name].nunique().max() == 1:
                    raise ValueError(
                        f"Points with the same {name!r} share their random numbers, or repeat a "
                        "sampled point, so its slope would look too certain. Pool the rows of one "
                        "point from each such group."
                    )
        variances, source = self._noise(rng)
        if not np.nanmax(np.sqrt(variances)) > 1e-14 * np.nanmax(np.abs(self.values)):
            raise ValueError("The difference has no noise, so the points can't be weighted.")
        labels = pd.Series(prefix, index=self.design.index)
        for position, name in enumerate(self.factors):
            column = self.design[name]
            text = column.map("{:.4g}".format if pd.api.types.is_float_dtype(column) else str)
            labels += f"{', ' if position else ''}{name} = " + text.astype(str)
        if not self.factors:
            labels += "point " + self.design.get("point", self.design.index + 1).astype(str)
        studies = pd.DataFrame(
            {
                "label": labels,
                "effect": self.means,
                "variance": variances / np.maximum(self.counts, 1),
                "datasets": self.counts,
                "variance_from": source,
            }
        )
        return studies, self.design[self.moderators]

    def _noise(self, rng: Any) -> tuple[Floats | float, str]:
        """The variance of one data set's difference at each point, and where it came from."""
        if self._own_variances_are_safe():
            return self.variances, "own replicates"
        if np.mean(self.counts[self.counts > 0] > 1) > 0.5:
            return pooled_variance(self.counts, self.variances), "pooled replicates"
        if not self.factors:
            raise ValueError(
                "Without replicates, the noise at a point is estimated from the factors. "
                "Name them with factors=[...]."
            )
        from ._surrogate import fit_surrogate

        name = "the difference"
        table = self.paired.datasets.assign(**{name: self.differences})
        points = design_points(table, name, self.factors)
        points.require_variation()
        held_out = fit_surrogate(points, np.random.default_rng(rng)).held_out
        error = np.mean((points.values - held_out) ** 2)
        return float(min(error, points.values.var(ddof=1))), "surrogate"

    def _own_variances_are_safe(self) -> bool:
        """Skewed noise ties a point's variance to its mean.

        Weights from R replicates then bias the pool of k points by skewness × √(k/R) of its
        standard error, so that more points make the interval worse.
        """
        used = self.counts > 0
        fewest = self.counts[used].min()
        if fewest < _REPLICATES_FOR_OWN_VARIANCE or not (self.variances[used] > 0).all():
            return False
        scores = (self.differences - self.means[self.points]) / np.sqrt(self.variances[self.points])
        return abs(np.nanmean(scores**3)) * np.sqrt(used.sum() / fewest) < _TOLERATED_BIAS


def _refuse_shared_datasets(runs: dict[str, _Run]) -> None:
    """Runs with one seed draw the same random numbers at the same point."""
    if len(runs) < 2:
        return
    holder: dict[tuple[Any, ...], str] = {}
    for label, run in runs.items():
        for mark in run.marks():
            if holder.setdefault(mark, label) != label:
                raise ValueError(
                    f"{holder[mark]} and {label} share random numbers or data sets, which would "
                    "count twice. Give each run its own seed, or pass only one of them."
                )
