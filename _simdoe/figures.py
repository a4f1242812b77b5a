"""What every figure shares: safe colours, literal labels and axes to draw on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
GREY = "#8C8C8C"


def color(index: int) -> str:
    """The colour of the `index`-th series."""
    return COLORS[index % len(COLORS)]


def literal(text: object) -> str:
    """Users' text as matplotlib must get it, so that `$` starts no formula."""
    return str(text).replace("$", r"\$")


def axes(ax: Axes | None, size: tuple[float, float] = (5.0, 3.6)) -> Axes:
    """The caller's axes or new ones, without the top and right frame."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: Iterable[Any], labels: Iterable[object], **options: Any) -> None:
    """A legend of users' names; passing them outright keeps those that start with `_`."""
    ax.legend(list(handles), [literal(label) for label in labels], frameon=False, **options)
