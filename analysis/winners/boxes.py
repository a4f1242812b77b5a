"""The search for a box of factor values in which a response is positive."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from _simdoe.words import number, roundest

from ..core.groups import Codes, Floats, Mask
from ..core.points import Points
from ..core.scales import Scale

Condition = tuple[str, str, Any]  # a factor, a relation, and a number or a tuple of labels
Box = dict[int, Mask]  # for each restricted factor, the slices that it allows

_RELATIONS = {
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
    "in": pd.Series.isin,
}
_MAX_FACTORS = 3
_MIN_VALUES = 5
_SLICES = 100
# A box maximises sum / count^power, so it stops where the response falls to that part of its
# mean inside. Zero would find the change of sign itself, but wander where the methods tie.
_POWER = 0.2
_PROMISING = 2.5  # the t value that makes a box worth scoring
_NEEDED = 4.0  # the t value by which a bound must separate the box from what it cuts off


@dataclass(frozen=True)
class Cuts:
    """A factor in slices: its own levels if they are few, else between round numbers."""

    scale: Scale
    edges: Floats | None
    codes: Codes  # the slice of each design point

    @classmethod
    def of(cls, scale: Scale, factors: pd.DataFrame) -> Self:
        column = factors[scale.name]
        if (
            scale.categorical
            or (len(scale.levels) <= _SLICES and len(scale.levels) < len(column))
            or len(scale.levels) <= 10
        ):
            return cls(scale, None, scale.codes(column))
        marks = scale.from_unit(np.linspace(0, 1, _SLICES + 1))
        digits = np.rint(-np.log10(np.diff(marks))).astype(int)[1:]
        edges = np.unique(
            [round(float(at), int(kept)) for at, kept in zip(marks[1:-1], digits, strict=True)]
        )
        return cls(scale, edges, np.searchsorted(edges, column.to_numpy(dtype=float)))

    def __len__(self) -> int:
        return len(self.scale.levels) if self.edges is None else len(self.edges) + 1

    def conditions(self, allowed: Mask) -> list[Condition]:
        name, levels = self.scale.name, self.scale.levels
        if self.scale.categorical:
            return [(name, "in", tuple(levels[allowed]))]
        first, last = np.flatnonzero(allowed)[[0, -1]]
        if self.edges is None:
            padded = np.concatenate([[-np.inf], levels, [np.inf]])
            low, high = -roundest(-levels[first], -padded[first]), roundest(*padded[last + 1 :][:2])
            bounds = [(name, "≥", low + 0.0), (name, "≤", high)]
        else:
            edges = np.concatenate([[-np.inf], self.edges, [np.inf]])
            bounds = [(name, ">", float(edges[first])), (name, "≤", float(edges[last + 1]))]
        return [bound for bound, end in zip(bounds, allowed[[0, -1]], strict=True) if not end]


def holds(conditions: Iterable[Condition], factors: pd.DataFrame) -> Mask:
    """Which points meet every condition."""
    inside = np.ones(len(factors), dtype=bool)
    for factor, relation, value in conditions:
        inside &= _RELATIONS[relation](factors[factor], value).to_numpy(dtype=bool)
    return inside


def in_words(conditions: tuple[Condition, ...]) -> str:
    parts: dict[str, str] = {}
    for factor, relation, value in conditions:
        if relation == "in":
            parts[factor] = f"{factor} is {' or '.join(map(str, value))}"
        elif factor in parts:  # a lower bound came first
            _, lower, bound = next(each for each in conditions if each[0] == factor)
            below = "<" if lower == ">" else "≤"
            between = f"{number(bound, 12)} {below} {factor} {relation} {number(value, 12)}"
            parts[factor] = f"{factor} = {number(value, 12)}" if bound == value else between
        else:
            parts[factor] = f"{factor} {relation} {number(value, 12)}"
    return " and ".join(parts.values())


class Boxes:
    """Searches among some rows: each one if the scenarios are fixed, else their points' means."""

    def __init__(self, points: Points, rows: Mask) -> None:
        self.points, self.rows = points, rows
        self.cuts = [Cuts.of(scale, points.factors) for scale in points.scales]
        self.train, kept = points.take(rows)
        self.point = kept[self.train.index] if points.fixed else kept
        self.codes = np.array([cut.codes[self.point] for cut in self.cuts])

    def best(self, values: Floats, left: Mask) -> tuple[Condition, ...] | None:
        """Where values, given by row, are positive, among the points that are `left`."""
        values = values[self.rows] if self.points.fixed else self.train.by_point(values[self.rows])
        chosen = left[self.point]
        return _best_box(self.cuts, self.codes[:, chosen], values[chosen])


def _best_box(cuts: list[Cuts], codes: Codes, values: Floats) -> tuple[Condition, ...] | None:
    """The best box's conditions, or None if none is promising. `codes` is factors × values."""
    if len(values) < _MIN_VALUES:
        return None
    search = _Search(cuts, codes, values)
    box = search.grow(search.core())
    if not _is_positive(values[search.inside(box)], _PROMISING):
        return None
    return tuple(bound for factor in sorted(box) for bound in cuts[factor].conditions(box[factor]))


