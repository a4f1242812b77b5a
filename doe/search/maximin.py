"""Choose the search that suits a layout, and give it a budget in moves."""

import numpy as np

from .._sobol import sobol_points
from .annealing import anneal
from .lattices import best_lattice
from .layout import Layout, Ranks
from .relaxation import relax

# Annealing keeps a distance from each new point to every point.
MAX_ANNEALED_POINTS = 400
MAX_ANNEALED_PAIRS = 4_000_000
MAX_RESTARTS = 16
LATTICE_TRIES = 3_000_000
LATTICE_HEAT = 0.25  # enough to polish a lattice, and too little to melt it
RELAXATION_STEPS = 1000


def spread(layout: Layout, effort: float, rng: np.random.Generator) -> Ranks:
    """Ranks that put the closest two points far apart. Work is proportional to `effort`."""
    width, size, total = layout.width, layout.size, layout.total
    if width == 1 or not (layout.free & (layout.levels > 1)).any():
        return layout.ranks(rng.random((width, size)))
    if size > MAX_ANNEALED_POINTS or size * total > MAX_ANNEALED_PAIRS:
        # Relaxation leaves categories where they start, so they have to start balanced.
        start = layout.ranks(sobol_points(width, size, rng).T)
        return relax(layout, start, int(effort * RELAXATION_STEPS), rng)

    moves = int(effort * 6e9 / (total + 150))  # a move's cost is about proportional to this
    per_run = max(min(int(300 * max(effort, 1)) * width * size**2, moves), 1)
    results = [
        anneal(layout, layout.ranks(rng.random((width, size))), per_run, rng)
        for _ in range(np.clip(moves // per_run, 1, MAX_RESTARTS))
    ]
    if width <= 3 and size == total > 4 and layout.free.all() and (layout.caps >= 1).all():
        start = best_lattice(width, size, int(min(effort * LATTICE_TRIES, per_run)), rng)
        results.append(anneal(layout, start, per_run // 10, rng, hot=LATTICE_HEAT))
    return max(results, key=lambda result: result[0])[1]
