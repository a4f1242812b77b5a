"""Decide whether a study may go on in a folder, and what it has left to do there."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from _simdoe.names import CHOSEN
from _simdoe.words import counted, listing

from ..changes.fingerprint import differences
from ..store.folder import Store
from ..store.lineage import Lineage, StudyChangedError, refusal
from ..store.plans import MODEL, STREAMS, Plan, metric_part
from ..store.selection import Selection, Stored, filled, methods_with_values
from ..study import Study
from ..tasks.batches import TIMING
from ..tasks.fitting import is_estimator, unseeded
from ..tasks.layout import Layout
from .check_values import Difference
from .pools import Pool
from .recording import FITS
from .spot_checks import SpotCheck
from .work import Work

_NEW_FOLDER = "run the new study in a new folder"
_OFFER = "If the edit changes no result, run with accept_changes=True or --accept-changes."
_RENAME = "give the changed {} a new name, which computes only that, on the same data sets"


class VersionChangeWarning(UserWarning):
    """Stored rows were computed with other library versions than the new ones will be."""


class RefitWarning(UserWarning):
    """A new or changed metric needs fits that were not kept."""


class Outstanding(NamedTuple):
    plan: Plan  # with any changes that were accepted
    work: Work
    unproven: bool  # no method that is to run has worked yet


def outstanding(
    study: Study,
    plan: Plan,
    store: Store | None,
    stored: Stored,
    pool: Pool,
    *,
    accept_changes: bool = False,
    retry_failed: bool = False,
    shard: tuple[int, int] | None = None,
) -> Outstanding:
    """Check the stored rows against the study's code and results, and refuse to mix the two."""
    folder = store and store.folder
    changes = Lineage(plan, stored.plans).changes(stored.worked, metrics=accept_changes)
    _refuse_other_streams(plan, changes, stored, folder)

    def supposing(changes: list[dict[str, Any]]) -> tuple[Selection, Work]:
        selection = Selection(
            dataclasses.replace(plan, accepted=changes), study.stored_points, stored
        )
        work = Work.left_by(study, selection, retry_failed=retry_failed)
        if shard is not None:
            work.wanted[np.arange(len(work.wanted)) % shard[1] != shard[0] - 1] = 0
        return selection, work

    selection, work = supposing(changes)
    check = SpotCheck(selection, work, pool)
    check.run(sure=accept_changes or not changes)
    if (
        store
        and not check.fresh
        and (other := _at_earlier_points(study, selection.plan, store, stored))
    ):
        check = SpotCheck(*other, pool)
        check.run(sure=accept_changes or not changes)
    mended = _mended_metrics(check, changes)
    changes = [change for change in changes if change["part"] not in map(metric_part, mended)]
    found = [each for each in check.differences if each.name not in mended or each.is_of_data]
    only_data = all(each.is_of_data for each in found)
    if found and not (only_data and accept_changes):
        raise _differs(study, check, found, changes, folder)
    if changes and not (accept_changes and check.fresh):
        offer = (
            f"The {counted(len(check.fresh), 'row')} that could be checked came out as stored, but "
            f"others may not. {_OFFER} Otherwise"
        )
        mends = _mends(changes, "method")
        raise refusal(
            folder, _in_words(changes), f"{offer if check.fresh else 'To go on'}, {mends}"
        )
    if found:
        changes.append(_data_change(check, found, stored))
    if mended or found:
        selection, again = supposing(changes)
        work.wanted, work.metric_sets = again.wanted, again.metric_sets
    if store and (work.wanted > TIMING).any():
        _arrange_fits(work, selection, check, store)
    if changed := list(_other_versions(plan, selection.versions)):
        message = f"Library versions differ from those of the stored rows: {'; '.join(changed)}."
        warnings.warn(message, VersionChangeWarning, stacklevel=3)
    to_run = {name for at, name in enumerate(plan.methods) if work.wanted[:, at].any()}
    proven = retry_failed or to_run & methods_with_values(selection.rows) or work.metric_sets
    return Outstanding(selection.plan, work, not proven)


def refuse_edits(plan: Plan, stored: Stored, folder: object) -> None:
    """For reading a study's rows without computing any."""
    if changes := Lineage(plan, stored.plans).changes(stored.worked, metrics=False):
        mend = (
            "To see them, name the folder in place of the file. A run checks whether they differ."
        )
        raise refusal(folder, _in_words(changes), mend)


def _refuse_other_streams(
    plan: Plan, changes: list[dict[str, Any]], stored: Stored, folder: object
) -> None:
    for change in changes:
        if change["part"] == MODEL:
            old = stored.plans[change["plan"]].shared
            if facts := differences(
                *({n: each[n] for n in STREAMS} for each in (old, plan.shared))
            ):
                raise refusal(folder, facts, f"Undo the change, or {_NEW_FOLDER}.")


def _at_earlier_points(
    study: Study, plan: Plan, store: Store, stored: Stored
) -> tuple[Selection, Work] | None:
    """Stored rows to check where none is at the study's own points, since they may meet later."""
    plans = store.plans()
    for plan_id in reversed([each for each, worked in stored.worked.items() if worked]):
        other, design = plans[plan_id]
        if {*other.factors, CHOSEN} == {*plan.factors, CHOSEN}:
            points = store.design(design)
            counts = Layout.of(points, other.replicates).counts
            given: Any = {"estimands": {}, "sampled": (), "replicates": counts}
            with contextlib.suppress(ValueError):  # the model may refuse those points now
                earlier = dataclasses.replace(study, design=points[other.factors], **given)
                selection = Selection(
                    dataclasses.replace(plan, replicates=other.replicates),
                    earlier.stored_points,
                    stored,
                )
                work = Work.left_by(earlier, selection, retry_failed=False)
                work.wanted[:] = 0
                return selection, work
    return None


