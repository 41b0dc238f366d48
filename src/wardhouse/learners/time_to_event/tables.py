"""The marts and metrics that only `time_to_event` has."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.learners.hazards import TimedModel
from wardhouse.learners.time_to_event.models import ReturnModel
from wardhouse.modelling.learner import Fitted, Learner, Predictions, Row, Tables


def factor_weights(data: Dataset, causes: Iterable[dict[int, float]]) -> Iterator[Row]:
    """`causes` has the weight of each term, for the event and then any competing one."""
    encoder, terms = data.encoder, data.encoder.main_terms()
    design = data.matrix(terms)
    sd, span = design.std(axis=0), np.ptp(design, axis=0)
    for cause, weights in zip(("event", "competing"), causes, strict=False):
        estimate = np.array([weights.get(term, 0.0) for term in terms])
        rank = np.argsort(np.argsort(-np.abs(estimate * sd), kind="stable")) + 1
        for j, term in enumerate(encoder.terms[index] for index in terms):
            yield {
                "cause": cause,
                "term": term.name,
                "variable": encoder.variables[term.factors[0].variable].predictor,
                "estimate": estimate[j] / encoder.unit_of(terms[j]),
                "weight_per_sd": estimate[j] * sd[j],
                "weight_per_range": estimate[j] * span[j],
                "rank": int(rank[j]) if estimate[j] else None,
            }


def baseline_rates(model: ReturnModel) -> Iterator[Row]:
    scores = model.scores(Dataset.typical(model.encoder))
    for (cause, rate), score in zip(model.causes().items(), scores, strict=True):
        for k, (start, end) in enumerate(
            zip([0, *model.horizons], [*model.horizons, None], strict=True)
        ):
            about = {"cause": cause, "start_days": start, "end_days": end}
            yield about | {
                "intercept": rate.baselines[k],
                "typical_rate": rate.per_day(score, k)[0],
            }


def _shares(
    cohort: Cohort, predictions: Predictions
) -> Iterator[tuple[TimedModel, Dataset, np.ndarray]]:
    """Each model that made the predictions, with its patients and their rows."""
    for model, rows in predictions.made_by:
        assert isinstance(model, TimedModel)
        yield model, model.encoder.transform(cohort.labelled.take(rows)), rows


def _metrics(cohort: Cohort, predictions: Predictions) -> dict[str, float]:
    """The likelihood per patient, and the paper's R squared between actual and fitted days."""
    shares = list(_shares(cohort, predictions))
    likelihood = sum(model.log_likelihoods(data).sum() for model, data, _ in shares)
    actual = np.concatenate([data.follow_up[data.event] for _, data, _ in shares])
    expected = np.concatenate([model.mean_days(data)[data.event] for model, data, _ in shares])
    is_defined = len(actual) > 2 and np.ptp(actual) > 0 and np.ptp(expected) > 1e-9 * expected.max()
    is_defined &= cohort.labelled.entry is None  # early events would be missing
    return {
        "log_likelihood": likelihood / len(predictions.rows),
        "r_squared": np.corrcoef(actual, expected)[0, 1] ** 2 if is_defined else np.nan,
    }


def _return_times(cohort: Cohort, predictions: Predictions) -> Iterator[Row]:
    for model, data, rows in _shares(cohort, predictions):
        mean_days = model.mean_days(data)
        is_past_follow_up = mean_days > cohort.raw_training.follow_up.max()
        yield model.times(data) | {
            "validation": predictions.validation,
            "is_headline": predictions.validation == cohort.headline,
            "patient_id": cohort.ids(rows),
            "outcome": data.event.astype(int),
            "days": data.follow_up,
            "mean_days": np.where(is_past_follow_up, np.nan, mean_days),
            "is_past_follow_up": is_past_follow_up,
        }


class TimedLearner(Learner):
    """Gives each of this analysis's models its metrics and times."""

    def validate(
        self, cohort: Cohort, fitted: Fitted, predictions: list[Predictions]
    ) -> list[Predictions]:
        return [
            replace(predicted, metrics=_metrics(cohort, predicted)) for predicted in predictions
        ]

    def tables(self, cohort: Cohort, fitted: Fitted, predictions: list[Predictions]) -> Tables:
        for predicted in predictions:
            if predicted.validation != "by_site":
                yield from (("return_times", rows) for rows in _return_times(cohort, predicted))
