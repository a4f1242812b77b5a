import functools
import hashlib
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from studies import Study
from studies.models import block_regression
from studies.tasks.points import identified, ordered

FLOATS = st.floats(-1e9, 1e9, allow_subnormal=False)


@given(st.lists(st.tuples(st.integers(0, 3), FLOATS), min_size=1, max_size=20), st.randoms())
def test_identity_ignores_order_dtype_and_fifteen_digit_files(rows, random):
    design = pd.DataFrame(rows, columns=["n", "x"])
    ids = ordered(identified(design)).index
    assert ids.is_unique
    random.shuffle(rows)
    shuffled = pd.DataFrame(rows, columns=["n", "x"])
    assert ordered(identified(shuffled)).index.equals(ids)
    assert set(identified(shuffled[["x", "n"]].astype(float)).index) == set(ids)
    saved = io.StringIO(design.to_csv(index=False, float_format="%.15g"))
    assert set(identified(pd.read_csv(saved)).index) == set(ids)


def test_streams_follow_the_documented_recipe(make_study):
    study = make_study(design=pd.DataFrame({"shift": [0.1 + 0.2], "n": [3]}), seed=7)
    digest = hashlib.sha256(b'{"n":3,"shift":0.3}#0').digest()
    point = 10**14 + int.from_bytes(digest[:8], "big") % (9 * 10**14)
    words = np.frombuffer(hashlib.sha256(f"7|{point}|2|data".encode()).digest(), "<u4")
    expected = np.random.Generator(np.random.PCG64(words)).normal(0.3, size=3)
    np.testing.assert_array_equal(study.dataset(point, 2), expected)


def test_equal_rows_replicates_and_seeds_get_independent_data(make_study):
    design = pd.DataFrame({"n": [1] * 20})
    draws = [
        study.dataset(point, replicate)[0]
        for study in (make_study(design=design, seed=seed) for seed in (1, 2**32 + 1))
        for point in study.points.index
        for replicate in range(5)
    ]
    assert len(set(draws)) == 200
    assert stats.kstest(draws, "norm").pvalue > 0.001


def test_common_random_numbers_hold_across_the_chosen_factor_only(make_study):
    design = pd.DataFrame({"n": [4, 4, 5], "shift": [0.0, 2.0, 0.0]})
    study = make_study(design=design, common_random_numbers="shift")
    base, shifted, other = (study.dataset(point) for point in study.points.index)
    np.testing.assert_allclose(shifted - 2, base)
    assert not np.allclose(other[:4], base)


def test_simulate_gets_plain_values_and_no_labels(make_study):
    design = pd.DataFrame({"n": [3], "x": [1.0], "on": [True], "kind": ["t"], "name": ["a"]})
    study = make_study(design=design, simulate=lambda rng, **point: point, labels=["name"])
    point = study.dataset(study.points.index[0])
    assert {k: type(v) for k, v in point.items()} == {"n": int, "x": float, "on": bool, "kind": str}


def test_replay_leaves_the_global_generator_alone(make_study):
    study = make_study()
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    study.replay(study.points.index[0], 0, "mean")
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_random_states_are_filled_from_the_data_set_and_shared_by_methods(make_study):
    search = GridSearchCV(
        Ridge(), {"alpha": [0.1, 1], "solver": ["svd"]}, cv=KFold(2, shuffle=True)
    )
    methods = {
        "nested": make_pipeline(RandomForestRegressor(1)),
        "search": search,
        "fixed": RandomForestRegressor(1, random_state=5),
    }
    study = make_study(
        simulate=lambda rng, n, shift: (rng.normal(size=(n, 2)), rng.normal(size=n)),
        methods=methods,
        metrics={"fit": lambda fitted, data: fitted.score(*data)},
    )
    point = study.points.index[-1]
    seed = study.replay(point, 0, "nested")[0][0].random_state
    searched, values = study.replay(point, 0, "search")
    assert searched.cv.random_state == searched.estimator.random_state == seed
    assert (values["alpha_"], values["solver_"]) == (searched.best_params_["alpha"], "svd")
    assert study.replay(point, 1, "nested")[0][0].random_state != seed
    assert study.replay(point, 0, "fixed")[0].random_state == 5
    assert search.cv.random_state is None


def regression(**columns):
    return {"simulate": block_regression, "design": pd.DataFrame({"n": [9], "p": [3]} | columns)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (regression(rho=[1.5]), "rho"),
        (regression(rhoo=[0.5]), "Did you mean 'rho'"),
        ({"design": pd.DataFrame({"shift": [1]})}, "missing a required argument: 'n'"),
        ({"design": pd.DataFrame({"n": [1, np.nan]})}, "'n' is missing .* row 1"),
        ({"design": pd.DataFrame({"n": [1, "a"]})}, "all numbers, all text"),
        ({"design": pd.DataFrame({"n": []})}, "no rows"),
        ({"design": pd.DataFrame({"method": [1]})}, "Rename"),
        ({"design": {"n": [1]}}, "must be a DataFrame"),
        ({"simulate": functools.partial(lambda rng, n, shift: 0, n=1)}, "both in the design"),
        ({"methods": {}}, "at least one"),
        ({"methods": {"m": lambda x, y: 0}}, "Method 'm' is called with"),
        ({"methods": {"m": Ridge}}, r"Write Ridge\(\)"),
        ({"methods": {"m": Ridge()}}, "Give the study a metric"),
        ({"metrics": {"n": lambda fitted, data: 0}}, "Rename the metric"),
        ({"metrics": {"m": lambda fitted: 0}}, "Metric 'm' is called with"),
        ({"replicates": 0}, "replicates must be"),
        ({"replicates": 10**9}, "the limit is"),
        ({"seed": np.random.default_rng(0)}, "seed must be"),
        ({"time_limit": 0}, "time_limit"),
        ({"common_random_numbers": ["shfit"]}, "Did you mean 'shift'"),
    ],
)
def test_bad_studies_are_refused_when_they_are_made(make_study, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make_study(**changes)


def test_a_design_without_factors_is_one_point():
    study = Study(pd.DataFrame(index=[0]), lambda rng: rng.random(), {"same": lambda x: x})
    point = study.points.index[0]
    assert study.replay(point, 0, "same")[1] == {"value": study.dataset(point)}


def test_more_equal_rows_leave_shared_random_numbers_alone(make_study):
    few, many = (
        make_study(design=pd.DataFrame({"n": [1, 2] * copies}), common_random_numbers="n")
        for copies in (2, 9)
    )
    assert all((few.dataset(point) == many.dataset(point)).all() for point in few.points.index)


def test_compiled_code_draws_from_the_study_seed(make_study):
    import numba

    draw = numba.njit(lambda: np.random.random())  # noqa: NPY002
    study = make_study(simulate=lambda rng, n, shift: (draw(), np.random.random()))  # noqa: NPY002
    first, again, other = (study.dataset(study.points.index[0], r) for r in (0, 0, 1))
    assert first == again
    assert len({*first, *other}) == 4


def test_integers_that_would_wrap_around_are_refused(make_study):
    with pytest.raises(ValueError, match="beyond 64 bits"):
        make_study(design=pd.DataFrame({"n": [2**63]}))
