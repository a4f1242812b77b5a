import os

import pytest
from hypothesis import settings

# Set before numpy and matplotlib load. Threads only slow down tests that run side by side.
os.environ.update(MPLBACKEND="Agg", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(
    params=[100, pytest.param(600, marks=pytest.mark.calibration)], ids=["quick", "long"]
)
def runs(request):
    """How often to repeat a simulation."""
    return request.param


@pytest.fixture(scope="session")
def check_rate():
    """Fails if events are more frequent than `at_most`, beyond one chance in five hundred.

    It refuses too few events to notice a rate of 15%, or of three times the limit.
    """
    import numpy as np
    from scipy import stats

    def check(events, at_most=0.05, label=""):
        events = np.asarray(events, dtype=bool)
        allowed = stats.binom.isf(0.002, events.size, at_most)
        print(
            f"\n{label or os.environ['PYTEST_CURRENT_TEST']}: {events.mean():.3f} of {events.size}"
        )
        noticed = stats.binom.sf(allowed, events.size, max(3 * at_most, 0.15))
        assert noticed > 0.65, f"{events.size} events are too few for this check to fail"
        assert events.sum() <= allowed, f"{events.mean():.3f} is above {at_most}"

    return check
