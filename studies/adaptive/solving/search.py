"""The search for one root. It takes arrays, and knows nothing of studies or workers."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from .cells import Cells
from .curve import Curve, Root, local_curve
from .scale import Floats, Scale
from .shape import Crossing, crossing, reversal

FOUND = "found"
OPEN_ENDED = "open-ended"
UNDECIDED = "undecided"
ALWAYS_ABOVE = "always above the target"
ALWAYS_BELOW = "always below the target"
NOT_MONOTONE = "not monotone"
NO_VALUES = "too few values"

SMALLEST_BUDGET = 100
_GRID = 8
_FIRST_SHARE = 0.08
_SHARES = (2, 3, 5, 9, 14, 18, 20, 21)  # small while the root is rough
ROUNDS = 1 + len(_SHARES)
_REACH = 5.5  # from the root to the next points, in final standard errors
_WIDEST = 0.25
_CORE = 0.7  # the share of a search's values that its curve never drops
_SUSPECT, _CERTAIN = 1.6, 3.0  # the z of the limits that show a reversal
_SHOWN = 2.5  # the z at which cells lie beyond the target
_ON_DOUBTS = 0.3  # of a round

Wishes = dict[float, int]  # data sets at each value
Shares = list[tuple[float, float]]  # values, each with its weight in a round


@dataclass(frozen=True)
class Answer:
    """`at`, `low`, `high` and `se` are on the scale's unit interval."""

    status: str
    at: float = math.nan
    low: float = math.nan
    high: float = math.nan
    se: float = math.nan
    sign: int = 0
    curve: Curve | None = field(default=None, repr=False)


class Search:
    """Simulate `wishes`, give `update` all values so far, and repeat while there are wishes."""

    def __init__(
        self,
        scale: Scale,
        target: float,
        budget: int,
        *,
        quantile: float | None = None,
        level: float = 0.95,
    ) -> None:
        self.scale = scale
        self.target = target
        self.budget = budget
        self.quantile = quantile
        self.level = level
        self.grid = scale.over.grid(_GRID).to_numpy(dtype=float)
        each = max(4, round(_FIRST_SHARE * budget / len(self.grid)))
        self.wishes: Wishes = dict.fromkeys(self.grid.tolist(), each)
        self.answer = Answer(UNDECIDED)
        self.cells: Cells | None = None
        self.spent = 0
        self._shares = list(_SHARES)

    def update(self, x: Floats, y: Floats) -> None:
        """Take the values `y` at `x`, with NaN for those missing. Other searches' may be there."""
        self.spent += sum(self.wishes.values())
        usable = np.isfinite(y) if self.quantile is None else ~np.isnan(y)
        before = self.answer.status
        if usable.any() and np.ptp(x[usable]):
            self.cells = Cells(x[usable], y[usable], self.scale, self.target, self.quantile)
            self.answer, weights = self._judge(self.cells, self.spent * usable.mean())
        else:
            self.answer, weights = Answer(NO_VALUES), self._evenly(self.grid)
        # A refusal ends the search only when a round that was spent on it confirms it.
        is_refused = self.answer.status in (ALWAYS_ABOVE, ALWAYS_BELOW, NOT_MONOTONE, NO_VALUES)
        is_over = not self._shares or (is_refused and before == self.answer.status)
        self.wishes = {} if is_over else _shared_out(self._next_size(), weights)

    def _next_size(self) -> int:
        total = sum(self._shares)
        return round((self.budget - self.spent) * self._shares.pop(0) / total)

    def _judge(self, cells: Cells, values: float) -> tuple[Answer, Shares]:
        """The answer so far, and the shares of the next round."""
        doubts = reversal(cells, _SUSPECT)
        if doubts and (turning := reversal(cells, _CERTAIN)):
            return Answer(NOT_MONOTONE), self._evenly(cells.x[turning])
        tail = (1 + self.level) / 2
        z = float(
            special.ndtri(tail) if cells.is_rate else special.stdtrit(max(values / 2, 1), tail)
        )
        found = crossing(cells, max(z + 1, _CERTAIN))
        curve = local_curve(cells, self.scale, found, _CORE * values)
        root = curve.root(z)
        if root and not (
            found.low <= root.at <= found.high and curve.parameters[1] * found.sign > 0
        ):
            root = None
        if root and root.high - root.low > 2 * (found.high - found.low):
            root = None
        answer = _answer(cells, found, root, curve, is_last=not self._shares)
        if answer.status in (ALWAYS_ABOVE, ALWAYS_BELOW):
            # Look between the first round's values too, for a peak that they missed.
            between = (self.grid[1:] + self.grid[:-1]) / 2
            between = self.scale.rounded(between, np.diff(self.grid).min() / 2)
            end = cells.x[0 if found.guess < cells.unit.mean() else -1]
            weights = [(end, 0.5), *self._evenly(between, 0.5)]
        elif root:
            reach = min(max(_REACH * root.noise / math.sqrt(self.budget), root.se), _WIDEST)
            weights = self._around(cells, root.at, reach)
            is_far = np.abs(cells.unit - root.at) > 2 * reach
            doubts = [*doubts, *np.flatnonzero(found.wrong_side & is_far)]
        else:
            weights = self._within(cells, found)
        if doubts:
            weights += self._evenly(cells.x[doubts], _ON_DOUBTS / (1 - _ON_DOUBTS))
        return answer, weights

    def _around(self, cells: Cells, at: float, reach: float) -> Shares:
        """Two values, one on each side of the root, whose weighted mean is the root."""
        first, last = cells.unit[[0, -1]]
        at = min(max(at, first), last)
        low, root, high = self.scale.value(np.clip([at - reach, at, at + reach], first, last))
        if self.scale.is_whole:
            below = min(math.floor(root + 1e-9), cells.x[-1] - 1)
            low, high = min(low, below), max(high, below + 1)
        pair = self.scale.rounded(np.array([low, high]), (high - low) / 2)
        left, right = self.scale.unit(pair)
        upper = min(max((at - left) / (right - left), 0.15), 0.85) if right > left else 0.5
        return [(pair[0], 1 - upper), (pair[1], upper)]

    def _within(self, cells: Cells, found: Crossing) -> Shares:
        """With no curve to go by, values across the bracket, and any end that it leaves open."""
        ends = np.clip([found.low, found.high], *cells.unit[[0, -1]])
        values = self.scale.value(np.linspace(ends[0], ends[1], 6))
        values = self.scale.rounded(values, np.diff(values).min())
        is_open = np.isinf([found.low, found.high])
        return self._evenly(values[1:-1]) + [(end, 0.5) for end in values[[0, -1]][is_open]]

    @staticmethod
    def _evenly(values: Floats, total: float = 1.0) -> Shares:
        return [(value, total / len(values)) for value in values]


