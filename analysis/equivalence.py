"""Can a ratio stand in for its parts? An equivalence test with three verdicts."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ._columns import names, numbers, require, require_one_method
from ._dispersion import (
    Dispersion,
    Seed,
    check_permutations,
    f_ratio,
    permuted_within,
    share_as_tight,
)
from ._effect_bounds import ALPHA, Effect
from ._groups import codes, crossed, first_rows
from ._means import Codes, Floats, holm, is_constant

MOST_SETTINGS = 100
TOLERANCE = 1e-4  # of a response's spread: what a solver's stopping rule may leave


def ratio_test(
    table: pd.DataFrame,
    responses: str | Iterable[str],
    *,
    setting: str | Iterable[str],
    blocks: str | Iterable[str] | None = None,
    margin: float = 0.01,
    tolerance: float = TOLERANCE,
    permutations: int | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Do settings that share a ratio give the same results? A row for each response.

    `table` has a row for each data set, and the column or columns `setting` name its setting.
    `blocks` names the columns of something that every setting shares once, such as a design
    point. If a `stream` column shows that the settings share their random numbers, the replicates
    are the blocks. The `effect` is the share of DISCO's dispersion that lies between settings,
    corrected for bias, and `effect_low` and `effect_high` are one-sided 95% bounds. The
    `verdict` is

    - `interchangeable` if `effect_high` is below the margin;
    - `different` if `pvalue_holm` is below 0.05 and the effect is at least the margin, and then
      `differs_in` says whether in location, spread, both, or only in shape;
    - `inconclusive` otherwise, with `replicates_needed` for an 80% chance of a verdict.

    Differences within blocks below `tolerance` times the response's spread count as none.
    `permutations` defaults to 999, or more if Holm's adjustment needs them. Rows with a missing
    response, and blocks that lack a setting, are left out and counted in `dropped`.

    >>> noise = np.random.default_rng(1).normal(size=1500)
    >>> table = pd.DataFrame({"size": np.arange(1500) % 3, "same": noise})
    >>> table["wider"] = noise * (1 + table["size"])
    >>> ratio_test(table, ["same", "wider"], setting="size", rng=1)["verdict"].tolist()
    ['interchangeable', 'different']
    """
    responses = names(responses)
    if not responses:
        raise ValueError("Name at least one response column.")
    check_margin(margin)
    if permutations is None:
        permutations = max(1000, 100 * len(responses)) - 1
    check_permutations(permutations)
    settings, labels = setting_codes(table, setting)
    block, common = block_codes(table, blocks, settings)
    columns = [numbers(table, response) for response in responses]
    samples = [
        _Sample(column, settings, block, common, labels, response, tolerance)
        for column, response in zip(columns, responses, strict=True)
    ]
    # Every response sees the same permutations, so that its p-value does not depend on the others.
    seed = int(np.random.default_rng(rng).integers(2**63))
    tests = [sample.test(permutations, seed) for sample in samples]
    adjusted = holm(np.array([test["pvalue"] for test in tests]))
    rows = []
    for response, sample, test, pvalue in zip(responses, samples, tests, adjusted, strict=True):
        effect, low, high = sample.effect()
        verdict, differs_in, needed = "inconclusive", None, None
        if high < margin:
            verdict = "interchangeable"
        elif pvalue < ALPHA and effect >= margin:
            verdict, differs_in = "different", sample.differs_in(permutations, seed)
        else:
            needed = _round_up(sample.replicates_needed(margin, ALPHA / len(responses)))
        rows.append(
            {"response": response, **test, "pvalue_holm": pvalue, "effect": effect}
            | {"effect_low": low, "effect_high": high, "margin": margin, "verdict": verdict}
            | {"differs_in": differs_in, **sample.describe(), "replicates_needed": needed}
        )
    return pd.DataFrame(rows).astype({"differs_in": "str", "replicates_needed": "Int64"})


def ratio_verdict(tests: pd.DataFrame) -> str:
    """One verdict on the ratio: accepted only if every response is, rejected if any differs.

    >>> ratio_verdict(pd.DataFrame({"verdict": ["interchangeable", "inconclusive"]}))
    'inconclusive'
    """
    verdicts = set(tests["verdict"])
    if "different" in verdicts:
        return "different"
    return "interchangeable" if verdicts == {"interchangeable"} else "inconclusive"


