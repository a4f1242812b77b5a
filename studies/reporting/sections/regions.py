"""Which method wins where: rules, maps, and the advice for the user's own point."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd

import analysis
from _simdoe.figures import literal

from ..formats import percent
from ..page import Section
from .draft import Draft, Subject, attempt, for_each, panels
from .influence import leading_factors


def add_regions(draft: Draft, subject: Subject, terms: dict[str, pd.DataFrame]) -> None:
    heading = subject.worded(f"{subject.metric}: which method wins where")
    section = draft.report.section(heading)
    _add_rules(draft, section, subject)
    _add_maps(section, subject, terms)


def _analysed(subject: Subject, analyse: Callable[..., Any], name: str, **options: Any) -> Any:
    return analyse(
        subject.wide,
        name,
        subject.factors,
        higher_is_better=bool(subject.higher_is_better),
        methods=subject.contrasts[name],
        **options,
    )


def _add_rules(draft: Draft, section: Section, subject: Subject) -> None:
    search = partial(_analysed, subject, analysis.winner_rules, rng=draft.seed)
    if not (searched := for_each(section, "Rules", subject.contrasts, search)):
        return
    found = []
    for rules in searched.values():
        if len(rules):
            found.append(rules.assign(rule=rules["rule"].map(subject.worded)))
        if rules["winner"].nunique() > 1:
            parts = [f"{r.rule} ({percent(r.share)} of the design)" for r in found[-1].itertuples()]
            draft.report.finding(f"On {subject.metric}, {'; '.join(parts)}.")
    draft.used("Rules for regions were found on half of the data and scored on the other half.")
    if not found:
        section.text("No rule that was found on one half of the data held on the other.")
        return
    shown = ["response", "rule", "share", "mean", "low", "high", "win_rate"]
    section.table(
        f"{subject.metric}-rules",
        pd.concat(found)[shown].rename(columns={"response": "contrast"}),
        "Rules found on half of the data, scored on the other half. For each contrast, the first "
        "rule that fits applies. share is the part of the design that it covers, and win_rate the "
        "part of those data sets on which it is right.",
    )


def _add_maps(section: Section, subject: Subject, terms: dict[str, pd.DataFrame]) -> None:
    def mapped(name: str) -> pd.DataFrame:
        pair = leading_factors(subject, terms.get(name))[:2]
        return _analysed(subject, analysis.winner_map, name, pair=pair)

    if not (maps := for_each(section, "Maps", subject.contrasts, mapped)):
        return
    axes = panels(len(maps), columns=2, height=3.6)
    for ax, cells in zip(axes, maps.values(), strict=True):
        analysis.plot_winner_map(cells, ax=ax)
        for text in ax.get_legend().texts:
            text.set_text(subject.worded(text.get_text()))
        if not cells["sign"].any():
            ax.set_title(literal(cells["response"].iloc[0]), loc="right", fontsize="small")
    section.figure(
        f"{subject.metric}-maps",
        axes[0],
        f"Mean difference in {subject.metric} over the two factors that matter most to it, "
        "averaged over the others. A cell is undecided if its interval includes zero; the "
        "intervals hold for all cells at once.",
    )


def add_advice(draft: Draft, subject: Subject, at: Mapping[str, Any]) -> None:
    section = draft.report.section(f"{subject.metric}: your point")
    with attempt(section, "A recommendation"):
        advice = analysis.recommend(
            subject.table,
            subject.metric,
            subject.factors,
            {name: at[name] for name in subject.factors},
            higher_is_better=bool(subject.higher_is_better),
            rng=draft.seed,
        )
        point = ", ".join(f"{name} = {value}" for name, value in at.items())
        draft.report.finding(f"At {point}: {advice.text}")
        caption = f"Expected {subject.metric} at {point}, and each method's gap to the best."
        section.table(f"{subject.metric}-recommendation", advice.table, caption)
