"""Whole penalty paths for sixteen problems at once, all on one copy of the features.

Each lane is one problem: a fold, with one choice of the penalty's shape.
"""

from typing import Any, NamedTuple

from numba.extending import register_jitable
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .lanes import (
    ON_LANES,
    absolute,
    any_above,
    exp,
    get,
    has_wide_registers,
    if_above,
    log,
    maximum,
    minimum,
    prefetch,
    put,
    sqrt,
    zeros_like,
)

BLOCK = 8
# Tuned for accuracy at equal work; none of them changes the solution that is converged to.
_OVER_RELAXATION = 1.4  # from a level's second sweep on
_SATURATION, _SATURATION_FLOOR = 2.5, 0.25
_TOTAL_SHARE = 0.02  # of a sweep's summed squared changes, which must be small too
_LARGEST_SHARE = 0.3
_ORDERED_SWEEPS = 5  # a fixed order is very slow on equally correlated features
_LEEWAY = 10.0  # the most that a small held-out error may loosen the bound set by itself
# Screening watches features within _NEAR of their threshold at every level, and checks the others
# each time the penalty has fallen this far.
_NEAR, _CHECK_ALL_AFTER = 0.72, 0.77
# The same for a loss other than least squares.
_STALE = 0.07  # how far the quadratic model's weights may drift, as a mean square
_SLOW, _LOW_WEIGHT = 32, 1.25  # from so many sweeps, no row's curvature may pass its weight by more
_WEIGHT_FLOOR = 0.001  # of the mean weight
_LONGEST_STEP = 1.5  # of a sweep, in the linear predictor
_FEW_STRIDE, _MANY_STRIDE = 1.1, 1.5  # over-relaxation for a small and for a large working set
_CURVING = 0.6  # how far a saturated path is linear in the penalty's logarithm, not in itself
_TIGHTEST, _HOPELESS = 1e-3, 25
_OVERDUE = 1e4  # tolerances that a screened feature may be late by
_MOST_SETTLING, _SETTLED = 200, 6.0  # sweeps on a whole Gram matrix; the tolerances they stop at
_MODEL_SHARE = 3e-4  # of their squared step, for what the stale weights leave undone
_ROUNDING = 1e-28
_LOOK_AHEAD = 4096  # bytes
Array = NDArray[Any]
_step = register_jitable(**ON_LANES)


class Design(NamedTuple):
    """The features, with those of the working set in the first slots."""

    panels: Array  # blocks of eight slots, each stored row by row
    order: Array  # the feature in each slot


class Work(NamedTuple):
    block: Array  # a value for each slot of one block
    gram: Array  # each slot's covariances with the slots of its block, or with all
    sums: Array  # with all, each slot's gradient and its step
    visits: Array  # the order of the blocks in a sweep


class Rows(NamedTuple):
    """For each row and lane."""

    train: Array  # weights that sum to one
    test: Array
    residual: Array  # of held-out rows too, which makes their error free
    previous: Array
    scratch: Array


class Features(NamedTuple):
    """For each feature and lane. The last three multiply the penalty's level."""

    mean: Array
    variance: Array
    coef: Array
    previous: Array
    upper: Array  # L1 weight of a positive coefficient
    lower: Array  # L1 weight of a negative one
    ridge: Array


class Curved(NamedTuple):
    """A `Loss` other than least squares, which is swept through a quadratic model of it.

    `Rows.train` then holds the model's weights, and the linear predictor is `target` less
    `Rows.residual`.
    """

    slopes: Any
    deviances: Any
    table: Array
    centred: int  # 1 or 0
    has_intercept: int  # if not, the centring moves no likelihood
    tightening: float
    before: Array  # each feature's coefficient when the model was made
    weights: Array  # this and the rest are for each row and lane
    target: Array
    eta: Array
    inverse: Array  # of the model's weights


@_step
def _blocks(size: int) -> int:
    return (size + BLOCK - 1) // BLOCK


