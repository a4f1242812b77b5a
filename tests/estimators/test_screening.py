import numpy as np

from estimators import ElasticNetCV
from estimators._solver import validation


def test_screening_keeps_the_curve_and_starts_again_if_it_was_wrong(monkeypatch):
    descend, finished = validation.descend, []

    def spy(*arguments):
        outcome = descend(*arguments)
        finished.append(outcome[0])
        return outcome

    monkeypatch.setattr(validation, "descend", spy)
    rng = np.random.default_rng(0)
    for common in (0, 1, 2, 2, 3, 3):
        # A factor common to all features makes gradients swing, so that screening misses some.
        X = rng.normal(size=(40, 500)) + common * rng.normal(size=(40, 1))
        y = X[:, :8] @ rng.normal(size=8) + rng.normal(size=40)
        fast, exact = (
            ElasticNetCV(alphas=100, random_state=0, tol=tol).fit(X, y) for tol in (1e-7, 1e-12)
        )
        np.testing.assert_allclose(fast.mse_path_.mean(-1), exact.mse_path_.mean(-1), rtol=0.02)
    assert set(finished) == {True, False}
