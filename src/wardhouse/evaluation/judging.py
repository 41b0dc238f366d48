"""From a study's fits to the evidence that is frozen with them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation import comparison, tables
from wardhouse.evaluation.analysis import Analysis
from wardhouse.evaluation.checks.verdict import ONLY_BY_SERVE
from wardhouse.evaluation.evaluate import Evaluation, evaluate
from wardhouse.evaluation.leaderboard import Judged
from wardhouse.modelling import validation
from wardhouse.modelling.learner import Row, Tables
from wardhouse.modelling.validation import Fit

UNUSABLE = ("convergence", "beats_chance")  # the checks whose failure bars a model from service
MIN_COVERED = 0.95  # of patients, for an existing score to displace a model of ours by itself


def judge(
    name: str, analysis: Analysis, fits: list[Fit]
) -> tuple[list[Judged], list[tuple[Tables, Row]]]:
    """One analysis's models, and their rows of the marts, each batch with the columns that it shares."""
    cohort, learners, evaluations, rivals = analysis.cohort, analysis.learners(), [], []
    batches: list[tuple[Tables, Row]] = []
    for learner, fit in zip(learners, fits, strict=True):
        predictions = analysis.predict(learner, fit)
        batches.append(
            (learner.tables(cohort, fit.fitted, predictions), {"model": fit.fitted.name})
        )
        evaluations.append(evaluate(cohort, fit.fitted, predictions))
        for rival in fit.fitted.rivals:
            apparent = [validation.apparent(cohort, rival.model)] if rival.model else []
            rivals.append(evaluate(cohort, rival, apparent))
    pairs = comparison.compare(cohort, combinations(evaluations, 2))
    selection = analysis.choose(evaluations, pairs)
    if selection.allowance and cohort.headline == "cross_validation":
        evaluations = [
            _allowing(cohort, e, selection.allowance) if e.name == selection.name else e
            for e in evaluations
        ]
    within = {"analysis_a": name, "analysis_b": name, "is_against_existing": False}
    batches += [(iter([("model_comparisons", pairs)]), within), (analysis.tables(fits), {})]
    for evaluation in [*evaluations, *rivals]:
        batches.append((tables.of_model(cohort, evaluation, selection), {"model": evaluation.name}))
    judged = [
        Judged(name, learner.name, e, e.name == selection.name, selection.reason_for(e.name))
        for learner, e in zip(learners, evaluations, strict=True)
    ]
    return judged, batches


def _allowing(cohort: Cohort, evaluation: Evaluation, allowance: float) -> Evaluation:
    """Judged again, with a headline that allows for its having been chosen."""
    predictions = {name: tested.predictions for name, tested in evaluation.tested.items()}
    predictions[cohort.headline] = replace(predictions[cohort.headline], allowance=allowance)
    return evaluate(cohort, evaluation.fitted, list(predictions.values()))


def _is_usable(evaluation: Evaluation) -> bool:
    beats_chance = evaluation.held_out.ranking.interval()[0] > 0.5
    return bool(beats_chance) and not any(map(evaluation.fails, UNUSABLE))


def _best_fitted_here(judged: list[Judged]) -> Evaluation | None:
    """The one that would be in service without `serve` or an existing score, or else the best."""

    def merit(model: Judged) -> tuple[float, ...]:
        evaluation, held_out = model.evaluation, model.evaluation.held_out
        is_free = not any(map(evaluation.fails, ONLY_BY_SERVE))
        likelihood = round(held_out.log_likelihood, 9)
        return (
            _is_usable(evaluation),
            model.is_selected,
            is_free,
            bool(held_out.horizons),
            likelihood,
        )

    best = max((m for m in judged if not m.evaluation.fitted.is_given), key=merit, default=None)
    return best.evaluation if best else None


def across_analyses(cohort: Cohort, judged: list[Judged]) -> Iterator[Row]:
    """Each pair of models of different analyses. Those of our best against what is in use are marked."""
    best = _best_fitted_here(judged)
    pairs = [(a, b) for a, b in combinations(judged, 2) if a.analysis != b.analysis]
    for family in dict.fromkeys((a.analysis, b.analysis) for a, b in pairs):
        alike = [
            (a.evaluation, b.evaluation) for a, b in pairs if (a.analysis, b.analysis) == family
        ]
        in_use = {b.name for a, b in alike if a is best and b.headline == "external"}
        for row in comparison.compare(cohort, alike):
            is_ours = bool(best and row["model_a"] == best.name and row["is_headline"])
            about = {"is_against_existing": is_ours and row["model_b"] in in_use}
            yield row | about | dict(zip(("analysis_a", "analysis_b"), family, strict=True))


def merits(judged: list[Judged]) -> Iterator[Row]:
    """Rows of that table."""
    best = _best_fitted_here(judged)
    for model in judged:
        evaluation = model.evaluation
        yield {
            "analysis": model.analysis,
            "model": evaluation.name,
            "is_selected": model.is_selected,
            "is_usable": _is_usable(evaluation),
            "is_timed": bool(evaluation.held_out.horizons),
            "log_likelihood": _comparable_likelihood(evaluation, best),
            "headline": model.headline.ranking.value,
            "verdict": evaluation.verdict,
            "lead": evaluation.held_out.lead,
            "until": evaluation.held_out.until,
            "doubted_horizons": [
                check.horizon_days
                for check in evaluation.checks
                if check.is_aside and check.status == "caution"
            ],
            "failures": [
                check.check_name for check in evaluation.checks if check.status == "failed"
            ],
        }


def _comparable_likelihood(evaluation: Evaluation, best: Evaluation | None) -> float:
    """An existing score's is put on the scale of our own, by the patients and horizons they share."""
    if not (evaluation.fitted.is_given and best):
        return evaluation.held_out.log_likelihood
    theirs, ours = comparison.on_same_patients(evaluation.held_out, best.held_out)
    shared = comparison.shared_horizons(theirs, ours)
    shared = [(a, b) for a, b in shared if b is ours.leading] or shared
    gaps = [a.log_likelihood - b.log_likelihood for a, b in shared]
    if not gaps or len(theirs.event) < MIN_COVERED * len(best.held_out.event):
        return -np.inf
    return best.held_out.log_likelihood + float(np.mean(gaps))
