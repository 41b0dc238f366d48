"""Rows of `leaderboard`: every validated model of a study, side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wardhouse.evaluation.comparison import on_same_patients, ranking_difference
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Row


@dataclass(frozen=True)
class Judged:
    """One of tonight's validated models."""

    analysis: str
    learner: str
    evaluation: Evaluation
    is_selected: bool
    reason: str  # why its analysis did or did not select it

    @property
    def headline(self) -> Tested:
        return self.evaluation.tested[self.evaluation.headline]


def rows(judged: Sequence[Judged]) -> Iterator[Row]:
    """Those that take the time to the event are ranked first, and apart: they answer another question."""
    for is_timed in (True, False):
        alike = [model for model in judged if bool(model.headline.horizons) == is_timed]
        alike.sort(key=lambda model: (-_unadjusted(model.headline), not model.is_selected))
        for rank, model in enumerate(alike, 1):
            yield _figures(model.headline, alike[0].headline) | {
                "analysis": model.analysis,
                "model": model.evaluation.name,
                "rank": rank,
                "validation": model.evaluation.headline,
                "verdict": model.evaluation.verdict,
                "is_selected": model.is_selected,
                "reason": model.reason,
            }


def _unadjusted(tested: Tested) -> float:
    return round(float(np.nan_to_num(tested.ranking.value + tested.predictions.allowance)), 12)


def _figures(tested: Tested, best: Tested) -> Row:
    gap, at = ranking_difference(*on_same_patients(tested, best)), tested.leading
    at_horizon = {row["metric"]: row["estimate"] for row in tested.metrics_at(at)}
    return (
        tested.counts()
        | {"metric": tested.ranking_name.lower(), "estimate": tested.ranking.value}
        | dict(zip(("ci_lower", "ci_upper"), tested.ranking.interval(0, 1), strict=True))
        | {"selection_allowance": tested.predictions.allowance, "difference": gap.value}
        | dict(zip(("difference_lower", "difference_upper"), gap.interval(-1, 1), strict=True))
        | {"log_likelihood": tested.log_likelihood, "horizon_days": at.horizon}
        | {
            name: at_horizon.get(name)
            for name in ("brier", "calibration_slope", "calibration_in_the_large")
        }
    )
