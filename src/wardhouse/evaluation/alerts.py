"""From risks at many moments of a stay to the alerts that a ward would get, and the events that they warn of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.leaderboard import Judged
from wardhouse.evaluation.metrics import ROUNDING, AtHorizon, Tested
from wardhouse.modelling.learner import Row

HOUR, DAY = 3600, 86_400
# Of stays, for the cut-offs. Those of `capacity_decisions` are among them.
SHARES = (
    0.005,
    0.01,
    0.02,
    0.03,
    0.05,
    0.075,
    0.1,
    0.125,
    0.15,
    *np.arange(4, 11) / 20,
    0.6,
    0.7,
    0.8,
    0.9,
    1,
)
MAX_POINTS = 40  # different values of a score, for each to be a cut-off


@dataclass(frozen=True)
class Course:
    """One validation's moments, by stay and then in time."""

    stay: np.ndarray  # from 0
    time: np.ndarray
    risk: np.ndarray
    is_before_event: np.ndarray
    lead: np.ndarray  # seconds to that event
    weight: np.ndarray
    person: np.ndarray | None
    step: float
    quiet: float

    @classmethod
    def of(cls, cohort: Cohort, tested: Tested, at: AtHorizon) -> Self:
        moments, rows = cohort.moments, tested.predictions.rows
        assert moments
        order = np.lexsort((moments.time[rows], moments.stay[rows]))
        rows = rows[order]
        return cls(
            stay=np.unique(moments.stay[rows], return_inverse=True)[1],
            time=moments.time[rows],
            risk=at.risk[order],
            is_before_event=at.observed[order] == 1,
            lead=moments.event_time[rows] - moments.time[rows],
            weight=at.stands_for[order],
            person=None if at.person is None else at.person[order],
            step=moments.step,
            quiet=round(cohort.study.quiet_hours * HOUR),
        )

    @cached_property
    def stays(self) -> AtHorizon:
        """Each with its highest risk, at or above which it has no alert, and whether the event came."""
        firsts = np.flatnonzero(np.diff(self.stay, prepend=-1))
        has_event = np.logical_or.reduceat(self.is_before_event, firsts)
        weight, highest = (
            np.maximum.reduceat(self.weight, firsts),
            np.maximum.reduceat(self.risk, firsts),
        )
        person = None if self.person is None else self.person[firsts]
        return AtHorizon(
            None, highest, 1.0 * has_event, weight, int(has_event.sum()), person, None, weight
        )

    def alerts(self, cut_off: float) -> np.ndarray:
        """Their places, in order. All stays take their first alert together, then their second, and so on."""
        high = np.flatnonzero(self.risk >= cut_off - ROUNDING)
        stay, since = self.stay[high], self.time[high] - self.time.min()
        key = stay * (since.max(initial=0) + self.quiet + 2) + since
        following = np.maximum(np.searchsorted(key, key + self.quiet), np.arange(len(high)) + 1)
        following[np.append(stay, -1)[following] != stay] = -1
        rounds = [np.flatnonzero(np.diff(stay, prepend=-1))]
        while len(later := following[rounds[-1]]):
            rounds.append(later[later >= 0])
        return high[np.sort(np.concatenate(rounds))]

    def warnings(self, alerts: np.ndarray) -> np.ndarray:
        """Of those, each stay's first in the window before its event."""
        timely = alerts[self.is_before_event[alerts]]
        return timely[np.diff(self.stay[timely], prepend=-1) > 0]

    def is_warned(self, cutoff: float) -> np.ndarray:
        return np.isin(
            np.arange(len(self.stays.risk)), self.stay[self.warnings(self.alerts(cutoff))]
        )

    def per_100_days(self, alerts: np.ndarray) -> float:
        return float(100 * DAY * self.weight[alerts].sum() / (self.step * self.weight.sum()))

    def cut_off_for(self, per_100_days: float) -> float:
        """The lowest that gives no more alerts than that, by halving."""
        risks = np.unique(self.risk)
        low, high = 0, len(risks) - 1
        while low < high:
            middle = (low + high) // 2
            is_within = self.per_100_days(self.alerts(risks[middle])) <= per_100_days * (
                1 + ROUNDING
            )
            low, high = (low, middle) if is_within else (middle + 1, high)
        return float(risks[low])

    def figures(self, cut_off: float) -> Row:
        stays, alerts = self.stays, self.alerts(cut_off)
        warnings, is_alerted = self.warnings(alerts), stays.is_flagged(cut_off)
        warned, events = stays.weight[self.stay[warnings]].sum(), stays.weight @ stays.observed
        leads = self.lead[warnings][~np.isnan(self.lead[warnings])]
        return {
            "cut_off": cut_off,
            "n_stays": len(stays.risk),
            "n_stays_alerted": is_alerted.sum(),
            "n_events": stays.n_events,
            "n_events_warned": len(warnings),
            "n_alerts": len(alerts),
            "share_of_stays_alerted": np.average(is_alerted, weights=stays.weight),
            "share_of_events_warned": warned / events if events else np.nan,
            "alerts_per_100_days": self.per_100_days(alerts),
            "alerts_per_event_warned": self.weight[alerts].sum() / warned if warned else np.nan,
            "median_lead_hours": np.median(leads) / HOUR if len(leads) else np.nan,
        }


def rows(cohort: Cohort, judged: Sequence[Judged]) -> Iterator[Row]:
    """Of that mart. Each of our models is also given at the workload of each cut-off of each existing score."""
    workloads: list[tuple[float, Row]] = []
    for model in sorted(judged, key=lambda model: model.evaluation.headline != "external"):
        evaluation = model.evaluation
        is_in_use, by_name = evaluation.headline == "external", dict(evaluation.tested)
        if is_in_use:  # on the patients of the others' headline
            is_later = cohort.is_later[model.headline.predictions.rows]
            by_name[cohort.headline] = model.headline.take(
                is_later if cohort.is_later.any() else ~is_later
            )
        for validation, tested in by_name.items():
            if validation == "apparent" or not len(tested.event):
                continue
            course, is_headline = (
                Course.of(cohort, tested, tested.leading),
                validation == cohort.headline,
            )
            about = {"analysis": model.analysis, "model": evaluation.name, "validation": validation}
            about_all: Row = about | {
                "is_headline": is_headline,
                "horizon_days": tested.leading.horizon,
            }
            own_rows = [course.figures(cut_off) for cut_off in _cut_offs(cohort, course, tested)]
            yield from (about_all | row for row in own_rows)
            if is_headline and is_in_use:
                workloads += [
                    (
                        row["alerts_per_100_days"],
                        {"matched_model": evaluation.name, "matched_cut_off": row["cut_off"]},
                    )
                    for row in own_rows
                    if row["alerts_per_100_days"] > 0
                ]
            elif is_headline:
                yield from (
                    about_all | its | course.figures(course.cut_off_for(rate))
                    for rate, its in workloads
                )


def _cut_offs(cohort: Cohort, course: Course, tested: Tested) -> list[float]:
    """The highest first."""
    cut_offs, serve = set(course.stays.cutoffs_for(SHARES)), cohort.study.serve
    if not tested.predictions.are_points:
        cut_offs |= {cohort.threshold, *filter(None, [serve and serve.flag and serve.flag.risk])}
    elif len(points := np.unique(course.risk)) <= MAX_POINTS:
        cut_offs = set(points)
    return sorted(cut_offs, reverse=True)
