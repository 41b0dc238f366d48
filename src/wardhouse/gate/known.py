"""Patients who had an outcome last night should still be there, once each, and much as they were."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wardhouse.gate.nights import LABELLED, Measure, TwoNights, worst
from wardhouse.spec.outcome import TOLERANCE
from wardhouse.sql import identifier

MAX_SHARE = 0.05  # of all patients, whose value changed
MAX_SHARE_OF_KIND = 0.25  # of those with one level or outcome
MAX_SHARE_GONE = 0.2
MAX_RATE_RATIO = 3  # of events in the added follow-up, to the rate so far
FEW = 9  # so many corrections are never a change


def measures(nights: TwoNights) -> Iterator[Measure]:
    if nights.then is None:
        return
    if not (nights.edits.rows or nights.edits.outcome or nights.edits.id):
        yield from worst(list(_of_ids(nights)))
    if not nights.has_ids:
        return
    then = nights.sample(nights.then, LABELLED).drop_duplicates(":id", keep=False).set_index(":id")
    nights.inputs.cursor.register("sampled_ids", pd.DataFrame({"id": then.index}))
    # Of two rows with one id, one was added for scoring.
    now = nights.inputs.frame(
        f"""from {nights.now} where ":id" in (from sampled_ids)
        qualify row_number() over (partition by ":id" order by ":outcome" is null) = 1"""
    ).set_index(":id")
    then = then.loc[now.index]
    if now.empty:
        return
    if not nights.edits.outcome:
        yield from (measure._replace(stops="training") for measure in _of_outcome(then, now))
        yield _of_lost_outcomes(then, now)
    outcome = then[":outcome"].to_numpy(dtype=float)
    for name in nights.predictors:
        old, new = nights.arrays(name, then, now)
        is_known = ~np.isnan(old)  # a value that arrives late is no change
        if is_known.any():
            old, new, is_level = old[is_known], new[is_known], nights.is_level(name)
            # An age that is worked out from today's date creeps up.
            is_same = np.abs(new - old) <= (0 if is_level else 0.1 * old.std())
            is_same |= (new > old) & (name in nights.watched)  # and so are events
            kinds = {"value": old if is_level else old == 0, "outcome": outcome[is_known]}
            for measure in _changed("value_change", name, name, ~is_same, kinds):
                yield measure._replace(stops=nights.inputs.at_stake(name))


def _of_ids(nights: TwoNights) -> Iterator[Measure]:
    columns = ", ".join(map(identifier, [*nights.predictors, ":outcome"]))
    count = f"select count(*), count(distinct hash({columns})) from"
    [(n_then, distinct_then, n_now, distinct_now)] = nights.inputs.cursor.execute(
        f"from ({count} {nights.then} where {LABELLED}), ({count} {nights.now} where {LABELLED})"
    ).fetchall()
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
    if nights.has_ids and not nights.inputs.plan.listing.is_shrinkage_accepted:
        [(n_gone,)] = nights.inputs.cursor.execute(
            f'select count(*) from {nights.then} anti join {nights.now} using (":id") where {LABELLED}'
        ).fetchall()
        what = (
            f"{n_gone:,} of the {n_then:,} ids that had an outcome are gone, or no longer eligible"
        )
        yield Measure("id_change", "id", n_gone / n_then, MAX_SHARE_GONE, what)


def _of_lost_outcomes(then: pd.DataFrame, now: pd.DataFrame) -> Measure:
    """An old patient who loses their outcome is taken for one to score, and would crowd the list."""
    n_lost, n = (
        int((now[":outcome"].isna() & now[":is_scored"] & ~then[":is_scored"]).sum()),
        len(now),
    )
    what = f"The outcome is gone for {n_lost:,} of {n:,} patients seen before ({n_lost / n:.0%})"
    return Measure("outcome_change", "waiting patients", n_lost / n, max(MAX_SHARE, FEW / n), what)


def _of_outcome(then: pd.DataFrame, now: pd.DataFrame) -> Iterator[Measure]:
    old, new = (
        night[":outcome"].to_numpy(dtype=float, na_value=np.nan)
        + 2 * night[":competing"].eq(True).to_numpy(dtype=bool, na_value=False)
        for night in (then, now)
    )
    old_days, new_days = (
        night[":days"].to_numpy(dtype=float, na_value=np.nan) for night in (then, now)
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
        # A whole month moves a little with the horizons that it stands for.
        is_changed = (moved > np.maximum(1, TOLERANCE * old_days)) & ~(
            was_censored & (new > 0) & (moved < 0.5 * old_days + 31)
        )
        yield from _changed("outcome_change", "time", "The time", is_changed, {"outcome": old})


def _changed(
    check: str, variable: str, subject: str, is_changed: np.ndarray, kinds: dict[str, np.ndarray]
) -> list[Measure]:
    """Among all patients, and among those of each kind, since a rare level or outcome can be lost whole."""
    n_changed, n = int(is_changed.sum()), len(is_changed)
    what = (
        f"{subject} changed for {n_changed:,} of {n:,} patients seen before ({n_changed / n:.0%})"
    )
    measures = [Measure(check, variable, n_changed / n, max(MAX_SHARE, FEW / n), what)]
    for name, values in kinds.items():
        index = np.unique(values, return_inverse=True)[1]
        for size, n_of_kind in zip(np.bincount(index), np.bincount(index, is_changed), strict=True):
            limit = max(MAX_SHARE_OF_KIND, (FEW if name == "value" else FEW // 2) / size)
            words = f"{what}, and for {n_of_kind / size:.0%} of those who had one {name}"
            measures.append(Measure(check, variable, n_of_kind / size, limit, words))
    return worst(measures[:1] if measures[0].observed > measures[0].limit else measures)
