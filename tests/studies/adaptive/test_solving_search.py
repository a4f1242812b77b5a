"""The search for a root, on arrays and against exact answers."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from benchmarks.solving import CASES, LINES, Case, along_a_line, rate, repeated, t_power
from doe import Integer, Real
from studies.adaptive.solving.borrowing import borrow
from studies.adaptive.solving.solution import smoothed

pytestmark = pytest.mark.filterwarnings("error")


def noisy(over, target, curve, sd, quantile=None):
    def draw(rng, x, count):
        return curve(x) + sd * rng.normal(size=count)

    return Case(over, target, curve, draw, lambda x: sd, quantile)


def z_power(d):
    return lambda n: special.ndtr(d * np.sqrt(n) - 1.96)


def sometimes_missing(rng, n, count):
    return np.where(rng.random(count) < max(0.3, n < 10), np.nan, rng.normal(np.log(n), 1, count))


HARD = {
    "a rate near 1": rate(Integer(5, 2000, log=True), 0.995, z_power(0.25)),
    "a falling rate near 0": rate(Real(0, 6), 0.01, lambda x: special.ndtr(-x)),
    "a range far too wide": rate(Integer(2, 100_000), 0.8, z_power(0.6)),
    "three whole numbers": rate(Integer(2, 4), 0.8, z_power(1.7)),
    "coverage that levels off": rate(Integer(4, 400, log=True), 0.92, lambda n: 0.95 - n**-1.2),
    "a quiet median": noisy(Real(-3, 9), 2.0, np.exp, 1e-3, quantile=0.5),
    "an upper quantile": Case(
        Real(1, 50), 10, lambda x: x * np.log(10), lambda r, x, k: r.exponential(x, k), abs, 0.9
    ),
    "a skewed mean": Case(
        Integer(5, 500),
        0.05,
        lambda n: np.exp(0.5) / n,
        lambda rng, n, count: rng.lognormal(size=count) / n,
        abs,
    ),
    "tiny units": noisy(Real(-1e-9, 1e-9), 1e-12, lambda x: x / 100 + x**3 * 1e16, 1e-12),
    "missing values": Case(Integer(2, 300, log=True), 4, np.log, sometimes_missing, abs),
}
REFUSED = {
    "always below the target": rate(Integer(5, 50), 0.8, z_power(0.2)),
    "always above the target": noisy(Real(1, 9), 0, lambda x: 1 / x, 0.1),
    "not monotone": rate(Real(-3, 3), 0.6, lambda x: 0.05 + 0.9 * np.exp(-(x**2) / 2)),
    "too few values": noisy(Real(0, 1), 0.5, lambda x: np.nan, 1),
}


def test_the_exact_sample_sizes_are_the_published_ones():
    assert t_power(63.77, 0.5) == pytest.approx(0.8, abs=1e-4)
    assert t_power(234.46, 0.3) == pytest.approx(0.9, abs=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_a_search_spends_its_budget_and_ends_near_the_root(name):
    case = CASES[name]
    search = case.search(np.random.default_rng(0), 2000)
    assert search.spent == search.cells.count.sum() == 2000
    assert search.answer.status == "found"
    assert abs(search.scale.value(search.answer.at) - case.root) < 4 * case.bound(2000)


@pytest.mark.parametrize("name", HARD)
def test_hard_curves_and_tiny_budgets(name):
    case, rng = HARD[name], np.random.default_rng(0)
    assert case.search(rng, 100).spent <= 100
    value, low, high = repeated(case, rng, 4000, 1)[:, 0]
    assert low < value < high
    assert abs(value - exact(case)) < high - low


def exact(case):
    ends = case.over.low, case.over.high
    return optimize.brentq(lambda x: case.curve(x) - case.target, *ends, xtol=1e-12 * np.ptp(ends))


@pytest.mark.parametrize("status", REFUSED)
def test_a_refusal_has_no_number_and_saves_the_budget(status):
    search = REFUSED[status].search(np.random.default_rng(0), 4000)
    assert search.answer.status == status
    assert np.isnan([search.answer.at, search.answer.low, search.answer.high]).all()
    assert search.spent < 2000


@pytest.mark.parametrize("quantile", [None, 0.5])
def test_metrics_without_noise(quantile):
    rng = np.random.default_rng(0)
    value = repeated(noisy(Integer(1, 1000), 0.03, lambda n: 1 / n, 0, quantile), rng, 500, 1)[0]
    assert np.ceil(value) == 34
    step = noisy(Real(0, 1), 0.5, lambda x: float(x > 0.37), 0, quantile)
    _, low, high = repeated(step, rng, 2000, 1)
    assert 0.36 < low <= 0.37 <= high < 0.38
    flat = noisy(Real(0, 1), 2, lambda x: 2, 0, quantile)
    assert flat.search(rng, 500).answer.status == "undecided"


def test_borrowing_narrows_a_smooth_line_and_leaves_a_broken_one():
    rng = np.random.default_rng(0)
    along, se = np.linspace(1, 5, 10), np.full(10, 0.01)
    found = borrow(along, np.log(along), se)
    assert found.fits and (found.se <= se).all() and found.se.mean() < 0.9 * se.mean()
    np.testing.assert_allclose(found.roots, np.log(along), atol=1e-9)
    effects = [0.3, 0.3, 0.3, 0.6, 0.6, 0.6]
    searches = [rate(Integer(5, 500), 0.8, z_power(d)).search(rng, 1000) for d in effects]
    better, pvalue = smoothed(np.arange(6.0), searches)
    assert not better and pvalue < 0.01


@pytest.mark.calibration
@pytest.mark.parametrize("name", CASES)
def test_error_and_coverage(name, check_rate):
    case, runs = CASES[name], 1000
    value, low, high = repeated(case, np.random.default_rng(1), 2000, runs)
    check_rate(~((low <= case.root) & (case.root <= high)), at_most=0.07)
    # The root mean square of so many errors is itself uncertain by 1/√(2 runs).
    allowed = 1.15 * (1 + 2.5 / np.sqrt(2 * runs)) * case.bound(2000)
    assert np.sqrt(np.mean((value - case.root) ** 2)) < allowed


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("name", "budget"),
    [
        *((name, 2000) for name in HARD),
        ("a range far too wide", 200),
        pytest.param("a skewed mean", 200, marks=pytest.mark.xfail(reason="a documented limit")),
    ],
)
def test_coverage_on_hard_curves(name, budget, check_rate):
    root = exact(HARD[name])
    value, low, high = repeated(HARD[name], np.random.default_rng(1), budget, 300)
    print(f"\n{np.isnan(value).sum()} without a number", end="")
    check_rate(~((low <= root) & (root <= high)), at_most=0.07)


@pytest.mark.calibration
def test_a_curve_that_turns_back_past_the_target_gets_no_number(check_rate):
    case = rate(Real(0, 1), 0.8, lambda x: 0.9 - 2 * (x - 0.6) ** 2)
    values = repeated(case, np.random.default_rng(1), 2000, 200)[0]
    check_rate(~np.isnan(values), at_most=0.1)


@pytest.mark.calibration
@pytest.mark.parametrize("wiggle", [0.01, 0.02, 0.04])
def test_coverage_where_the_smooth_curve_is_a_little_wrong(wiggle, check_rate):
    # Each root has an error of about 2%, and lies about twice the wiggle off the curve.
    line = {
        d: rate(Integer(10, 1000, log=True), 0.8, z_power(d * (1 + wiggle * np.sin(20 * d))))
        for d in np.linspace(0.2, 0.7, 10)
    }
    _, covers = along_a_line(line, np.random.default_rng(1), 2000, 60, borrows=True)
    check_rate(~covers, at_most=0.07)


@pytest.mark.calibration
@pytest.mark.parametrize("name", LINES)
def test_borrowing_halves_the_simulations(name, check_rate):
    rng = np.random.default_rng(1)
    error, covers = along_a_line(LINES[name], rng, 2000, 100, borrows=True)
    check_rate(~covers, at_most=0.07)
    assert error < along_a_line(LINES[name], rng, 4000, 100, borrows=False)[0]


NEVER_CROSSED = {
    "a mean that nears the target": noisy(Integer(5, 1000, log=True), 0, lambda n: 1 / n, 0.1),
    "a rate that stays at it": rate(Real(0, 5), 0.95, lambda x: 0.95 + 0 * x),
    "two powers that both reach 1": Case(
        Integer(5, 1000, log=True),
        0,
        abs,
        lambda rng, n, count: 1.0 * (np.abs(rng.normal(0.3 * n**0.5, 1, count) - 2) < 0.34),
        abs,
    ),
}


@pytest.mark.parametrize("name", NEVER_CROSSED)
def test_a_target_that_is_never_crossed_is_not_found(name, runs, check_rate):
    rng = np.random.default_rng(0)
    searches = (NEVER_CROSSED[name].search(rng, 500) for _ in range(runs))
    check_rate([search.answer.status == "found" for search in searches])


@pytest.mark.parametrize(("sign", "quantile", "target"), [(1, 0.5, 3), (1, 0.1, 1), (-1, 0.5, -3)])
def test_a_whole_number_reaches_its_target_at_the_start_of_a_plateau(sign, quantile, target):
    def draw(rng, n, count):
        return sign * rng.binomial(int(n), 0.02, count)

    sizes = np.arange(10, 1000)
    exact = sizes[stats.binom.ppf(quantile, sizes, 0.02) >= sign * target][0]
    case = Case(Integer(10, 1000, log=True), target, abs, draw, abs, quantile)
    search = case.search(np.random.default_rng(0), 4000)
    value, low, high = search.scale.value([search.answer.at, search.answer.low, search.answer.high])
    assert abs(value - exact) < high - low < 0.2 * exact
