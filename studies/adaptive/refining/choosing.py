"""Which points the next round simulates."""

from dataclasses import dataclass

import numpy as np

from .process import Codes, Floats, inverse_root, squares
from .surface import FEWEST_VALUES, Sample, Surface

P = dict(growth=0.5, even=0.1, wide=1.0, flat=0.1, power=1.0, near=1.0, parts=3)
_POINTS_PER_FACTOR = 15


@dataclass
class Search:
    """Chooses each round from the values so far. `owners` numbers the factor of each column."""

    owners: Codes
    surface: Surface | None = None

    def sizes(self, spent: int) -> tuple[int, int]:
        """The data sets of the next round, and the candidates that it needs."""
        size = max(int(P["growth"] * spent), self._fewest_points)
        return size, 2 ** int(np.clip(np.log2(8 * size), 11, 15))

    def choose(
        self, sample: Sample, candidates: Floats, size: int, rng: np.random.Generator
    ) -> Codes:
        """Rows of the `candidates`, which spread evenly over the space; some are repeated."""
        if sample.counts.sum() < FEWEST_VALUES or (
            self.surface is None and len(sample.x) < self._fewest_points and sample.counts.sum() < 0
        ):
            return np.arange(size) % len(candidates)
        self.surface = Surface.fit(sample, self.owners, self.surface)
        even = np.arange(round(P["even"] * size)) % len(candidates)
        aimed = _aimed(self.surface, candidates, size - len(even), rng)
        return rng.permutation(np.concatenate([even, aimed]))

    @property
    def _fewest_points(self) -> int:
        return _POINTS_PER_FACTOR * (int(self.owners.max()) + 1)


def _aimed(surface: Surface, x: Floats, size: int, rng: np.random.Generator) -> Codes:
    mean, se, loadings = surface.posterior(x)
    z = (mean / se / P["wide"]) ** 2
    doubt = np.exp(-(z - z.min()) / 2)
    kept = np.flatnonzero(doubt > 1e-3 * doubt.mean())
    x, se, loadings, doubt = x[kept], se[kept], loadings[kept], doubt[kept]
    slope = squares(surface.basis.gradient(x, surface.weights))
    doubt *= (slope + 1e-12) / (slope + (se / P["flat"]) ** 2)
    doubt *= (1.001 - surface.sample.missing(x)) ** 2
    noise = surface.noise(x)
    stake = loadings.T @ (loadings * (doubt / se)[:, None])
    information = np.eye(len(stake))
    picks = []
    for part in np.array_split(np.arange(size), P["parts"]):
        root = inverse_root(information)
        cov = root.T @ root
        gain = np.einsum("ij,ij->i", loadings @ (cov @ stake @ cov), loadings) / noise
        chance = np.maximum(gain, 0) ** P["power"] * doubt ** P["near"]
        total = np.cumsum(chance)
        new = np.searchsorted(total / total[-1], (np.arange(len(part)) + rng.random()) / len(part))
        rooted = loadings[new] / np.sqrt(noise[new, None])
        information += rooted.T @ rooted
        picks.append(new)
    return kept[np.concatenate(picks)]
