"""Predictors that alone come implausibly close to the outcome, as those recorded after it do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr

from wardhouse.data.dataset import Dataset
from wardhouse.stats import discrimination

MAX_AUC, MAX_LOWER_BOUND = 0.85, 0.8
# A group of patients settles the outcome if so few of them are free of the event, as a share of those
# expected to be, and that is so unlikely by chance.
SETTLED_SHARE, RARITY = 0.02, 1e-9
# Of all events: the share in such a group for it to bar a model, and for an extreme of a number to count.
GRAVE_SHARE, TAIL_SHARE = 0.02, 0.05
ORDINARY = (
    2 / 3
)  # the share with the event, just inside that extreme. A strong effect rises gradually
LATE = 0.9  # of the events, which have come by that day
N_SAMPLED, N_AT_ONCE = 20_000, 200


class Suspect(NamedTuple):
    variable: str
    predictor: str
    is_missingness: bool
    auc: float
    is_settling: bool  # its AUC is no sign, but some patients' outcome follows from it
    is_grave: bool = True  # it bears on enough patients to mislead a ward

    @property
    def message(self) -> str:
        subject = f"Whether {self.variable} is missing" if self.is_missingness else self.variable
        sign = f"has an AUC of {self.auc:.2f} by itself"
        if self.is_settling:
            sign = "marks out patients who nearly all have the event"
        return (
            f"{subject} {sign}, which may be a leak. Make sure that it is known when the prediction "
            "would be made. If it is recorded later, remove it, as these figures would not hold."
        )


def find(data: Dataset, missing: pd.DataFrame) -> list[Suspect]:
    """The clearest sign for each variable, the clearest first. `missing` is as in `Cohort`."""
    # Rows are in the order of a hash, so the first are a random sample.
    sample = data.take(slice(N_SAMPLED))
    suspects = [*_of_groups(data, missing), *_of_rankings(sample, sample.event)]
    if sample.days is not None and sample.event.any():
        suspects = [suspect for suspect in suspects if not _is_of_the_calendar(suspect, sample)]
        # Length of follow-up gives away when the event came, more than whether it did.
        is_early = sample.days <= np.median(sample.days[sample.event])
        is_known = sample.event | ~is_early
        suspects += _of_rankings(sample.take(is_known), is_early[is_known])
    clearest: dict[str, Suspect] = {}
    for suspect in sorted(suspects, key=lambda s: (not s.is_grave, -round(s.auc, 9), s.variable)):
        clearest.setdefault(suspect.variable, suspect)
    return list(clearest.values())


def _is_of_the_calendar(suspect: Suspect, data: Dataset) -> bool:
    """A year of diagnosis tells who has had the event so far but, unlike a leak, not who had it by a set day."""
    index = data.encoder.index_of.get(suspect.variable)
    if (
        suspect.is_settling
        or suspect.is_missingness
        or index is None
        or data.encoder.variables[index].levels
    ):
        return False
    values = data.values_of([index])[:, 0]
    is_late = data.follow_up > np.quantile(data.follow_up[data.event], LATE)
    has_value = ~np.isnan(values)
    is_known = has_value & (data.event | is_late)
    so_far = discrimination.auc(data.event[has_value], values[has_value]).value - 0.5
    by_then = discrimination.auc(~is_late[is_known], values[is_known]).value - 0.5
    return bool(by_then * np.sign(so_far) < 0.05)


def _is_too_good(auc: np.ndarray, n_events: np.ndarray, n_others: np.ndarray) -> np.ndarray:
    """By Hanley and McNeil's standard error, taken at the limit so that it is never 0."""
    a = MAX_AUC
    variance = a * (1 - a) + (n_events - 1) * (a / (2 - a) - a**2)
    variance += (n_others - 1) * (2 * a**2 / (1 + a) - a**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        lower_bound = auc - 2 * np.sqrt(variance / n_events / n_others)
    return (auc >= MAX_AUC) & (lower_bound > MAX_LOWER_BOUND)


def _groups(data: Dataset, missing: pd.DataFrame) -> Iterator[tuple]:
    """Those who lack a value or have one, have a level or a feature, or have a number that is not 0 or is
    extreme. Each has the start of a `Suspect`, its patients and events, and those of all whom it is among."""
    for gap in missing.itertuples():
        among = gap.n_patients + gap.n_rest, gap.n_events + gap.n_rest_events
        yield gap.variable, gap.variable, True, gap.n_patients, gap.n_events, *among
        yield gap.variable, gap.variable, True, gap.n_rest, gap.n_rest_events, *among
    for index, variable in enumerate(data.encoder.scalars):
        level, event = data.values_of([index])[:, 0], data.event
        if (is_missing := np.isnan(level)).any():
            level, event = level[~is_missing], event[~is_missing]
        for counts in () if variable.levels else _extremes(level, event):
            yield variable.name, variable.name, False, *counts, len(data), data.event.sum()
        level = (level if variable.levels else level != 0).astype(int)
        for counts in zip(np.bincount(level), np.bincount(level, event), strict=True):
            yield variable.name, variable.name, False, *counts, len(event), event.sum()
    if data.members is not None:
        sizes, events = _n_holders(data, slice(None)), _n_holders(data, data.event)
        among = len(data), data.event.sum()
        for k, variable in enumerate(data.encoder.features):
            is_measure = bool(data.encoder.sets.is_measure[k])
            yield variable.name, variable.predictor, is_measure, sizes[k], events[k], *among
        by_feature = data.members[:N_SAMPLED].tocsc()
        for k in np.flatnonzero(events >= TAIL_SHARE * among[1]).tolist():
            cells, variable = slice(*by_feature.indptr[k : k + 2]), data.encoder.features[k]
            for counts in _extremes(by_feature.data[cells], data.event[by_feature.indices[cells]]):
                yield variable.name, variable.predictor, False, *counts, *among


def _extremes(values: np.ndarray, event: np.ndarray) -> Iterator[tuple[int, int]]:
    """At each end of a number, the most patients who nearly all have the event, if those just inside do not."""
    index = np.unique(values[:N_SAMPLED], return_inverse=True)[1]
    by_value = np.array([np.bincount(index), np.bincount(index, event[:N_SAMPLED])], dtype=int)
    for n, n_events in (by_value.cumsum(axis=1), by_value[:, ::-1].cumsum(axis=1)):
        for end in np.flatnonzero(n - n_events <= SETTLED_SHARE / 2 * n)[-1:]:
            inner = min(np.searchsorted(n, 2 * n[end]), len(n) - 1)
            is_abrupt = n_events[inner] - n_events[end] < ORDINARY * (n[inner] - n[end])
            if is_abrupt and n_events[end] >= TAIL_SHARE * n_events[-1]:
                yield n[end], n_events[end]


def _n_holders(data: Dataset, rows: np.ndarray | slice) -> np.ndarray:
    assert data.members is not None
    return np.bincount(data.members[rows].indices, minlength=len(data.encoder.features))


def _of_groups(data: Dataset, missing: pd.DataFrame) -> Iterator[Suspect]:
    groups = list(_groups(data, missing))
    n, n_events, n_all, n_all_events = (
        np.array([group[3:] for group in groups], float).reshape(-1, 4).T
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        auc = 0.5 + np.abs(n_events / n_all_events - (n - n_events) / (n_all - n_all_events)) / 2
        share_free = 1 - n_all_events / n_all
    is_settling = (share_free >= 0.5) & (n - n_events <= SETTLED_SHARE * n * share_free)
    is_settling &= bdtr(n - n_events, n.astype(int), share_free) < RARITY
    is_too_good = _is_too_good(auc, n_all_events, n_all - n_all_events)
    for k in np.flatnonzero(is_too_good | is_settling):
        variable, predictor, is_missingness = groups[k][:3]
        is_grave = bool(is_too_good[k] or n_events[k] >= GRAVE_SHARE * data.event.sum())
        yield Suspect(variable, predictor, is_missingness, auc[k], not is_too_good[k], is_grave)


def _of_rankings(data: Dataset, event: np.ndarray) -> Iterator[Suspect]:
    """Each number, and each categorical with its levels in the order of their risk in other patients."""
    variables = list(range(data.encoder.n_scalars))
    if data.members is not None:
        # A feature that most of both groups lack cannot part them.
        shares = [
            _n_holders(data, in_group) / max(1, in_group.sum()) for in_group in (event, ~event)
        ]
        variables += (len(variables) + np.flatnonzero(np.maximum(*shares) > 0.5)).tolist()
    for start in range(0, len(variables), N_AT_ONCE):
        indices = variables[start : start + N_AT_ONCE]
        some, values = [data.encoder.variables[index] for index in indices], data.values_of(indices)
        for variable, column in zip(some, values.T, strict=True):
            if variable.levels:
                column[:] = _risk_in_other_half(column, event)
        ranks = pd.DataFrame(values).rank().to_numpy()
        n_events, n_others = (
            (~np.isnan(values[in_group])).sum(axis=0) for in_group in (event, ~event)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            auc = (np.nansum(ranks[event], axis=0) / n_events - (n_events + 1) / 2) / n_others
        auc = np.maximum(auc, 1 - auc)
        for k in np.flatnonzero(_is_too_good(auc, n_events, n_others)):
            yield Suspect(some[k].name, some[k].predictor, False, auc[k], False)


def _risk_in_other_half(levels: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Rows 0, 2, 4 and so on get their level's share of events among the others, and the reverse."""
    is_known = ~np.isnan(levels)
    cell = 2 * np.nan_to_num(levels).astype(int) + np.arange(len(levels)) % 2
    n, n_events = (
        np.bincount(cell, is_counted, cell.max() + 2) for is_counted in (is_known, is_known & event)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(is_known, (n_events / n)[cell ^ 1], np.nan)
