"""Numbers and lists as a reader sees them, in sentences, tables and figures alike."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

MISSING = "–"


def number(value: float, digits: int = 3) -> str:
    """A number to `digits` significant digits; digits before the point are never rounded.

    >>> number(0.012345), number(12345.6), number(-2.5e-7), number(2.0)
    ('0.0123', '12,346', '−2.5e−7', '2')
    """
    if pd.isna(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    if 1e-4 <= abs(value) < 1e9:
        text = fixed(value, decimals_for(value, digits))
        return text.rstrip("0").rstrip(".") if "." in text else text
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{int(exponent)}".replace("-", "−")


def pvalue(value: float) -> str:
    """A p-value to three decimals.

    >>> pvalue(0.0312), pvalue(0.001), pvalue(1e-9)
    ('0.031', '0.001', '<0.001')
    """
    if pd.isna(value):
        return MISSING
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def percent(share: float) -> str:
    """A share in percent, which reads 0% or 100% only if it is exactly that.

    >>> percent(0.256), percent(0.0004), percent(0.9999)
    ('26%', '0.04%', '>99%')
    """
    if 0.99 < share < 1:
        return ">99%"
    return MISSING if pd.isna(share) else f"{number(100 * share, 2)}%"


def listing(items: Iterable[object], most: int = 8, word: str = "and") -> str:
    """Items as a sentence lists them.

    >>> listing(["n", "p", "rho"]), listing(range(5), most=2)
    ('n, p and rho', '0, 1 and 3 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f" {word} ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(counts: Iterable[int]) -> str:
    """The least and the most of some counts, such as "20 to 2,000", or the one that all are."""
    ends = sorted(set(counts))
    return f"{ends[0]:,} to {ends[-1]:,}" if len(ends) > 1 else f"{ends[0]:,}"


def distinct(values: Iterable[float], digits: int = 4) -> list[str]:
    """Numbers to so many significant digits, or as many more as it takes to tell them apart.

    >>> distinct([1.00001, 1.00002], 3)
    ['1.00001', '1.00002']
    """
    values = list(values)
    for more in range(digits, 16):
        labels = [number(value, more) for value in values]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def level(value: object) -> str:
    """One value of a factor, a number or a label."""
    return number(float(value), 4) if isinstance(value, float | np.floating) else str(value)


def setting(point: Mapping[Any, object]) -> str:
    """A design point.

    >>> setting({"n": 50, "snr": 0.144880615133, "noise": "t"})
    'n = 50, snr = 0.1449, noise = t'
    """
    return ", ".join(f"{name} = {level(value)}" for name, value in point.items())


def roundest(low: float, high: float) -> float:
    """`low` if it has few digits; else a number with few from it up to, but not at, `high`.

    >>> roundest(20, 50), roundest(0.144880615133, 0.2107)
    (20.0, 0.145)
    """
    for digits in range(3, 16):
        places = decimals_for(low or 1.0, digits)
        rounded = round(math.ceil(round(low * 10.0**places, 9)) / 10.0**places, places)
        if rounded < high:
            return max(rounded, float(low))
    return float(low)


def decimals_for(value: float, digits: int) -> int:
    """The decimals that show so many significant digits."""
    return digits - 1 - math.floor(math.log10(abs(value)))


def fixed(value: float, decimals: int) -> str:
    """A number with so many decimals."""
    grouping = "," if abs(value) >= 1e4 else ""
    return f"{value:z{grouping}.{max(decimals, 0)}f}".replace("-", "−")