def check_margin(margin: float) -> None:
    if not 0 < margin < 1:
        raise ValueError(f"margin is a share of dispersion, between 0 and 1, not {margin!r}.")


def setting_codes(table: pd.DataFrame, setting: str | Iterable[str]) -> tuple[Codes, list[str]]:
    """Each row's setting as a number, and the settings' labels, in order of first appearance."""
    settings = _known_codes(table, setting)
    require_one_method(table, names(setting))
    firsts = table[names(setting)].iloc[first_rows(settings)[: MOST_SETTINGS + 1]]
    if not 2 <= len(firsts) <= MOST_SETTINGS:
        raise ValueError(
            f"{setting!r} must mark from 2 to {MOST_SETTINGS} settings, each with replicates, "
            f"but it marks {settings.max(initial=-1) + 1}."
        )
    return settings, [
        ", ".join(f"{value:.6g}" if isinstance(value, float) else str(value) for value in row)
        for row in firsts.itertuples(index=False)
    ]


def _known_codes(table: pd.DataFrame, columns: str | Iterable[str]) -> Codes:
    require(table, columns)
    for column in names(columns):
        if (missing := table[column].isna()).any():
            raise ValueError(f"{column!r} is missing in row {missing.idxmax()}. Drop or mend it.")
    return codes(table, names(columns))


def block_codes(
    table: pd.DataFrame, blocks: str | Iterable[str] | None, settings: Codes
) -> tuple[Codes | None, bool]:
    """Each row's block, and whether the blocks are draws of common random numbers."""
    if "stream" in table:
        draws = codes(table, [name for name in ("stream", "replicate") if name in table])
        if draws.max() + 1 < len(table):
            if table["stream"].nunique() > 1 or crossed(draws, settings).max() + 1 < len(table):
                raise ValueError(
                    "The rows share their random numbers over several design points, so the noise "
                    "that a difference is set against can't be measured. Pass the rows of one "
                    "point, or run without common_random_numbers, as ratio_pilot does."
                )
            return draws, True
    if blocks is None:
        return None, False
    block = _known_codes(table, blocks)
    repeated = pd.Index(block * MOST_SETTINGS + settings).duplicated()
    if repeated.any():
        raise ValueError(
            f"Row {table.index[repeated.argmax()]} repeats a setting within its block. If the "
            "blocks are replicated, add the replicate's column to blocks."
        )
    return block, False


