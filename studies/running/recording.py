"""Save what workers send back: rows under the plan that made them, and fits while there is room."""

import dataclasses
from typing import Any

import pandas as pd

from ..store.folder import ShardWriter, Store
from ..store.plans import Plan
from ..tasks.batches import Outcome

FITS = "fits"
ROOM_FOR_FITS = 10**9  # bytes in a folder
_KEYS = ("point", "replicate", "method")


class Recorder:
    """Makes `plan` the folder's current one. `parts` jobs share the room for fits."""

    def __init__(self, store: Store, plan: Plan, points: pd.DataFrame, parts: int = 1) -> None:
        self._store, self._plan = store, plan
        plan_id = store.begin(plan, points)
        self._design = store.plans()[plan_id][1]
        self._room = (ROOM_FOR_FITS - store.size(FITS)) / parts
        self._writers: dict[tuple[Any, ...], ShardWriter] = {}

    @property
    def wants_fits(self) -> bool:
        return self._room > 0

    def add(self, outcome: Outcome) -> None:
        columns = {n: v for n, v in outcome.columns.items() if n not in ("fit", "restored")}
        self._writer(outcome, "shards").add(columns)
        kept = []
        for at, fit in enumerate(outcome.columns.get("fit", ())):
            self._room -= len(fit or b"")
            if fit and self.wants_fits:
                kept.append(at)
        if kept:
            named = {n: [outcome.columns[n][at] for at in kept] for n in (*_KEYS, "fit")}
            self._writer(outcome, FITS).add(named)

    def flush(self, *, if_due: bool = False) -> None:
        for writer in self._writers.values():
            (writer.flush_if_due if if_due else writer.flush)()

    def _writer(self, outcome: Outcome, kind: str) -> ShardWriter:
        """A cluster's workers may differ from this process, and from each other."""
        versions = self._plan.versions | (outcome.versions or {})
        key = kind, outcome.processor, *versions.items()
        if key not in self._writers:
            plan = dataclasses.replace(self._plan, versions=versions, processor=outcome.processor)
            self._writers[key] = ShardWriter(
                self._store, self._store.record(plan, self._design), kind
            )
        return self._writers[key]
