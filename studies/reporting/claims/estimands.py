"""Bias, coverage, size, power and accuracy of the methods for one estimand."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

import analysis
from _simdoe.description import Description
from _simdoe.names import DATASET_KEYS, names, unused_name
from _simdoe.words import setting

from .metrics import examine, subject_of
from .record import ALPHA, FOUND, RULED_OUT, UNDECIDED, Claim, Subject, basis

_BIAS_MARGIN = 0.2  # of the empirical SE, which costs a 95% interval half a point of coverage
_BAND = 0.5  # of the nominal error rate: Bradley's (1978) liberal criterion


@dataclass
class Estimation:
    """One estimand, with the arguments of `analysis.performance` and the claims made of it."""

    name: str
    table: pd.DataFrame
    columns: dict[str, Any]
    claims: list[Claim] = field(default_factory=list)
    missing: pd.DataFrame | None = None
    accuracy: Subject | None = None
    checks: list[tuple[Subject, str, Any]] = field(default_factory=list)  # with label and ideal


def estimation_of(table: pd.DataFrame, name: str, factors: list[str], seed: int) -> Estimation:
    said = Description.of(table)
    found = Estimation(name, table, said.estimands[name])
    fits, level = analysis.outcomes(table, name), found.columns["level"]
    keys = [
        n for n in names([*DATASET_KEYS, "method", "error", *said.factors, *factors]) if n in table
    ]
    value = unused_name("outcome", keys)

    def subject(values: Any, what: str = "", rows: Any = slice(None)) -> Subject:
        own = replace(said, better={value: "lower"}).on(table[keys].assign(**{value: values}))
        if what:  # a method may give estimates and no intervals at all
            own = own[own[value].notna().groupby(own["method"]).transform("any")]
        return (
            subject_of(own.loc[rows], name, value, factors, seed, what)
            if len(own)
            else Subject(name, own, value, factors, seed)
        )

    first = found.columns.get("estimate") or found.columns.get("pvalue")
    lacking = subject(table[first] if first else fits.filter(["covers", "rejects"]).iloc[:, 0])
    found.claims, found.missing = lacking.claims, lacking.evidence["missing"]
    null = fits.get("null_holds", pd.Series(False, index=table.index))
    checks = {}
    if "error" in fits:
        checks["bias"] = subject(fits["error"]), 0.0
    if "covers" in fits:
        checks["coverage"] = subject(fits["covers"], "intervals"), level
    if "rejects" in fits and null.any():
        checks["size"] = subject(fits["rejects"], "tests", null), round(1 - level, 12)
    counted = {claim.method: claim.facts["missing"] for claim in found.claims}
    for column, what in (("covers", "intervals"), ("rejects", "tests")):
        for claim in subject(fits[column], what).claims if column in fits else ():
            if claim.facts["missing"] > counted.get(claim.method, 0):
                found.claims, counted[claim.method] = [*found.claims, claim], claim.facts["missing"]
    compared = "error" in fits and table["method"].nunique() > 1
    share = 1 / max(len(checks) + compared, 1)
    truth = found.columns.get("truth")
    for kind, (checked, target) in checks.items():
        if not checked.table.empty:
            extra = _varying_truth(table, truth, said) if kind != "size" else None
            checked.claims = list(_departures(checked, kind, target, share, extra))
            found.claims += checked.claims
            found.checks.append((checked, f"{kind} for {name}", target))
    if "rejects" in fits and not null.all():
        tests = subject(fits["rejects"], "tests", ~null)
        found.claims += _power(tests, found, "null_holds" in fits)
        found.checks.append(
            (tests, f"{'power' if 'null_holds' in fits else 'rejections'} for {name}", "higher")
        )
    if compared:
        squares = subject(fits["error"] ** 2)
        found.accuracy = examine(replace(squares, claims=[]), share, topics=["winners", "regions"])
        for claim in found.accuracy.claims:
            if claim.kind in ("winner", "region"):
                kind = "accuracy" if claim.kind == "winner" else "region"
                found.claims.append(
                    replace(claim, kind=kind, facts={**claim.facts, "squared": True})
                )
    return found


def _varying_truth(table: pd.DataFrame, truth: Any, said: Description) -> pd.Series | None:
    """The truth's halves, since biases cancel, unless it is a factor or varies by data set."""
    if not isinstance(truth, str) or truth in said.factors or table[truth].nunique() < 2:
        return None
    if table.groupby("point")[truth].nunique().max() > 1:
        return None
    return analysis.halves(table[[truth]].set_axis(["the truth"], axis=1), "the truth")


