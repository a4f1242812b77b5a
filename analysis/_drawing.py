"""Axes whose ticks are users' names."""

from __future__ import annotations

import textwrap
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from _simdoe.figures import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def slant(labels: Collection[str]) -> dict[str, Any]:
    """The text options that keep these labels apart on a horizontal axis."""
    return {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 28 else {}


def named_rows(ax: Axes | None, labels: Collection[object], *, height: float = 0.28) -> Axes:
    """Axes with a row at y = 0, 1, … for each label, from the top down."""
    ax = axes(ax, (5.5, 1.2 + height * len(labels)))
    wrapped = [literal(textwrap.fill(str(label), 36)) for label in labels]
    ax.set_yticks(range(len(labels)), wrapped)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    return ax
