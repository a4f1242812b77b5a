"""Whole penalty paths for sixteen problems at once, all on one copy of the features.

Each lane is one problem: a fold, with one choice of the penalty's shape. The features lie in
`panels`, blocks of eight columns stored row by row; `order[slot]` names the column in a slot.
"""

from typing import Any, NamedTuple

from numba.extending import register_jitable
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .lanes import any_above, get, if_above, maximum, minimum, put, sqrt, zeros_like

BLOCK = 8
Array = NDArray[Any]
# Nothing here allocates, and without reference counts an array is free to pass around.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_step = register_jitable(**_OPTIONS)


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


@_step
def _correlate(panel: Array, weights: Array, values: Array, out: Array) -> None:
    """out = panelᵀ (weights · values), with the eight sums held in registers."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros_like(out)
    for i in range(len(panel)):
        x, v = panel[i], get(weights, i) * get(values, i)
        s0, s1, s2, s3 = s0 + x[0] * v, s1 + x[1] * v, s2 + x[2] * v, s3 + x[3] * v
        s4, s5, s6, s7 = s4 + x[4] * v, s5 + x[5] * v, s6 + x[6] * v, s7 + x[7] * v
    for k, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        put(out, k, total)


@_step
def _subtract(panel: Array, columns: Array, mean: Array, steps: Array, values: Array) -> None:
    """values -= (panel - mean) steps."""
    shift = zeros_like(steps)
    for k in range(BLOCK):
        shift += get(mean, columns[k]) * get(steps, k)
    d0, d1, d2, d3 = get(steps, 0), get(steps, 1), get(steps, 2), get(steps, 3)
    d4, d5, d6, d7 = get(steps, 4), get(steps, 5), get(steps, 6), get(steps, 7)
    for i in range(len(panel)):
        x = panel[i]
        low = shift - x[0] * d0 - x[1] * d1 - x[2] * d2 - x[3] * d3
        put(values, i, get(values, i) + (low - x[4] * d4 - x[5] * d5 - x[6] * d6 - x[7] * d7))


@_step
def _mean_square(weights: Array, values: Array) -> Any:
    total = zeros_like(values)
    for i in range(len(values)):
        total += get(weights, i) * get(values, i) * get(values, i)
    return total


@_step
def _shrink(value: Any, features: Features, j: int, level: Any) -> Any:
    """Soft thresholding, with a threshold for each sign."""
    low, high = 0 - level * get(features.lower, j), level * get(features.upper, j)
    return value - minimum(maximum(value, low), high)


@_step
def _sweep(panels, order, size, gram, rows, features, level, block, omega, flip) -> Any:
    progress = zeros_like(block)
    biggest = progress
    nb = (size + BLOCK - 1) // BLOCK
    for bb in range(nb):
        b = nb - 1 - bb if flip else bb
        _correlate(panels[b], rows.train, rows.residual, block)
        for k in range(BLOCK):
            slot = b * BLOCK + k
            if slot >= size:
                put(block, k, 0)
                continue
            j = order[slot]
            gradient = get(block, k)
            for earlier in range(k):
                gradient -= get(gram, slot * BLOCK + earlier) * get(block, earlier)
            old, variance = get(features.coef, j), get(features.variance, j)
            ridge = level * get(features.ridge, j)
            curvature = (variance + ridge) * omega
            new = _shrink(gradient + (curvature - ridge) * old, features, j, level) * (
                1 / curvature
            )
            put(features.coef, j, new)
            put(block, k, new - old)
            progress += curvature * (new - old) * (new - old)
            biggest = maximum(biggest, curvature * (new - old) * (new - old))
        _subtract(panels[b], order[b * BLOCK :], features.mean, block, rows.residual)
    return progress, biggest


@_step
def _extrapolate(panels, order, size, rows, features, reach, block, clamp) -> None:
    for i in range(len(rows.residual)):
        now = get(rows.residual, i)
        put(rows.residual, i, now + reach * (now - get(rows.previous, i)))
        put(rows.previous, i, now)
    for b in range((size + BLOCK - 1) // BLOCK):
        crossed = False
        for k in range(BLOCK):
            j = order[b * BLOCK + k]
            now = get(features.coef, j)
            guess = now + reach * (now - get(features.previous, j))
            kept = if_above(guess * now, 0, guess, 0) if clamp else guess
            put(features.previous, j, now)
            put(features.coef, j, kept)
            put(block, k, kept - guess)
            crossed |= any_above((kept - guess) * (kept - guess), 0)
        if crossed:
            _subtract(panels[b], order[b * BLOCK :], features.mean, block, rows.residual)


@_step
def _admit(panels, order, size, gram, rows, features, level, entry, block) -> Any:
    missed = zeros_like(block)
    biggest = missed
    grown = size
    for b in range(size // BLOCK, len(panels)):
        _correlate(panels[b], rows.train, rows.residual, block)
        for slot in range(max(size, b * BLOCK), (b + 1) * BLOCK):
            j, gradient = order[slot], get(block, slot % BLOCK)
            excess = _shrink(gradient, features, j, entry)
            if any_above(excess * excess, 0):
                excess = _shrink(gradient, features, j, level)
                gain = (
                    excess * excess / (get(features.variance, j) + level * get(features.ridge, j))
                )
                missed += gain
                biggest = maximum(biggest, gain)
                order[slot], order[grown] = order[grown], j
                here, there = panels[b, :, slot % BLOCK], panels[grown // BLOCK, :, grown % BLOCK]
                for i in range(len(here)):
                    here[i], there[i] = there[i], here[i]
                grown += 1
    for slot in range(size, grown):
        panel, mean = panels[slot // BLOCK], get(features.mean, order[slot])
        for i in range(len(panel)):
            put(rows.scratch, i, panel[i, slot % BLOCK] - mean)
        _correlate(panel, rows.train, rows.scratch, gram[slot])
    return grown, missed, biggest


@kernel(**_OPTIONS)
def descend(
    panels, order, rows, features, levels, tol, max_sweeps, gram, block, errors, knobs, stats
):
    size, converged = 0, True
    total = _mean_square(rows.train, rows.residual)
    last = len(levels) - 1
    count = 0
    for t in range(len(levels)):
        level = get(levels, t)
        reach = zeros_like(block)
        if t >= 2:
            before = get(levels, t - 1)
            reach = minimum((before - level) / (get(levels, t - 2) - before), 1) * knobs[0]
        _extrapolate(panels, order, size, rows, features, reach, block, knobs[1] > 0)
        error = maximum(
            _mean_square(rows.train, rows.residual),
            minimum(_mean_square(rows.test, rows.residual), total),
        )
        enough = tol * error
        entry = level - knobs[2] * (level - get(levels, min(t + 1, last)))
        for _ in range(max_sweeps):
            count += 1
            progress, biggest = _sweep(
                panels,
                order,
                size,
                gram,
                rows,
                features,
                level,
                block,
                knobs[3],
                knobs[4] > 0 and count % 2 == 0,
            )
            stats[0] += size
            stats[2] += 1
            if any_above(progress * knobs[5] + biggest * knobs[6], enough):
                continue
            stats[1] += len(order) - size
            stats[3] += 1
            size, missed, biggest = _admit(
                panels, order, size, gram, rows, features, level, entry, block
            )
            if not any_above(missed * knobs[5] + biggest * knobs[6], enough):
                break
        else:
            converged = False
        put(errors, t, _mean_square(rows.test, rows.residual))
    return converged


@kernel(**_OPTIONS)
def bidiagonalize(
    panels: Array,
    order: Array,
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
            _correlate(panels[b], rows.train, left, block)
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
                put(errors, t, _mean_square(rows.test, residuals[t]))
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
        put(errors, t, _mean_square(rows.test, residuals[t]))
    return False