@_step
def _correlate(panel: Array, weights: Array, values: Array, out: Array, used: int) -> None:
    """out = panelᵀ (weights · values) for the first `used` columns at least.

    The sums must stay in registers, so without AVX-512 it takes four columns at a time.
    """
    wide = has_wide_registers()
    for half in range(1 if wide or used <= 4 else 2):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros_like(out)
        for i in range(len(panel)):
            x, v = panel[i, 4 * half :], get(weights, i) * get(values, i)
            if not wide or i % 2 == 0:  # two rows share a cache line
                prefetch(x, _LOOK_AHEAD)
            s0, s1, s2, s3 = s0 + x[0] * v, s1 + x[1] * v, s2 + x[2] * v, s3 + x[3] * v
            if wide:
                s4, s5, s6, s7 = s4 + x[4] * v, s5 + x[5] * v, s6 + x[6] * v, s7 + x[7] * v
        for k, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
            if wide or k < 4:
                put(out, 4 * half + k, total)


@_step
def _subtract(panel: Array, columns: Array, mean: Array, steps: Array, values: Array) -> None:
    """values -= (panel - mean) steps, as many columns at a time as `_correlate` takes."""
    wide = has_wide_registers()
    for half in range(1 if wide else 2):
        first = 4 * half
        shift = size = zeros_like(steps)
        for k in range(first, BLOCK if wide else first + 4):
            shift += get(mean, columns[k]) * get(steps, k)
            size += absolute(get(steps, k))
        if not any_above(size, 0):
            continue
        d0, d1 = get(steps, first), get(steps, first + 1)
        d2, d3 = get(steps, first + 2), get(steps, first + 3)
        d4, d5, d6, d7 = get(steps, 4), get(steps, 5), get(steps, 6), get(steps, 7)
        for i in range(len(panel)):
            x = panel[i, first:]
            change = shift - x[0] * d0 - x[1] * d1 - x[2] * d2 - x[3] * d3
            if wide:
                change = change - x[4] * d4 - x[5] * d5 - x[6] * d6 - x[7] * d7
            put(values, i, get(values, i) + change)


@_step
def _mean_square(weights: Array, values: Array) -> Any:
    total = zeros_like(values)
    for i in range(len(values)):
        total += get(weights, i) * get(values, i) * get(values, i)
    return total


@_step
def _record(rows: Rows, residual: Array, errors: Array, t: int) -> None:
    put(errors[0], t, _mean_square(rows.test, residual))
    put(errors[1], t, _mean_square(rows.train, residual))


@_step
def _total(values: Array) -> Any:
    total = zeros_like(values)
    for i in range(len(values)):
        total += get(values, i)
    return total


@_step
def _errors(rows: Rows, curved: Curved | None, block: Array) -> tuple[Any, Any]:
    """The held-out and the training error. A loss is left with a `target` of zero."""
    if curved is None:
        return _mean_square(rows.test, rows.residual), _mean_square(rows.train, rows.residual)
    else:
        for i in range(len(rows.residual)):
            eta = get(curved.target, i) - get(rows.residual, i)
            put(curved.eta, i, eta)
            put(rows.residual, i, 0 - eta)
            put(curved.target, i, 0)
        curved.deviances(curved.table, curved.weights, rows.test, curved.eta, block)
        return get(block, 0) / _total(rows.test), get(block, 1)


@_step
def _shrink(value: Any, features: Features, j: int, level: Any) -> Any:
    """Soft thresholding, with a threshold for each sign."""
    low, high = 0 - level * get(features.lower, j), level * get(features.upper, j)
    return value - minimum(maximum(value, low), high)


@_step
def _update(
    gradient: Any, features: Features, j: int, level: Any, stride: float
) -> tuple[Any, Any]:
    """Move one coefficient `stride` times as far as is best; give the step and its size."""
    old, ridge = get(features.coef, j), level * get(features.ridge, j)
    curvature = get(features.variance, j) * (1 / stride) + ridge
    new = _shrink(gradient + (curvature - ridge) * old, features, j, level)
    new *= 1 / curvature
    put(features.coef, j, new)
    return new - old, curvature * (new - old) * (new - old)


