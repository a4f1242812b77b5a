"""The study of events per variable, and its verdicts on planted surfaces."""

from argparse import Namespace

import numpy as np
import pandas as pd
import pytest

from doe import full_factorial
from studies import events_per_variable
from studies.papers.events import PARTS, RATIOS, RILEY, index_losses, mape_exponents
from studies.papers.indices import Surface

DESIGN = full_factorial(events_per_variable.LEVELS).rename_axis("point").reset_index()


def planted(means, noise, rng, replicates=20):
    table = pd.concat([DESIGN.assign(replicate=r, method="a") for r in range(replicates)])
    return table.assign(MAPE=np.tile(means, replicates) + rng.normal(0, noise, len(table)))


@pytest.mark.parametrize("true", RATIOS)
def test_only_the_planted_ratio_stands_in(true):
    means = DESIGN.auc / np.sqrt(RATIOS[true](DESIGN)) * np.sqrt(RATIOS[true](DESIGN)).min()
    losses = index_losses(planted(means, 0.02, np.random.default_rng(0)), ["MAPE"])
    assert losses["index"][:3][losses.stands_in[:3] == "yes"].tolist() == [true]


def test_the_exponents_of_a_power_law_are_found():
    logs = np.log([DESIGN.events / DESIGN.prevalence, DESIGN.prevalence, DESIGN.p])
    constant, *powers = RILEY.values()
    table = planted(np.exp(constant + powers @ logs), 1e-5, np.random.default_rng(0))
    found = mape_exponents(table).set_index("method").loc["a", list(RILEY)]
    assert found.tolist() == pytest.approx(list(RILEY.values()), abs=1e-3)
    best = Surface.of(table, "MAPE", PARTS, "auc").best_powers()
    assert best.tolist() == pytest.approx(np.array([0.544, -0.504, -0.803]) / 0.803, abs=0.01)


def test_the_interval_of_a_loss_covers(runs, check_rate):
    ratio, other = (np.log(RATIOS[name](DESIGN)) for name in ("events/p", "n/p"))
    means = ratio + 0.3 * (other - ratio)
    true = 0.3**2 * np.var(other - ratio) / np.var(means)  # prevalence is crossed with the rest
    rng, misses = np.random.default_rng(0), []
    parts, strata = DESIGN[PARTS], pd.get_dummies(DESIGN.auc).to_numpy(float)
    for _ in range(runs):
        surface = Surface(rng.normal(means, 0.5, (10, len(means))), parts, strata)
        _, low, high = surface.loss(RATIOS["events/p"](DESIGN))
        misses.append(not low <= true <= high)
    check_rate(misses)


@pytest.mark.calibration
def test_the_study_finds_rileys_exponents(tmp_path):
    events_per_variable.main(Namespace(replicates=20, seed=1, jobs=2, out=tmp_path))
    assert pd.read_csv(tmp_path / "results.csv").error.isna().all()
    found = pd.read_csv(tmp_path / "report-tables/mape-exponents.csv", index_col="method")
    assert found.loc["ML", "n":"p"].tolist() == pytest.approx(list(RILEY.values())[1:], abs=0.06)
    losses = pd.read_csv(tmp_path / "report-tables/losses.csv").query("index == 'events/p'")
    assert (losses.stands_in == "no").all()
