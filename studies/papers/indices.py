"""How much of several factors' joint effect a single index of them misses, on a full factorial."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import analysis

_BATCHES = 10
_DEGREE = 4  # of the curve along an index


@dataclass(frozen=True)
class Surface:
    """One method's mean metric at each point, from each of some batches of replicates.

    The metric may follow any smooth curve along an index, and another curve in each stratum.
    """

    means: np.ndarray  # batches by points
    parts: pd.DataFrame
    strata: np.ndarray  # a column of zeros and ones for each

    @classmethod
    def of(cls, rows: pd.DataFrame, metric: str, parts: list[str], stratum: str) -> "Surface":
        batch = (rows["replicate"] % _BATCHES).rename("batch")
        means = rows.groupby([batch, "point"])[metric].mean().unstack()
        means = means.fillna(means.mean()).dropna(axis=1)
        points = rows.groupby("point")[[*parts, stratum]].first().loc[means.columns]
        strata = pd.get_dummies(points[stratum]).to_numpy(dtype=float)
        return cls(means.to_numpy(), points[parts].astype(float), strata)

    def loss(self, index: pd.Series) -> pd.Series:
        """The `value` of the share that `index` misses, and `low` and `high` by the jackknife."""
        missed = _residuals(self.means, self._curves(np.log(index.to_numpy())))
        joint = _residuals(self.means, self.strata)
        count = len(self.means)
        left_out = [
            _square(np.delete(missed, batch, axis=0)) / _square(np.delete(joint, batch, axis=0))
            for batch in range(count)
        ]
        values = count * _square(missed) / _square(joint) - (count - 1) * np.array(left_out)
        batches = pd.DataFrame({"point": 0, "replicate": range(count), "method": "", "y": values})
        return analysis.metric_means(batches, "y")[["value", "low", "high"]].iloc[0].clip(0, 1)

    def best_powers(self) -> pd.Series:
        """The powers of the parts whose product misses least. The largest is 1 or −1."""
        mean, logs = self.means.mean(axis=0), np.log(self.parts.to_numpy())
        start = np.linalg.lstsq(np.c_[logs, self.strata], mean)[0][: logs.shape[1]]
        powers = least_squares(
            lambda each: _residuals(mean, self._curves(logs @ each)), start / np.abs(start).max()
        ).x
        return pd.Series(powers / np.copysign(np.abs(powers).max(), powers[0]), self.parts.columns)

    def _curves(self, along: np.ndarray) -> np.ndarray:
        curve = np.vander((along - along.mean()) / along.std(), _DEGREE + 1)
        return (self.strata[:, :, None] * curve[:, None]).reshape(len(curve), -1)


def _residuals(means: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return means - (columns @ np.linalg.lstsq(columns, means.T)[0]).T


def _square(batches: np.ndarray) -> float:
    """A multiple of their expectation's squared length. Products of two batches hold no noise."""
    total = batches.sum(axis=0)
    return float(total @ total - np.sum(batches**2))
