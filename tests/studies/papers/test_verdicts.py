"""The reports' verdicts, on tables whose truth is planted."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportions_ztest

from doe import full_factorial
from studies import Results, model_selection
from studies.models import OracleFit
from studies.papers.asymmetric import beside_published
from studies.papers.inequality import frequencies
from studies.papers.selection import CLAIMS, judge

METHODS = ["ridge", "lasso", "adaptive lasso", "elastic net"]
CLAIM = {claim.name: claim for claim in CLAIMS}


def noisy_table(seed, replicates=30):
    table = full_factorial(
        {"n": [30, 60, 120], "rho": [0.5], "replicate": list(range(replicates)), "method": METHODS}
    )
    noise = np.random.default_rng(seed).normal(size=len(table))
    return table.assign(point=table.n, error=None, mse=noise, fpr=noise, large_bias=noise)


def test_ridge_is_best_only_where_it_beats_every_rival():
    table = noisy_table(1)
    for n, method, shift in [(30, "ridge", -3), (60, "ridge", -3), (60, "lasso", -3)]:
        table.loc[(table.n == n) & (table.method == method), "mse"] += shift
    table.loc[(table.n == 120) & (table.method == "elastic net"), "mse"] -= 3
    verdicts = judge(table, CLAIM["Ridge: best, sparse truth"]).verdict.tolist()
    assert verdicts == ["holds", "undecided", "reversed"]


def test_a_larger_bias_of_the_other_sign_is_no_cut():
    table = noisy_table(1)
    table["large_bias"] += table.method.map({"lasso": -2, "adaptive lasso": 5})
    assert set(judge(table, CLAIM["Adaptive: less bias"]).verdict) == {"reversed"}


def test_a_data_set_with_a_failure_is_left_out_for_every_method():
    table = noisy_table(1)
    spoilt = table.copy()
    spoilt.loc[(table.replicate == 0) & (table.method == "lasso"), ["error", "mse"]] = "no", np.nan
    claim = CLAIM["Ridge: best, sparse truth"]
    pd.testing.assert_frame_equal(judge(spoilt, claim), judge(table[table.replicate > 0], claim))


def test_noise_rarely_gets_any_verdict(runs, check_rate):
    claim = CLAIM["Elastic net: higher FPR"]
    check_rate(
        [any(judge(noisy_table(seed), claim).verdict != "undecided") for seed in range(runs)]
    )


def test_the_group_metrics_compare_correlated_groups_with_the_control():
    data = model_selection.grouped(np.random.default_rng(1), n=10, rho=0.9)
    coefficients = data.beta.copy()
    coefficients[[0, 9, 29, 49]] = 1, 3, 0.1, 9
    fit = OracleFit(coefficients, 0)
    assert model_selection.large_bias(fit, data) == pytest.approx(-1 / 3)
    assert model_selection.group_pull(fit, data) == pytest.approx(1 / 6)
    assert model_selection.wrong_leader(fit, data) == 0.5


def test_a_cell_is_compared_with_its_own_published_value():
    # Table S1 has 0.31, 0.33, 0.35, 0.44, 0.54 and 0.58 in this row.
    rates = np.array([0.31, 0, 0, 0.33, 0.35, 0.44, 0.60, 0, 0, 0.30])
    selected = [(replicate / 500 < rates).astype(float) for replicate in range(500)]
    table = pd.DataFrame({"P": selected}).assign(
        point=0,
        replicate=range(500),
        correlation="ar1",
        sigma=0.5,
        method="τ = 0.05",
        tau_=0.05,
        error=None,
    )
    cells = beside_published(Results(table, ["correlation", "sigma"], ["P"], ["τ = 0.05"]), "signs")
    assert cells.measure.tolist() == ["P1", "P4", "P5", "P6", "P7", "P10"]
    assert cells.measure[cells.disagrees].tolist() == ["P10"]
    # The gap of 0.28 is reduced by the published rounding.
    expected = proportions_ztest([150, 58], [500, 100])[0] * 0.275 / 0.28
    assert cells.z.iloc[-1] == pytest.approx(expected)


def test_a_frequency_below_its_floor_is_flagged():
    fits = pd.DataFrame({"n": 9, "p": 9, "s": 1, "A": np.repeat([3, 4], 200)})
    fits["holds"] = np.arange(400) % 200 < np.repeat([176, 160], 200)
    assert frequencies(fits, "holds", lambda p, A: 0.9).too_rare.tolist() == [False, True]
