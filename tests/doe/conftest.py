import numpy as np
import pytest

from doe import Real


@pytest.fixture(scope="session")
def cube():
    """Factors x0, x1, ... on the unit interval."""
    return lambda width: {f"x{j}": Real(0, 1) for j in range(width)}


@pytest.fixture(scope="session")
def is_latin():
    """Whether points on the unit cube have one in each stratum of each column."""

    def check(points):
        strata = np.floor(np.asarray(points) * len(points) + 1e-7)
        return (np.arange(len(points)) == np.sort(strata, axis=0).T).all()

    return check
