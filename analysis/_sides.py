"""Which method each sign of a contrast favours."""

from collections.abc import Sequence

from ._columns import names
from ._paired import contrast_name

UNDECIDED = "undecided"


def sides(response: str, methods: Sequence[str] | None, higher_is_better: bool) -> dict[int, str]:
    """The winner where the response, A − B, is negative (−1) and where it is positive (1)."""
    if methods is None:
        methods = str(response).split(contrast_name("", ""))
        methods = methods if len(methods) == 2 else ["A", "B"]
    if len(names(methods)) != 2:
        raise ValueError(f"methods must be (A, B), where the response is A − B, not {methods!r}.")
    a, b = methods
    return {1: a, -1: b} if higher_is_better else {-1: a, 1: b}
