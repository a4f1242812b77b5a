"""Studies with a known truth, across kinds of design, of random numbers and of metric."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations, product

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import qmc

from _simdoe.description import Description
from studies import build_report, read_results

METHODS = ["A", "B", "C"]
NUMBERS = ["separate", "separate, undeclared", "shared", "shared, undeclared"]
METRICS = ["normal", "skewed", "0/1", "partly missing"]
FACTORS = ["x", "y", "z"]


def factorial(_=None):
    return pd.DataFrame(product([0, 0.5, 1], [1, 2, 4], [0, 1]), columns=FACTORS)


def listed(*rows):
    return lambda _: pd.DataFrame(rows, columns=FACTORS)


def hypercube(size, columns=FACTORS):
    return lambda rng: pd.DataFrame(
        qmc.LatinHypercube(len(columns), rng=rng).random(size), columns=columns
    )


def crossed(rng):
    return hypercube(60, ["x", "y"])(rng).merge(pd.DataFrame({"z": [0, 1, 2]}), how="cross")


# The points, their replicates, and the factors that are sampled.
DESIGNS = {
    "one point": (listed((0, 1, 0)), 400, []),
    "list of scenarios": (
        listed((0, 1, 0), (1, 1, 0), (0, 2, 1), (1, 2, 1), (0.5, 4, 0), (0.5, 8, 1), (0, 8, 2)),
        200,
        [],
    ),
    "one factor at a time": (
        listed((0.5, 2, 0), (0, 2, 0), (1, 2, 0), (0.5, 1, 0), (0.5, 4, 0), (0.5, 2, 1)),
        200,
        [],
    ),
    "factorial": (factorial, 100, []),
    "factorial with holes": (lambda _: factorial().drop([0, 7, 15, 16]), 100, []),
    "hypercube": (hypercube(400), 1, FACTORS),
    "replicated hypercube": (hypercube(60), 50, FACTORS),
    "crossed": (crossed, 50, ["x", "y"]),
}


@dataclass(frozen=True)
class Case:
    design: str
    numbers: str
    metric: str

    def __str__(self):
        return f"{self.design}; {self.numbers}; {self.metric}"

    def values(self, rng, design, shift=0.0):
        """Points × replicates × methods, with a mean of `shift` above that of the null."""
        shape = len(design), DESIGNS[self.design][1], len(METHODS) + 1
        noise = rng.normal(size=shape)
        if "shared" in self.numbers:  # and used differently along x, so that it mimics an effect
            angle, common = design[["x"]].to_numpy()[..., None], rng.normal(size=(2, *shape[1:]))
            noise = (
                0.9 * (np.cos(angle) * common[0] + np.sin(angle) * common[1]) + 0.19**0.5 * noise
            )
        normal = (noise[..., :1] + noise[..., 1:]) / 2**0.5  # methods see the same data set
        if self.metric == "0/1":
            return 1.0 * (special.ndtr(normal) < 0.5 + shift)
        values = shift + (np.exp(0.8 * normal) if self.metric == "skewed" else 5 + normal)
        lost = (self.metric == "partly missing") & (rng.random(values.shape) < 0.1)
        return np.where(lost, np.nan, values)

    @property
    def null_mean(self):
        return {"0/1": 0.5, "skewed": np.exp(0.32)}.get(self.metric, 5.0)

    def results(self, rng, *, planted=False, draws=1000):
        """Planted: A is 6 SE better than B, and C has a slope in x of 6 SE."""
        design, shift = DESIGNS[self.design][0](rng), 0.0
        if planted:
            lead, slope = 6 * standard_errors(
                replace(self, numbers=self.numbers.split(",")[0]), draws
            )
            tilt = slope * (design["x"] - design["x"].mean()).to_numpy()
            shift = np.column_stack([0 * tilt - lead / 2, 0 * tilt + lead / 2, tilt])[:, None]
        values = self.values(rng, design, shift)
        point, replicate, method = np.indices(values.shape).reshape(3, -1)
        table = design.iloc[point].assign(
            point=point, replicate=replicate, method=np.array(METHODS)[method], mse=values.ravel()
        )
        sampled = None
        if "undeclared" not in self.numbers:
            sampled = DESIGNS[self.design][2]
            shared = FACTORS if self.numbers == "shared" else []
            table = replace(Description(), shared=shared).on(table)
            table = table.assign(stream=1) if shared else table
        return read_results(table, factors=FACTORS, metrics="mse", sampled=sampled)

    def claims(self, rng, **options):
        return build_report(self.results(rng, **options)).claims


@cache
def standard_errors(case, draws):
    """The true ones of a mean difference and of a slope in x, from studies without any effect."""
    rng, found = np.random.default_rng(0), []
    for _ in range(10):
        design = DESIGNS[case.design][0](rng)
        # The other factors may have any effect, so those with few values enter as labels.
        others = design[["y", "z"]].apply(lambda v: v.astype(str) if v.nunique() < 9 else v)
        columns = np.column_stack([design["x"], pd.get_dummies(others), np.ones(len(design))])
        for _ in range(draws // 10):
            values = case.values(rng, design)
            lead, means = by_point(values[..., 0] - values[..., 1]), by_point(values[..., 2])
            kept = ~np.isnan(means)
            slope = np.linalg.lstsq(columns[kept].astype(float), means[kept])[0][0]
            found.append((np.nanmean(lead), slope))
    return np.std(found, axis=0)


def by_point(values):
    return np.nansum(values, axis=1) / np.where((n := np.isfinite(values).sum(axis=1)), n, np.nan)


def is_possible(case):
    """One point shares with none, and one draw at every point leaves no noise to measure."""
    return not ("shared" in case.numbers and case.design in ("one point", "hypercube"))


CASES = list(filter(is_possible, (Case(*parts) for parts in product(DESIGNS, NUMBERS, METRICS))))


def finds_anything(claims):
    return bool(((claims["verdict"] == "found") & (claims["kind"] != "missing")).any())


def finds(claims, kind, method, other):
    rows = claims.query("kind == @kind and method == @method and other == @other")
    return bool((rows["verdict"] == "found").any())


def contradictions(claims):
    """Each way in which two claims of one metric can't both be true."""
    found = claims[claims["verdict"] == "found"]
    wins = set(found.query("kind == 'winner'")[["method", "other"]].itertuples(index=False))
    ties = claims.query("kind == 'winner' and verdict == 'ruled out'")
    tied = {frozenset(pair) for pair in ties[["method", "other"]].to_numpy()}
    regions = found.query("kind == 'region'")
    varying = {frozenset(name.split(" − ")) for name in found.query("kind == 'factor'")["method"]}
    stable = set(found.query("kind == 'stability'")["method"])
    everywhere = set(regions["method"][regions["text"].str.contains("in all ")])
    checks = {
        "one question has two answers": claims.duplicated(
            ["kind", "method", "other", "where"]
        ).any(),
        "two methods beat each other": any((b, a) in wins for a, b in wins),
        "wins go in a circle": any(
            {(a, b), (b, c), (c, a)} <= wins for a, b, c in permutations(METHODS)
        ),
        "a pair both ties and differs": tied & ({frozenset(pair) for pair in wins} | varying),
        "a tied method is best somewhere": any(pair & set(regions["method"]) for pair in tied),
        "a stable win is reversed": stable and set(regions["method"]) - stable,
        "a stable winner did not win": any(
            (m, r) not in wins for m in stable for r in METHODS if r != m
        ),
        "a method that is best everywhere loses": everywhere & {loser for _, loser in wins},
        "a finding's interval holds zero": (found.query("kind == 'winner'")["low"] <= 0).any(),
    }
    return [name for name, fails in checks.items() if fails]
