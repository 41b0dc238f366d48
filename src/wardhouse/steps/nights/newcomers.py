"""New patients, and new values of those who are only scored, should resemble the training patients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wardhouse.sql import identifier
from wardhouse.stats import shifts
from wardhouse.steps.nights.known import LABELLED
from wardhouse.steps.nights.patients import Measure, Patients, worst

SCORED = '":outcome" is null'
ARRIVED = "patients whose outcome has arrived"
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


def measures(patients: Patients) -> Iterator[Measure]:
    scored = patients.sample(patients.now, SCORED)
    if patients.then is None or any(patients.edits[key] for key in ("rows", "id", "outcome")):
        yield from _of_first_night(patients, scored, list(patients.inputs.study.inputs))
        return
    yield from _of_first_night(patients, scored, patients.edits["predictors"])
    if not patients.predictors:
        return
    training, waiting = (patients.sample(patients.then, own) for own in (LABELLED, SCORED))
    columns = ", ".join(map(identifier, patients.predictors))
    is_new = 'not ":was_seen"'
    if not patients.has_ids:
        is_new = f"hash({columns}) not in (select hash({columns}) from {patients.then})"
    groups = {
        "new patients": patients.sample(patients.now, f"{LABELLED} and {is_new}"),
        "patients to score": scored
        if patients.has_ids
        else patients.sample(patients.now, f"{SCORED} and {is_new}"),
    }
    if patients.has_ids:
        has_arrived = f'{LABELLED} and ":was_seen" and not ":had_outcome"'
        groups[ARRIVED] = patients.sample(patients.now, has_arrived)
    else:  # nobody can be compared with themselves
        groups["patients"] = patients.sample(patients.now, LABELLED)
    # What the gate has let through lately is usual too, so that a true change is accepted only once.
    latest = f'":first_seen_at" = (select max(":first_seen_at") from {patients.then})'
    if not patients.has_ids:
        latest = f'":source_row" > (select max(":source_row") - 50 from {patients.then})'
    usual = [waiting, patients.sample(patients.then, latest)]
    labelled = groups.get("patients", groups["new patients"])
    if len(labelled) and not patients.inputs.study.outcome.time:
        distance = shifts.event_share(_events(labelled), _events(training))
        yield _measure("outcome", distance, "patients", len(labelled))
    for name in patients.predictors:
        yield from worst(list(_of_predictor(patients, name, groups, training, usual)))


def _events(frame: pd.DataFrame) -> np.ndarray:
    return frame[":outcome"].to_numpy() == 1


def _measure(name: str, distance: shifts.Distance, group: str, n: int) -> Measure:
    what = f"{name} {WORDS[distance.rule]} in {n:,} {group}, against the training patients"
    return Measure("shift", name, distance.observed, distance.limit, what)


def _of_predictor(
    patients: Patients,
    name: str,
    groups: dict[str, pd.DataFrame],
    training: pd.DataFrame,
    usual: list[pd.DataFrame],
) -> Iterator[Measure]:
    is_level = patients.is_level(name)
    reference, waiting, latest, *arrays = patients.arrays(name, training, *usual, *groups.values())
    for (group, frame), values in zip(groups.items(), arrays, strict=True):
        parts = [values]
        if group in ("patients to score", ARRIVED) and patients.has_ids:
            before = pd.Series(waiting, usual[0][":id"]).groupby(level=0).first()
            is_stepped = is_level or len(np.unique(reference)) <= MAX_STEPS
            parts = _news(pd.Series(values, frame[":id"]), before, is_stepped)
        for part in parts:
            for distance in shifts.distances(part, reference, is_level=is_level):
                if distance.observed <= distance.limit or not any(
                    _resembles(part, own, distance, is_level) for own in (waiting, latest)
                ):
                    yield _measure(name, distance, group, len(part))
        if (
            group == list(groups)[0 if patients.has_ids else -1]
            and not patients.inputs.study.outcome.time
        ):
            for own, other in _as_numbers(values, reference, is_level):
                distance = shifts.association(own, _events(frame), other, _events(training))
                yield _measure(name, distance, group, len(values))


def _news(now: pd.Series, before: pd.Series, is_stepped: bool) -> list[np.ndarray]:
    """The values to judge, by id. Those that the gate has seen before must not hide the new ones.

    Flags that changed say little by themselves: each patient who was put on oxygen has a `yes`.
    """
    values, old = now.to_numpy(), before.reindex(now.index).to_numpy()
    is_new = ~now.index.isin(before.index)
    is_changed = ~is_new & (old != values) & ~(np.isnan(old) & np.isnan(values))
    if not is_stepped:
        return [values[is_new | is_changed]]
    return [values[is_new], values] if is_changed.any() else [values[is_new]]


def _resembles(
    values: np.ndarray, usual: np.ndarray, fault: shifts.Distance, is_level: bool
) -> bool:
    """Whether they are much nearer to these usual values than to the training patients'."""
    nearer = shifts.distances(values, usual, is_level=is_level) if len(usual) >= 3 else ()
    return any(own.rule == fault.rule and own.observed < 0.6 * fault.observed for own in nearer)


def _as_numbers(
    values: np.ndarray, reference: np.ndarray, is_level: bool
) -> Iterator[list[np.ndarray]]:
    """Whether it is missing; and the number itself, or whether it is each of its commonest levels."""
    both = (values, reference)
    if np.isnan(values).any():
        yield [np.isnan(own).astype(float) for own in both]
    if not is_level:
        yield list(both)
        return
    for level in pd.Series(reference).value_counts().index[:3]:
        yield [(own == level).astype(float) for own in both]


def _of_first_night(
    patients: Patients, scored: pd.DataFrame, names: list[str]
) -> Iterator[Measure]:
    """With no earlier night to go by, those to score may be chosen to differ. Only a gross fault shows."""
    predictors = patients.inputs.study.inputs
    names = [name for name in names if name in predictors and not patients.is_level(name)]
    if len(scored) and names:
        training = patients.sample(patients.now, LABELLED)
        for name in names:
            values, reference = (
                np.sort(a[~np.isnan(a)]) for a in patients.arrays(name, scored, training)
            )
            if len(values) > 2 and len(reference):
                distance = shifts.beyond(values, reference)
                distance = distance._replace(limit=max(0.5, distance.limit))
                yield _measure(name, distance, "patients to score", len(values))
