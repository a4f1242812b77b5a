"""Help with a misspelt name."""

import difflib
from collections.abc import Sequence


def did_you_mean(name: object, choices: Sequence[str]) -> str:
    """A question that offers the nearest choice, or nothing if none is near."""
    near = difflib.get_close_matches(str(name), choices, n=1)
    return f"Did you mean {near[0]!r}?" if near else ""
