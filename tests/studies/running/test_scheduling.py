import os
import time

import numpy as np
import pandas as pd
import pytest

from studies import forecast, run
from studies.running.schedule import Schedule
from studies.running.work import Work
from studies.tasks.batches import Outcome


def play(schedule, cost, workers=2):
    """Run a schedule against a known cost, and give each batch's task costs."""
    batches = []
    while work := schedule.take(workers):
        tasks, batch = work
        batches.append([cost(**point.arguments) for point in batch.points])
        schedule.finish(tasks, Outcome({}, batches[-1]))
    return batches


@pytest.fixture
def schedule_for(make_study):
    def make(rng, replicates=1, **options):
        design = pd.DataFrame(
            {"n": rng.integers(10, 100, 300), "p": rng.integers(100, 1000, 300)}
        ).assign(inert=rng.normal(size=300), kind=rng.choice(["a", "b"], 300))
        study = make_study(design=design, simulate=lambda rng, **_: 0, replicates=replicates)
        return design, Schedule(Work(study, np.ones((300 * replicates, 1), np.int32)), **options)

    return make


def test_large_tasks_go_first_and_small_ones_in_batches(schedule_for):
    _, schedule = schedule_for(np.random.default_rng(0), replicates=5, probes_only=False)
    batches = play(schedule, lambda n, p, **_: (n * p / 1e5) ** 2)
    after_probes = np.concatenate(batches[18:])
    assert sum(map(len, batches)) == 1500
    assert pd.Series(after_probes).corr(pd.Series(range(1482)), method="spearman") < -0.98
    assert len(batches[18]) == 1
    assert max(map(len, batches)) > 50
    assert max(sum(batch) for batch in batches if len(batch) > 1) < 0.6


@pytest.mark.parametrize(
    "cost",
    [
        lambda n, p, **_: n * p,
        lambda n, p, **_: 2000 + n * p,
        lambda n, p, **_: n**2 + p,
        lambda n, p, kind, **_: n * p**0.5 * (5 if kind == "a" else 1),
        lambda n, **_: np.exp(n / 20),
    ],
)
def test_a_few_noisy_timings_forecast_the_total(schedule_for, cost):
    rng = np.random.default_rng(1)
    for _ in range(5):
        design, schedule = schedule_for(rng, probes_only=True)
        play(schedule, lambda **point: cost(**point) * rng.lognormal(sigma=0.1))
        total = sum(cost(**point) for point in design.to_dict("records"))
        assert schedule.seconds_left()[0] + schedule.seconds_spent == pytest.approx(total, rel=0.3)


def test_workers_are_capped_by_memory(make_study, tmp_path):
    def hungry(x):
        block = np.ones(25_000_000)  # 200 MB
        time.sleep(0.15)
        return {"process": os.getpid(), "size": block.size}

    study = make_study(methods={"m": hungry}, replicates=3)
    assert run(study, tmp_path, n_jobs=2, memory_gb=0.4).table["process"].nunique() == 1


def test_a_slow_first_call_counts_in_neither_the_forecast_nor_the_seconds(make_study, tmp_path):
    loaded = []

    def lazy(x):
        time.sleep(1 if len(loaded) in (0, 80) else 0.002)  # an import, then a late compilation
        loaded.append(True)
        return {"estimate": x.mean()}

    study = make_study(design=pd.DataFrame({"n": [5]}), methods={"m": lazy}, replicates=100)
    assert forecast(study, n_jobs=1).core_seconds < 50  # 100 with it, and 0.2 without
    seconds = run(study, tmp_path, n_jobs=1).table["seconds"]
    assert seconds.min() >= 0.002 and seconds.max() < 1
