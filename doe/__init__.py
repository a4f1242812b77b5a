"""Where to simulate: factors, Latin hypercubes, factorials and design quality."""

from .factorial import cross, fractional_factorial, full_factorial
from .factors import Integer, Levels, Real
from .ratios import constant_ratio
from .space_filling import grow, maximin_lhs, sobol

__all__ = [
    "Integer",
    "Levels",
    "Real",
    "constant_ratio",
    "cross",
    "fractional_factorial",
    "full_factorial",
    "grow",
    "maximin_lhs",
    "sobol",
]