@_step
def _sweep(
    design: Design, size: int, rows: Rows, features: Features, level: Any, stride: float, work: Work
) -> Any:
    """Update each coefficient of the working set once; give the size of the changes."""
    panels, order = design
    block, change, total = work.block, zeros_like(work.block), zeros_like(work.block)
    for b in work.visits[: _blocks(size)]:
        _correlate(panels[b], rows.train, rows.residual, block, size - b * BLOCK)
        for k in range(BLOCK):  # each gradient in `block` gives way to its step
            slot = b * BLOCK + k
            if slot >= size:
                put(block, k, 0)
                continue
            j, gradient = order[slot], get(block, k)
            for earlier in range(k):
                gradient -= get(work.gram, slot * BLOCK + earlier) * get(block, earlier)
            step, gain = _update(gradient, features, j, level, stride)
            put(block, k, step)
            change, total = maximum(change, gain), total + gain
        _subtract(panels[b], order[b * BLOCK :], features.mean, block, rows.residual)
    return maximum(_LARGEST_SHARE * change, _TOTAL_SHARE * total)


@_step
def _settle(
    design: Design, size: int, rows: Rows, features: Features, level: Any, enough: Any, work: Work
) -> Any:
    """As many sweeps as it takes, on the whole Gram matrix and so without a pass over the rows."""
    panels, order = design
    gradients, steps = work.sums[0], work.sums[1]
    for b in range(_blocks(size)):
        _correlate(panels[b], rows.train, rows.residual, gradients[b * BLOCK :], size - b * BLOCK)
    for slot in range(len(steps)):
        put(steps, slot, 0)
    for sweep in range(_MOST_SETTLING):
        stride, change = 1.0 + (_OVER_RELAXATION - 1) * (sweep > 2), zeros_like(steps)
        for slot in range(size):
            step, gain = _update(get(gradients, slot), features, order[slot], level, stride)
            if any_above(gain, 0):
                put(steps, slot, get(steps, slot) + step)
                change, covariances = maximum(change, gain), work.gram[slot]
                for other in range(size):
                    put(gradients, other, get(gradients, other) - get(covariances, other) * step)
        if not any_above(change, _SETTLED * enough):
            break
    moved = zeros_like(steps)
    for slot in range(size):
        moved += get(features.variance, order[slot]) * get(steps, slot) * get(steps, slot)
    for b in range(_blocks(size)):
        _subtract(panels[b], order[b * BLOCK :], features.mean, steps[b * BLOCK :], rows.residual)
    return maximum(change / _SETTLED, _MODEL_SHARE * moved)


@_step
def _shuffle(visits: Array, seed: int) -> int:
    """Permute `visits` with Lehmer's generator, and give its next state."""
    for b in range(len(visits)):
        seed = seed * 48271 % 2147483647
        other = seed % (b + 1)
        visits[b], visits[other] = visits[other], visits[b]
    return seed


@_step
def _extrapolate(
    design: Design, size: int, rows: Rows, features: Features, reach: Any, block: Array
) -> None:
    """Go on along the line through the last two solutions, letting no coefficient cross zero."""
    for i in range(len(rows.residual)):
        now = get(rows.residual, i)
        put(rows.residual, i, now + reach * (now - get(rows.previous, i)))
        put(rows.previous, i, now)
    for b in range(_blocks(size)):
        columns, crossed = design.order[b * BLOCK :], False
        for k in range(BLOCK):
            now = get(features.coef, columns[k])
            guess = now + reach * (now - get(features.previous, columns[k]))
            kept = if_above(guess * now, 0, guess, 0)
            put(features.previous, columns[k], now)
            put(features.coef, columns[k], kept)
            put(block, k, kept - guess)
            crossed |= any_above((kept - guess) * (kept - guess), 0)
        if crossed:
            _subtract(design.panels[b], columns, features.mean, block, rows.residual)


