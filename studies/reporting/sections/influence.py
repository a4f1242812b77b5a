"""Which factors matter, for a metric and for the differences between methods."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

import analysis
from _simdoe.figures import literal

from ..formats import listing, percent
from ..page import Section
from .draft import ALPHA, Draft, Subject, attempt, for_each, panels

_BIN_COLUMNS = ("factor", "bin", "label", "center", "bin_low", "bin_high", "scale")
_PANELS = 10
_LINES = 8
_TERMS = 8
_NOTABLE = 0.01  # of the variance; in a large study, far smaller effects are significant


def add_influence(draft: Draft, subject: Subject) -> dict[str, pd.DataFrame]:
    """Add the section, and give the ANOVA of each response that has one."""
    metric, section = (
        subject.metric,
        draft.report.section(f"{subject.metric}: which factors matter"),
    )
    terms = _analysed(section, subject, "ANOVA", analysis.anova)
    if terms:
        draft.used(
            "Each factor's share of the variance (ω²) is from an ANOVA meta-model with two-way "
            "interactions, whose tests have Holm's adjustment."
        )
    own, *differences = subject.responses
    if own in terms:
        draft.report.finding(f"The {own} {_dependence(terms[own])}.")
    if parts := [f"{name} {_dependence(terms[name], 2)}" for name in differences if name in terms]:
        draft.report.finding(f"Of the differences in {metric}, {'; '.join(parts)}.")

    with attempt(section, "Main effects"):
        add_main_effects(draft, section, subject, terms)
    if terms and len(subject.factors) > 1:
        with attempt(section, "Interaction plots"):
            _add_interactions(section, subject, terms)
    if terms:
        _add_tests(draft, section, subject, terms)
    if terms and len(subject.factors) > 1:
        section.subheading("Sobol indices")
        _add_sobol(draft, section, subject)
    return terms


def leading_factors(subject: Subject, terms: pd.DataFrame | None) -> list[str]:
    """The factors, the strongest first."""
    if terms is None:
        return subject.factors
    main = terms[terms["order"] == 1].sort_values("omega2", ascending=False, kind="stable")
    return main["factor"].tolist()


def _analysed(
    section: Section, subject: Subject, what: str, analyse: Callable[..., Any]
) -> dict[str, Any]:
    return for_each(
        section, what, subject.responses, lambda name: analyse(subject.wide, name, subject.factors)
    )


def _dependence(terms: pd.DataFrame, most: int = 4) -> str:
    found = terms[terms["pvalue_holm"] < ALPHA].sort_values("omega2", ascending=False)
    if found.empty:
        return "shows no clear effect of any factor on its mean"
    notable = found[found["omega2"] >= _NOTABLE].head(most)
    if notable.empty:
        return f"depends on {listing(found['term'], most)}, but by under 1% of its variance each"
    first, *rest = (f"{term.term} ({percent(term.omega2)}" for term in notable.itertuples())
    text = f"depends most on {first} of its variance)"
    return f"{text}, then {listing(f'{part})' for part in rest)}" if rest else text


def add_main_effects(
    draft: Draft, section: Section, subject: Subject, terms: dict[str, pd.DataFrame]
) -> None:
    metric = subject.metric
    leading = leading_factors(subject, terms.get(subject.responses[0]))[:_PANELS]
    factors = [name for name in subject.factors if name in leading]
    methods = {m: subject.own(m) for m in subject.methods if m in subject.ranked[:_LINES]}
    groups = {
        "main-effects": (methods, metric),
        "difference-effects": (
            {name: name for name in subject.contrasts},
            f"difference in {metric}",
        ),
    }
    for name, (lines, label) in groups.items():
        if not lines:
            continue
        # plot_interaction draws a line for each range of a second factor: here, each response.
        effects = pd.concat(
            analysis.main_effects(subject.wide, response, subject.factors)
            .rename(columns=lambda c: f"x_{c}" if c in _BIN_COLUMNS else c)
            .assign(response=label, y_factor="", y_bin=position, y_label=line)
            for position, (line, response) in enumerate(lines.items())
        )
        axes = panels(len(factors), columns=5, height=2.7, sharey=True)
        for ax, factor in zip(axes, factors, strict=True):
            analysis.plot_interaction(effects[effects["x_factor"] == factor], ax=ax)
            if not ax.get_subplotspec().is_first_col():
                ax.set_ylabel("")
            if lines is not methods:
                ax.axhline(0, color="black", lw=0.6)
        _share_legend(axes)
        caption = f"Mean {label} by each factor, averaged over the others, with 95% intervals."
        section.figure(f"{metric}-{name}", ax, caption)
    draft.used("Main effects are means at a factor's levels, or in ten bins of its range.")


def _share_legend(axes: list[Any]) -> None:
    """Replace the panels' equal legends by one above them all."""
    key = axes[0].get_legend()
    for ax in axes:
        ax.get_legend().remove()
    labels = [text.get_text() for text in key.texts]
    placing = {"loc": "outside upper left", "ncols": 4, "frameon": False}
    axes[0].figure.legend(key.legend_handles, labels, **placing)


