"""How often the lasso's oracle inequality and the asymmetric bound hold, and how loosely."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from _simdoe.figures import GREY, color, panels
from _simdoe.words import number, percent
from analysis import plot_settings
from estimators import (
    AsymmetricLasso,
    compatibility_constant,
    event_probability,
    oracle_bound,
    oracle_probability,
)
from studies import RatioPilot, Report, Results, Study, write_ratio_report

from ..reporting.headings import HEADINGS
from .common import averaged, error_bars, publish

DESIGN = ["n", "p", "s"]
POINT = [*DESIGN, "A"]


def write_inequality_report(
    study: Study, results: Results, pilot: RatioPilot, folder: str | Path
) -> None:
    """Write the report of `studies.oracle_inequality`."""
    report = Report("The lasso's oracle inequality", "How often it holds, and how loose it is")
    constants = compatibility_table(study, results)
    fits = checked_fits(results, constants)
    _theorem(report, fits)
    _looseness(report, fits, constants)
    _asymmetric(report, fits)
    _ratio(report, pilot)
    write_ratio_report(pilot, Path(folder, "ratio-pilot.html"))
    publish(report, {"bounds": results}, folder)


def compatibility_table(study: Study, results: Results) -> pd.DataFrame:
    """The compatibility constant of each fixed design."""
    rows = []
    for row in results.table.drop_duplicates(DESIGN).itertuples():
        data = study.dataset(row.point, 0).data
        found = compatibility_constant(data.X, data.support)
        rows.append((row.n, row.p, row.s, found.lower, found.exact))
    return pd.DataFrame(rows, columns=[*DESIGN, "compatibility", "exact"])


def checked_fits(results: Results, constants: pd.DataFrame) -> pd.DataFrame:
    """One row for each data set, with each bound and whether it held."""
    table = results.table[results.table.error.isna()]
    asymmetric = table.loc[table.method == "asymmetric", ["point", "replicate", "loss", "bound"]]
    fits = table[table.method == "lasso"].drop(columns="bound").merge(constants)
    fits["bound"] = list(map(oracle_bound, fits.penalty, fits.s, fits.compatibility))
    fits = fits.merge(asymmetric, on=["point", "replicate"], suffixes=("", "_asymmetric"))
    return fits.assign(
        event=fits.event == 1,
        holds=fits.loss <= fits.bound,
        step_holds=fits.step_loss <= fits.step_bound,
        asymmetric_holds=fits.loss_asymmetric <= fits.bound_asymmetric,
        slack=fits.bound / fits.loss,
        step_slack=fits.step_bound / fits.step_loss,
        asymmetric_slack=fits.bound_asymmetric / fits.loss_asymmetric,
    )


def frequencies(fits: pd.DataFrame, outcome: str, floor: Any) -> pd.DataFrame:
    """How often `outcome` occurs at each point, and whether that is clearly below `floor(p, A)`."""
    rates = averaged(fits, POINT, outcome)
    rates["floor"] = list(map(floor, rates.p, rates.A))
    chance = stats.binom.cdf((rates["mean"] * rates["count"]).round(), rates["count"], rates.floor)
    return rates.assign(too_rare=chance < 0.05 / len(rates))


def _against(rates: pd.DataFrame, floor: str) -> str:
    if rates.too_rare.any():
        return f"falls significantly short of {floor} at {rates.too_rare.sum()} points"
    return f"is in line with {floor} at all {len(rates)} points"


def _theorem(report: Report, fits: pd.DataFrame) -> None:
    finite = fits[np.isfinite(fits.bound)]
    holding = frequencies(finite, "holds", oracle_probability)
    promised = holding[holding.floor > 0]
    report.finding(
        f"The oracle inequality holds in {percent(promised['mean'].mean())} of the data sets where "
        f"the theorem promises {percent(promised.floor.min())} to {percent(promised.floor.max())}. "
        f"With {fits.replicate.nunique()} data sets a point, it "
        f"{_against(promised, 'that promise')}."
    )
    on, off = fits[fits.event], fits[~fits.event]
    report.finding(
        "The frequency of the proof's event Ω₀ "
        f"{_against(frequencies(fits, 'event', oracle_probability), 'the theorem')}, and "
        f"{_against(frequencies(fits, 'event', event_probability), 'the sharper Šidák bound')}. "
        f"On Ω₀, the proof's intermediate inequality fails for {(~on.step_holds).sum():,} of "
        f"{len(on):,} fits; off it, for {(~off.step_holds).sum():,} of {len(off):,}."
    )
    section = report.section("How often the bounds hold")
    section.text(
        "With λ = Aσ√(log(p)/n), the theorem says that ‖X(β̂ − β)‖²/n + λ‖β̂ − β‖₁ ≤ 16λ²s/φ₀² with "
        "probability at least 1 − p^−(A²/8 − 1), which is empty unless A > 2.83. Its proof works "
        "on the event Ω₀ that 2‖Xᵀε‖∞/n ≤ λ, and passes through the intermediate inequality "
        "‖X(β̂ − β)‖²/n + λ‖β̂_N‖₁ ≤ 3λ‖β̂_S − β_S‖₁, where S is the support and N the rest."
    )
    section.text(
        "Each (n, p) has one fixed design of independent normal features, centred and scaled to a "
        "squared norm of n. The s coefficients are ±2 and σ = 1. All values of A see the same "
        "noise. Frequencies are tested against their floors by exact one-sided binomial tests, at "
        "5% over all points together. Designs with φ₀² = 0 have no bound, so they are left out "
        "of the oracle inequality's figures."
    )
    section.figure(
        "event",
        _plot_event(fits),
        "The frequency of Ω₀ over all n and s, with 95% intervals, against its two lower bounds.",
    )
    pooled = (
        averaged(fits, ["A", "p"], "event")
        .sort_values(["A", "p"])
        .drop(columns=["count", "low", "high"])
    )
    pooled = pooled.rename(columns={"mean": "Ω₀"}).set_index(["A", "p"])
    table = pooled.assign(
        theorem=[oracle_probability(p, A) for A, p in pooled.index],
        Šidák=[event_probability(p, A) for A, p in pooled.index],
        oracle_inequality=finite.groupby(["A", "p"]).holds.mean(),
        intermediate=fits.groupby(["A", "p"]).step_holds.mean(),
        asymmetric=fits.groupby(["A", "p"]).asymmetric_holds.mean(),
    )
    section.table(
        "frequencies",
        table.reset_index().round(4),
        "The frequency of Ω₀, its Monte Carlo error and its two floors, then how often each "
        "inequality holds, over all n and s.",
        HEADINGS | {"oracle_inequality": "Oracle inequality"},
    )


def _plot_event(fits: pd.DataFrame) -> Any:
    rates = averaged(fits, ["p", "A"], "event")
    grid = panels(rates.p.nunique(), columns=rates.p.nunique(), height=3, width=9, sharey=True)
    dense = np.linspace(rates.A.min(), rates.A.max(), 200)
    for ax, (p, rows) in zip(grid, rates.groupby("p"), strict=True):
        ax.plot(dense, [oracle_probability(p, A) for A in dense], color=color(1), label="theorem")
        ax.plot(dense, [event_probability(p, A) for A in dense], "--", color=GREY, label="Šidák")
        ax.errorbar(rows.A, rows["mean"], error_bars(rows), fmt="o", color=color(0), label="seen")
        ax.set(title=f"p = {p}", xlabel="A")
    grid[0].set_ylabel("Probability of Ω₀")
    grid[0].legend(frameon=False)
    return grid[0]


def _looseness(report: Report, fits: pd.DataFrame, constants: pd.DataFrame) -> None:
    slacks = {
        "slack": "Oracle inequality",
        "step_slack": "Intermediate inequality",
        "asymmetric_slack": "Asymmetric lasso",
    }
    medians = fits.groupby([*POINT, "compatibility"], as_index=False)[list(slacks)].median()
    promised = medians[medians.A > 8**0.5]

    def span(column: str) -> str:
        values = promised[column][np.isfinite(promised[column])]
        return f"{number(values.min(), 2)} to {number(values.max(), 2)}"

    report.finding(
        f"Where A > 2.83, a point's median ratio of bound to loss is {span('slack')} for the "
        f"oracle inequality, {span('step_slack')} for the intermediate one and "
        f"{span('asymmetric_slack')} for the asymmetric lasso's. The compatibility constant is "
        f"zero, which leaves no oracle bound at all, for {(constants.compatibility == 0).sum()} of "
        f"the {len(constants)} designs."
    )
    grid = panels(len(slacks), columns=len(slacks), height=3.2, width=9, sharey=True)
    for ax, (column, title) in zip(grid, slacks.items(), strict=True):
        for index, (A, rows) in enumerate(medians.groupby("A")):
            ax.plot(
                rows.compatibility, rows[column], "o", ms=4, color=color(index), label=f"A = {A}"
            )
        ax.axhline(1, color=GREY, linewidth=0.8)
        ax.set(title=title, xlabel="Compatibility constant φ₀²", yscale="log")
    grid[0].set_ylabel("Median of bound / loss")
    grid[1].legend(frameon=False)
    section = report.section("How loose they are")
    section.figure("looseness", grid[0], "One mark for each point. Below the line, a bound fails.")
    section.table(
        "looseness",
        constants.merge(medians[medians.A == 3]).drop(columns="A"),
        "φ₀² of each design, and the median ratio of bound to loss at A = 3 for the oracle "
        "inequality (slack), its intermediate step and the asymmetric lasso.",
        slacks | {"compatibility": "φ₀²", "exact": "Exact"},
    )


def _asymmetric(report: Report, fits: pd.DataFrame) -> None:
    on = fits[fits.event]
    x = np.array([[1.0], [-1.0]])
    fit = AsymmetricLasso(alpha=1, tau=0.05, standardize=False).fit(x, x[:, 0])
    loss = np.mean((x @ fit.coef_) ** 2) / 2
    report.finding(
        f"The asymmetric lasso's corrected bound fails for {(~on.asymmetric_holds).sum():,} of the "
        f"{len(on):,} fits on its event, and for {(~fits[~fits.event].asymmetric_holds).sum():,} "
        f"off it. The bound as printed in its source is 0 in an example with a loss of "
        f"{number(loss)}."
    )
    section = report.section("The asymmetric lasso's bound")
    section.text(
        "If ‖Xᵀε‖∞/n ≤ λ(1 − |2τ − 1|), then ‖X(β̂ − β)‖²/(2n) ≤ 2λ‖β‖₁, for any design. The study "
        "takes τ = 0.2 and the λ for which this event is Ω₀, so the theorem's probability applies."
    )
    section.text(
        "The source prints the bound 2λ(1 + |2τ − 1|)‖β‖₁ on a wider event. That is false: take "
        "x = ε = (1, −1), β = 0, τ = 0.05 and λ = 1, which is in that event. The printed bound is "
        f"0, but positive coefficients cost only 0.1, so β̂ = {number(fit.coef_[0])} and the loss "
        f"is {number(loss)}."
    )


def _ratio(report: Report, pilot: RatioPilot) -> None:
    responses = list(pilot.tests.response)
    sds = pilot.data.groupby(pilot.parts)[responses].std()
    parts = {
        name: averaged(pilot.data, pilot.parts, name)
        .set_index(pilot.parts)[["mean", "mcse"]]
        .assign(SD=sds[name])
        for name in responses
    }
    moments = pd.concat(parts, axis=1)
    means, errors, spreads = (values for _, values in moments["lasso: prediction"].items())
    report.finding(
        f"{pilot.decision} The mean prediction error runs from {means.min():.3f} to "
        f"{means.max():.3f}, with Monte Carlo errors of up to {errors.max():.3f}, and its SD from "
        f"{spreads.min():.3f} to {spreads.max():.3f}."
    )
    grid = panels(len(responses), columns=len(responses), height=3.4, width=9)
    for ax, test in zip(grid, pilot.tests.itertuples(), strict=True):
        plot_settings(pilot.data, test.response, setting=pilot.parts, pvalue=test.pvalue, ax=ax)
    section = report.section(f"Can {pilot.name} stand in for its parts?")
    section.text(
        "Apart from φ₀², the bound depends on n, p and s only through this ratio. To see whether "
        "the errors themselves do, we hold it constant while its parts grow, at A = 3 and with a "
        "new design for each data set. The responses are the prediction error ‖X(β̂ − β)‖²/n and "
        "the theorem's whole loss. ratio-pilot.html, beside this page, has the full evidence."
    )
    section.figure("ratio", grid[0], "The errors in each setting, with DISCO's p-value.")
    moments.columns = [" ".join(names).removeprefix("lasso: ") for names in moments]
    section.table("ratio-settings", moments.reset_index(), "Means, their errors, and SDs.")
    shown = ["response", "pvalue_holm", "effect", "effect_low", "effect_high", "verdict"]
    section.table(
        "ratio-verdicts",
        pilot.tests[[*shown, "differs_in"]],
        "The effect is the share of dispersion between settings, with one-sided 95% bounds.",
        HEADINGS,
    )