@_step
def _swap(design: Design, a: int, b: int) -> None:
    panels, order = design
    order[a], order[b] = order[b], order[a]
    here, there = panels[a // BLOCK, :, a % BLOCK], panels[b // BLOCK, :, b % BLOCK]
    for i in range(len(here)):
        here[i], there[i] = there[i], here[i]


@_step
def _describe(
    design: Design, slots: range, rows: Rows, features: Features, curved: Curved | None, work: Work
) -> None:
    """Find the covariances of `slots`, and under a loss's changing weights their moments too."""
    if curved is not None:
        share = curved.centred / _total(rows.train)
    for slot in slots:
        panel, k, j = design.panels[slot // BLOCK], slot % BLOCK, design.order[slot]
        if curved is not None:
            if k == 0 or slot == slots.start:
                for i in range(len(panel)):
                    put(rows.scratch, i, share)
                _correlate(panel, rows.train, rows.scratch, work.block, BLOCK)
            put(features.mean, j, get(work.block, k))
        mean = get(features.mean, j)
        for i in range(len(panel)):
            put(rows.scratch, i, panel[i, k] - mean)
        # The first slot that this one's row of the Gram matrix covers.
        first, row = 0 if len(work.sums[0]) else slot - k, work.gram[slot]
        for start in range(first, slot + 1, BLOCK):
            other, out = design.panels[start // BLOCK], row[start - first :]
            _correlate(other, rows.train, rows.scratch, out, slot + 1 - start)
        if curved is not None:
            put(features.variance, j, maximum(get(row, slot - first), _ROUNDING))
            for earlier in range(slot if len(work.sums[0]) else 0):
                put(work.gram[earlier], slot, get(row, earlier))


@_step
def _follow(
    design: Design, size: int, rows: Rows, features: Features, curved: Curved, limit: float
) -> None:
    """Bring `eta` up to date. Beyond `limit` the model can't be trusted, so shorten the step."""
    longest = zeros_like(rows.residual)
    for i in range(len(rows.residual)):
        eta = get(curved.target, i) - get(rows.residual, i)
        step = eta - get(curved.eta, i)
        longest = maximum(longest, if_above(get(curved.weights, i), 0, absolute(step), 0))
        put(rows.residual, i, step)
        put(curved.eta, i, eta)
    if any_above(longest, limit):
        back = maximum(1 - limit / longest, 0)
        for i in range(len(rows.residual)):
            put(curved.eta, i, get(curved.eta, i) - back * get(rows.residual, i))
        for j in design.order[:size]:
            coef = get(features.coef, j)
            put(features.coef, j, coef - back * (coef - get(curved.before, j)))
    for j in design.order[:size]:
        put(curved.before, j, get(features.coef, j))


@_step
def _model(
    design: Design,
    size: int,
    rows: Rows,
    features: Features,
    curved: Curved,
    work: Work,
    sweep: int,
) -> Any:
    """Give the quadratic model the loss's exact gradient, and new weights if they are due.

    That moves the intercept too: gives the size of its change.
    """
    gradient, curvature = rows.residual, rows.scratch
    curved.slopes(curved.table, curved.weights, curved.eta, gradient, curvature)
    pull = total = drift = zeros_like(gradient)
    for i in range(len(gradient)):
        total += get(rows.train, i)
        pull += get(gradient, i)
    if sweep < _SLOW and sweep % 4 == 0:
        for i in range(len(gradient)):
            gap = get(curvature, i) - get(rows.train, i)
            drift += gap * gap * get(curved.inverse, i)
    overshoot = zeros_like(gradient)
    if sweep >= _SLOW:  # a feature of few rows swings for ever if their weights are too low
        for i in range(len(gradient)):
            overshoot = maximum(overshoot, get(curvature, i) * get(curved.inverse, i))
    afresh = not any_above(total, 0) or (sweep >= _SLOW and sweep & (sweep - 1) == 0)
    afresh = afresh or any_above(drift, _STALE * total)
    if afresh or any_above(overshoot, _LOW_WEIGHT):
        floor = _WEIGHT_FLOOR * _total(curvature) + _ROUNDING
        for i in range(len(gradient)):
            weight = get(curvature, i) + floor * get(curved.weights, i)
            weight = weight if afresh else maximum(weight, get(rows.train, i))
            put(rows.train, i, weight)
            put(curved.inverse, i, if_above(weight, 0, 1 / weight, 0))
        total = _total(rows.train)
        _describe(design, range(size), rows, features, curved, work)
        for j in design.order[size:]:
            put(features.variance, j, total)
    rise = curved.centred * pull / total
    for i in range(len(gradient)):
        residual = get(gradient, i) * get(curved.inverse, i)
        put(curved.target, i, get(curved.eta, i) + residual)
        put(rows.residual, i, residual - rise)
    return _LARGEST_SHARE * curved.has_intercept * rise * pull


@_step
def _admit(
    design: Design, ends: tuple, rows: Rows, features: Features, levels: tuple, work: Work
) -> tuple[int, int, Any, Any]:
    """Check the features from the end of the working set to the `last` slot.

    Those that would move at `entry` join the working set, and those that would move at `near`
    join the watched ones behind it. Gives the new ends of both, and the largest squared change
    that any feature, and that one not watched before, would have made at `level`.
    """
    panels, order = design
    (size, watched, last), (level, entry, near) = ends, levels
    grown, missed, unseen = size, zeros_like(work.block), zeros_like(work.block)
    for b in range(size // BLOCK, _blocks(last)):
        _correlate(panels[b], rows.train, rows.residual, work.block, last - b * BLOCK)
        for slot in range(max(size, b * BLOCK), min(last, (b + 1) * BLOCK)):
            j, gradient = order[slot], get(work.block, slot % BLOCK)
            excess = _shrink(gradient, features, j, near)
            if not any_above(excess * excess, 0):
                continue
            place = min(slot, watched)
            if slot >= watched:
                _swap(design, slot, place)
                watched += 1
            excess = _shrink(gradient, features, j, entry)
            if any_above(excess * excess, 0):
                excess = _shrink(gradient, features, j, level)
                curvature = get(features.variance, j) + level * get(features.ridge, j)
                missed = maximum(missed, excess * excess / curvature)
                if slot >= ends[1]:
                    unseen = maximum(unseen, excess * excess / curvature)
                _swap(design, place, grown)
                grown += 1
    return grown, watched, missed, unseen


@_step
def _enough(held_out: Any, fitted: Any, null: Any, fill: float, curved: Curved | None) -> Any:
    """The change at which a level is solved, for a tolerance of one. `fill` is features by rows."""
    # The held-out error is what must be resolved, however small it is.
    error = maximum(minimum(held_out, null), fitted)
    # A fit far closer than its predictions is near saturation, where sweeps gain less; and a
    # small working set is cheap to settle well.
    if curved is None:
        saturated = maximum(_SATURATION * sqrt(error * fitted), _SATURATION_FLOOR * error)
        leeway = minimum(maximum(sqrt(null / (4 * error + _ROUNDING)), 1), _LEEWAY)
        return minimum(error, saturated) * leeway * min(0.1 + 2 * fill, 1.0)
    else:
        closeness = exp(curved.tightening * log(maximum(fitted / (error + _ROUNDING), 1e-9)))
        # Far above the null model's error a fit has no chance, and may never settle.
        excess = minimum(maximum(held_out / (_HOPELESS * null + _ROUNDING), 1), 100)
        return error * maximum(closeness, _TIGHTEST) * (0.1 + fill) * excess * excess * excess


@kernel(**ON_LANES)
def descend(
    design: Design,
    rows: Rows,
    features: Features,
    curved: Curved | None,
    levels: Array,
    tolerances: Array,
    max_sweeps: int,
    work: Work,
    screen: bool,
    errors: Array,
) -> tuple[bool, bool]:
    """Coordinate descent down the `levels`, filling `errors`.

    A level is solved when neither a sweep nor any other feature changes the fit by much. With
    `screen`, features far from entering are checked only every few levels, and the descent is
    given up if one turns out to be overdue. Says whether it finished, and whether all converged.
    """
    size, seed, converged = 0, 1, True
    slots, due = len(design.order), get(levels, 0) * 2
    watched, unchecked = 0 if screen else slots, False
    held_out, fitted = _errors(rows, curved, work.block)
    null_error = fitted
    for t in range(len(levels)):
        level, reach = get(levels, t), zeros_like(levels)
        fill, relaxed = min(size / len(rows.train), 1.0), _OVER_RELAXATION
        if t >= 2:
            before = get(levels, t - 1)
            reach = minimum((before - level) / (get(levels, t - 2) - before), 1)
        if curved is not None:
            reach += (1 - reach) * (_CURVING * fill if t >= 2 else 0.0)
            relaxed = _FEW_STRIDE + (_MANY_STRIDE - _FEW_STRIDE) * min(2 * fill, 1.0)
        _extrapolate(design, size, rows, features, reach, work.block)
        if curved is None:
            held_out, fitted = _errors(rows, curved, work.block)
        enough = tolerances[t] * _enough(held_out, fitted, null_error, fill, curved) + _ROUNDING
        entry = get(levels, min(t + 1, len(levels) - 1))
        for sweep in range(max_sweeps):
            if sweep >= _ORDERED_SWEEPS:
                seed = _shuffle(work.visits[: _blocks(size)], seed)
            stride = relaxed if sweep else 1.0
            change = zeros_like(levels)
            if curved is not None:
                _follow(design, size, rows, features, curved, _LONGEST_STEP if sweep else 1e30)
                change = _model(design, size, rows, features, curved, work, sweep)
                if len(work.sums[0]):
                    change += _settle(design, size, rows, features, level, enough, work)
            if not len(work.sums[0]):
                change += _sweep(design, size, rows, features, level, stride, work)
            if any_above(change, enough):
                continue
            everything = any_above(due, entry)
            near = minimum(level * _NEAR, entry)
            ends = size, watched, slots if everything else watched
            thresholds = level, entry, near
            size, watched, missed, unseen = _admit(design, ends, rows, features, thresholds, work)
            _describe(design, range(ends[0], size), rows, features, curved, work)
            if unchecked and any_above(unseen, enough * (1 if curved is None else _OVERDUE)):
                return False, False
            if not any_above(missed, enough):
                due = level * _CHECK_ALL_AFTER if everything else due
                unchecked = not everything
                break
        else:
            if curved is not None:  # its caller has slower ways that are sure
                return True, False
            converged = False
        held_out, fitted = _errors(rows, curved, work.block)
        put(errors[0], t, held_out)
        put(errors[1], t, fitted)
    return True, converged


@kernel(**ON_LANES)
def bidiagonalize(
    design: Design,
    rows: Rows,
    features: Features,
    levels: Array,
    tol: float,
    max_steps: int,
    state: Array,
    paths: Array,
    block: Array,
    errors: Array,
) -> bool:
    """Ridge at every level from one Golub-Kahan run; say whether all converged.

    The run builds a tridiagonal T, the same for all levels. Each level extends its own LDLᵀ
    factors of T + level·I a row at a time, which is conjugate gradients, until the norm of its
    gradient has fallen by `tol`. `paths` holds each level's residual and search direction.
    """
    panels, order = design
    left, image, right = rows.residual, rows.scratch, features.coef
    residuals, directions = paths[0], paths[1]
    inverses, shares, gradients = state[0], state[1], state[2]
    for t in range(len(levels)):
        put(shares, t, 1)
        for i in range(len(left)):
            put(residuals[t], i, get(left, i))
    tiny = 1e-30  # a lane that has finished exactly divides zero by this
    solved, alpha = 0, zeros_like(block)
    for step in range(max_steps):
        beta = sqrt(_mean_square(rows.train, left))
        for i in range(len(left)):
            put(left, i, get(left, i) / (beta + tiny))
            put(image, i, 0)
        square = zeros_like(block)
        for b in range(len(panels)):
            _correlate(panels[b], rows.train, left, block, BLOCK)
            for k in range(BLOCK):
                j = order[b * BLOCK + k]
                ridge = get(features.ridge, j)
                new = get(block, k) - get(right, j) * (beta / (alpha + tiny))
                put(right, j, new)
                put(block, k, new / ridge)
                square += new * new / ridge
            _subtract(panels[b], order[b * BLOCK :], features.mean, block, image)
        alpha = sqrt(square)
        for i in range(len(left)):
            put(image, i, get(image, i) / (alpha + tiny))
            put(left, i, 0 - get(image, i) - alpha * get(left, i))
        coupling, below = alpha * beta, _mean_square(rows.train, left)
        if step == 0:
            enough = tol * tol * coupling * coupling
        for t in range(solved, len(levels)):
            ratio = coupling * get(inverses, t)
            gradient = 0 - ratio * get(gradients, t) if step else coupling
            if t == solved and not any_above(gradient * gradient, enough):
                _record(rows, residuals[t], errors, t)
                solved += 1
                continue
            part = get(levels, t) + square * get(shares, t)  # the pivot, with no subtraction
            inverse = 1 / (part + below)
            put(inverses, t, inverse)
            put(shares, t, part * inverse)
            put(gradients, t, gradient)
            for i in range(len(left)):
                direction = get(image, i) - ratio * get(directions[t], i)
                put(directions[t], i, direction)
                put(residuals[t], i, get(residuals[t], i) + gradient * inverse * direction)
        if solved == len(levels):
            return True
    for t in range(solved, len(levels)):
        _record(rows, residuals[t], errors, t)
    return False
