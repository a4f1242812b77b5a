"""Claims in groups that make one sentence each, and the few that open the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .claims.record import COLUMNS, PAIRS, Claim
from .sentences import sentence

MOST_FINDINGS = 6
_LATER_METRIC = 0.6  # what each place further down the study's list costs in urgency
_LEAST_URGENT = 6


@dataclass(frozen=True)
class Statement:
    """`urgency` is lowest for what a reader must not miss."""

    claims: list[Claim]
    urgency: float

    @property
    def kind(self) -> str:
        return self.claims[0].kind

    @property
    def text(self) -> str:
        return sentence(self.claims)


def statements(claims: Sequence[Claim], ranked: Sequence[str] = ()) -> list[Statement]:
    """The claims about one metric or estimand, whose methods are `ranked` with the best first."""
    groups: dict[tuple[object, ...], list[Claim]] = {}
    place = {method: at for at, method in enumerate(ranked)}
    for claim in claims:
        key: object = None
        if claim.kind in PAIRS:  # with its winner, or else with the better ranked of the two
            pair = str(claim.method), str(claim.other)
            key = (
                claim.method if claim.found else min(pair, key=lambda method: place.get(method, 0))
            )
        elif claim.kind == "factor":
            key = claim.method
        elif claim.kind in ("ratio", "caveat"):
            key = claim.other
        elif claim.kind in ("bias", "coverage", "size"):
            key = claim.verdict
        groups.setdefault((claim.kind, key), []).append(claim)
    found = [
        Statement(group, _urgency(group, leads=bool(ranked) and key == ranked[0]))
        for (_, key), group in groups.items()
    ]
    return sorted(found, key=lambda statement: statement.urgency)


def _urgency(claims: list[Claim], *, leads: bool) -> float:
    first, found = claims[0], any(claim.found for claim in claims)
    match first.kind:
        case "recommendation":
            return 0
        case "caveat":
            return 0 if first.other in ("unfinished", "precision") else 2.5
        case "winner" | "difference" if leads:
            return 1
        case "winner" | "difference" if any(claim.facts["overturned"] for claim in claims):
            return 2
        case "bias" | "coverage" | "size":
            return 1 if found else 4
        case "mean":
            return 4 if first.facts["constant"] else 1
        case "missing":
            grave = any(c.estimate >= 0.01 or c.facts["infinite"] for c in claims)
            return 1.5 if grave else 5
        case "region":
            return 2 if any(claim.method != first.facts["leader"] for claim in claims) else 4.5
        case "factor" if leads:
            return 3 if found else 5.5
        case "factor" if found and first.facts["contrast"]:
            return 5
        case "accuracy" if leads:
            return 3 if found else 5
        case "ratio" if found:
            return 3.5
        case "more power" if found:
            return 4
        case "power":
            return 3
    return np.inf


def most_urgent(by_subject: Sequence[Sequence[Statement]]) -> list[Statement]:
    """At most six, in the order of their subjects."""

    def candidates() -> Iterator[tuple[float, int, Statement]]:
        told = set()
        for at, group in enumerate(by_subject):
            for statement in group:
                if statement.kind == "missing":  # one failure loses every metric, and is told once
                    counts = tuple((c.method, c.facts["missing"]) for c in statement.claims)
                    if counts in told:
                        continue
                    told.add(counts)
                later = 0 if statement.kind in ("caveat", "recommendation") else at
                if statement.urgency < _LEAST_URGENT:
                    yield (
                        statement.urgency + _LATER_METRIC * min(later, 3) + later / 1e3,
                        at,
                        statement,
                    )

    chosen = sorted(candidates(), key=lambda candidate: candidate[0])[:MOST_FINDINGS]
    return [
        each[2] for each in sorted(chosen, key=lambda each: (each[2].urgency > 0, each[1], each[0]))
    ]


def claims_table(claims: Sequence[Claim], findings: Sequence[Statement]) -> pd.DataFrame:
    """A row for each claim, with its own sentence and whether it is part of a finding."""
    opening = {id(claim) for statement in findings for claim in statement.claims}
    rows = [
        [*(getattr(c, name) for name in COLUMNS), id(c) in opening, sentence([c])] for c in claims
    ]
    return pd.DataFrame(rows, columns=[*COLUMNS, "in_findings", "text"])
