"""A model that doesn't follow its seed is stopped at the start, and a sound one is not."""

import random
import time
import uuid
import warnings

import numpy as np
import pandas as pd
import pytest

from studies import IrreproducibleError, load, run

ORDER, CACHE = np.arange(9.0), {}


def shuffles_a_global(rng, n):
    rng.shuffle(ORDER)
    return ORDER.copy()


def reuses_its_first_draw(rng, n):
    return CACHE[n] if n in CACHE else CACHE.setdefault(n, rng.normal(size=n))


def seeds_numpy(rng, n):
    np.random.seed(1)  # noqa: NPY002
    return np.random.normal()  # noqa: NPY002


def total(data):
    return np.sum(data["x"] if isinstance(data, dict) else np.asarray(data) * [[1]])


@pytest.mark.parametrize(
    ("simulate", "cause"),
    [
        (lambda rng, n: np.random.default_rng().normal(), "different data for the same seed"),
        (
            lambda rng, n: (rng if n < 9 else np.random.default_rng()).random(n),
            "same seed at {'n': 9",
        ),
        (lambda rng, n: {"x": 1, "set": {random.SystemRandom().random(), 2}}, "different data"),
        (shuffles_a_global, "keeps state"),
        (reuses_its_first_draw, "ignores `rng`"),
        (seeds_numpy, "seeds a generator itself"),
        (lambda rng, n: random.Random(n).random(), "seeds a generator itself"),
        (lambda rng, n: {"x": np.arange(n)}, "ignores `rng`.*fixed_data=True"),
    ],
)
def test_a_flawed_model_is_stopped_and_binds_nothing(make_study, tmp_path, simulate, cause):
    given = {"design": pd.DataFrame({"n": [3, 5, 9]}), "methods": {"m": total}, "replicates": 1000}
    with pytest.raises(IrreproducibleError, match=cause):
        run(make_study(simulate=simulate, **given), tmp_path, n_jobs=1)
    assert load(tmp_path).table.empty


def sound(rng, kind):
    fixed = np.random.default_rng(0).random(5)
    return {
        "rare": lambda: {"x": rng.random() < 1e-6},
        "rare and global": lambda: {"x": random.random() < 1e-6},
        "spawned": lambda: {"x": rng.spawn(1)[0].random(3)},
        "fixed design": lambda: {"x": fixed + rng.random(5)},
        "named": lambda: {
            "x": rng.random(3),
            "rows": pd.DataFrame({"id": [uuid.uuid4().hex] * 2, "n": 1}),
        },
        "stamped": lambda: {"x": rng.random(3), "at": time.time()},
    }[kind]()


def test_sound_models_pass(make_study, tmp_path):
    kinds = pd.DataFrame(
        {"kind": ["rare", "rare and global", "spawned", "fixed design", "named", "stamped"]}
    )
    exact = make_study(simulate=lambda rng, n, shift: rng.random(n) if shift else np.ones(n))
    fixed = make_study(simulate=lambda rng, n, shift: np.ones(n), fixed_data=True)
    studies = (
        make_study(
            design=kinds, simulate=sound, methods={"m": total, "clock": lambda _: time.time()}
        ),
        exact,
        fixed,
    )
    with warnings.catch_warnings(action="error"):
        for number, study in enumerate(studies):
            assert run(study, tmp_path / str(number), n_jobs=1).missing == 0


def test_a_model_of_plain_constants_runs_with_a_warning(make_study, tmp_path):
    study = make_study(simulate=lambda rng, n, shift: n, methods={"m": abs})
    with pytest.warns(UserWarning, match="ignores `rng`"):
        assert run(study, tmp_path, n_jobs=1).missing == 0


def test_a_model_that_seeds_part_of_its_data_runs_with_a_warning(make_study, tmp_path):
    study = make_study(simulate=lambda rng, n, shift: rng.random(n) + seeds_numpy(rng, n))
    with pytest.warns(UserWarning, match="the same seed in every replicate"):
        assert run(study, tmp_path, n_jobs=1).missing == 0


def test_a_method_that_keeps_state_is_stopped_but_not_one_that_logs(make_study, tmp_path):
    def subsample(x, rng):
        rng.shuffle(ORDER)
        return {"estimate": x.mean() + ORDER[0] + ORDER[1] / 10, "took": time.perf_counter()}

    def timed(x):
        CACHE[len(CACHE)] = x.mean()
        return {"estimate": x.mean(), "took": time.perf_counter()}

    with pytest.raises(IrreproducibleError, match="Method 'm' or a metric keeps state"):
        run(make_study(methods={"m": subsample}), tmp_path, n_jobs=1)
    assert run(make_study(methods={"m": timed}), tmp_path, n_jobs=1).missing == 0
