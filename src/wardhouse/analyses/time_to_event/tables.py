"""The marts that only `time_to_event` has."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wardhouse.analyses.time_to_event.models import ReturnModel
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.design import Sample, matrix
from wardhouse.modelling.findings import Row
from wardhouse.modelling.validation import Predictions
from wardhouse.stats.censoring import cumulative_incidence

N_RISK_GROUPS = 3
N_DAYS = 40

TABLES = {
    "factor_weights": """model varchar, cause varchar, term varchar, variable varchar,
        estimate double, weight_per_sd double, weight_per_range double, rank integer""",
    "penalty_path": """model varchar, step integer, penalty double, n_terms integer,
        held_out_loss double, std_error double, is_chosen boolean""",
    "baseline_rates": """model varchar, cause varchar, start_days integer, end_days integer,
        intercept double, typical_rate double""",
    "return_times": """model varchar, validation varchar, is_headline boolean, source_row bigint,
        restricted_mean_days double, median_days double, mean_days double,
        is_past_follow_up boolean, is_rate_floored boolean""",
    "return_histogram": "bin integer, start_days double, end_days double, n_observed bigint, expected double",
    "hazard_tests": (
        "test varchar, statistic double, df integer, p_value double, is_verdict boolean, "
        "is_rejected boolean"
    ),
    "cumulative_incidence": """model varchar, validation varchar, risk_group varchar, days integer,
        n_patients bigint, n_at_risk bigint, n_events bigint, incidence double, predicted_risk double""",
}


def factor_weights(cohort: Cohort, model: ReturnModel) -> pd.DataFrame:
    terms = cohort.coding.main_terms()
    design = matrix(cohort.training.values, terms)
    sd, span = design.std(axis=0), np.ptp(design, axis=0)
    frames = []
    for cause, rate in model.causes().items():
        weights = dict(zip(rate.terms, rate.weights, strict=True))
        estimate = np.array([weights.get(term, 0.0) for term in terms])
        frame = pd.DataFrame(
            {
                "cause": cause,
                "term": [cohort.coding.name(term) for term in terms],
                "variable": [cohort.coding.variables[term[0].variable].name for term in terms],
                "estimate": estimate,
                "weight_per_sd": estimate * sd,
                "weight_per_range": estimate * span,
            }
        )
        rank = frame["weight_per_sd"].abs().rank(method="first", ascending=False)
        frames.append(frame.assign(rank=rank.where(estimate != 0)))
    return pd.concat(frames)


def baseline_rates(cohort: Cohort, model: ReturnModel) -> Iterator[Row]:
    typical = np.array([[variable.mean for variable in cohort.coding.variables]])
    for cause, rate in model.causes().items():
        intervals = zip(
            [0, *model.horizons],
            [*model.horizons, None],
            rate.baselines,
            rate.per_day(typical)[0],
            strict=True,
        )
        for start, end, intercept, per_day in intervals:
            yield {
                "cause": cause,
                "start_days": start,
                "end_days": end,
                "intercept": intercept,
                "typical_rate": per_day,
            }


def return_times(
    cohort: Cohort, model: ReturnModel, sample: Sample, rows: np.ndarray
) -> pd.DataFrame:
    assert cohort.raw_training.days is not None
    mean_days = model.mean_days(sample.values)
    return pd.DataFrame(
        {
            "source_row": cohort.source_row[rows],
            "mean_days": mean_days,
            "is_past_follow_up": mean_days > cohort.raw_training.days.max(),
            **model.times(sample.values),
        }
    )


def incidence_by_risk(
    cohort: Cohort, horizons: tuple[int, ...], predictions: Predictions
) -> pd.DataFrame:
    """Observed incidence over time, for everyone and for thirds of held-out risk."""
    sample, risk = cohort.labelled.take(predictions.rows), pd.Series(predictions.risks[:, -1])
    assert sample.days is not None and sample.competing is not None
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
            days, event = sample.days[rows], sample.event[rows]
            predicted = dict(zip(horizons, predictions.risks[rows].mean(axis=0), strict=True))
            columns = {
                "risk_group": name,
                "days": grid,
                "n_patients": len(days),
                "n_at_risk": len(days) - np.searchsorted(np.sort(days), grid),
                "n_events": np.searchsorted(np.sort(days[event]), grid, "right"),
                "incidence": cumulative_incidence(days, event, sample.competing[rows], grid),
                "predicted_risk": [predicted.get(day, np.nan) for day in grid],
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames).assign(validation=predictions.validation)