def _answer(
    cells: Cells, found: Crossing, root: Root | None, curve: Curve, *, is_last: bool
) -> Answer:
    first, last = cells.unit[[0, -1]]
    at, low, high, se = root[:4] if root else (found.guess, found.low, found.high, math.nan)
    if root:
        is_inside = first <= at <= last
        # Before the last round, repeated looks at this interval would refuse too often.
        is_outside = is_last and (low > last or high < first)
    else:
        is_inside = 0 < found.gap < len(cells.x)
        is_outside = False
    if is_outside or found.low == last or found.high == first:
        is_later = at > (first + last) / 2
        return Answer(ALWAYS_BELOW if is_later == (found.sign > 0) else ALWAYS_ABOVE)
    if not is_inside:
        return Answer(UNDECIDED)
    return bounded(Answer(FOUND, at, low, high, se, found.sign, curve if root else None), cells)


def bounded(answer: Answer, cells: Cells) -> Answer:
    """The answer with no claim beyond the simulated range, where a limit becomes infinite."""
    first, last = cells.unit[[0, -1]]
    low = answer.low if answer.low >= first else -math.inf
    high = answer.high if answer.high <= last else math.inf
    # A curve that only nears the target has a fitted root too, so the cells must show both sides.
    beyond = cells.scores() * answer.sign
    if _pooled(-beyond, cells.count) < _SHOWN:
        low = -math.inf
    if _pooled(beyond[::-1], cells.count[::-1]) < _SHOWN:
        high = math.inf
    if math.isinf(low) and math.isinf(high):
        return Answer(UNDECIDED)
    status = FOUND if math.isfinite(high - low) else OPEN_ENDED
    return replace(answer, status=status, low=low, high=high)


def _pooled(scores: Floats, counts: np.ndarray) -> float:
    """The highest of Stouffer's combined scores over the first so many cells."""
    return float(np.max(np.cumsum(scores * np.sqrt(counts)) / np.sqrt(np.cumsum(counts))))


def _shared_out(total: int, weights: Shares) -> Wishes:
    """Whole numbers in proportion to the weights, which add up to `total`."""
    values, shares = np.array(weights).T
    counts = np.diff(np.round(total * shares.cumsum() / shares.sum()), prepend=0)
    wishes: Wishes = {}
    for value, count in zip(values.tolist(), counts.tolist(), strict=True):
        if count:
            wishes[value] = wishes.get(value, 0) + int(count)
    return wishes
