"""A metric with several elements, such as one for each coefficient."""

import numpy as np
import pandas as pd

import analysis
from _simdoe.figures import axes, color, legend, literal

from ..formats import counted, number
from ..tables import flat
from .draft import ALPHA, Draft, Subject, identifiers, panels

_ELEMENTS = 100
_MARKERS = "osD^vPX"


def add_elements(draft: Draft, table: pd.DataFrame, metric: str, factors: list[str]) -> str:
    """Add each element's means and differences; name the one that varies most over the design."""
    elements = flat(table[[metric]]).set_axis(table.index)
    keys = table[[*identifiers(table), "method", *factors]]
    rows, pairs, spreads = [], [], {}
    for element, (name, values) in enumerate(elements.iloc[:, :_ELEMENTS].items(), start=1):
        subject = Subject(keys.assign(**{name: values}), name, factors, None)
        for method, mean in subject.means.items():
            rows.append((element, method, mean.value, mean.error, *mean.interval(0.95)))
        if subject.contrasts:
            pairs.append(
                analysis.pairwise(subject.table, name, fixed_design=subject.fixed).assign(name=name)
            )
        by_point = values.groupby([keys["method"], keys["point"]]).mean()
        spreads[name] = np.nan_to_num(by_point.groupby(level=0).var().mean())
    means = pd.DataFrame(rows, columns=["element", "method", "mean", "mcse", "low", "high"])
    draft.report.finding(_verdict(metric, means, pairs))

    section = draft.report.section(f"{metric}: element by element")
    if elements.shape[1] > _ELEMENTS:
        section.note(f"These are the first {_ELEMENTS} of {elements.shape[1]:,} elements.")
    ax = axes(panels(1, height=3.2, width=8)[0])
    groups, handles = means.groupby("method", sort=False), []
    for position, (_, part) in enumerate(groups):
        at = part["element"] + 0.6 * ((position + 0.5) / groups.ngroups - 0.5)
        ax.vlines(at, part["low"], part["high"], color=color(position), lw=1)
        marker = _MARKERS[position % len(_MARKERS)]
        handles += ax.plot(at, part["mean"], marker, ms=3.5, color=color(position))
    ax.set(xlabel="element", ylabel=literal(f"mean {metric}"))
    ax.locator_params(axis="x", integer=True)
    legend(ax, handles, means["method"].unique(), loc="upper left", bbox_to_anchor=(1, 1))
    caption = f"The mean of each element of {metric} over the design, with 95% intervals."
    section.figure(f"{metric}-elements", ax, caption)
    section.table(f"{metric}-elements", means, caption)
    return max(spreads, key=lambda name: spreads[name])


def _verdict(metric: str, means: pd.DataFrame, pairs: list[pd.DataFrame]) -> str:
    count = counted(means["element"].nunique(), "element")
    if not pairs:
        low, high = number(means["mean"].min()), number(means["mean"].max())
        return f"The means of the {count} of {metric} lie between {low} and {high}."
    tests = pd.concat(pairs, ignore_index=True)
    found = tests[tests["pvalue_holm"] < ALPHA / len(pairs)]
    if found.empty:
        return f"No two methods can be told apart in any of the {count} of {metric}."
    widest = found.loc[found["mean"].abs().idxmax()]
    return (
        f"The methods differ in {found['name'].nunique()} of the {count} of {metric}, most in "
        f"{widest['name']}, where {widest['contrast']} is {number(widest['mean'])} (Monte Carlo "
        f"error {number(widest['mcse'], 2)})."
    )