def _mended_metrics(check: SpotCheck, changes: list[dict[str, Any]]) -> set[str]:
    """The changed metrics that are computed again, though changes are to be accepted.

    That is any that shows a sign of a mend, or that has an edit of its own beside another part's.
    """
    selection = check.selection
    edits = {
        change["part"]: {text.rpartition(" > ")[2] for text in change["changes"]}
        for change in changes
    }
    own = {name: edits.pop(metric_part(name), None) for name in selection.plan.measures}
    differing, elsewhere = {each.name for each in check.differences}, set().union(*edits.values())
    return {
        name
        for name, edited in own.items()
        if edited
        and (
            name in differing
            or name not in check.comparer.compared
            or filled(selection.rows, [f"lost:{name}"]).any()
            or (elsewhere and edited - elsewhere)
        )
    }


def _data_change(check: SpotCheck, found: list[Difference], stored: Stored) -> dict[str, Any]:
    """The record of data that differ in parts on which no checked result depends."""
    parts, source = sorted({each.name for each in found}), check.comparer.source_of(found[0].row)
    plan_id = next(each for each, plan in stored.plans.items() if plan is source)
    words = f"the data changed{f' in {listing(parts)}' if any(parts) else ''}"
    return {"part": MODEL, "plan": plan_id, "changes": [words], "data": parts}


def _arrange_fits(work: Work, selection: Selection, check: SpotCheck, store: Store) -> None:
    """Give the work the fits that were kept, and say which methods must be fitted again."""
    kept = selection.agreed(store.rows(FITS, set_damaged_aside=True))[0]
    work.use_fits(kept, selection.cells_of(kept))
    work.fit_of[:, list(check.methods_restored_wrongly())] = -1
    refits = ((work.wanted > TIMING) & (work.fit_of < 0)).sum(axis=0)
    if refits.any():
        metrics = listing(dict.fromkeys(repr(n) for each in work.metric_sets for n in each))
        counts = zip(selection.plan.methods, refits.tolist(), strict=True)
        methods = listing(f"{name!r} on {counted(n, 'data set')}" for name, n in counts if n)
        message = f"To compute {metrics}, these methods are fitted again: {methods}."
        warnings.warn(
            f"{message} Their other columns stay as they are.", RefitWarning, stacklevel=4
        )


def _differs(
    study: Study,
    check: SpotCheck,
    found: list[Difference],
    changes: list[dict[str, Any]],
    folder: object,
) -> StudyChangedError:
    first, plan = found[0], check.selection.plan
    (row,) = check.selection.rows.slice(first.row, 1).to_pylist()
    source = check.comparer.source_of(first.row)
    what = first.name if not first.is_of_data else f"a summary of the data {first.name}"
    values = [
        "no value"
        if v is None
        else v
        if isinstance(v, str)
        else np.array2string(np.asarray(v), precision=10, threshold=6)
        for v in (first.stored, first.fresh)
    ]
    facts = [
        f"at point {row['point']}, replicate {row['replicate']} and method {row['method']!r}, "
        f"{what or 'the outcome'} was {values[0]}, and is now {values[1]}",
        *_in_words(changes),
        *_other_versions(plan, {name: [version] for name, version in source.versions.items()}),
    ]
    if source.processor not in (None, check.processor):
        facts.append(f"the processor was {source.processor}, and is now {check.processor}")
    mended = list(_mended_since_format_1(study.methods[row["method"]], first)) * source.is_format_1
    if not changes and not mended:
        facts.append(
            "the code looks the same, so the cause lies in a file that it reads, the environment, "
            "a library, or state that it keeps between calls"
        )
    if all(each.is_of_data for each in found):
        mend = f"No checked result differs, but others may. {_OFFER} Otherwise, {_NEW_FOLDER}."
        return refusal(folder, facts, mend)
    kind = "method" if mended or changes else "method or metric"
    return refusal(folder, [*facts, *mended], _mends(changes, kind).capitalize())


def _mended_since_format_1(method: Any, difference: Difference) -> Iterator[str]:
    if is_estimator(method) and not all(unseeded(method.get_params()).values()):
        yield (
            "the release that stored it gave this method's nested estimators all one seed, and "
            "now each has its own"
        )
    if difference.column == "vector:value" and difference.fresh is None:
        yield "the release that stored it dropped a Series' labels, which now name its columns"


def _mends(changes: list[dict[str, Any]], kind: str) -> str:
    if any(change["part"] == MODEL for change in changes):
        return f"undo the change, or {_NEW_FOLDER}."
    return f"undo the change; or {_RENAME.format(kind)}; or {_NEW_FOLDER}."


def _in_words(changes: list[dict[str, Any]]) -> list[str]:
    return [text for change in changes for text in change["changes"]]


def _other_versions(plan: Plan, stored: dict[str, list[str]]) -> Iterator[str]:
    for name, version in plan.versions.items():
        if stored.get(name, [version]) != [version]:
            yield f"{name} {' and '.join(stored[name])} -> {version}"
