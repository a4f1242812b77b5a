"""Refusing an input that would exhaust the memory or never finish. docs/limits.md lists them."""

from collections.abc import Iterable, Sized
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any


def check_limit(
    what: str, value: Any, limit: int, mend: str, error: type[ValueError] = ValueError
) -> None:
    """Refuse a number above `limit`. What is no number is left to the caller's other checks.

    >>> check_limit("bins", 10**30, 1000, "Use fewer.")
    Traceback (most recent call last):
    ValueError: bins is 1.00e+30, and the limit is 1,000. Use fewer.
    """
    is_number = isinstance(value, Real)
    if is_number and value > limit:
        # A Decimal also prints an integer that is too large for a float.
        large = isinstance(value, int) and value >= 10**18
        shown = f"{Decimal(value):.2e}" if large else f"{value:,}".removesuffix(".0")
        raise error(f"{what} is {shown}, and the limit is {limit:,}. {mend}")


def length(values: Any) -> int:
    """How many values there are, without reading them; 0 if that can't be told."""
    if isinstance(values, range) and values:  # len() overflows on a long one
        return (values[-1] - values[0]) // values.step + 1
    return len(values) if isinstance(values, Sized) and getattr(values, "ndim", 1) != 0 else 0


def limited_list(name: str, values: Iterable[Any], limit: int, mend: str) -> list[Any]:
    """The values as a list. An iterator may be endless, so it is read only to just past `limit`."""
    check_limit(f"The length of {name}", length(values), limit, mend)
    listed = list(islice(values, limit + 1))
    check_limit(f"The length of {name} so far", len(listed), limit, mend)
    return listed