def _departures(
    subject: Subject, kind: str, target: float, share: float, truth: pd.Series | None
) -> Iterator[Claim]:
    """Each method against the target: overall, in each half of a range, and at each scenario."""
    table, metric = subject.table, subject.metric
    part = unused_name("part", table.columns)
    varying = [name for name in subject.factors if table[name].nunique() > 1]
    splits = [analysis.halves(table, name) for name in varying] + ([] if truth is None else [truth])
    everything = pd.Series("", index=table.index)

    def means(values: Any, split: pd.Series, **options: Any) -> pd.DataFrame:
        rows = table.assign(**{part: split, metric: values}).dropna(subset=part)
        found = analysis.metric_means(rows, metric, by=part, **options)
        return found.rename(columns={part: "where"}).astype({"where": object})

    looks = [[everything], splits]
    if subject.fixed and len(varying) > 0:
        design = table.drop_duplicates("point").set_index("point")[varying]
        labels = dict(zip(design.index, map(setting, design.to_dict("records")), strict=True))
        looks.append([table["point"].map(labels)])
    tests = [
        pd.concat([means(table[metric], split, null=target) for split in look])
        for look in looks
        if look
    ]
    for at, test in enumerate(tests):  # half for the design as a whole, and half for its parts
        weight = 1 if len(tests) == 1 else 0.5 / (len(tests) - 1) ** bool(at)
        test["pvalue"] = np.minimum(analysis.holm(test["pvalue"].to_numpy()) / (share * weight), 1)
    whole, every = tests[0], pd.concat(tests, ignore_index=True)
    departing = every[every["pvalue"] < ALPHA]

    # An all-clear needs every half within the margin, whatever the missing values were.
    cleared = set(whole["method"]) - set(departing["method"])
    cleared -= {
        claim.method for claim in subject.claims if claim.facts["absent"] or claim.facts["infinite"]
    }
    by_method = table[metric].groupby(table["method"])
    ends = [by_method.transform(end) for end in ("min", "max")] if kind == "bias" else [0.0, 1.0]
    margin = _BAND * min(target, 1 - target)
    for end in ends if table[metric].hasnans else ends[:1]:
        for split in [everything, *splits] if cleared else ():
            bounds = means(table[metric].fillna(end), split, level=1 - 2 * ALPHA)
            limit: Any = margin
            if kind == "bias":
                sds = _empirical_se(subject, split)
                limit = (
                    _BIAS_MARGIN
                    * sds[pd.MultiIndex.from_frame(bounds[["where", "method"]])].to_numpy()
                )
            inside = (bounds["low"] > target - limit) & (bounds["high"] < target + limit)
            cleared -= set(bounds["method"][~inside])

    for row in whole.to_dict("records"):
        own = departing[departing["method"] == row["method"]]
        parts = own[own["where"] != ""]
        worst = (
            parts.loc[(parts["value"] - target).abs().idxmax()].to_dict() if len(parts) else None
        )
        overall = row["pvalue"] < ALPHA
        shown = row if overall or worst is None else worst
        yield Claim(
            kind,
            subject.name,
            row["method"],
            verdict=FOUND if len(own) else RULED_OUT if row["method"] in cleared else UNDECIDED,
            where=shown["where"] or None,
            estimate=shown["value"],
            low=shown["low"],
            high=shown["high"],
            pvalue=every["pvalue"][every["method"] == row["method"]].min(),
            margin=_BIAS_MARGIN if kind == "bias" else margin,
            facts={
                "target": target,
                "worst": worst if overall else None,
                "halved": bool(splits),
                "dropped": row["dropped"],
            },
            **basis(row),
        )


def _empirical_se(subject: Subject, split: pd.Series) -> pd.Series:
    table = subject.table
    errors, keys = (
        table[subject.metric],
        [split.reindex(table.index).astype(object), table["method"]],
    )
    within = errors.groupby([*keys, table["point"]]).std().groupby(level=[0, 1]).mean()
    return within.fillna(errors.groupby(keys).std())


def _power(subject: Subject, found: Estimation, null_known: bool) -> Iterator[Claim]:
    """A description, and no test."""
    if subject.table.empty:
        return
    by_point = subject.table.groupby(["method", "point"])[subject.metric].mean()
    liberal = {
        c.method
        for c in found.claims
        if c.kind == "size" and c.found and c.estimate > c.facts["target"]
    }
    for row in subject.means.to_dict("records"):
        own = by_point[row["method"]]
        facts = {
            "extremes": (own.min(), own.max()) if subject.fixed else None,
            "null_known": null_known,
            "liberal": row["method"] in liberal,
            "alpha": 1 - found.columns["level"],
        }
        numbers = {"estimate": row["value"], "low": row["low"], "high": row["high"]}
        yield Claim("power", subject.name, row["method"], facts=facts, **numbers, **basis(row))
