"""The share of dispersion between settings: its estimate, bounds and the replicates it needs.

With exponent 1 the share is a squared distance between the settings' distribution functions.
Its estimate is therefore a quadratic form in nearly normal errors, whose law depends on the
true share and on the eigenvalues of the errors' covariance. Bounds come from inverting that law.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, gammaincinv

from ..core.groups import Floats
from ..energy.dispersion import Dispersion, as_labels

ALPHA = 0.05
# The law is approximate: with 5% tails, two shifted groups at the margin passed 5.4% of the time.
_CAUTION = 0.8
# Planning aims at 90% to deliver 80%, since a small pilot knows its spectrum only roughly.
_ASSURANCE = 0.9
_SHARES = np.concatenate([[0.0], np.geomspace(1e-7, 1, 700)])
_CELLS = 16  # of equal counts, and as many again of equal width for the tails
_CHUNK = 4096


@dataclass(frozen=True)
class Effect:
    """An unclipped estimate of the share, and the spectrum of its error."""

    estimate: float
    replicates: int
    eigenvalues: Floats
    # The same if all settings were alike: steadier in a small pilot, so used for planning.
    pooled_eigenvalues: Floats

    @classmethod
    def of_groups(cls, groups: list[Floats]) -> Self:
        """From independent samples, each of which counts equally whatever its size."""
        size, counts = len(groups), np.array([len(group) for group in groups])
        values = np.concatenate(groups)
        order = np.argsort(values)
        below = np.cumsum(np.repeat(1 / (size * counts), counts)[order])[:-1]
        inside = np.array([2 * Dispersion(group).total() / (len(group) - 1) for group in groups])
        # The mixture's mean distance, with each value's zero distance to itself made good.
        mean = 2 * (below * (1 - below)) @ np.diff(values[order]) + inside @ (1 / counts) / size**2
        edges = _edges(values)
        own = np.array([_covariance(group[:, None], edges) / len(group) for group in groups])
        covariance = np.einsum("kl,kgh->kglh", np.eye(size), own)
        return cls(1 - inside.mean() / mean, int(counts.min()), *_spectra(covariance, mean))

    @classmethod
    def of_blocks(cls, values: Floats) -> Self:
        """From a matrix of blocks by settings, using only pairs from different blocks."""
        blocks, size = values.shape
        sample = Dispersion(values.ravel())
        block, setting = np.divmod(np.arange(values.size), size)
        within = sample.within(as_labels(setting), size)[0]
        across = sample.total() - sample.within(as_labels(block), blocks)[0] / blocks
        covariance = _covariance(values, _edges(values)) / blocks
        cells = len(covariance) // size
        spectra = _spectra(
            covariance.reshape(size, cells, size, cells), 2 * across / (size * (blocks - 1))
        )
        return cls(1 - within / across, blocks, *spectra)

    def times(self, factor: float) -> Self:
        return replace(
            self,
            estimate=factor * self.estimate,
            eigenvalues=factor * self.eigenvalues,
            pooled_eigenvalues=factor * self.pooled_eigenvalues,
        )

    def bounds(self, risk: float = ALPHA) -> tuple[float, float]:
        """One-sided bounds at 1 − `risk`: the true shares that would put the estimate in a tail.

        A negative estimate counts as 0, or a few lucky replicates would give a bound near 0.
        """
        seen = max(self.estimate, 0.0)
        above = np.maximum.accumulate(1 - _Law(self.eigenvalues, _SHARES).cdf(seen))
        tail = _tail(risk)
        low, high = np.interp([tail, 1 - tail], above, _SHARES)
        return min(float(low), seen), max(float(high), seen)

    def replicates_needed(self, margin: float, alpha: float, risk: float = ALPHA) -> float:
        """The replicates that give an 80% chance of a verdict, over the shares still plausible.

        While 0 is plausible, they also accept identical settings as often.
        """
        spectrum, shares = self.pooled_eigenvalues, _SHARES[::7]
        above = 1 - _Law(spectrum, shares).cdf(max(self.estimate, 0.0))
        plausible = np.diff(np.maximum.accumulate(above[:-1]), prepend=0, append=1)
        for growth in 1.1 ** np.arange(1, 200):
            accept_below = _Law(spectrum / growth, margin).quantile(_tail(risk))
            reject_above = max(_Law(spectrum / growth, 0.0).quantile(1 - alpha), margin)
            law = _Law(spectrum / growth, shares)
            accepted = law.cdf(accept_below) * (accept_below > 0)
            settled = plausible @ (accepted + 1 - law.cdf(reject_above))
            if settled >= _ASSURANCE and (plausible[0] < _tail(ALPHA) or accepted[0] >= _ASSURANCE):
                break
        return self.replicates * float(growth)


class _Law:
    """The estimate's law at true shares: a shifted χ² with the right three cumulants.

    The difference between settings is taken to lie where the error is largest.
    """

    def __init__(self, eigenvalues: Floats, shares: ArrayLike) -> None:
        largest, shares = eigenvalues.max(), np.asarray(shares)
        second = 2 * (eigenvalues**2).sum() + 4 * largest * shares
        third = 8 * (eigenvalues**3).sum() + 24 * largest**2 * shares
        self.scale = third / (2 * second)
        self.shape = second / self.scale**2
        self.shift = shares - self.shape * self.scale

    def cdf(self, estimate: ArrayLike) -> Floats:
        return gammainc(self.shape, np.maximum(estimate - self.shift, 0) / self.scale)

    def quantile(self, probability: float) -> float:
        return float(self.shift + self.scale * gammaincinv(self.shape, probability))


def _tail(risk: float) -> float:
    return round(_CAUTION * risk, 12)


def _edges(values: Floats) -> Floats:
    quantiles = np.quantile(values, np.linspace(0, 1, _CELLS + 1))
    return np.union1d(quantiles, np.linspace(values.min(), values.max(), _CELLS + 1))


def _covariance(values: Floats, edges: Floats) -> Floats:
    """The covariance over rows of each column's step function 1{x ≤ t}, averaged in cells of t.

    This stands in for a matrix over all pairs of rows, at a cost that is linear in the rows.
    """
    widths = np.diff(edges)
    size = values.shape[1] * len(widths)
    products, sums = np.zeros((size, size)), np.zeros(size)
    for start in range(0, len(values), _CHUNK):
        covered = (edges[1:] - values[start : start + _CHUNK, :, None]).clip(0, widths)
        steps = (covered / np.sqrt(widths)).reshape(-1, size)
        products += steps.T @ steps
        sums += steps.sum(axis=0)
    return (products - np.outer(sums, sums) / len(values)) / (len(values) - 1)


def _spectra(covariance: Floats, mean_distance: float) -> tuple[Floats, Floats]:
    """Eigenvalues for the settings' departures from their mean, as they are and pooled.

    `covariance` has the axes setting, cell, setting, cell.
    """
    size, cells = covariance.shape[:2]
    centred = covariance * 2 / (size * mean_distance)
    for axis in (0, 2):
        centred -= centred.mean(axis=axis, keepdims=True)
    full = np.linalg.eigvalsh(centred.reshape(size * cells, -1))
    pooled = np.linalg.eigvalsh(np.einsum("kgkh->gh", centred) / (size - 1))
    # The floor keeps the law defined where the settings differ without any noise.
    return full.clip(1e-15), pooled.clip(1e-15).repeat(size - 1)
