"""Time a method's first call in each worker again, if it seems to have paid for a start-up."""

import numpy as np
import pandas as pd

from ..results import Results
from ..tasks.batches import TIMING
from .pools import Pool, compute
from .recording import Recorder
from .work import Work

_NOTICEABLE = 0.005  # seconds
_LONGEST_UNCOMPARED = 10  # seconds; without other calls to go by, a longer one is left as it is


def retime(results: Results, cells: list[int], work: Work, pool: Pool, recorder: Recorder) -> bool:
    """Those of these cells that stand out from their point's, or their method's. True if any do."""
    table, study, width = results.table, work.study, len(results.methods)
    tasks, methods = np.divmod(np.unique(cells), width)
    positions, replicates = study.layout.split(tasks)
    keys = study.points.index[positions], replicates, np.array(results.methods)[methods]
    cold = pd.DataFrame(dict(zip(("point", "replicate", "method"), keys, strict=True)))
    near = table.loc[table["point"].isin(cold["point"]), [*cold, "seconds"]].reset_index()
    cold = cold.merge(near, how="left")
    if not (cold["seconds"] > _NOTICEABLE).any():
        return False
    warm = table[["point", "method", "seconds"]].drop(index=cold["index"].dropna())
    at_point = warm[warm["point"].isin(cold["point"])].groupby(["point", "method"])["seconds"]
    usual = cold.join(at_point.median().rename("usual"), on=["point", "method"])["usual"]
    usual = usual.fillna(cold["method"].map(warm.groupby("method")["seconds"].max()))
    usual = usual.fillna(cold["seconds"] * (cold["seconds"] > _LONGEST_UNCOMPARED))
    slow = (cold["seconds"] > 1.5 * usual + _NOTICEABLE).to_numpy()
    tasks, wanted = tasks[slow], TIMING * np.eye(width, dtype=np.int32)[methods[slow]]
    while len(tasks):
        recorder.add(outcome := compute(pool, work.batch(tasks, wanted)))
        tasks, wanted = tasks[len(outcome.task_seconds) :], wanted[len(outcome.task_seconds) :]
    recorder.flush()
    return bool(slow.any())
