"""Whether each method's bias, coverage or size departs from its target, or is shown not to."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import analysis
from _simdoe.names import unused_name
from _simdoe.weights import row_weights
from _simdoe.words import setting

from .record import ALPHA, FOUND, RULED_OUT, UNDECIDED, Claim, Subject, basis

_BIAS_MARGIN = 0.2  # of the empirical SE, which costs a 95% interval half a point of coverage
_BAND = 0.5  # of the nominal error rate: Bradley's (1978) liberal criterion


def departures(
    subject: Subject, kind: str, target: float, share: float, truth: pd.Series | None
) -> Iterator[Claim]:
    """A claim for each method, from the whole design, its halves, and its scenarios or an ANOVA."""
    table = subject.table
    varying = [name for name in subject.factors if table[name].nunique() > 1]
    splits = [analysis.halves(table, name) for name in varying] + ([] if truth is None else [truth])
    looks = [[pd.Series("", index=table.index)], *([splits] if splits else [])]
    changes = {}
    if varying and subject.fixed:
        design = table.drop_duplicates("point").set_index("point")[varying]
        labels = dict(zip(design.index, map(setting, design.to_dict("records")), strict=True))
        looks.append([table["point"].map(labels)])
    elif varying:
        changes = dict(_changes(subject, varying))
    # The ANOVA of a rate near 0 or 1 is too rough to accuse a method; it only bars an all-clear.
    accusing = changes if kind == "bias" else {}
    part = share / 2 / max(len(looks) - 1 + bool(accusing), 1)  # half is for the whole design
    tests = []
    for at, look in enumerate(looks):
        test = pd.concat([_means(subject, split, null=target) for split in look])
        weight = part if at else share / 2 if splits else share
        test["pvalue"] = np.minimum(analysis.holm(test["pvalue"].to_numpy()) / weight, 1)
        tests.append(test)
    every = pd.concat(tests, ignore_index=True)
    suspect = every["pvalue"] < ALPHA
    departing = every[suspect & _survives(every, kind, target)]
    margin = _BIAS_MARGIN if kind == "bias" else _BAND * min(target, 1 - target)
    cleared = set(every["method"]) - set(every["method"][suspect])
    cleared -= {method for method, (_, pvalue) in changes.items() if pvalue < ALPHA * share}
    cleared = _within(subject, cleared, [*looks[0], *splits], kind, target, margin)

    for row in tests[0].to_dict("records"):
        method = row["method"]
        own = departing[departing["method"] == method]
        parts = own[own["where"] != ""]
        worst = (
            parts.loc[(parts["value"] - target).abs().idxmax()].to_dict() if len(parts) else None
        )
        overall = len(own) > len(parts)
        shown = row if overall or worst is None else worst
        term, pvalue = accusing.get(method, (None, 1.0))
        pvalue = pvalue * len(accusing) / part if term else 1.0
        found = len(own) > 0 or pvalue < ALPHA
        yield Claim(
            kind,
            subject.name,
            method,
            verdict=FOUND if found else RULED_OUT if method in cleared else UNDECIDED,
            where=shown["where"] or None,
            estimate=shown["value"],
            low=shown["low"],
            high=shown["high"],
            pvalue=min(every["pvalue"][every["method"] == method].min(), pvalue),
            margin=margin,
            facts={
                "target": target,
                "worst": worst if overall else None,
                "changes with": term if found and not len(own) else None,
                "halved": bool(splits),
                "dropped": row["dropped"],
            },
            **basis(row),
        )


def _means(subject: Subject, split: pd.Series, fill: Any = None, **options: Any) -> pd.DataFrame:
    """Each method's mean in each part of the design, which the column `where` names."""
    table, metric = subject.table, subject.metric
    part = unused_name("part", table.columns)
    values = table[metric] if fill is None else table[metric].fillna(fill)
    rows = table.assign(**{part: split, metric: values}).dropna(subset=part)
    found = analysis.metric_means(rows, metric, by=part, **options)
    found["kept"] = 1.0
    if found["dropped"].any():  # a value that a thin point lacks is a larger part of the design
        weights = row_weights(rows)
        cells = [rows[part].astype(object), rows["method"]]
        kept = (weights * rows[metric].notna()).groupby(cells).sum() / weights.groupby(cells).sum()
        found["kept"] = kept[pd.MultiIndex.from_frame(found[[part, "method"]])].to_numpy()
    return found.rename(columns={part: "where"}).astype({"where": object})


def _changes(subject: Subject, factors: list[str]) -> Iterator[tuple[str, tuple[str, float]]]:
    """Each method's clearest term and its p-value: a curve or an interaction cancels in halves."""
    for method in subject.table["method"].unique():
        try:
            terms = analysis.anova(subject.table, subject.metric, factors, method=method)
        except analysis.TooLittleDataError:
            continue
        terms = terms[terms["survives"].astype(bool) & terms["pvalue_holm"].notna()]
        for term in terms.nsmallest(1, "pvalue_holm").itertuples():
            yield method, (term.term, term.pvalue_holm)


def _survives(means: pd.DataFrame, kind: str, target: float) -> Any:
    """Whether a rate that is too good would stay so if each missing value were a bad one."""
    if kind == "bias":
        return True
    kept = means["kept"]
    if kind == "coverage":
        return (means["value"] < target) | (kept == 1) | (means["low"] * kept > target)
    return (means["value"] > target) | (kept == 1) | ((1 - means["high"]) * kept > 1 - target)


def _within(
    subject: Subject,
    methods: set[str],
    splits: list[pd.Series],
    kind: str,
    target: float,
    margin: float,
) -> set[str]:
    """Those that lie within the margin in every part, whatever their missing values were."""
    values = subject.table[subject.metric]
    methods = methods - {
        claim.method for claim in subject.claims if claim.facts["absent"] or claim.facts["infinite"]
    }
    by_method = values.groupby(subject.table["method"])
    ends = [by_method.transform(end) for end in ("min", "max")] if kind == "bias" else [0.0, 1.0]
    for end in ends if values.hasnans else [None]:
        for split in splits if methods else ():
            bounds = _means(subject, split, end, level=1 - 2 * ALPHA)
            limit: Any = margin
            if kind == "bias":
                cells = pd.MultiIndex.from_frame(bounds[["where", "method"]])
                limit = margin * _empirical_se(subject, split)[cells].to_numpy()
            inside = (bounds["low"] > target - limit) & (bounds["high"] < target + limit)
            methods -= set(bounds["method"][~inside])
    return methods


def _empirical_se(subject: Subject, split: pd.Series) -> pd.Series:
    table = subject.table
    errors = table[subject.metric]
    keys = [split.reindex(table.index).astype(object), table["method"]]
    within = errors.groupby([*keys, table["point"]]).std().groupby(level=[0, 1]).mean()
    return within.fillna(errors.groupby(keys).std())