class _Sample:
    """One response's usable rows, sorted by block. With blocks it is seen in two views.

    A wide design drowns a difference between settings, which centring each block restores; but
    centring can hide a difference in spread, which the raw values keep. Under `common` random
    numbers centring would remove the noise too, and make any difference look large.
    """

    def __init__(
        self,
        values: Floats,
        settings: Codes,
        blocks: Codes | None,
        common: bool,
        labels: list[str],
        response: str,
        tolerance: float,
    ) -> None:
        self.size, self.blocked = len(labels), blocks is not None
        keep = ~np.isnan(values)
        strata = np.zeros_like(settings) if blocks is None else blocks
        if self.blocked:
            keep &= np.bincount(strata, keep)[strata] == self.size
        rows = np.flatnonzero(keep)
        rows = rows[np.lexsort((settings[rows], strata[rows]))]
        self.values, self.settings, self.strata = values[rows], settings[rows], strata[rows]
        self.dropped = len(np.setdiff1d(strata, self.strata)) if self.blocked else (~keep).sum()
        counts = np.bincount(self.settings, minlength=self.size)
        self.replicates = int(counts.min())
        if self.replicates < 2:
            where = "complete blocks" if self.blocked else f"values at {labels[counts.argmin()]}"
            raise ValueError(f"{response!r} has {self.replicates} {where}; it needs at least 2.")
        self.views = self._views(tolerance)[: 1 if common else 2]
        self.effects = [
            Effect.of_blocks(view.reshape(-1, self.size)).times(factor)
            if self.blocked
            else Effect.of_groups(self._split(view))
            for view, factor in zip(self.views, (1, 1 - 1 / self.size), strict=False)
        ]

    def _views(self, tolerance: float) -> list[Floats]:
        """The values to test; none where the settings agree throughout."""
        if is_constant(self.values):
            return []
        values = self.values - np.median(self.values)
        if not self.blocked:
            return [values]
        matrix = values.reshape(-1, self.size)
        centred = (matrix - matrix.mean(axis=1, keepdims=True)).ravel()
        agree = np.abs(centred).mean() <= tolerance * np.abs(values).mean()
        return [] if agree else [values, centred]

    def _split(self, values: Floats) -> list[Floats]:
        return [values[self.settings == k] for k in range(self.size)]

    def _shares(
        self, values: Floats, strata: Codes, count: int, seed: int, exponent: float = 1
    ) -> Floats:
        sample, rng = Dispersion(values, exponent), np.random.default_rng(seed)
        within = permuted_within(sample, self.settings, strata, count, rng)
        return share_as_tight(within, sample.total())

    def test(self, count: int, seed: int) -> dict[str, float]:
        """DISCO's F and p. Two views are joined by their smaller p-value in each permutation."""
        statistic, pvalue, unblocked = 0.0, 1.0, 1.0
        if self.views:
            total = Dispersion(self.values).total()
            within = sum(Dispersion(group).total() for group in self._split(self.values))
            degrees = len(self.values) - self.size
            statistic = float(f_ratio(max(total - within, 0), self.size - 1, within, degrees))
            shares = np.min([self._shares(v, self.strata, count, seed) for v in self.views], axis=0)
            pvalue = float(np.mean(shares <= shares[0]))
            if self.blocked:
                unblocked = self._shares(self.values, np.zeros_like(self.strata), count, seed)[0]
        extra = {"pvalue_unblocked": unblocked} if self.blocked else {}
        return {"statistic": statistic, "pvalue": pvalue, **extra}

    def effect(self) -> tuple[float, float, float]:
        """The estimate and its bounds, each from the view in which it is larger."""
        if self.effects:
            each = [(max(effect.estimate, 0.0), *effect.bounds()) for effect in self.effects]
            return tuple(np.max(each, axis=0).tolist())
        # Agreement on continuous values is no accident. On values that repeat it can be: an
        # event that is rare enough to have been missed may still set one setting apart.
        if self.blocked and self.replicates >= 5:
            first = np.sort(self.values[:: self.size])
            if np.diff(first).min() > 1e-14 * np.abs(first).max():
                return 0.0, 0.0, 0.0
        return 0.0, 0.0, (1 - 1 / self.size) * (1 - ALPHA ** (1 / self.replicates))

    def replicates_needed(self, margin: float, alpha: float) -> float:
        if not self.effects:
            return math.log(ALPHA) / math.log1p(-margin / (1 - 1 / self.size))
        deciding = max(self.effects, key=lambda effect: effect.bounds()[1])
        return deciding.replicates_needed(margin, alpha)

    def differs_in(self, count: int, seed: int) -> str:
        """Permutation ANOVAs: of the values, and of their distances from the setting's median."""
        distances = []
        for view in self.views:
            medians = np.array([np.median(group) for group in self._split(view)])
            distances.append(np.abs(view - medians[self.settings]).round(_digits(view)))
        location, *spread = (
            self._shares(values, self.strata, count, seed, exponent=2)[0]
            for values in [self.views[0], *distances]
        )
        found = {"location": location, "spread": min(spread) * len(spread)}
        return " and ".join(kind for kind in found if found[kind] < ALPHA / 2) or "shape"

    def describe(self) -> dict[str, Any]:
        """How far the means and the SDs lie apart, and what was counted."""
        groups = self._split(self.values)
        sds = np.array([group.std(ddof=1) for group in groups])
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "shift": np.ptp([group.mean() for group in groups]) / np.sqrt(np.mean(sds**2)),
                "sd_ratio": sds.max() / sds.min(),
                "dropped": int(self.dropped),
                "replicates": self.replicates,
            }


def _digits(values: Floats) -> int:
    """The decimals that hold more than rounding error."""
    return 12 - math.ceil(math.log10(np.abs(values).max()))


def _round_up(count: float) -> int:
    """To two significant digits."""
    step = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return math.ceil(count / step) * step
