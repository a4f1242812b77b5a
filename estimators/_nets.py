"""The elastic net for a loss other than least squares."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _checks
from ._base import Fixed, Penalized
from ._solver.data import Array, Data
from ._solver.penalty import Penalty
from ._tuning import CrossValidated


@dataclass(kw_only=True, eq=False, repr=False)
class _Net(Penalized):
    positive: bool = False

    _shape = "l1_ratio"

    def _penalty(self, data: Data, factor: Array, shape: Any) -> Penalty:
        return Penalty(factor, l1_ratio=shape, positive=_checks.flag("positive", self.positive))


@dataclass(eq=False, repr=False)
class Net(_Net, Fixed):
    _: KW_ONLY
    l1_ratio: float = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class NetCV(_Net, CrossValidated):
    l1_ratio: ArrayLike = 1.0
