"""Patients who had an outcome last night should still be there, once each, and much as they were."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wardhouse.sql import identifier
from wardhouse.steps.nights.patients import Measure, Patients, worst

MAX_SHARE = 0.05  # of all patients, whose value changed
MAX_SHARE_OF_KIND = 0.25  # of those with one level or outcome
MAX_SHARE_GONE = 0.2
MAX_RATE_RATIO = 3  # of events in the added follow-up, to the rate so far
FEW = 9  # so many corrections are never a change
LABELLED = '":outcome" is not null'


def measures(patients: Patients) -> Iterator[Measure]:
    if patients.then is None:
        return
    if not (patients.edits["rows"] or patients.edits["outcome"] or patients.edits["id"]):
        yield from worst(list(_of_ids(patients)))
    if not patients.has_ids:
        return
    then = patients.sample(patients.then, LABELLED).set_index(":id")
    patients.inputs.cursor.register("sampled_ids", pd.DataFrame({"id": then.index}))
    # Of two rows with one id, one was added for scoring.
    now = patients.inputs.frame(
        f"""from {patients.now} where ":id" in (from sampled_ids)
        qualify row_number() over (partition by ":id" order by ":outcome" is null) = 1"""
    ).set_index(":id")
    then = then.loc[now.index]
    if now.empty:
        return
    if not patients.edits["outcome"]:
        yield from _of_outcome(then, now)
    outcome = then[":outcome"].to_numpy(dtype=float)
    for name in patients.predictors:
        old, new = patients.arrays(name, then, now)
        is_known = ~np.isnan(old)  # a value that arrives late is no change
        if is_known.any():
            old, new, is_level = old[is_known], new[is_known], patients.is_level(name)
            # An age that is worked out from today's date creeps up.
            is_same = np.abs(new - old) <= (0 if is_level else 0.1 * old.std())
            kinds = {"value": old if is_level else old == 0, "outcome": outcome[is_known]}
            yield from _changed("value_change", name, name, ~is_same, kinds)


def _of_ids(patients: Patients) -> Iterator[Measure]:
    columns = ", ".join(map(identifier, [*patients.predictors, ":outcome"]))
    (n_then, distinct_then), (n_now, distinct_now) = (
        patients.inputs.cursor.execute(
            f"select count(*), count(distinct hash({columns})) from {rows} where {LABELLED}"
        ).fetchall()[0]
        for rows in (patients.then, patients.now)
    )
    if not n_then or not n_now:
        return
    n_copies = (n_now - distinct_now) - (n_then - distinct_then)
    # Patients who are told apart by few values have many twins, and only an exact doubling tells.
    if distinct_then > 0.9 * n_then or (n_now, distinct_now) == (2 * n_then, distinct_then):
        what = (
            f"{n_copies:,} more patients than before have every value of another, as if sent twice"
        )
        twins_by_chance = (
            (1 - distinct_then / n_then) * n_now / n_then if distinct_then > 0.9 * n_then else 0
        )
        yield Measure(
            "id_change", "id", n_copies / n_now, 0.1 + FEW / n_now + 2 * twins_by_chance, what
        )
    if patients.has_ids and not patients.plan["is_shrinkage_accepted"]:
        [(n_gone,)] = patients.inputs.cursor.execute(
            f'select count(*) from {patients.then} anti join {patients.now} using (":id") where {LABELLED}'
        ).fetchall()
        what = (
            f"{n_gone:,} of the {n_then:,} ids that had an outcome are gone, or no longer eligible"
        )
        yield Measure("id_change", "id", n_gone / n_then, MAX_SHARE_GONE, what)


def _of_outcome(then: pd.DataFrame, now: pd.DataFrame) -> Iterator[Measure]:
    old, new = (
        own[":outcome"].to_numpy(dtype=float, na_value=np.nan)
        + 2 * own[":competing"].eq(True).to_numpy(dtype=bool, na_value=False)
        for own in (then, now)
    )
    old_days, new_days = (
        own[":days"].to_numpy(dtype=float, na_value=np.nan) for own in (then, now)
    )
    # Follow-up that grows, and may end in an event, is what a night should bring.
    was_censored = (old == 0) & ~np.isnan(old_days)
    has_ended = was_censored & (new > 0)
    if has_ended.any():
        rate = (old > 0).sum() / max(np.nansum(old_days), 1)
        added_days = np.nansum(np.maximum(new_days - old_days, 0)[was_censored])
        has_ended &= has_ended.sum() <= MAX_RATE_RATIO * rate * added_days
    is_changed = (new != old) & ~has_ended
    yield from _changed("outcome_change", "outcome", "The outcome", is_changed, {"outcome": old})
    if not np.isnan(old_days).all():
        moved = np.where(was_censored, old_days - new_days, np.abs(new_days - old_days))
        # An event that is recorded late may fall before last night's end of follow-up.
        is_changed = (moved > 1) & ~(was_censored & (new > 0) & (moved < 0.5 * old_days + 31))
        yield from _changed("outcome_change", "time", "The time", is_changed, {"outcome": old})


def _changed(
    check: str, variable: str, subject: str, is_changed: np.ndarray, kinds: dict[str, np.ndarray]
) -> list[Measure]:
    """Among all patients, and among those of each kind, since a rare level or outcome can be lost whole."""
    n_changed, n = int(is_changed.sum()), len(is_changed)
    what = (
        f"{subject} changed for {n_changed:,} of {n:,} patients seen before ({n_changed / n:.0%})"
    )
    found = [Measure(check, variable, n_changed / n, max(MAX_SHARE, FEW / n), what)]
    for name, values in kinds.items():
        index = np.unique(values, return_inverse=True)[1]
        for size, own in zip(np.bincount(index), np.bincount(index, is_changed), strict=True):
            limit = max(MAX_SHARE_OF_KIND, (FEW if name == "value" else FEW // 2) / size)
            words = f"{what}, and for {own / size:.0%} of those who had one {name}"
            found.append(Measure(check, variable, own / size, limit, words))
    return worst(found[:1] if found[0].observed > found[0].limit else found)
