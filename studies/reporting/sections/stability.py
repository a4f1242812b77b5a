"""Would other points, or another design, have said the same?"""

import pandas as pd

import analysis

from ..formats import listing
from ..page import Section
from .draft import Draft, Subject, attempt, for_each

_METHODS = 4
_FRAGILE_IN_FINDING = 3


def add_stability(draft: Draft, subject: Subject) -> None:
    section = draft.report.section(f"{subject.metric}: how far the conclusions reach")
    with attempt(section, "Design sensitivity"):
        _add_scenarios(draft, section, subject)
    if subject.contrasts and subject.wide["point"].nunique() > 1:
        _add_pooling(draft, section, subject)


def _add_scenarios(draft: Draft, section: Section, subject: Subject) -> None:
    methods = subject.ranked[:_METHODS]
    result = analysis.design_sensitivity(
        subject.table[subject.table["method"].isin(methods)],
        subject.metric,
        subject.factors,
        higher_is_better=bool(subject.higher_is_better),
        fixed_design=subject.fixed,
        rng=draft.seed,
    )
    draft.used(
        "The conclusions were drawn again from random halves and quarters of the data, with each "
        "factor's range narrowed, and with a margin for a win."
    )
    if len(methods) < len(subject.methods):
        section.text(f"This part covers {listing(methods)}, as if they were the only methods.")
    for frame in (result.conclusions, result.scenarios):
        frame["conclusion"] = frame["conclusion"].map(subject.worded)
    conclusions = result.conclusions
    if len(pairs := conclusions[conclusions["kind"] == "pairwise"]):
        draft.report.finding(_verdict(subject, pairs))
    section.table(
        f"{subject.metric}-fragility",
        conclusions[["kind", "conclusion", "fragile", "breaks_under"]],
        "A conclusion is fragile if some scenario repeats it in fewer than 80% of its draws.",
    )
    caption = "How often each conclusion is drawn again under each scenario."
    section.figure(f"{subject.metric}-fragility", analysis.plot_robustness(result), caption)


def _verdict(subject: Subject, pairs: pd.DataFrame) -> str:
    fragile = [
        f"“{pair.conclusion}” changes with {listing(pair.breaks_under.split('; '), most=3)}"
        for pair in pairs[pairs["fragile"]].head(_FRAGILE_IN_FINDING).itertuples()
    ]
    if not fragile:
        return f"The verdicts on {subject.metric} hold with a smaller or a narrower design."
    more = pairs["fragile"].sum() - len(fragile)
    fragile += [f"and so do {more} more"] if more else []
    return f"Another design could give another verdict on {subject.metric}: {'; '.join(fragile)}."


def _add_pooling(draft: Draft, section: Section, subject: Subject) -> None:
    def pool(name: str) -> analysis.MetaAnalysis:
        a, b = subject.contrasts[name]
        return analysis.pool_contrast(
            subject.table, subject.metric, a, b, factors=subject.factors, rng=draft.seed
        )

    if not (pooled := list(for_each(section, "Meta-analysis", subject.contrasts, pool).values())):
        return
    draft.used(
        "Differences were pooled across design points by random-effects meta-analysis (REML, with "
        "Knapp–Hartung intervals)."
    )
    shown = ["name", "k", "estimate", "low", "high", "tau2", "i2", "prediction_low"]
    summary = pd.concat([meta.summary() for meta in pooled])[[*shown, "prediction_high"]]
    section.table(
        f"{subject.metric}-pooled",
        summary.rename(columns={"name": "contrast", "k": "points"}),
        f"Differences in {subject.metric}, pooled as if the design points were a random sample. "
        "tau2 is the variance of the true difference between points, and i2 the percentage of "
        "the variation that is not noise. The prediction interval is for the true difference at "
        "a new point, if those differences are normal.",
    )
    first = pooled[0]
    caption = f"{first.name} in {subject.metric} at each design point, and pooled."
    section.figure(f"{subject.metric}-forest", analysis.plot_forest(first), caption)
    if (first.studies["variance_from"] == "own replicates").all():  # else all errors are equal
        caption = f"{first.name} at each design point, against its standard error."
        section.figure(f"{subject.metric}-funnel", analysis.plot_funnel(first), caption)
