"""Choose the searches that suit a layout, and give each a budget in moves."""

import numpy as np

from .._sobol import sobol_points
from .annealing import anneal
from .lattices import best_lattice
from .layout import Layout, Ranks
from .relaxation import relax

SMALL = 250  # up to here, annealing from a random start beats relaxation
MAX_ANNEALED_PAIRS = 4_000_000  # annealing keeps a distance from each new point to every point
MAX_RESTARTS = 16
POLISH_HEAT = 0.15  # enough to improve a good start, and too little to melt it
RELAXATION_STEPS = 1000


def spread(layout: Layout, effort: float, rng: np.random.Generator) -> Ranks:
    """Ranks that put the closest two points far apart. `effort` multiplies the budget."""
    width, size, total = layout.width, layout.size, layout.total
    if width == 1 or not (layout.free & (layout.levels > 1)).any():
        return layout.ranks(rng.random((width, size)))
    if size * total > MAX_ANNEALED_PAIRS:
        return _relaxed(layout, effort, rng)

    moves = int(effort * 6e9 / (total + 150))  # a move's cost is about proportional to the divisor
    per_run = max(min(int(300 * max(effort, 1)) * width * size**2, moves), 1)
    if size > SMALL:
        results = [anneal(layout, _relaxed(layout, effort, rng), moves // 2, rng, hot=POLISH_HEAT)]
    else:
        results = [
            anneal(layout, layout.ranks(rng.random((width, size))), per_run, rng)
            for _ in range(np.clip(moves // per_run, 1, MAX_RESTARTS))
        ]
    if width == 2 and size == total > 4 and layout.free.all() and (layout.caps >= 1).all():
        start = best_lattice(size, per_run, rng)
        results.append(anneal(layout, start, per_run // 10, rng, hot=POLISH_HEAT))
    return max(results, key=lambda result: result[0])[1]


def _relaxed(layout: Layout, effort: float, rng: np.random.Generator) -> Ranks:
    # Relaxation leaves categories where they start, so they have to start balanced.
    start = layout.ranks(sobol_points(layout.width, layout.size, rng).T)
    return relax(layout, start, int(effort * RELAXATION_STEPS), rng)
