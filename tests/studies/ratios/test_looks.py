"""Automatic pilots over all their looks, on planted truths and without the runner."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import ndtri

from analysis import ratio_test
from studies.ratios.looks import DEFAULT_CAP, _pocock, looks_up_to, until_decided

LONG = pytest.mark.calibration


def test_pococks_rule_has_the_published_level():
    # Two-sided 5% with five equal steps takes a nominal 0.0158.
    assert _pocock((1, 2, 3, 4, 5), 0.025) == pytest.approx(0.0158 / 2, abs=1.5e-4)


@pytest.mark.parametrize(("cap", "points"), [(1000, 1), (2, 1), (70, 1), (4, 300), (20_000, 7)])
def test_the_looks_end_at_the_cap_and_share_their_errors(cap, points):
    looks = pd.DataFrame(looks_up_to(cap, points))
    assert looks["replicates"].iloc[-1] == cap and (looks["replicates"].diff()[1:] > 0).all()
    assert looks["alpha"].sum() == pytest.approx(0.05)
    steps = np.sqrt(np.diff(looks["replicates"], prepend=0))
    paths = (np.random.default_rng(0).normal(size=(100_000, len(looks))) * steps).cumsum(axis=1)
    scores = paths / np.sqrt(looks["replicates"].to_numpy())
    assert 0.047 < (scores > ndtri(looks["level"].to_numpy())).any(axis=1).mean() < 0.052


def noise(rng, shape, skewed):
    values = rng.normal(size=shape)
    return np.expm1(0.75 * values) if skewed else values


def shift_for(effect, settings, skewed):
    """Of one setting, from the mean distances of a very large sample."""
    base = noise(np.random.default_rng(0), 200_000, skewed)

    def distance(x):
        return 2 * np.sort(x) @ (2 * np.arange(x.size) - x.size + 1.0) / x.size**2

    def excess(shift):
        return 1 - distance(base) / distance(np.append(np.tile(base, settings - 1), base + shift))

    return brentq(lambda shift: excess(shift) - effect, 0, 5, xtol=1e-4) if effect else 0


def pilots(trials, draw, *, blocked=False, permutations=199, cap=DEFAULT_CAP):
    """The verdict and size of each. `draw` gives responses × replicates × settings."""
    rng = np.random.default_rng(12)
    ends = []
    for _ in range(trials):
        data = draw(rng, cap)

        def test(look, data=data):
            block, setting = np.indices((look.replicates, data.shape[2])).reshape(2, -1)
            responses = {f"y{at}": y[: look.replicates].ravel() for at, y in enumerate(data)}
            return ratio_test(
                pd.DataFrame({"block": block, "setting": setting, **responses}),
                responses,
                setting="setting",
                blocks="block" if blocked else (),
                level=look.level,
                alpha=look.alpha,
                permutations=permutations,
                rng=rng,
            )

        ends.append(until_decided(looks_up_to(cap), test)[1].dropna().iloc[-1])
    return pd.DataFrame(ends)


def shifted(effect, settings, skewed=False, responses=1, block_sd=0):
    shift = shift_for(effect, settings, skewed) * (np.arange(settings) == 0)

    def draw(rng, cap):
        blocks = block_sd * rng.normal(size=(cap, 1))
        return noise(rng, (responses, cap, settings), skewed) + shift + blocks

    return draw


def shares(name, ends):
    found = ends["verdict"].value_counts(normalize=True)
    sizes = ends["replicates"].astype(float)
    print(f"\n{name}: {found.round(3).to_dict()} of {len(ends)}; size {sizes.mean():.0f}", end="")
    print(f" ± {sizes.sem():.0f}")
    return found.reindex(["interchangeable", "different"], fill_value=0)


@pytest.fixture(autouse=True)
def no_planning(monkeypatch):
    """The replicates that an undecided look would need take most of its time."""
    monkeypatch.setattr("analysis.ratios.samples.Sample.replicates_needed", lambda *_: 1000)


# With one permutation nothing stops as `different`, so every look gets its chance to accept.
@LONG
@pytest.mark.parametrize(("settings", "skewed"), [(2, False), (5, False), (5, True)])
def test_settings_at_the_margin_are_seldom_accepted(settings, skewed):
    ends = pilots(600, shifted(0.01, settings, skewed), permutations=1)
    assert shares(f"margin, {settings}, skewed {skewed}", ends)["interchangeable"] <= 0.05


@LONG
def test_rates_at_the_margin_are_seldom_accepted():
    def draw(rng, cap):
        return 1.0 * (rng.random((1, cap, 2)) < [0.03, 0.01])

    assert shares("rates", pilots(400, draw, permutations=1))["interchangeable"] <= 0.05


@LONG
@pytest.mark.parametrize(
    ("effect", "settings", "options", "fewer"),
    [
        (0, 5, {}, True),
        (0, 5, {"skewed": True}, True),
        (0, 5, {"block_sd": 1}, True),
        (0, 5, {"responses": 3}, None),
        (0, 2, {}, None),
        (0.005, 5, {}, None),
        (0.01, 5, {}, None),
        (0.025, 5, {}, True),
    ],
)
def test_sizes_and_false_differences(effect, settings, options, fewer):
    ends = pilots(
        100 if effect else 300,
        shifted(effect, settings, **options),
        blocked="block_sd" in options,
        permutations=240 * options.get("responses", 1),
    )
    found = shares(f"effect {effect}, {settings}, {options}", ends)
    assert effect or found["different"] <= 0.05
    assert not fewer or ends["replicates"].mean() < 300
