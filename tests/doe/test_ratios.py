import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doe import constant_ratio


def test_the_settings_of_the_first_pilot():
    design = constant_ratio({"p": 300, "n": 100}, range(1, 6))
    assert design.to_dict("list") == {
        "p": [300, 600, 900, 1200, 1500],
        "n": [100, 200, 300, 400, 500],
    }
    assert (design.dtypes == np.int64).all()


@given(st.floats(1e-3, 1e3), st.floats(1e-3, 1e3), st.floats(0.3, 3), st.floats(1.1, 50))
def test_a_power_ratio_matches_its_closed_form(a, b, power, scale):
    design = constant_ratio({"a": a, "b": b}, [1, scale], ratio=lambda a, b: a / b**power)
    assert np.allclose(design, [[a, b], [a * scale, b * scale ** (1 / power)]], rtol=1e-10, atol=0)


def test_an_integer_part_is_solved_to_the_nearest_integer():
    design = constant_ratio(
        {"n": 100, "s": 2, "p": 50}, [1, 2, 4], ratio=lambda s, p, n: s * math.log(p) / n, solve="n"
    )
    assert design["n"].tolist() == [round(100 * k * math.log(50 * k, 50)) for k in (1, 2, 4)]


def test_a_root_is_found_beside_the_edge_of_the_domain():
    design = constant_ratio({"a": 1.0, "b": 20.0}, [0.1], ratio=lambda a, b: a / math.log(b))
    assert design["b"][0] == pytest.approx(20**0.1)


@pytest.mark.parametrize(
    ("base", "scales", "options", "message"),
    [
        ({"p": 3}, [1], {}, "two or more"),
        ({"p": 3, "n": math.nan}, [1], {}, "'n'"),
        ({"p": 3, "n": 0}, [1], {}, "'n'"),
        ({"p": 3, "n": 1}, [], {}, "positive"),
        ({"p": 3, "n": 1}, [1, -2], {}, "positive"),
        ({"p": 3, "n": 1}, [1, 1.5], {}, "would have to be 4.5"),
        ({"p": 300, "n": 100}, [1, 1.001], {}, "same setting"),
        ({"p": 3, "n": 1}, [1], {"solve": "n"}, "needs ratio"),
        ({"p": 3, "n": 1}, [1], {"ratio": "p / n"}, "must be a function"),
        ({"p": 3, "n": 1}, [1], {"ratio": lambda p, m: p / m}, "'m'"),
        ({"p": 3, "n": 1}, [1], {"ratio": lambda p, n: p / n, "solve": "q"}, "'q'"),
        ({"a": 1.0, "b": 1.0}, [5], {"ratio": lambda a, b: a + b}, "No value of 'b'"),
    ],
)
def test_bad_ratios_are_refused(base, scales, options, message):
    with pytest.raises(ValueError, match=message):
        constant_ratio(base, scales, **options)
