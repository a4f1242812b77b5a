import numpy as np
import pytest


def test_it_passes_the_nominal_rate_and_fails_three_times_that(check_rate):
    check_rate(np.arange(100) < 5)
    with pytest.raises(AssertionError, match="is above"):
        check_rate(np.arange(100) < 15)


def test_it_refuses_too_few_events_to_tell(check_rate):
    with pytest.raises(AssertionError, match="too few"):
        check_rate(np.zeros(20))
