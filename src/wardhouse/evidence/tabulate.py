"""From an analysis's findings to the tables that all analyses share."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from wardhouse.evidence import checks
from wardhouse.evidence.performance import Evaluation
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.findings import Findings, Fitted, Row
from wardhouse.modelling.inputs import Inputs
from wardhouse.modelling.validation import Predictions
from wardhouse.scoring import stored
from wardhouse.stats import calibration

_VALIDATION = "model varchar, validation varchar, is_headline boolean, horizon_days integer"
_METRIC = "metric varchar, estimate double, ci_lower double, ci_upper double, note varchar"
TABLES = {
    "fitted_models": """model varchar, label varchar, method varchar, status varchar, note varchar,
        n_patients bigint, n_events bigint, n_parameters integer, log_likelihood double,
        is_selected boolean, verdict varchar, threshold double""",
    "coefficients": """model varchar, position integer, term varchar, variable varchar,
        level varchar, reference_level varchar, estimate double, std_error double, ci_lower double,
        ci_upper double, p_value double, ratio double, ratio_lower double, ratio_upper double,
        per double, is_after_selection boolean, is_selected boolean""",
    "performance": f"{_VALIDATION}, {_METRIC}, n_patients bigint, n_events bigint",
    "predictions": (
        f"{_VALIDATION}, source_row bigint, fold integer, observed integer, weight double, risk "
        "double"
    ),
    "smooth_calibration": f"{_VALIDATION}, point integer, predicted_risk double, observed_risk double",
    "group_performance": f"""{_VALIDATION}, {_METRIC}, variable varchar, level varchar,
        n_patients bigint, n_events bigint""",
    "model_checks": """model varchar, check_name varchar, variable varchar, horizon_days integer,
        status varchar, observed double, threshold double, message varchar""",
    "stored_models": (
        "model varchar, is_selected boolean, definition varchar, macro_name varchar, macro_sql "
        "varchar"
    ),
    "imputed_values": "source_row bigint, variable varchar, number double, level varchar",
}
Frames = Iterator[tuple[str, pd.DataFrame]]


def shared_tables(analysis: str, cohort: Cohort, findings: Findings, inputs: Inputs) -> Frames:
    for fitted in findings.models:
        if fitted.is_validated:
            fitted.predictions += _prospective(analysis, cohort, fitted, inputs)
        for name, frame in model_tables(analysis, cohort, fitted):
            yield name, frame.assign(model=fitted.name)
    # Every analysis imputes alike, so only the first tells of it.
    if cohort.imputer and analysis == next(iter(cohort.study.analyses.chosen)):
        yield from _imputed_values(cohort)


def model_tables(analysis: str, cohort: Cohort, fitted: Fitted) -> Frames:
    metrics: list[Row] = []
    for predictions in fitted.predictions:
        assert fitted.model is not None
        if not np.isfinite(predictions.risks).all():
            raise FloatingPointError(f"{fitted.name} gave a risk that is not a number")
        evaluation = Evaluation(predictions, cohort.labelled, fitted.model.horizons)
        about = {
            "validation": predictions.validation,
            "is_headline": predictions.validation == cohort.headline,
        }
        own = [row for row in fitted.metrics if row["validation"] == predictions.validation]
        metrics += [about | _counts(evaluation) | row for row in [*evaluation.metrics(), *own]]
        if fitted.is_validated:
            for name, frame in _validation_tables(cohort, evaluation):
                yield name, frame.assign(**about)
    yield "performance", pd.DataFrame(metrics)
    found = checks.check(cohort, fitted, metrics)
    yield "model_checks", pd.DataFrame(map(asdict, found))
    if fitted.coefficients is not None:
        yield "coefficients", fitted.coefficients.assign(is_selected=fitted.is_selected)
    if fitted.is_validated:
        yield "stored_models", pd.DataFrame([stored.row(analysis, cohort, fitted)])
    own_columns = (
        "label",
        "method",
        "status",
        "note",
        "n_parameters",
        "log_likelihood",
        "is_selected",
    )
    row = {name: getattr(fitted, name) for name in own_columns} | {
        "n_patients": len(cohort.raw_training),
        "n_events": cohort.raw_training.event.sum(),
        "verdict": checks.verdict(fitted, found),
        "threshold": None if analysis == "time_to_event" else cohort.threshold,
    }
    yield "fitted_models", pd.DataFrame([row])


def _counts(evaluation: Evaluation) -> Row:
    return {"n_patients": len(evaluation.event), "n_events": evaluation.event.sum()}


def _validation_tables(cohort: Cohort, evaluation: Evaluation) -> Frames:
    predictions = evaluation.predictions
    is_headline = predictions.validation == cohort.headline
    for at in evaluation.outcomes:
        columns = {
            "fold": predictions.fold,
            "observed": at.observed,
            "weight": at.weight,
            "risk": at.risk,
        }
        rows = {"source_row": cohort.source_row[predictions.rows], "horizon_days": at.horizon}
        yield (
            "predictions",
            pd.DataFrame({k: v for k, v in (rows | columns).items() if v is not None}),
        )
        is_drawn = is_headline or predictions.validation == "prospective"
        if is_drawn and at.weight.any() and evaluation.varies(at.risk):
            grid, observed = calibration.smooth_curve(*at.known())
            curve = {
                "point": range(1, len(grid) + 1),
                "predicted_risk": grid,
                "observed_risk": observed,
            }
            yield "smooth_calibration", pd.DataFrame(curve).assign(horizon_days=at.horizon)
    groupings = cohort.subgroups if is_headline else {}
    if predictions.validation == "by_site" and cohort.site is not None:
        groupings = {cohort.study.site or "site": cohort.site}
    for variable, levels in groupings.items():
        codes = levels.codes[predictions.rows]
        for code in np.unique(codes[codes >= 0]):
            group = evaluation.among(codes == code)
            about = {"variable": variable, "level": levels.categories[code]} | _counts(group)
            yield "group_performance", pd.DataFrame(about | row for row in group.metrics())


def _prospective(
    analysis: str, cohort: Cohort, fitted: Fitted, inputs: Inputs
) -> list[Predictions]:
    """The first scores of patients whose outcome has arrived since."""
    assert fitted.model is not None
    scores = inputs.frame(
        "select analysis, model, source_row, coalesce(horizon_days, 0) as horizon, risk "
        f"from {inputs.of('first_scores')} join {inputs.of('cohort')} using (patient_id) "
        "where is_labelled"
    )
    # The search may select another model each night; it is the search that is being judged.
    scores = scores[
        (scores["analysis"] == analysis)
        & ((scores["model"] == fitted.name) | (analysis == "model_search"))
    ]
    risks = scores.pivot(index="source_row", columns="horizon", values="risk")
    risks = risks.reindex(columns=list(fitted.model.horizons or (0,))).dropna()
    rows = pd.Index(cohort.source_row).get_indexer(risks.index) if len(risks) else []
    return [Predictions("prospective", np.array(rows), risks.to_numpy())] if len(risks) else []


def _imputed_values(cohort: Cohort) -> Frames:
    assert cohort.imputer is not None
    gaps = np.isnan(cohort.labelled.values)
    filled = cohort.imputer.fill(cohort.labelled.values)
    for variable, is_gap, values in zip(cohort.coding.variables, gaps.T, filled.T, strict=True):
        frame = pd.DataFrame({"source_row": cohort.source_row[is_gap], "variable": variable.name})
        if variable.levels:
            yield (
                "imputed_values",
                frame.assign(level=np.array(variable.levels)[values[is_gap].astype(int)]),
            )
        else:
            yield "imputed_values", frame.assign(number=values[is_gap])
