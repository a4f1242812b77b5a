"""Relaxation of a large design: close points push each other apart, all at once.

After each step every column is ranked back onto its slots. Only listed neighbours interact, so
a step's time and memory are linear in the points.
"""

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .layout import Layout, Ranks
from .neighbours import close_pairs

STEPS_PER_LIST = 10
MOMENTUM = 0.75
RATE = 0.5
MAX_SPEED = 0.05  # as a share of the reach; faster points would run into unlisted ones
MIN_LEVELS = 4  # within the reach, for a factor to move
FIRST_OVERLAP, LAST_OVERLAP = 0.5, 0.01  # for each point, as a share of the reach


def relax(layout: Layout, start: Ranks, steps: int, rng: np.random.Generator) -> Ranks:
    """The best design of those scored, one at each listing of neighbours, in `steps` steps."""
    size, levels = layout.size, layout.levels
    ranks, best, record = start.copy(), start, (-1.0, 0)
    velocity = np.zeros((layout.width, size))
    # Ties among slots are spread out, so that a point drifts through a level to the next.
    tracks = np.array([_untied(slots) for slots in layout.slots])
    lists = max(steps // STEPS_PER_LIST, 1)
    for overlap in [*np.geomspace(FIRST_OVERLAP, LAST_OVERLAP, lists), None]:
        pairs, distances = close_pairs(layout.points(ranks), size, layout.caps, rng)
        if not len(pairs):
            break
        score = distances.min(), -int(np.sum(distances == distances.min()))
        if score > record:
            best, record = ranks.copy(), score
        if overlap is None:
            break
        reach = _reach(distances, overlap * size)
        # Jumps between coarse levels would shake the design more than they spread it.
        moving = np.flatnonzero(layout.free & (layout.caps >= 1) & (levels * reach > MIN_LEVELS))
        for _ in range(STEPS_PER_LIST):
            points = np.ascontiguousarray(layout.points(ranks).T)
            forces = np.zeros_like(points)
            _repel(points, layout.caps, pairs, reach, forces)
            velocity = MOMENTUM * velocity + RATE * forces[:size].T
            velocity.clip(-MAX_SPEED * reach, MAX_SPEED * reach, out=velocity)
            for j in moving:
                ranks[j, _sort_order(tracks[j, ranks[j]] + velocity[j])] = np.arange(size)
    return best


def _sort_order(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Like a stable argsort to nine decimals, at the speed of NumPy's vectorised sort."""
    return np.sort(((values * 2**30).astype(np.int64) << 24) + np.arange(len(values))) & 2**24 - 1


def _untied(slots: NDArray[np.float64]) -> NDArray[np.float64]:
    values, first, counts = np.unique(slots, return_index=True, return_counts=True)
    return np.interp(np.arange(len(slots)), first + (counts - 1) / 2, values)


def _reach(distances: NDArray[np.float64], overlap: float) -> float:
    """The radius r at which the sum of 1 − d/r, over the distances d below r, is `overlap`."""
    ordered = np.sort(distances)
    below = np.arange(1, len(ordered) + 1) * ordered - np.cumsum(ordered)
    return float(ordered[min(int(np.sum(below <= overlap * ordered)), len(ordered) - 1)])


@kernel(error_model="numpy")
def _repel(
    points: NDArray[np.float64],
    caps: NDArray[np.float64],
    pairs: NDArray[np.uint32],
    reach: float,
    forces: NDArray[np.float64],
) -> None:
    """Add the force of a spring of length `reach` between each pair that is closer than that."""
    width = points.shape[1]
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        square = 0.0
        for j in range(width):
            gap = min(abs(points[a, j] - points[b, j]), caps[j])
            square += gap * gap
        if 0 < square < reach * reach:
            strength = reach / np.sqrt(square) - 1
            for j in range(width):
                push = strength * (points[a, j] - points[b, j])
                forces[a, j] += push
                forces[b, j] -= push
