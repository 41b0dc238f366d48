"""New patients, and new values of those who are only scored, should resemble the training patients."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wardhouse.errors import Stops
from wardhouse.gate.nights import LABELLED, WAITING, Measure, TwoNights, worst
from wardhouse.sql import identifier
from wardhouse.stats import shifts

TO_SCORE = "patients to score"
MAX_STEPS = 10  # a number with no more values than this changes as a level does
WORDS = {
    "missing": "is missing far more often",
    "constant": "has one and the same value",
    "levels": "is spread over its levels quite differently",
    "beyond": "is often far outside its usual range, as if in other units,",
    "distribution": "has quite other values",
    "association": "goes with the outcome quite differently",
    "event_share": "is far more or less often the event",
}


@dataclass(frozen=True)
class Newcomers:
    words: str
    rows: pd.DataFrame
    were_waiting: bool = False  # so that only the values which have changed since are new
    show_outcomes: bool = False  # theirs are set against the training patients'


def measures(nights: TwoNights) -> Iterator[Measure]:
    scored, edits, study = nights.sample(nights.now, WAITING), nights.edits, nights.inputs.study
    if nights.then is None or edits.rows or edits.id or edits.outcome:
        yield from _of_first_night(nights, scored, study.inputs)
        return
    yield from _of_first_night(nights, scored, sorted(edits.predictors))
    if not nights.predictors:
        return
    training, waiting = (nights.sample(nights.then, rows) for rows in (LABELLED, WAITING))
    # What the gate has let through lately is usual too, so that a true change is accepted only once.
    latest = f'":first_seen_at" = (select max(":first_seen_at") from {nights.then})'
    if not nights.has_ids:
        latest = f'":source_row" > (select max(":source_row") - 50 from {nights.then})'
    groups, usual = _groups(nights, scored), [waiting, nights.sample(nights.then, latest)]
    for group in (group for group in groups if group.show_outcomes and len(group.rows)):
        distance = shifts.event_share(_events(group.rows), _events(training))
        # A new patient who has an outcome is not on the list.
        yield _measure("outcome", distance, "patients", len(group.rows), "both")
    # A set's size moves with codes that no model uses.
    for name in (name for name in nights.predictors if name not in nights.watched):
        yield from worst(list(_of_predictor(nights, name, groups, training, usual)))


def _groups(nights: TwoNights, scored: pd.DataFrame) -> list[Newcomers]:
    def sample(condition: str) -> pd.DataFrame:
        return nights.sample(nights.now, condition)

    is_yes_no = not nights.inputs.study.outcome.time
    if nights.has_ids:
        arrived = sample(f'{LABELLED} and ":was_seen" and not ":had_outcome"')
        return [
            Newcomers("new patients", sample(f'{LABELLED} and not ":was_seen"'), False, is_yes_no),
            Newcomers(TO_SCORE, scored, were_waiting=True),
            Newcomers("patients whose outcome has arrived", arrived, were_waiting=True),
        ]
    columns = ", ".join(map(identifier, nights.predictors))
    is_new = f"hash({columns}) not in (select hash({columns}) from {nights.then})"
    return [
        Newcomers("new patients", sample(f"{LABELLED} and {is_new}")),
        Newcomers(TO_SCORE, sample(f"{WAITING} and {is_new}")),
        # Nobody can be compared with themselves.
        Newcomers("patients", sample(LABELLED), show_outcomes=is_yes_no),
    ]


def _events(frame: pd.DataFrame) -> np.ndarray:
    return frame[":outcome"].to_numpy() == 1


def _measure(name: str, distance: shifts.Distance, group: str, n: int, stops: Stops) -> Measure:
    what = f"{name} {WORDS[distance.rule]} in {n:,} {group}, against the training patients"
    return Measure("shift", name, distance.observed, distance.limit, what, stops)


def _of_predictor(
    nights: TwoNights,
    name: str,
    groups: list[Newcomers],
    training: pd.DataFrame,
    usual: list[pd.DataFrame],
) -> Iterator[Measure]:
    is_level, stops = nights.is_level(name), nights.inputs.at_stake(name)
    frames = (group.rows for group in groups)
    reference, waiting, latest, *arrays = nights.arrays(name, training, *usual, *frames)
    before = pd.Series(waiting, usual[0][":id"])
    before, is_stepped = (
        before[~before.index.duplicated()],
        is_level or len(np.unique(reference)) <= MAX_STEPS,
    )
    for group, values in zip(groups, arrays, strict=True):
        parts = [values]
        if group.were_waiting:
            parts = _news(pd.Series(values, group.rows[":id"]), before, is_stepped)
        for part in parts:
            for distance in shifts.distances(part, reference, is_level=is_level):
                if distance.observed <= distance.limit or not any(
                    _resembles(part, lately, distance, is_level) for lately in (waiting, latest)
                ):
                    yield _measure(name, distance, group.words, len(part), stops)
        for new, old in _as_numbers(values, reference, is_level) if group.show_outcomes else ():
            distance = shifts.association(new, _events(group.rows), old, _events(training))
            yield _measure(name, distance, group.words, len(values), stops)


def _news(now: pd.Series, before: pd.Series, is_stepped: bool) -> list[np.ndarray]:
    """The values to judge, by id. Those that the gate has seen before must not hide the new ones.

    Flags that changed say little by themselves: each patient who was put on oxygen has a `yes`.
    """
    values, place = now.to_numpy(), before.index.get_indexer(now.index)
    old, is_new = np.append(before.to_numpy(), np.nan)[place], place < 0
    is_changed = ~is_new & (old != values) & ~(np.isnan(old) & np.isnan(values))
    if not is_stepped:
        return [values[is_new | is_changed]]
    return [values[is_new], values] if is_changed.any() else [values[is_new]]


def _resembles(
    values: np.ndarray, usual: np.ndarray, fault: shifts.Distance, is_level: bool
) -> bool:
    """Whether they are much nearer to these usual values than to the training patients'."""
    nearer = shifts.distances(values, usual, is_level=is_level) if len(usual) >= 3 else ()
    return any(d.rule == fault.rule and d.observed < 0.6 * fault.observed for d in nearer)


def _as_numbers(
    values: np.ndarray, reference: np.ndarray, is_level: bool
) -> Iterator[list[np.ndarray]]:
    """Whether it is missing; and the number itself, or whether it is each of its commonest levels."""
    both = (values, reference)
    if np.isnan(values).any():
        yield [np.isnan(side).astype(float) for side in both]
    if not is_level:
        yield list(both)
        return
    for level in pd.Series(reference).value_counts().index[:3]:
        yield [(side == level).astype(float) for side in both]


def _of_first_night(
    nights: TwoNights, scored: pd.DataFrame, names: Iterable[str]
) -> Iterator[Measure]:
    """With no earlier night to go by, those to score may be chosen to differ. Only a gross fault shows."""
    inputs = nights.inputs
    numbers = [name for name in names if name in inputs.study.inputs and not nights.is_level(name)]
    if len(scored) and numbers:
        training = nights.sample(nights.now, LABELLED)
        for name in numbers:
            values, reference = (
                np.sort(a[~np.isnan(a)]) for a in nights.arrays(name, scored, training)
            )
            if len(values) > 2 and len(reference):
                distance = shifts.beyond(values, reference)
                distance = distance._replace(limit=max(0.5, distance.limit))
                yield _measure(name, distance, TO_SCORE, len(values), inputs.at_stake(name))
