"""Where to simulate: factors, Latin hypercubes, factorials and design quality."""

from .diagnostics import quality
from .factorial import cross, fractional_factorial, full_factorial
from .factors import Integer, Levels, Real
from .plots import plot_pairs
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
    "plot_pairs",
    "quality",
    "sobol",
]
