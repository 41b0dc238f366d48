"""The paper's rates, and Cox's model, as data."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp
from typing import Self

import numpy as np
from pydantic import BaseModel

from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.learners.hazards import MAX_LOG, Baseline, Interval, ProportionalModel, TimedModel
from wardhouse.modelling.formula import Formula, WrittenScore
from wardhouse.sql import literal


class Rate(BaseModel, frozen=True):
    """Events a day: exp(baseline + weights x) or, given a floor, baseline + weights x above it."""

    terms: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    baselines: tuple[float, ...]  # one for each interval between horizons, and one after the last
    floor: float | None = None

    def per_day(self, score: np.ndarray, interval: int) -> np.ndarray:
        linear = score + self.baselines[interval]
        return (
            np.exp(linear.clip(-MAX_LOG, MAX_LOG))
            if self.floor is None
            else linear.clip(self.floor)
        )

    def shifted(self, by: float) -> Self:
        if self.floor is None:
            return self.model_copy(update={"baselines": tuple(b + by for b in self.baselines)})
        factor = exp(by)
        return type(self)(
            terms=self.terms,
            weights=[factor * weight for weight in self.weights],
            baselines=[factor * baseline for baseline in self.baselines],
            floor=factor * self.floor,
        )

    def sql(self, effect: str, interval: int) -> str:
        linear = f"({effect} + {literal(self.baselines[interval])})"
        if self.floor is None:
            return f"exp(least(greatest({linear}, {literal(-MAX_LOG)}), {literal(MAX_LOG)}))"
        return f"greatest({linear}, {literal(self.floor)})"


class ReturnModel(TimedModel, frozen=True):
    """The event's rate and, if anyone had one, the competing event's."""

    kind: str = "rate"
    event: Rate
    competing: Rate | None = None

    def causes(self) -> dict[str, Rate]:
        return {"event": self.event} | ({"competing": self.competing} if self.competing else {})

    def shifted(self, by: float) -> Self:
        return self.model_copy(update={"event": self.event.shifted(by)})

    def scores(self, data: Dataset) -> list[np.ndarray]:
        return [data.matrix(rate.terms) @ np.array(rate.weights) for rate in self.causes().values()]

    def score_parts(self, data: Dataset) -> list[np.ndarray]:
        rates = self.causes().values()
        return [
            self.encoder.by_variable(rate.terms, data.matrix(rate.terms) * rate.weights)
            for rate in rates
        ]

    def intervals(self, scores: list[np.ndarray]) -> Iterator[Interval]:
        for k, (start, end) in enumerate(pairwise([0, *self.horizons, np.inf])):
            competing = self.competing.per_day(scores[1], k) if self.competing else 0
            yield Interval(start, end, self.event.per_day(scores[0], k), competing)

    def times(self, data: Dataset) -> dict[str, np.ndarray]:
        floor = -np.inf if self.event.floor is None else self.event.floor
        linear = self.scores(data)[0] + self.event.baselines[0]
        return super().times(data) | {"is_rate_floored": linear < floor * 1.001}

    def variables(self) -> list[int]:
        return self.encoder.variables_in(t for rate in self.causes().values() for t in rate.terms)

    def linear_terms(self) -> Sequence[int]:
        return self.event.terms

    def baseline_ends(self) -> list[list[float]]:
        return [
            [*np.array(self.horizons)[np.diff(rate.baselines) != 0].tolist(), np.inf]
            for rate in self.causes().values()
        ]

    def formula(self) -> Formula:
        scores = []
        for rate in self.causes().values():
            baselines = np.exp(rate.baselines[:-1]) if rate.floor is None else rate.baselines[:-1]
            score = WrittenScore.of(0, rate.terms, rate.weights)
            scores.append(score._replace(baselines=tuple(map(float, baselines)), floor=rate.floor))
        return Formula(tuple(scores), self.horizons)

    def sql(self) -> str:
        # No predictor's name has a colon, so these cannot hide one.
        rates = {f'"{cause}:"': rate for cause, rate in self.causes().items()}
        hazard_so_far, parts = "0", []
        for k, (start, end) in enumerate(pairwise([0, *self.horizons])):
            rate_sqls = [rate.sql(effect, k) for effect, rate in rates.items()]
            total = f"({' + '.join(rate_sqls)})"
            hazard = f"{total} * least(greatest(horizon_days - {start}, 0), {end - start})"
            parts.append(
                f"exp(-({hazard_so_far})) * {rate_sqls[0]} / {total} * (1 - exp(-{hazard}))"
            )
            hazard_so_far += f" + {hazard}"
        effects = ", ".join(
            f"{self.encoder.sql(r.terms, r.weights)} as {name}" for name, r in rates.items()
        )
        # `least` and `greatest` skip nulls, and a missing value must not give a risk.
        is_complete = f"{' + '.join(rates)} + horizon_days is not null"
        return (
            f"(select case when {is_complete} then least({' + '.join(parts)}, 1) end from (select "
            f"{effects}))"
        )


class CoxModel(ProportionalModel, frozen=True):
    kind: str = "cox"
    # Its baseline steps up only on the days of training events, so no other patient's event has a
    # likelihood under it. This one is constant between horizons, as `piecewise_rate`'s is.
    smoothed: Baseline

    def shifted(self, by: float) -> Self:
        event, *competing = self.causes
        event = event.model_copy(update={"baseline": event.baseline.times(exp(by))})
        return self.model_copy(
            update={"causes": (event, *competing), "smoothed": self.smoothed.times(exp(by))}
        )

    def log_likelihoods(self, data: Dataset) -> np.ndarray:
        event = self.causes[0].model_copy(update={"baseline": self.smoothed})
        return ProportionalModel(
            encoder=self.encoder, horizons=self.horizons, causes=[event]
        ).log_likelihoods(data)

    def formula(self) -> Formula | None:
        return ProportionalModel.formula(self.for_export(1)) if len(self.causes) == 1 else None

    def baseline_ends(self) -> list[list[float]]:
        return [list(self.horizons)]

    def for_export(self, limit: int) -> "CoxModel":
        """Its baseline's steps are the days of patients' events. Only their sums to each horizon may leave."""
        if len(self.causes) > 1:
            raise StudyError(
                "with a competing event, Cox's risks rest on the days of patients' events, so it is not "
                "exported. Name another model with --model."
            )
        hazards = -np.log1p(-self.risks_of([np.zeros(1)])[0])
        rates = np.diff(hazards, prepend=0) / np.diff(self.horizons, prepend=0)
        baseline = Baseline(cuts=self.horizons, rates=[*rates, rates[-1]])
        return self.model_copy(
            update={"causes": (self.causes[0].model_copy(update={"baseline": baseline}),)}
        )
