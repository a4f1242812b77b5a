"""Can a ratio stand in for its parts? An equivalence test with three verdicts."""

import math
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from _simdoe.names import names

from ..core.columns import Table, numbers, rows_of, table_of
from ..core.inference import holm
from ..energy.dispersion import Seed, check_permutations
from .effect_bounds import ALPHA
from .samples import Rates, Sample
from .settings import block_codes, setting_codes

TOLERANCE = 1e-4  # of a response's spread: what a solver's stopping rule may leave


def ratio_test(
    table: Table,
    responses: str | Iterable[str],
    *,
    setting: str | Iterable[str],
    blocks: str | Iterable[str] | None = None,
    method: Hashable | None = None,
    margin: float = 0.01,
    rate_margin: float = 0.02,
    tolerance: float = TOLERANCE,
    level: float = 0.95,
    alpha: float = ALPHA,
    permutations: int | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Do settings that share a ratio give the same results? A row for each response.

    Parameters
    ----------
    table, method
        A row for each data set, or a long table and one of its methods.
    setting
        The column or columns that name a row's setting.
    blocks
        The columns of something that every setting shares once. By default, the design points or
        the random numbers that the settings share, if they do.
    margin, rate_margin
        The largest `effect` that doesn't matter: a share of DISCO's dispersion, or for a response
        of 0 and 1 a difference in rates.
    tolerance
        Differences within blocks below this share of the response's spread count as none.
    level, alpha
        The level of each one-sided bound, and the size of the test for a difference. Whoever
        tests a growing sample several times must make both stricter.
    permutations
        By default 999, or more if Holm's adjustment needs them.

    Returns
    -------
    The `effect`, its one-sided bounds, and a `verdict`: `interchangeable` if `effect_high` is
    below the margin; `different` if `pvalue_holm` is below `alpha` and the effect reaches the
    margin; else `inconclusive`, with the `replicates_needed` for an 80% chance of a verdict. Rows
    without a finite response, and blocks that lack a setting, are counted in `dropped`.

    >>> noise = np.random.default_rng(1).normal(size=1500)
    >>> table = pd.DataFrame({"size": np.arange(1500) % 3, "same": noise})
    >>> table["wider"] = noise * (1 + table["size"])
    >>> ratio_test(table, ["same", "wider"], setting="size", rng=1)["verdict"].tolist()
    ['interchangeable', 'different']
    """
    table, responses = table_of(table), names(responses)
    table = table if method is None else rows_of(table, method)
    if not responses:
        raise ValueError("Name at least one response column.")
    check_margin(margin, rate_margin)
    if not (0.5 < level < 1 and 0 < alpha < 0.5):
        raise ValueError(
            f"level must lie between 0.5 and 1, and alpha between 0 and 0.5: {level!r}, {alpha!r}."
        )
    risk = round(1 - level, 12)
    if permutations is None:
        permutations = max(1000, round(5 / alpha) * len(responses)) - 1
    check_permutations(permutations, len(table) * len(responses))
    settings, labels = setting_codes(table, setting)
    block, common = block_codes(table, blocks, settings, responses)
    samples = []
    for response in responses:
        values = numbers(table, response)
        seen = np.unique(values[~np.isnan(values)])
        if len(seen) == 2 and np.ptp(seen) > 1e-6 * np.abs(seen).max():  # such as 0 and 100
            values, seen = (values - seen[0]) / np.ptp(seen), np.arange(2.0)
        kind = Rates if np.isin(seen, (-1, 0, 1)).all() else Sample
        samples.append(kind(values, settings, block, common, labels, response, tolerance, risk))
    # Every response sees the same permutations, so that its p-value does not depend on the others.
    seed = int(np.random.default_rng(rng).integers(2**63))
    tests = [sample.test(permutations, seed) for sample in samples]
    adjusted = holm(np.array([test["pvalue"] for test in tests]))
    rows = []
    for response, sample, test, pvalue in zip(responses, samples, tests, adjusted, strict=True):
        effect, low, high = sample.effect()
        verdict, differs_in, needed = "inconclusive", None, None
        limit = rate_margin if sample.scale == "rate" else margin
        if high < limit:
            verdict = "interchangeable"
        elif pvalue < alpha and effect >= limit:
            verdict, differs_in = "different", sample.differs_in(permutations, seed)
        else:
            needed = _round_up(sample.replicates_needed(limit, alpha / len(responses)))
        rows.append(
            {"response": response, **test, "pvalue_holm": pvalue, "effect": effect}
            | {"effect_low": low, "effect_high": high, "margin": limit, "verdict": verdict}
            | {"differs_in": differs_in, **sample.describe(), "replicates_needed": needed}
            | {"scale": sample.scale, "independent_unit": "data set" if block is None else "block"}
            | {"speaks_of": f"these {len(labels)} settings"}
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


def check_margin(*margins: float) -> None:
    for margin in margins:
        if not 0 < margin < 1:
            raise ValueError(f"A margin is a share, between 0 and 1, not {margin!r}.")


def _round_up(count: float) -> int:
    """To two significant digits."""
    step = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return math.ceil(count / step) * step
