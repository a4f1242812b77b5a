"""The mean response at one point, with an interval, and whether the design reaches that point."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from _simdoe.weights import average
from _simdoe.words import number

from ..core.columns import TooLittleDataError
from ..core.groups import Floats
from ..core.inference import critical
from ..core.points import Points
from ..core.scales import Scale, scale_of
from ..surrogate.fitting import Surrogate, fit_surrogate

_FEW_LEVELS = 10
_MAX_CORNERS = 4096


@dataclass(frozen=True)
class Local:
    """The mean at a point, its interval, and the chance that one value there is negative."""

    value: float
    low: float
    high: float
    negative: float


def place(points: Points, at: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The nearest point within the design's ranges, and why each stray factor is outside it."""
    nearest, reasons, distances = {}, {}, {}
    for name, column in points.factors.items():
        scale, value = scale_of(points.factors, name), at[name]
        if scale.categorical:
            if scale.codes([value])[0] < 0:
                raise ValueError(f"No data set has {name} = {value!r}, only {list(scale.levels)}.")
            nearest[name], unit = value, scale.codes(column)
            here = scale.codes([value])[0]
        else:
            if not isinstance(value, int | float | np.number) or not np.isfinite(value):
                raise ValueError(f"`at` must give a finite number for {name!r}, not {value!r}.")
            low, high = scale.levels[[0, -1]]
            nearest[name] = here = float(np.clip(value, low, high))
            unit = column.to_numpy(dtype=float)
            if not _in_range(scale, float(value)):
                ends = " to ".join(number(end, 6) for end in (low, high))
                reasons[name] = f"{name} = {number(float(value), 6)} is not within {ends}"
        # By ranks, the share of the design that lies between each point and this one.
        ordered = np.sort(unit)
        between = np.searchsorted(ordered, np.maximum(unit, here)) - np.searchsorted(
            ordered, np.minimum(unit, here), "right"
        )
        if scale.categorical:
            between = np.where(unit == here, 0, np.inf)
        elif here in scale.levels and len(scale.levels) <= _FEW_LEVELS:
            between = np.where(unit == here, 0, between + np.sum(unit == here))
        distances[name] = np.maximum(between, 0) / len(unit)
    for a, b in combinations(distances, 2):
        # Were the two independent, this neighbourhood would hold about ten points.
        if np.maximum(distances[a], distances[b]).min() > np.sqrt(10 / len(points)):
            reasons |= (
                dict.fromkeys((a, b), f"no point has {a} and {b} near these values together")
                | reasons
            )
    return nearest, reasons


def _in_range(scale: Scale, value: float) -> bool:
    """A Latin hypercube's outermost points stand for their whole strata."""
    slack = 1 / len(scale.levels) if len(scale.levels) > 2 * _FEW_LEVELS else 0.0
    low, high = scale.from_unit([-slack, 1 + slack]) if slack else scale.levels[[0, -1]]
    return bool(low <= value <= high or np.isclose(value, [low, high], rtol=1e-9, atol=0).any())


def estimate_at(points: Points, at: Mapping[str, Any], level: float, seed: int) -> Local:
    """Interpolate between the levels around `at`, with an interval that spans all of theirs."""
    scales = [scale_of(points.factors, name) for name in points.factors]
    brackets = [_bracket(scale, at[scale.name], points.on_grid) for scale in scales]
    if prod(map(len, brackets)) > _MAX_CORNERS:
        raise TooLittleDataError(
            "The point lies between levels of too many factors. Put some on a level."
        )
    design = np.column_stack([scale.to_unit(points.factors[scale.name]) for scale in scales])
    surface, weights, estimates = None, [], []
    for corner in product(*brackets):
        values = {scale.name: [value] for scale, (value, _) in zip(scales, corner, strict=True)}
        unit = np.concatenate([scale.to_unit(values[scale.name]) for scale in scales])
        rows = (np.abs(design - unit).max(axis=1) < 1e-9)[points.index]
        if points.units.replicated and rows.sum() > 1:
            here = points.take(rows)[0]
            mean = here.cells().mean(here.values)
            low, high = mean.interval(level)[:, 0]
            if (
                mean.pvalue()[0] >= 1 - level
            ):  # a few equal values have no spread, yet prove no sign
                low, high = min(low, 0), max(high, 0)
            local = Local(mean.value[0], low, high, _negative(here.values, here.units.weights))
        else:
            surface = surface or _Surface(fit_surrogate(points, np.random.default_rng(seed)))
            local = surface.at(pd.DataFrame(values), level)
        weights.append(prod(weight for _, weight in corner))
        estimates.append(astuple(local))
    value, low, high, negative = np.transpose(estimates)
    return Local(value @ weights, low.min(), high.max(), negative @ weights)


def _negative(values: Floats, weights: Floats) -> float:
    return average(1 - np.sign(values), weights) / 2


def _bracket(scale: Scale, value: Any, on_grid: bool) -> list[tuple[Any, float]]:
    """The levels on both sides of a value, with their weights, if the factor has few levels."""
    if scale.categorical or not (on_grid or len(scale.levels) <= _FEW_LEVELS):
        return [(value, 1.0)]
    levels, unit = scale.to_unit(scale.levels), scale.to_unit(value)
    above = int(np.searchsorted(levels, unit - 1e-9))
    if levels[above] - unit < 1e-9:
        return [(scale.levels[above], 1.0)]
    weight = float((unit - levels[above - 1]) / (levels[above] - levels[above - 1]))
    return [(scale.levels[above - 1], 1 - weight), (scale.levels[above], weight)]


class _Surface:
    """A surrogate, corrected and given an error by its held-out residuals nearby."""

    def __init__(self, surrogate: Surrogate) -> None:
        self.surrogate, points = surrogate, surrogate.points
        points.require_groups()
        self.residuals = points.values - surrogate.held_out
        self.misses = points.by_point(self.residuals)
        # Distance counts most along the factors that matter.
        self.stretch = np.sqrt(0.05 + surrogate.importance)
        self.coordinates = self._coordinates(points.factors)
        self.tree = KDTree(self.coordinates)

    def _coordinates(self, factors: pd.DataFrame) -> Floats:
        blocks = [
            stretch * basis(factors[basis.scale.name])[1 : None if basis.scale.categorical else 2]
            for basis, stretch in zip(self.surrogate.bases, self.stretch, strict=True)
        ]
        return np.vstack(blocks).T

    def at(self, point: pd.DataFrame, level: float) -> Local:
        points = self.surrogate.points
        count = min(len(points), max(15, int(np.sqrt(len(points)))))
        near = self.tree.query(self._coordinates(point)[0], count)[1]
        misses, predictions = self.misses[near], self.surrogate.predict(point)[:, 0]
        # Noise is independent from point to point, so what neighbours' residuals share is misfit.
        beside = self.tree.query(self.coordinates[near], 2)[1][:, 1]
        misfit = max(np.mean(misses * self.misses[beside]), 0)
        variance = (
            len(predictions) * predictions.var()
            + np.mean(misses**2) / len(set(points.groups[near]))
            + misfit
        )
        value = predictions.mean() + misses.mean()
        rows = np.isin(points.index, near)
        single = value + self.residuals[rows] - misses.mean()
        half = critical(level, count - 1) * np.sqrt(variance)
        return Local(
            value, value - half, value + half, _negative(single, points.units.weights[rows])
        )
