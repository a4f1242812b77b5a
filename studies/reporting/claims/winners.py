"""Which method is better on average, which is best where, and whether a win holds throughout."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import analysis
from _simdoe.names import contrast_name
from _simdoe.weights import average, row_weights
from _simdoe.words import level, setting

from .record import ALPHA, FOUND, RULED_OUT, UNDECIDED, Claim, Subject, basis

_FEWEST_FOR_A_TIE = 20  # data sets; a few may agree exactly by chance
_LISTED = 3


def add_winners(subject: Subject, share: float) -> None:
    """A claim for each pair of methods, tested with this share of the family's error rate."""
    pairs = subject.evidence["pairs"] = analysis.pairwise(subject.table, subject.metric)
    pairs["pvalue_holm"] = np.minimum(pairs["pvalue_holm"] / share, 1)
    pairs["better"] = pairs["better"].where(pairs["pvalue_holm"] < ALPHA)
    bounds = analysis.pairwise(subject.table, subject.metric, level=1 - 2 * ALPHA)
    margin, sign = _margin(subject), -1 if subject.better == "higher" else 1
    infinite = set(subject.evidence["missing"].query("infinite > 0")["method"])
    for pair, bound in zip(pairs.to_dict("records"), bounds.itertuples(), strict=True):
        ahead = 1 if sign * pair["mean"] < 0 else -1
        method, other = [pair["method_a"], pair["method_b"]][::ahead]
        low, high = sorted(-ahead * sign * pair[end] for end in ("low", "high"))
        tied = max(-bound.low, bound.high) < margin and pair["datasets"] >= _FEWEST_FOR_A_TIE
        tied = tied and not pair["dropped"]
        uneven = _uneven(subject, (method, other)) if tied and subject.factors else 1.0
        verdict = RULED_OUT if tied and uneven >= ALPHA else UNDECIDED
        facts = {
            "varies": uneven * len(pairs) < ALPHA * share,
            "better": subject.better,
            "win_rate": pair["win_rate"] if ahead > 0 else 1 - pair["win_rate"],
            "dropped": pair["dropped"] / (pair["dropped"] + pair["datasets"]),
            "infinite": method in infinite,
            "overturned": pair["pvalue_holm"] < ALPHA and not pair["survives"],
        }
        subject.claims.append(
            Claim(
                "difference" if subject.better == "unknown" else "winner",
                subject.name,
                method,
                other,
                FOUND if pd.notna(pair["better"]) else verdict,
                estimate=abs(pair["mean"]),
                low=low,
                high=high,
                pvalue=pair["pvalue_holm"],
                margin=margin,
                facts=facts,
                **basis(pair),
            )
        )


def _uneven(subject: Subject, pair: tuple[str, str]) -> float:
    """The p-value of a difference's dependence on the factors, since two wins may cancel."""
    try:
        terms = analysis.anova(subject.table, subject.metric, subject.factors, method=pair)
    except analysis.TooLittleDataError:
        return 1.0
    return float(terms["pvalue_holm"].min())


def _margin(subject: Subject) -> float:
    """A tenth of the SD between data sets at a point, and at most 5% of the metric's size."""
    values = subject.table[subject.metric].where(np.isfinite)
    sd = values.groupby([subject.table["method"], subject.table["point"]]).std().mean()
    if np.isnan(sd):
        sd = values.groupby(subject.table["method"]).std().mean()
    return float(min(0.1 * sd, 0.05 * average(values.abs(), row_weights(subject.table))))


def add_regions(subject: Subject, share: float) -> None:
    """From the sharpest of three looks that shows something: scenarios, rules or halves."""
    leader = subject.ranked[0]
    wins = [c for c in subject.claims if c.kind in ("winner", "difference") and c.method == leader]
    sure = sum(claim.found for claim in wins) == len(subject.ranked) - 1
    looks = [_scenarios] * subject.fixed + [_rules, _halves]
    share /= len(looks)
    subject.evidence["region level"] = 1 - ALPHA * share
    found: list[Claim] = []
    for look in looks:
        with subject.attempt("regions", "Rules" if look is _rules else "The best method by part"):
            claims = [
                replace(c, pvalue=min(c.pvalue / share, 1)) for c in look(subject, ALPHA * share)
            ]
            upset = any(claim.method != leader for claim in claims)
            # That the overall winner is best on average in some part, too, is no news.
            if upset or (not found and (look is _scenarios or not sure)):
                found, subject.evidence["look"] = claims, look.__name__.lstrip("_")
            if upset:
                break
    facts = {"better": subject.better, "leader": leader, "methods": len(subject.ranked)}
    subject.claims += [replace(claim, facts={**facts, **claim.facts}) for claim in found]
    if sure and all(claim.method == leader for claim in found):
        with subject.attempt("regions", "The lead in each half of the ranges"):
            subject.claims.append(_stability(subject, facts))


def _region(subject: Subject, method: str, where: str, result: Any, **fields: Any) -> Claim:
    return Claim(
        "region", subject.name, method, verdict=FOUND, where=where, **fields, **basis(result)
    )


