"""What the commands plan, run, status, export and replay do."""

import contextlib
import sys
import traceback
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

import analysis
import doe
import studies
from _simdoe.names import names

from ..results import Results
from .targets import is_study_file, results_of, study_of

_INCOMPLETE = 3


def plan(options: Namespace) -> int:
    is_file = is_study_file(options.target)
    study, folder = study_of(options.target, options.out) if is_file else (None, Path())
    results = results_of(options.target, options.out) if options.mcse or not study else None
    if study:
        design, sizes = (
            study.points[study.description.factors],
            (int(study.layout.counts.max()), len(study.methods)),
        )
    elif results:
        design = results.table.drop_duplicates("point")[results.factors]
        sizes = results.replicates or 1, len(results.methods)
    print(f"{len(design):,} points × {sizes[0]:,} replicates × {sizes[1]} methods")
    varying = design.loc[:, design.nunique() > 1]
    if varying.shape[1]:
        _show(doe.quality(varying).drop(columns="design"))
    if options.pairs:
        doe.plot_pairs(varying).flat[0].figure.savefig(options.pairs)
    if results and options.mcse:
        if results.table.empty:
            raise ValueError(f"--mcse needs a pilot, and {results.folder} is empty. Run it first.")
        table, wanted = results.table, list(results.metrics)
        for name, estimand in results.description.estimands.items():
            wanted += [estimand["estimate"]] if "estimate" in estimand else []
            if "rejects" in (fits := analysis.outcomes(results, name)):
                wanted.append(f"the rejection rate for {name}")
                table = table.assign(**{wanted[-1]: fits["rejects"]})
        for metric in table[names(wanted)].select_dtypes("number"):
            print(f"\nReplicates for a Monte Carlo error of {options.mcse:g} in {metric}:")
            _show(analysis.replicates_needed(table, metric, options.mcse))
    if study and not options.no_forecast:
        # Planning starts no run, but it counts what an existing one has done.
        given = {"n_jobs": options.jobs, "accept_changes": options.accept_changes}
        print(studies.forecast(study, folder if folder.exists() else None, **given))
    return 0


def run(options: Namespace) -> int:
    study, folder = study_of(options.target, options.out, may_run=True)
    warnings.simplefilter("ignore", studies.FailedRowsWarning)  # the summary says it
    with _client(options.scheduler) as client:
        results = studies.run(
            study,
            folder,
            n_jobs=options.jobs,
            client=client,
            shard=options.shard,
            retry_failed=options.retry_failed,
            accept_changes=options.accept_changes,
            memory_gb=options.memory,
        )
    _summarise(results, always_the_table=sys.stdout.isatty())
    return 0


def status(options: Namespace) -> int:
    results = results_of(options.target, options.out)
    _summarise(results, always_the_table=True)
    return _INCOMPLETE if results.missing or results.unmeasured else 0


def export(options: Namespace) -> int:
    results = results_of(options.target, options.out)
    if results.table.empty:
        raise ValueError(f"{results.folder} holds no results yet. Run the study first.")
    if left := results.missing + results.unmeasured:
        warnings.warn(f"{left:,} rows are not computed in full yet.", stacklevel=1)
    studies.write_table(results.table, options.file)
    return 0


def replay(options: Namespace) -> int:
    study = study_of(options.target).study
    try:
        _, values = study.replay(options.point, options.replicate, options.method)
    except Exception:
        traceback.print_exc()
        return 1
    for name, value in values.items():
        print(f"{name}: {value}")
    return 0


def _client(address: str | None) -> Any:
    if address is None:
        return contextlib.nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "--scheduler needs Dask. Install simdoe with its `cluster` extra."
        ) from None
    return Client(address)


def _summarise(results: Results, *, always_the_table: bool) -> None:
    summary, done = results.summary(), len(results.table)
    failed, lost, warned = summary[["failures", "lost_values", "warnings"]].sum()
    notes = {"values lost": lost, "rows still lack a metric": results.unmeasured}
    print(
        f"{results.folder}: {done:,} of {done + results.missing:,} rows done, "
        f"{failed:,} failed, {warned:,} with warnings"
        + "".join(f", {count:,} {what}" for what, count in notes.items() if count)
    )
    if done and (always_the_table or failed or lost or warned):
        _show(summary.dropna(axis="columns", how="all"))
    for _, rows in results.failures().groupby("method", sort=False):
        first = rows.iloc[0]
        print(
            f"First failure of {first['method']!r} (point {first['point']}, replicate "
            f"{first['replicate']}): {first['error']}"
        )
    if failed or lost:
        print("To debug one: simdoe replay FILE.py POINT REPLICATE METHOD")


def _show(table: pd.DataFrame) -> None:
    print(table.to_string(index=False, float_format="{:.4g}".format, na_rep=""))