def _add_interactions(section: Section, subject: Subject, terms: dict[str, pd.DataFrame]) -> None:
    effects = []
    for response, anova in terms.items():
        found = anova[(anova["order"] == 2) & (anova["pvalue_holm"] < ALPHA)]
        for term in found.nlargest(1, "omega2").itertuples():
            pair = sorted((term.factor, term.other), key=leading_factors(subject, anova).index)
            effects.append(
                analysis.interaction_effects(subject.wide, response, subject.factors, pair=pair)
            )
    if not effects:
        raise ValueError("No interaction between two factors was detected.")
    axes = panels(len(effects), columns=2)
    for ax, frame in zip(axes, effects, strict=True):
        analysis.plot_interaction(frame, ax=ax)
    caption = "Each response's strongest interaction. Without one, the lines would be parallel."
    section.figure(f"{subject.metric}-interactions", axes[0], caption)


def _add_tests(
    draft: Draft, section: Section, subject: Subject, terms: dict[str, pd.DataFrame]
) -> None:
    disco = _analysed(section, subject, "DISCO", partial(analysis.disco_factors, rng=draft.seed))
    dcor = _analysed(section, subject, "Distance correlation", analysis.distance_correlation)
    if disco:
        draft.used(
            "Effects on the whole distribution were tested by distance components (DISCO; Rizzo "
            "and Székely, 2010), with restricted permutations."
        )
    if dcor:
        draft.used("Dependence of any shape was measured by distance correlation.")
    parts = []
    for response, anova in terms.items():
        table = anova[anova["order"] > 0].set_index("term")
        table = table[["order", "omega2", "pvalue_holm"]].rename(
            columns={"pvalue_holm": "anova_pvalue"}
        )
        if response in disco:
            tests = disco[response].set_index("term")
            table = table.assign(disco_effect=tests["effect"], disco_pvalue=tests["pvalue_holm"])
        if response in dcor:
            tests = dcor[response].set_index("factor")
            table = table.assign(dcor=tests["dcor"], dcor_pvalue=tests["pvalue_holm"])
        table = table.sort_values(["order", "omega2"], ascending=[True, False])
        found = (table["order"] == 2) & (table.filter(like="pvalue") < ALPHA).any(axis=1)
        shown = (table["order"] == 1) | (found & (found.cumsum() <= _TERMS // 2))
        parts.append(table[shown].drop(columns="order"))
    section.table(
        f"{subject.metric}-factors",
        pd.concat(parts, keys=list(terms), names=["response", "term"]),
        "Each factor, and the strongest interactions that a test detects. omega2 is a share of the "
        "variance. DISCO and distance correlation (dcor) also see changes of spread and shape. The "
        "p-values have Holm's adjustment within each response.",
    )


def _add_sobol(draft: Draft, section: Section, subject: Subject) -> None:
    fits = _analysed(
        section, subject, "Sobol indices", partial(analysis.sensitivity, rng=draft.seed)
    )
    if not fits:
        return
    draft.used("Sobol indices are from a cross-validated surrogate, and leave out the noise.")
    section.table(
        f"{subject.metric}-surrogates",
        pd.DataFrame(
            [(name, fit.r2, fit.missed_share, fit.noise_share) for name, fit in fits.items()],
            columns=["response", "predicted", "missed", "noise"],
        ).round(3),
        "How each response's variance splits: what the surrogate predicts on held-out data, what "
        "the factors cause but it misses, and simulation noise"
        + (
            ", measured from the replicates."
            if all(fit.noise_measured for fit in fits.values())
            else ". Without replicates, that noise may include detail too fine for the design."
        ),
    )
    count, height = len(fits), max(2.3, 1.2 + 0.28 * len(subject.factors))
    axes = panels(2 * count, columns=count if count > 1 else 2, height=height)
    for position, (response, fit) in enumerate(fits.items()):
        bars = analysis.plot_sensitivity(fit, ax=axes[position])
        bars.set_xlabel("Sobol index")
        bars.set_title(literal(response), fontsize="medium")
        analysis.plot_surrogate_fit(fit, ax=axes[count + position]).set_ylabel("observed")
    _share_legend(axes[:count])
    section.figure(
        f"{subject.metric}-sobol",
        bars,
        "Sobol indices with 95% intervals, and the fit of the surrogate behind each. A total index "
        "includes the factor's interactions.",
    )
    section.table(
        f"{subject.metric}-sobol",
        pd.concat({name: fit.indices for name, fit in fits.items()}, names=["response"]),
        "Sobol indices: shares of the variance that the factors cause, without the noise.",
    )
