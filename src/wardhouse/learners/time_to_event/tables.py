"""The marts and metrics that only `time_to_event` has."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.learners.time_to_event.models import ReturnModel
from wardhouse.modelling.learner import Predictions, Row
from wardhouse.stats.censoring import cumulative_incidence

N_RISK_GROUPS = 3
N_DAYS = 40


def factor_weights(data: Dataset, model: ReturnModel) -> Iterator[Row]:
    encoder, terms = data.encoder, data.encoder.main_terms()
    design = data.matrix(terms)
    sd, span = design.std(axis=0), np.ptp(design, axis=0)
    for cause, rate in model.causes().items():
        weights = dict(zip(rate.terms, rate.weights, strict=True))
        estimate = np.array([weights.get(term, 0.0) for term in terms])
        rank = np.argsort(np.argsort(-np.abs(estimate * sd), kind="stable")) + 1
        for j, term in enumerate(encoder.terms[index] for index in terms):
            yield {
                "cause": cause,
                "term": term.name,
                "variable": encoder.variables[term.factors[0].variable].name,
                "estimate": estimate[j] / encoder.unit_of(terms[j]),
                "weight_per_sd": estimate[j] * sd[j],
                "weight_per_range": estimate[j] * span[j],
                "rank": int(rank[j]) if estimate[j] else None,
            }


def baseline_rates(model: ReturnModel) -> Iterator[Row]:
    means = np.array([[variable.mean for variable in model.encoder.variables]])
    starts, ends = [0, *model.horizons], [*model.horizons, None]
    for cause, rate in model.causes().items():
        typical = rate.per_day(Dataset(model.encoder, coded=means))[0]
        for start, end, intercept, per_day in zip(
            starts, ends, rate.baselines, typical, strict=True
        ):
            yield {
                "cause": cause,
                "start_days": start,
                "end_days": end,
                "intercept": intercept,
                "typical_rate": per_day,
            }


def _shares(
    cohort: Cohort, predictions: Predictions
) -> Iterator[tuple[ReturnModel, Dataset, np.ndarray]]:
    """Each model that made the predictions, with its patients and their rows."""
    for model, rows in predictions.made_by:
        assert isinstance(model, ReturnModel)
        yield model, model.encoder.transform(cohort.labelled.take(rows)), rows


def metrics(cohort: Cohort, predictions: Predictions) -> dict[str, float]:
    """The likelihood per patient, and the paper's R squared between actual and fitted days."""
    shares = list(_shares(cohort, predictions))
    likelihood = sum(model.log_likelihood(data) for model, data, _ in shares)
    actual = np.concatenate([data.follow_up[data.event] for _, data, _ in shares])
    expected = np.concatenate([model.mean_days(data)[data.event] for model, data, _ in shares])
    is_defined = len(actual) > 2 and np.ptp(actual) > 0 and np.ptp(expected) > 1e-9 * expected.max()
    return {
        "log_likelihood": likelihood / len(predictions.rows),
        "r_squared": np.corrcoef(actual, expected)[0, 1] ** 2 if is_defined else np.nan,
    }


def return_times(cohort: Cohort, predictions: Predictions) -> Iterator[Row]:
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


def incidence_by_risk(
    cohort: Cohort, horizons: tuple[int, ...], predictions: Predictions
) -> pd.DataFrame:
    """Observed incidence over time, for everyone and for thirds of held-out risk."""
    data, risk = cohort.labelled.take(predictions.rows), pd.Series(predictions.risks[:, -1])
    assert data.days is not None and data.competing is not None
    # Ranked within folds, whose baselines differ. Tied patients stay together.
    by_fold = risk.groupby(np.zeros(len(risk)) if predictions.fold is None else predictions.fold)
    third = (
        ((by_fold.rank() - 0.5) / by_fold.transform("size") * N_RISK_GROUPS).astype(int).to_numpy()
    )
    groups = {"all": third >= 0} | {
        name: third == k for k, name in enumerate(("low", "middle", "high"))
    }
    grid = np.union1d(np.linspace(0, horizons[-1], N_DAYS + 1).round().astype(int), horizons)
    frames = []
    for name, rows in groups.items():
        if rows.any():
            days, event = data.days[rows], data.event[rows]
            predicted = dict(zip(horizons, predictions.risks[rows].mean(axis=0), strict=True))
            columns = {
                "risk_group": name,
                "days": grid,
                "n_patients": len(days),
                "n_at_risk": len(days) - np.searchsorted(np.sort(days), grid),
                "n_events": np.searchsorted(np.sort(days[event]), grid, "right"),
                "incidence": cumulative_incidence(days, event, data.competing[rows], grid),
                "predicted_risk": [predicted.get(day, np.nan) for day in grid],
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames).assign(validation=predictions.validation)
