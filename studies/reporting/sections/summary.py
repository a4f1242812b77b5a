"""The one figure that sums a study up."""

from typing import Any

import pandas as pd

import analysis
from _simdoe.figures import GREY, literal, panels, shared_legend
from _simdoe.words import listing

from ..claims.estimands import Estimation
from ..claims.factors import leading
from ..claims.record import Subject
from ..page import Section
from .shared import later

_PANELS = 4
_LINES = 8


def add_summary(
    section: Section, estimations: list[Estimation], subjects: list[Subject], factors: list[str]
) -> None:
    shown = [check for each in estimations for check in each.checks]
    # What was found to be off goes first, and each metric comes before a check that found nothing.
    alarming = [
        check
        for check in shown
        if any(claim.found for claim in check[0].claims if claim.kind != "missing")
    ]
    shown = [
        *alarming,
        *((subject, subject.name, subject.better) for subject in subjects),
        *(c for c in shown if not any(c is a for a in alarming)),
    ]
    if shown := [each for each in shown if not each[0].table.empty][:_PANELS]:
        later(section, "The summary figure", _draw, shown)


def _draw(section: Section, shown: list[tuple[Subject, str, Any]]) -> None:
    grid = panels(
        len(shown),
        columns=2,
        height=3.2 if len(shown) < 3 else 2.8,
        width=6.2 if len(shown) == 1 else 0,
    )
    lined = False
    for ax, (subject, label, ideal) in zip(grid, shown, strict=True):
        if varying := [name for name in subject.factors if subject.table[name].nunique() > 1]:
            lined = True
            draw_effects(
                ax,
                effects_of(subject, subject.ranked[:_LINES]),
                _strongest(subject, varying),
                label,
            )
            if not isinstance(ideal, str):
                ax.axhline(ideal, color=GREY, lw=0.8, zorder=0)
        else:
            analysis.plot_performance(subject.means, subject.metric, ax=ax).set_xlabel(
                literal(label)
            )
            if not isinstance(ideal, str):
                ax.axvline(ideal, color=GREY, lw=0.8, zorder=0)
    shared_legend(grid)
    against = ", against the factor that moves it most" * lined
    labels = listing(label for _, label, _ in shown)
    line = " A grey line marks the ideal value." * any(
        not isinstance(each[2], str) for each in shown
    )
    section.figure(
        "summary", grid[0], f"Each method's mean {labels}{against}, with 95% intervals.{line}"
    )


def _strongest(subject: Subject, factors: list[str]) -> str:
    if "terms" in subject.evidence:
        return leading(subject)[0]
    off = [claim.method for claim in subject.claims if claim.found and claim.kind != "missing"]
    try:
        terms = analysis.anova(
            subject.table,
            subject.metric,
            factors,
            method=[*off, *subject.ranked][0],
            interactions=False,
        )
    except analysis.TooLittleDataError:
        return factors[0]
    return [*analysis.leading_factors(terms), *factors][0]


def effects_of(subject: Subject, responses: list[str]) -> pd.DataFrame:
    """The main effects on some methods or contrasts, stacked."""
    parts = {
        name: analysis.main_effects(
            subject.table, subject.metric, subject.factors, method=subject.responses.get(name, name)
        )
        for name in responses
    }
    order = subject.description.methods
    stacked = pd.concat(
        {name: parts[name] for name in sorted(parts, key=lambda n: [*order, n].index(n))},
        names=["method"],
    )
    stacked = stacked.reset_index("method").reset_index(drop=True)
    stacked.attrs = {"methods": order}
    return stacked


def draw_effects(ax: Any, effects: pd.DataFrame, factor: str, label: str) -> None:
    if (effects["factor"] == factor).any():  # missing values may leave it one level
        analysis.plot_main_effect(effects, factor, ax=ax).set_ylabel(literal(label))
