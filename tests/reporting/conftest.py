import itertools

import numpy as np
import pandas as pd
import pytest

from studies.reporting.page import Section


@pytest.fixture
def factorial():
    """A long table on a replicated grid, with standard normal noise in `y`."""

    def make(levels, replicates, methods, seed=0):
        rows = itertools.product(*levels.values(), range(replicates), methods)
        table = pd.DataFrame(rows, columns=[*levels, "replicate", "method"])
        return table.assign(y=np.random.default_rng(seed).normal(size=len(table)))

    return make


@pytest.fixture
def scattered():
    """A long table with one data set at each of some random points in (a, b)."""

    def make(points, methods, seed=0):
        rng = np.random.default_rng(seed)
        design = pd.DataFrame(rng.uniform(1, 5, (points, 2)), columns=["a", "b"])
        table = design.merge(pd.DataFrame({"method": methods}), how="cross")
        return table.assign(y=rng.normal(size=len(table)))

    return make


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is most of a small report's time."""
    names = []
    monkeypatch.setattr(Section, "figure", lambda self, name, *_: names.append(name))
    return names
