"""Each method's mean, and the paired differences between methods."""

import pandas as pd

import analysis

from ..formats import listing, number, percent
from ..page import Section
from .draft import Draft, Subject, attempt, interval, panels

_PLOTTED_PAIRS = 15
_LISTED_POINTS = 200


def add_comparison(draft: Draft, subject: Subject) -> None:
    metric = subject.metric
    section = draft.report.section(f"{metric}: means and differences")
    if subject.absent:
        section.note(f"There is no value of {metric} for {listing(subject.absent)}.")
    rows = [
        (method, subject.counts[method], mean.value, mean.error, *mean.interval(0.95))
        for method, mean in subject.means.items()
    ]
    means = pd.DataFrame(rows, columns=["method", "datasets", "mean", "mcse", "low", "high"])
    one_point = subject.wide["point"].nunique() == 1
    source = "the replicates" if subject.fixed or one_point else "the spread between design points"
    if "stream" in subject.table:
        source += ", allowing for common random numbers"
    section.table(
        f"{metric}-means",
        means,
        f"Mean {metric}, with each design point counted once. The Monte Carlo error (mcse) and "
        f"the 95% interval come from {source}.",
    )
    draft.used(f"Means are over design points, with Monte Carlo errors from {source}.")
    if len(subject.methods) == 1:
        only = means.iloc[0]
        draft.report.finding(
            f"The mean {metric} of {only['method']} is {number(only['mean'])} "
            f"({interval(only['low'], only['high'])})."
        )
    with attempt(section, "Differences between methods"):
        _add_pairs(draft, section, subject)
    points = subject.wide["point"].nunique()
    if subject.factors and points <= min(_LISTED_POINTS, len(subject.wide) / 2):
        with attempt(section, "Means at each point"):
            _add_points(section, subject)


def _add_points(section: Section, subject: Subject) -> None:
    metric, factors = subject.metric, subject.factors
    if subject.fixed and len(factors) > 1:
        ax = analysis.plot_nested_loop(subject.table, metric, factors)
        caption = f"Mean {metric} at every point; the steps show the factors' levels."
        section.figure(f"{metric}-nested-loop", ax, caption)
    means = analysis.metric_means(subject.table, metric, by=factors).set_index(factors)
    columns = {
        name: part[source]
        for method, part in means.groupby("method", sort=False)
        for name, source in ((method, "value"), (f"{method} mcse", "mcse"))
    }
    caption = f"Each method's mean {metric} at each point, with its Monte Carlo error."
    section.table(f"{metric}-points", pd.DataFrame(columns), caption)


def _add_pairs(draft: Draft, section: Section, subject: Subject) -> None:
    metric = subject.metric
    pairs = analysis.pairwise(
        subject.table,
        metric,
        higher_is_better=bool(subject.higher_is_better),
        fixed_design=subject.fixed,
    )
    draft.used(
        "Methods were compared by their differences on the same data sets, with t tests and "
        "Holm's adjustment over the pairs."
    )
    draft.report.finding(_verdict(subject, pairs))
    if subject.higher_is_better is None:
        draft.undirected.append(metric)
    judged = "lower" if subject.higher_is_better is None else "better"
    shown = ["contrast", "datasets", "mean", "mcse", "low", "high", "median", "win_rate"]
    section.table(
        f"{metric}-pairs",
        pairs[[*shown, "pvalue_holm", "better"]].rename(columns={"better": judged}),
        f"Differences in {metric} on the data sets where both methods have a value. win_rate is "
        f"the share on which the first method is {judged}, a tie counting half. The last column "
        "names a method where the adjusted p-value is below 0.05.",
    )
    if len(pairs) > _PLOTTED_PAIRS:
        pairs = _against(pairs, subject.ranked[0])
    ax = panels(1, height=1.0 + 0.35 * len(pairs), width=6.5)[0]
    analysis.plot_pairwise(pairs, ax=ax)
    section.figure(f"{metric}-pairs", ax, f"Mean differences in {metric}, with 95% intervals.")


def _against(pairs: pd.DataFrame, method: str) -> pd.DataFrame:
    return pairs[(pairs["method_a"] == method) | (pairs["method_b"] == method)]


def _verdict(subject: Subject, pairs: pd.DataFrame) -> str:
    metric, decided = subject.metric, pairs.dropna(subset="better")
    if decided.empty:
        return f"No two methods can be told apart by their mean {metric}."
    # Where methods fail on different data sets, only the paired verdicts rank them fairly.
    wins = decided["better"].value_counts()
    leader = max(subject.ranked, key=lambda method: wins.get(method, 0))
    beaten, level = [], []
    for pair in _against(pairs, leader).sort_values("mean", key=abs).itertuples():
        is_first = pair.method_a == leader
        rival = pair.method_b if is_first else pair.method_a
        if pair.better == leader:
            limits = interval(*sorted(map(abs, (pair.low, pair.high))))
            share = percent(pair.win_rate if is_first else 1 - pair.win_rate)
            beaten.append(f"{rival} by {number(abs(pair.mean))} ({limits}; win rate {share})")
        elif pd.isna(pair.better):
            level.append(rival)
    way = "higher" if subject.higher_is_better else "lower"
    opening = (
        f"On mean {metric}"
        if subject.higher_is_better is None
        else f"On mean {metric} ({way} is better)"
    )
    text = subject.worded(f"{opening}, {leader} beats {listing(beaten, most=3)}.")
    return f"{text} It can't be told from {listing(level)}." if level else text
