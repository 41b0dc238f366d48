"""Models of the time to an event: from the hazard of each cause to risks, times and contributions."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from wardhouse.data.dataset import Dataset
from wardhouse.learners.scores import Points, Score
from wardhouse.modelling.formula import Formula
from wardhouse.modelling.model import Model
from wardhouse.sql import literal
from wardhouse.stats.calibration import log_odds

MAX_LOG = 100.0  # keeps the rate of an absurd patient finite and above 0
TINY = 1e-300


class Interval(NamedTuple):
    """Days in which each patient's rates are constant."""

    start: float
    end: float
    rate: np.ndarray  # events a day
    competing: np.ndarray | float


class TimedModel(Model, frozen=True):
    """A subclass gives the first three methods. The event is its first cause, and any competing one its second."""

    def scores(self, data: Dataset) -> list[np.ndarray]:
        """For each cause, the one number of each patient's that its rates depend on."""
        raise NotImplementedError

    def score_parts(self, data: Dataset) -> list[np.ndarray]:
        """Those as patients by the encoder's variables, but for a constant."""
        raise NotImplementedError

    def intervals(self, scores: list[np.ndarray]) -> Iterator[Interval]:
        """In order, without end. Each horizon ends one."""
        raise NotImplementedError

    def _course(
        self, scores: list[np.ndarray]
    ) -> Iterator[tuple[Interval, np.ndarray, np.ndarray, np.ndarray]]:
        """For each interval up to the last horizon: the rate of either ending, the incidence that the
        interval would add if it lasted for ever, and the share of that which it does add."""
        hazard_so_far = np.zeros(len(scores[0]))
        for interval in self.intervals(scores):
            if interval.start >= self.horizons[-1]:
                return
            total = np.maximum(interval.rate + interval.competing, TINY)
            hazard = total * (interval.end - interval.start)
            yield (
                interval,
                total,
                np.exp(-hazard_so_far) * interval.rate / total,
                -np.expm1(-hazard),
            )
            hazard_so_far += hazard

    def risks_of(self, scores: list[np.ndarray]) -> np.ndarray:
        incidence, at_horizons = np.zeros(len(scores[0])), []
        for interval, _, reach, share in self._course(scores):
            incidence = incidence + reach * share
            if interval.end in self.horizons:
                at_horizons.append(incidence)
        return np.column_stack(at_horizons).clip(0, 1)

    def risks(self, data: Dataset) -> np.ndarray:
        """The cumulative incidence at each horizon."""
        return self.risks_of(self.scores(data))

    def times(self, data: Dataset) -> dict[str, np.ndarray]:
        before, days_lost, median = (
            np.zeros(len(data)),
            np.zeros(len(data)),
            np.full(len(data), np.nan),
        )
        for interval, total, reach, share in self._course(self.scores(data)):
            length, after = interval.end - interval.start, before + reach * share
            days_lost += before * length + reach * (length - share / total)
            half = (before < 0.5) & (after >= 0.5)
            median[half] = (
                interval.start - np.log1p(-(0.5 - before[half]) / reach[half]) / total[half]
            )
            before = after
        last = self.horizons[-1]
        return {"restricted_mean_days": (last - days_lost).clip(0, last), "median_days": median}

    def mean_days(self, data: Dataset) -> np.ndarray:
        """The paper's 1/r: the mean time if the last rate held for ever and nobody died first."""
        free, mean = np.ones(len(data)), np.zeros(len(data))
        for interval in self.intervals(self.scores(data)):
            rate = np.maximum(interval.rate, TINY)
            ended = -np.expm1(-rate * (interval.end - interval.start))
            mean, free = mean + free * ended / rate, free * (1 - ended)
        return mean

    def _hazards(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Of the event, as each patient's follow-up ends: the rate in their own day, and its sum so far."""
        days, (rate, so_far) = data.follow_up, np.zeros((2, len(data)))
        for interval in self.intervals(self.scores(data)):
            rate = np.where(days > interval.start, interval.rate, rate)
            since = interval.start if data.entry is None else data.entry.clip(interval.start)
            so_far += interval.rate * (days.clip(max=interval.end) - since).clip(0)
        then = 1 if data.offset is None else np.exp(data.offset)
        return rate * then, so_far * then

    def expected_events(self, data: Dataset) -> np.ndarray:
        return self._hazards(data)[1]

    def log_likelihoods(self, data: Dataset) -> np.ndarray:
        """Of the event's rate: d ln r - r t."""
        rate, so_far = self._hazards(data)
        return data.event * np.log(rate.clip(TINY)) - so_far

    def contributions(self, data: Dataset) -> np.ndarray:
        """Each cause's share of the change in log-odds is divided as its own score is."""
        typical = Dataset.typical(self.encoder)
        actual, usual = (
            self.scores(data),
            [np.repeat(one, len(data)) for one in self.scores(typical)],
        )

        def level(scores: list[np.ndarray]) -> np.ndarray:
            return log_odds(self.risks_of(scores)[:, self.explained])

        changes = [level(actual) - level(usual)]
        if len(actual) > 1:  # the mean of taking the event's score first, and last
            of_event = (
                level([actual[0], usual[1]]) - level([usual[0], actual[1]]) + changes[0]
            ) / 2
            changes = [of_event, changes[0] - of_event]
        total = np.zeros((len(data), len(self.encoder.variables)))
        for change, parts, base in zip(
            changes, self.score_parts(data), self.score_parts(typical), strict=True
        ):
            moved = (parts - base).sum(axis=1)
            slope = np.divide(change, moved, out=np.zeros(len(data)), where=np.abs(moved) > 1e-12)
            total += (parts - base) * slope[:, None]
        return total


class Baseline(BaseModel, frozen=True):
    """Events a day for a score of 0: constant up to each of `cuts`, and after the last."""

    cuts: tuple[float, ...]
    rates: tuple[float, ...]

    def times(self, factor: float) -> "Baseline":
        return Baseline(cuts=self.cuts, rates=[factor * rate for rate in self.rates])


class Cause(BaseModel, frozen=True):
    score: Score
    baseline: Baseline
    # Where its effects fade or grow: what the score is multiplied by, for each of the baseline's rates.
    slopes: tuple[float, ...] = ()

    def up_to(self, end: float) -> tuple[float, float]:
        """The baseline rate and the slope just before that day."""
        interval = bisect_left(self.baseline.cuts, end)
        return self.baseline.rates[interval], self.slopes[interval] if self.slopes else 1


class ProportionalModel(TimedModel, frozen=True):
    """Each cause's rate is its baseline times the exponential of its score, after any slope."""

    kind: str = "proportional_hazards"
    causes: tuple[Cause, ...]

    def scores(self, data: Dataset) -> list[np.ndarray]:
        return [cause.score.of(data) for cause in self.causes]

    def score_parts(self, data: Dataset) -> list[np.ndarray]:
        return [
            self.encoder.by_variable(cause.score.terms, cause.score.parts(data))
            for cause in self.causes
        ]

    def _steps(self) -> Iterator[tuple[float, float, list[tuple[float, float]]]]:
        """Each interval's start and end, and each cause's baseline and slope in it."""
        cuts = {*self.horizons, *(day for cause in self.causes for day in cause.baseline.cuts)}
        for start, end in pairwise([0, *sorted(cuts), np.inf]):
            yield start, end, [cause.up_to(end) for cause in self.causes]

    def intervals(self, scores: list[np.ndarray]) -> Iterator[Interval]:
        @lru_cache(maxsize=2)
        def ratio(cause: int, slope: float) -> np.ndarray:
            return np.exp((slope * scores[cause]).clip(-MAX_LOG, MAX_LOG))

        for start, end, causes in self._steps():
            rate, *competing = (ratio(k, slope) * base for k, (base, slope) in enumerate(causes))
            yield Interval(start, end, rate, sum(competing))

    def variables(self) -> list[int]:
        return self.encoder.variables_in(
            term for cause in self.causes for term in cause.score.terms
        )

    def linear_terms(self) -> Sequence[int] | None:
        return self.causes[0].score.terms if self.causes[0].score.is_straight else None

    def card(self) -> Points | None:
        return score if isinstance(score := self.causes[0].score, Points) else None

    def for_export(self, limit: int) -> Model:
        causes = (
            cause.model_copy(update={"score": cause.score.for_export(limit)})
            for cause in self.causes
        )
        return self.model_copy(update={"causes": tuple(causes)})

    def baseline_ends(self) -> list[list[float]]:
        return [[*cause.baseline.cuts, self.until or np.inf] for cause in self.causes]

    def formula(self) -> Formula | None:
        steps = [(end, causes) for _, end, causes in self._steps() if end <= self.horizons[-1]]
        scores = []
        for k, cause in enumerate(self.causes):
            if (score := cause.score.written()) is None:
                return None
            baselines, slopes = zip(*(causes[k] for _, causes in steps), strict=True)
            scores.append(
                score._replace(baselines=baselines, slopes=slopes if cause.slopes else ())
            )
        return Formula(tuple(scores), tuple(end for end, _ in steps))

    def sql(self) -> str | None:
        scores = [cause.score.sql(self.encoder) for cause in self.causes]
        if None in scores:
            return None
        steps = (
            [start, end - start, *causes[0], *[*causes, (0, 1)][1]]
            for start, end, causes in self._steps()
            if start < self.horizons[-1]
        )
        listed = ", ".join(f"[{', '.join(literal(float(x)) for x in step)}]" for step in steps)
        # No predictor's name has a colon, so these cannot hide one.
        step, so_far, added = '"step:"', '"so far:"', '"added:"'
        days = f"least(greatest(horizon_days - {step}[1], 0), {step}[2])"
        event, competing = (
            f'{days} * {step}[{k}] * exp(least(greatest({step}[{k + 1}] * "{score}", {-MAX_LOG}), {MAX_LOG}))'
            for k, score in ((3, "a:"), (5, "b:"))
        )
        hazards = f"list_transform([{listed}]::double[][], lambda {step}: [{event}, {competing}])"
        # From each interval's two hazards, to the share who are still free of both and the incidence.
        total = f"({added}[1] + {added}[2])"
        ended = f"{so_far}[1] * (1 - exp(-{total})) * {added}[1] / greatest({total}, {TINY})"
        course = f"[{so_far}[1] * exp(-{total}), {so_far}[2] + {ended}]"
        risk = f"list_reduce(list_concat([[1, 0]]::double[][], {hazards}), lambda {so_far}, {added}: {course})[2]"
        # `least` and `greatest` skip nulls, and a missing value must not give a risk.
        return (
            f'(select case when "a:" + "b:" + horizon_days is not null then least({risk}, 1) end '
            f'from (select {scores[0]} as "a:", {[*scores, 0][1]} as "b:"))'
        )


def log_hazard_variance(
    x: np.ndarray,
    covariance: np.ndarray,
    steps: np.ndarray,
    n_events: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    """Of the log of the cumulative hazard by each horizon, for patients with the design `x`.

    `steps` is horizons by baselines: what each adds to that hazard. Each baseline rests on `n_events`,
    and has a row of `means`, the design of those at risk.
    """
    with np.errstate(invalid="ignore"):
        shares = steps / steps.sum(axis=1, keepdims=True)
    gaps = (x - centre for centre in shares @ means)
    return np.column_stack([((gap @ covariance) * gap).sum(axis=1) for gap in gaps]) + shares**2 @ (
        1 / n_events
    )