def _is_positive(values: Floats, t: float) -> bool:
    return len(values) > 1 and values.sum() > t * np.sqrt(len(values) * values.var())


@dataclass(frozen=True)
class _Search:
    cuts: list[Cuts]
    codes: Codes
    values: Floats

    def inside(self, box: Box, *, ignoring: int = -1) -> Mask:
        inside = np.ones(len(self.values), dtype=bool)
        for factor in box.keys() - {ignoring}:
            inside &= box[factor][self.codes[factor]]
        return inside

    def core(self) -> Box:
        """The box that stands highest above the average, where a small region shows first."""
        centred = self.values - self.values.mean()
        alone = [self._best_range({}, factor, centred, 0.5) for factor in range(len(self.cuts))]
        starts = sorted(range(len(alone)), key=lambda factor: -alone[factor][0])[:4]
        boxes = [self._climb({factor: alone[factor][1]}, centred, 0.5) for factor in starts]
        insides = [centred[self.inside(box)] for box in boxes]
        return self._prune(boxes[np.argmax([each.sum() / np.sqrt(len(each)) for each in insides])])

    def grow(self, core: Box) -> Box:
        """Move the bounds to where the values change sign, if the data show such a place."""
        grown = self._prune(self._climb(core, self.values, _POWER))
        before, after = self.inside(core), self.inside(grown)
        gain = np.concatenate([self.values[after & ~before], -self.values[before & ~after]])
        return grown if _is_positive(gain, _NEEDED) else core

    def _climb(self, box: Box, values: Floats, power: float) -> Box:
        """Change one factor's range at a time, for as long as that raises the score."""
        best = -np.inf
        while True:
            box = {factor: allowed for factor, allowed in box.items() if not allowed.all()}
            free = range(len(self.cuts)) if len(box) < _MAX_FACTORS else box
            moves = {factor: self._best_range(box, factor, values, power) for factor in free}
            factor = max(moves, key=lambda at: moves[at][0])
            if moves[factor][0] <= best + 1e-9 * abs(moves[factor][0]) or not np.isfinite(
                moves[factor][0]
            ):
                return box
            best, box[factor] = moves[factor]

    def _best_range(
        self, box: Box, factor: int, values: Floats, power: float
    ) -> tuple[float, Mask]:
        """The best run of one factor's slices, given the others' ranges."""
        rows, size = self.inside(box, ignoring=factor), len(self.cuts[factor])
        codes = self.codes[factor][rows]
        sums, counts = np.bincount(codes, values[rows], size), np.bincount(codes, minlength=size)
        order = np.arange(size)
        if self.cuts[factor].scale.categorical:
            order = np.argsort(np.where(counts > 0, sums / np.maximum(counts, 1), -np.inf))
        sums, counts = (np.append(0, each[order].cumsum()) for each in (sums, counts))
        held = counts - counts[:, None]
        scores = np.where(
            held >= _MIN_VALUES, (sums - sums[:, None]) / np.maximum(held, 1) ** power, -np.inf
        )
        # Empty slices make ties. An open end wins them, and otherwise the middle of the gap.
        firsts, ends = np.nonzero(scores == scores.max())
        firsts, ends = (np.unique(at[counts[at] == counts[at[0]]]) for at in (firsts, ends))
        first = 0 if firsts[0] == 0 else firsts[len(firsts) // 2]
        end = size if ends[-1] == size else ends[len(ends) // 2]
        allowed = np.zeros(size, dtype=bool)
        allowed[order[first:end]] = True
        return scores.max(), allowed

    def _prune(self, box: Box) -> Box:
        """Lift, weakest first, each bound that cuts off values much like those inside."""
        while box:
            inside = self.inside(box)
            wider = [
                {**box, factor: allowed}
                for factor in box
                for allowed in self._lifted(factor, box[factor])
            ]
            gaps = [self._gap(inside, self.inside(each) & ~inside) for each in wider]
            if min(gaps) >= _NEEDED:
                break
            box = {
                at: allowed for at, allowed in wider[np.argmin(gaps)].items() if not allowed.all()
            }
        return box

    def _lifted(self, factor: int, allowed: Mask) -> list[Mask]:
        if self.cuts[factor].scale.categorical:
            return [np.ones_like(allowed)]
        ends = [np.maximum.accumulate(allowed), np.maximum.accumulate(allowed[::-1])[::-1]]
        return [each for each in ends if (each != allowed).any()]

    def _gap(self, inside: Mask, cut_off: Mask) -> float:
        """The two-sample t value by which the values inside exceed those cut off."""
        a, b = self.values[inside], self.values[cut_off]
        if not len(a) or not len(b):
            return 0.0
        pooled = (len(a) * a.var() + len(b) * b.var()) / max(len(a) + len(b) - 2, 1)
        error = np.sqrt(pooled * (1 / len(a) + 1 / len(b)))
        return (a.mean() - b.mean()) / max(error, 1e-12 * abs(a.mean()), 1e-300)