def _scenarios(subject: Subject, alpha: float) -> Iterator[Claim]:
    best = analysis.best_method(subject.table, subject.metric, by=subject.factors, level=1 - alpha)
    subject.evidence["scenarios"] = best
    design = best.iloc[:, : len(subject.factors)].set_axis(subject.factors, axis=1)
    decided, leader = best["winner"] == best["leader"], subject.ranked[0]
    # Where two rivals tie ahead of the overall leader, none is best, yet it is beaten.
    upset = ~decided & best["beaten"].map(lambda beaten: leader in beaten)
    for chosen, other in ((decided, None), (upset, leader)):
        for method, rows in best[chosen].groupby("leader", sort=False):
            where = _in_words(design, design.index.isin(rows.index))
            pooled = subject.factors if len(best) < subject.points else None
            facts = {"scenarios": len(rows), "of": len(best), "best": not other, "pooled": pooled}
            pvalue = alpha if other else rows["pvalue"].max() * len(best)
            yield _region(
                subject, method, where, best.attrs, other=other, pvalue=pvalue, facts=facts
            )


def _in_words(design: pd.DataFrame, chosen: Any) -> str:
    """Some scenarios as a box that holds just them; else as a short list, or a box around them."""
    allowed = design.apply(lambda column: column.isin(column[chosen]))
    needed, box = list(design), allowed.all(axis=1)
    if not (exact := (box == chosen).all()) and chosen.sum() <= _LISTED:
        return "; ".join(map(setting, design[chosen].to_dict("records")))
    for name in design:
        rest = [other for other in needed if other != name]
        needed = rest if allowed[rest].all(axis=1).equals(box) else needed
    bounds = " and ".join(_levels(design[name], allowed[name]) for name in needed)
    return f"all with {bounds}" if bounds and not exact else bounds


def _levels(column: pd.Series, allowed: pd.Series) -> str:
    inside, outside = column[allowed].drop_duplicates(), column[~allowed]
    if len(inside) > 1 and column.dtype.kind in "iuf":
        low, high = inside.min(), inside.max()
        if not outside.between(low, high).any():
            if not (outside < low).any():
                return f"{column.name} ≤ {level(high)}"
            if not (outside > high).any():
                return f"{column.name} ≥ {level(low)}"
            return f"{level(low)} ≤ {column.name} ≤ {level(high)}"
    return f"{column.name} = {' or '.join(map(level, inside))}"


def _rules(subject: Subject, alpha: float) -> Iterator[Claim]:
    rules = analysis.winner_rules(
        subject.table, subject.metric, subject.factors, level=1 - alpha, rng=subject.seed
    )
    subject.evidence["rules"] = rules
    if len(rules) == 1 and not rules["conditions"][0]:
        return
    for rule in rules.itertuples():
        facts = {
            "share": rule.share,
            "best": rule.best,
            "rest": not rule.conditions,
            "ordered": rule.otherwise,
        }
        numbers = {"estimate": rule.mean, "low": rule.low, "high": rule.high, "pvalue": rule.pvalue}
        other = None if rule.best else rule.loser
        yield _region(
            subject, rule.winner, rule.where, rules.attrs, other=other, facts=facts, **numbers
        )


def _by_half(subject: Subject) -> pd.DataFrame:
    if "halves" not in subject.evidence:
        parts = []
        for factor in subject.factors:
            table, half = subject.halved(factor)
            best = analysis.best_method(table, subject.metric, by=half)
            parts.append(best.rename(columns={half: "where"}).assign(**basis(best.attrs)))
        subject.evidence["halves"] = pd.concat(parts, ignore_index=True)
    return subject.evidence["halves"]


def _halves(subject: Subject, alpha: float) -> Iterator[Claim]:
    halves = _by_half(subject)
    found = halves[halves["pvalue"] * len(halves) < alpha].sort_values(
        ["pvalue", "mean"], ascending=[True, False]
    )
    for part in found.drop_duplicates("leader").to_dict("records"):
        numbers = {"estimate": part["mean"], "pvalue": part["pvalue"] * len(halves)}
        yield _region(
            subject, part["leader"], str(part["where"]), part, facts={"best": True}, **numbers
        )


def _stability(subject: Subject, facts: dict[str, Any]) -> Claim:
    """That the winner is best in every half needs no adjustment: each half must show it."""
    halves, leader = _by_half(subject), subject.ranked[0]
    open_ = halves[(halves["leader"] != leader) | ~(halves["pvalue"] < ALPHA)]
    return Claim(
        "stability",
        subject.name,
        leader,
        verdict=UNDECIDED if len(open_) else FOUND,
        where=" or ".join(map(str, open_["where"])) or None,
        facts=facts,
        **basis(halves.iloc[0]),
    )


def reconciled(claims: list[Claim]) -> list[Claim]:
    """A tie on average is no all-clear, and a win no general one, if the methods trade places."""
    local = [claim for claim in claims if claim.kind == "region"]
    varying = {claim.method for claim in claims if claim.kind == "factor" and claim.found}

    def checked(claim: Claim) -> Claim:
        if claim.kind not in ("winner", "difference"):
            return claim
        pair = claim.method, claim.other
        if claim.verdict == RULED_OUT:
            differs = {contrast_name(*pair), contrast_name(*pair[::-1])} & varying
            if differs or any(region.method in pair for region in local):
                return replace(claim, verdict=UNDECIDED, facts={**claim.facts, "varies": True})
        beaten = [r for r in local if r.method == claim.other and r.other in (None, claim.method)]
        return replace(claim, facts={**claim.facts, "varies": True}) if beaten else claim

    return list(map(checked, claims))
