"""Cox's partial likelihood with Efron's allowance for ties, and what follows from a fit of it."""

import numpy as np

from wardhouse.stats.likelihoods import State
from wardhouse.stats.linear import weighted_gram


class Reaching:
    """Which events each patient's time reaches: the end of their follow-up, or their entry. None has no patient."""

    def __init__(self, times: np.ndarray | None, event_days: np.ndarray):
        times = np.empty(0) if times is None else times
        self.latest_first = np.argsort(-times, kind="stable")
        self.n_reaching = len(times) - np.searchsorted(np.sort(times), event_days)
        self.n_reached = (
            np.searchsorted(event_days, times, "right") if len(times) else np.zeros(1, int)
        )

    def over_patients(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum of a row for each patient who reaches it."""
        return _running(values[self.latest_first])[self.n_reaching]

    def over_events(self, values: np.ndarray) -> np.ndarray:
        """For each patient, the sum of a row for each event that they reach."""
        return _running(values)[self.n_reached]


def _running(values: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    values.cumsum(axis=0, out=sums[1:])
    return sums


class Efron:
    """Its baselines are the log of the step that the cumulative hazard takes at each event, in order."""

    def __init__(self, event: np.ndarray, days: np.ndarray, entry: np.ndarray | None = None):
        self.event, self.days = event, days
        self.events = np.flatnonzero(event)[np.argsort(days[event], kind="stable")]
        self.event_days = days[self.events]
        self.staying, self.to_come = (Reaching(ends, self.event_days) for ends in (days, entry))
        self.n_at_risk = self.staying.n_reaching - self.to_come.n_reaching
        # For each event, the span of those on its day.
        self.first = np.searchsorted(self.event_days, self.event_days, "left")
        self.end = np.searchsorted(self.event_days, self.event_days, "right")
        # Of events on one day, each finds a further share of them gone.
        self.share_gone = (np.arange(len(self.events)) - self.first) / (self.end - self.first)

    def _over_those_at_risk(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum of a row for each patient."""
        at_risk = self.staying.over_patients(values) - self.to_come.over_patients(values)
        return at_risk - self.share_gone[:, None] * self._over_its_day(values[self.events])

    def _over_its_day(self, values: np.ndarray) -> np.ndarray:
        starts, day = np.unique(self.first, return_inverse=True)
        return np.add.reduceat(values, starts, axis=0)[day]

    def _over_events_seen(self, values: np.ndarray) -> np.ndarray:
        """For each patient, the sum of a row for each event, as far as they were at risk of it."""
        seen = self.staying.over_events(values)
        seen -= self.to_come.over_events(values)
        seen[self.events] -= self._over_its_day(values * self.share_gone[:, None])
        return seen

    def _parts(self, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As columns: each patient's hazard ratio and each event's step, up to a common factor."""
        ratio = np.exp(score - score.max())[:, None]
        with np.errstate(divide="ignore"):
            return ratio, 1 / self._over_those_at_risk(ratio)

    def at(self, score: np.ndarray) -> State:
        ratio, steps = self._parts(score)
        with np.errstate(invalid="ignore"):
            baselines = np.log(steps[:, 0]) - score.max()
            expected = (ratio * self._over_events_seen(steps))[:, 0]
        loss = float(-score[self.event].sum() - baselines.sum())
        return State(
            loss,
            baselines,
            expected - self.event,
            expected,
            lambda x: self._over_those_at_risk(ratio * x) * steps,
        )

    def scores(self, x: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Each patient's part in the gradient."""
        (ratio, steps), state = self._parts(score), self.at(score)
        means = state.absorbed(x)
        parts = ratio * self._over_events_seen(steps * means) - state.weight[:, None] * x
        parts[self.events] += (
            x[self.events] - self._over_its_day(means) / (self.end - self.first)[:, None]
        )
        return parts

    def trend(self, x: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score for each weight's changing with time, and its covariance: Grambsch and Therneau's test.

        Time is on the scale of the Kaplan-Meier curve, as in R's `cox.zph`.
        """
        (ratio, steps), state = self._parts(score), self.at(score)
        survival = np.cumprod(1 - 1 / (self.n_at_risk - (np.arange(len(self.events)) - self.first)))
        time = 1 - np.concatenate([[1.0], survival])[self.first][:, None]
        means = state.absorbed(x)

        def information(power: int) -> np.ndarray:
            weight = (ratio * self._over_events_seen(steps * time**power))[:, 0]
            return weighted_gram(x, weight.clip(0)) - means.T @ (means * time**power)

        shared = information(1)
        covariance = information(2) - shared @ np.linalg.solve(information(0), shared)
        return (time * (x[self.events] - means)).sum(axis=0), covariance
