"""Read designs and results from the files that people keep them in."""

from .tables import read_table

__all__ = ["read_table"]
