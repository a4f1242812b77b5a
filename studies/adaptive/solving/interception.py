"""How a command learns what a study's file asks of `solve`. It loads no library."""

from collections.abc import Callable
from contextvars import ContextVar

# Set while a command reads the file. It gets the study, folder and question, and may raise.
INSTEAD_OF_SOLVE: ContextVar[Callable[..., None] | None] = ContextVar(
    "instead_of_solve", default=None
)
