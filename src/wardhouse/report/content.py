"""What a study's page holds, in the order of the TRIPOD+AI reporting items."""

from typing import Any

from wardhouse.report import cohort, curves, models, performance, prose, rates
from wardhouse.report.results import ANALYSES, Results, Row

MAX_COLUMNS = 3  # models side by side in a table


def of(results: Results) -> dict[str, Any]:
    baseline = cohort.Baseline(results)
    missing = cohort.missing(results)
    return {
        "study": results.study,
        "limit": results.limit,
        "who": prose.who(results),
        "answers": [prose.answer(results, model) for model in results.leaders],
        "flow": [cohort.flow(results)],
        "missing": [prose.missing_data(results), missing] if missing else ["No value was missing."],
        "patients": [baseline.table(), cohort.z_scores(baseline), cohort.correlations(results)],
        "models": {
            ANALYSES[m["analysis"]]: _model(results, m, baseline.masked) for m in results.leaders
        },
        "performance": {ANALYSES[m["analysis"]]: _performance(results, m) for m in results.leaders},
        "past_runs": curves.past_runs(results),
        "concerns": list(prose.concerns(results)),
        "limits": list(prose.general_limits(results)),
        "methods": prose.methods(results),
    }


def _model(results: Results, leader: Row, masked: set[str]) -> list[Any]:
    """Sentences, tables and pictures. None stands for one with nothing to show."""
    analysis, own = leader["analysis"], results.models_of(leader["analysis"])
    # Of the classifiers, only the logistic one has an equation.
    with_equation = (
        next(m for m in own if m["model"] == "logistic") if analysis == "classifiers" else leader
    )
    blocks = [
        leader["note"]
        and leader["note"].replace("Selected:", f"The {leader['name']} model was selected:"),
        models.equation(results, with_equation, masked),
        models.forest(results, with_equation, masked),
    ]
    match analysis:
        case "logit":
            blocks += [
                models.equation(results, model, masked) for model in own if model is not leader
            ]
        case "model_search":
            blocks += [
                models.criteria(results),
                models.stability(results),
                models.residuals(results),
            ]
        case "time_to_event":
            blocks += [
                rates.weights(results, leader),
                rates.histogram(results),
                rates.actual_against_fitted(results, leader),
            ]
        case "classifiers":
            blocks.insert(1, models.variables_kept(results))
    return blocks


def _performance(results: Results, leader: Row) -> list[Any]:
    own = results.models_of(leader["analysis"])
    sets = [own[start : start + MAX_COLUMNS] for start in range(0, len(own), MAX_COLUMNS)]
    is_few = leader["validation"] == "later" and performance.is_too_few(
        results, leader["n_tested"], leader["n_tested_events"]
    )
    blocks: list[Any] = [performance.discrimination(results, some) for some in sets]
    if is_few:
        return [*blocks, "Too few later patients have each outcome to show more."]
    is_timed = leader["analysis"] == "time_to_event"
    return [
        *blocks,
        *(performance.accuracy(results, some) for some in sets),
        models.comparisons(results) if leader["analysis"] == "classifiers" else None,
        rates.incidence(results, leader) if is_timed else curves.roc(results, own),
        curves.calibration(results, leader),
        curves.decision(results, leader),
        performance.groups(results, leader),
    ]
