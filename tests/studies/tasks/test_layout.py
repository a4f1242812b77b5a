import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from studies.tasks.layout import Layout


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6))
def test_tasks_are_numbered_by_point_and_then_replicate(counts):
    layout = Layout(counts)
    pairs = [(at, replicate) for at, count in enumerate(counts) for replicate in range(count)]
    positions, replicates = layout.split(np.arange(layout.total))
    assert list(zip(positions, replicates, strict=True)) == pairs
    assert layout.tasks(positions, replicates).tolist() == list(range(len(pairs)))
    assert layout.tasks(np.array([-1, 0]), np.array([0, counts[0]])).tolist() == [-1, -1]
