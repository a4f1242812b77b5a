"""A matplotlib figure as SVG and PDF that are fit for a paper."""

import io
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_VECTOR_MARKS = 2000
# Text stays text that an editor can change, in fonts that journals accept.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "simdoe", "pdf.fonttype": 42}


def rendered(figure: Figure) -> tuple[bytes, bytes]:
    """The figure as SVG and as PDF. It is closed afterwards."""
    if engine := figure.get_layout_engine():
        with plt.rc_context({"text.hinting": "no_hinting"}):  # as wide as in a vector file
            engine.execute(figure)
        figure.set_layout_engine(None)  # or each format would be laid out, and drawn twice
    for ax in figure.axes:
        _thin_ticks(ax)
        marks: list[Any] = [(item, item.get_offsets()) for item in ax.collections]
        for artist, points in marks + [(line, line.get_xydata()) for line in ax.lines]:
            if len(points) > _VECTOR_MARKS:  # or the file would grow with the data
                artist.set_rasterized(True)
    svg, pdf = io.BytesIO(), io.BytesIO()
    with plt.rc_context(_STYLE):
        figure.savefig(svg, format="svg", dpi=300, metadata={"Date": None})
        figure.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
    plt.close(figure)
    return svg.getvalue(), pdf.getvalue()


def _thin_ticks(ax: Axes) -> None:
    """matplotlib spaces ticks for three digits, so longer numbers run into each other."""
    locator = ax.xaxis.get_major_locator()
    if not isinstance(locator, MaxNLocator):
        return
    for bins in (5, 4, 3, 2):
        boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
        if not any(left.padded(3).overlaps(right) for left, right in pairwise(boxes)):
            return
        locator.set_params(nbins=bins)
