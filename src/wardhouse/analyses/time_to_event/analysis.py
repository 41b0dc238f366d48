"""Time to an event, such as a return to hospital, under three forms of rate."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from wardhouse.analyses.time_to_event import fitting, hazard, tables
from wardhouse.analyses.time_to_event.fitting import RateFit
from wardhouse.analyses.time_to_event.models import ReturnModel
from wardhouse.analyses.time_to_event.settings import TimeToEvent
from wardhouse.errors import StudyError
from wardhouse.modelling import parallel, validation
from wardhouse.modelling.cohort import Cohort, filled
from wardhouse.modelling.design import Sample, Term
from wardhouse.modelling.findings import Findings, Fitted, coefficient_table, redundancy_notes
from wardhouse.modelling.validation import Fold
from wardhouse.stats.inference import wald

TABLES = tables.TABLES
EVENTS_PER_TERM = 10  # of the competing event, for its rate to depend on the predictors


@dataclass(frozen=True)
class Recipe:
    settings: TimeToEvent
    terms: list[Term]
    horizons: tuple[int, ...]


def analyse(cohort: Cohort) -> Findings:
    settings, training = cohort.study.analyses.time_to_event, cohort.training
    assert settings is not None and training.days is not None
    recipe = Recipe(
        settings, cohort.coding.main_terms(), _followed(settings.horizons, training.days)
    )
    if settings.penalty == 0:
        _require_estimable(cohort, recipe)
    whole = parallel.run(
        learn_one,
        (recipe, training),
        settings.models,
        doing=f"{cohort.name}: rates",
        n_bytes=training.values.nbytes,
    )
    folds = validation.refit(partial(learn, recipe), cohort)

    bins = hazard.histogram(training.days[training.event], settings.bin_days)
    constancy = hazard.piecewise_test(training, whole[0][0].event.terms, recipe.horizons)
    found: dict[str, list[pd.DataFrame]] = defaultdict(list)
    models = []
    for form, (model, fit) in zip(settings.models, whole, strict=True):
        fitted = _describe(cohort, recipe, form, model, fit)
        fitted.predictions = validation.predictions(cohort, model, folds, partial(_pick, form))
        own = [
            *_times_and_metrics(cohort, fitted, model, folds),
            ("factor_weights", tables.factor_weights(cohort, model)),
            ("baseline_rates", pd.DataFrame(tables.baseline_rates(cohort, model))),
            ("penalty_path", pd.DataFrame(fit.path)),
            (
                "cumulative_incidence",
                tables.incidence_by_risk(cohort, model.horizons, fitted.predicted(cohort.headline)),
            ),
        ]
        for name, frame in own:
            found[name].append(frame.assign(model=form))
        if constancy.get("is_rejected") and form != "piecewise_rate":
            fitted.cautions["constant_hazard"] = (
                "This model takes the rate of events as constant over time, and the data show that "
                "it is not. Prefer `piecewise_rate`."
            )
        models.append(fitted)
    best = max(models, key=_standing)
    best.is_selected = True
    best.note = (
        f"Selected: it has the highest cross-validated likelihood. {best.note or ''}".strip()
    )
    return Findings(
        models,
        {name: pd.concat(frames) for name, frames in found.items()}
        | {
            "return_histogram": bins,
            "hazard_tests": pd.DataFrame([constancy, hazard.g_test(bins)]),
        },
    )


def _pick(form: str, learned: dict[str, ReturnModel]) -> ReturnModel:
    return learned[form]


def _standing(fitted: Fitted) -> tuple[bool, float]:
    own = {(row["validation"], row["metric"]): row["estimate"] for row in fitted.metrics}
    return fitted.status == "fitted", round(own["cross_validation", "log_likelihood"], 9)


def _followed(horizons: tuple[int, ...], days: np.ndarray) -> tuple[int, ...]:
    if horizons[0] > days.max():
        raise StudyError(
            f"nobody was followed to day {horizons[0]}, the first of `horizons`, and risks are not "
            "extrapolated. Check that `outcome.time` is in days, or set earlier `horizons`."
        )
    return tuple(horizon for horizon in horizons if horizon <= days.max())


def _require_estimable(cohort: Cohort, recipe: Recipe) -> None:
    n_events, remedy = (
        cohort.training.event.sum(),
        "or remove `penalty: 0` so that a penalty keeps it finite.",
    )
    if len(recipe.terms) >= n_events:
        raise StudyError(
            f"a rate with {len(recipe.terms)} terms cannot be estimated from {n_events} "
            f"events. Use fewer, {remedy}"
        )
    runaway = fitting.fit("log_rate", cohort.training, recipe.terms, recipe.horizons, 0).runaway
    if runaway and recipe.settings.models != ("linear_rate",):
        names = ", ".join(cohort.coding.name(term) for term in runaway[:10])
        raise StudyError(
            f"the rate ratio of {names} has no finite estimate, since one group that it marks has "
            f"no event. Merge that level or drop the predictor, {remedy}"
        )


def learn(recipe: Recipe, sample: Sample) -> dict[str, ReturnModel]:
    return {form: learn_one((recipe, sample), form)[0] for form in recipe.settings.models}


def learn_one(shared: tuple[Recipe, Sample], form: str) -> tuple[ReturnModel, RateFit]:
    recipe, sample = shared
    assert sample.competing is not None
    penalty, horizons = recipe.settings.penalty, recipe.horizons
    fit, competing = fitting.fit(form, sample, recipe.terms, horizons, penalty), None
    if sample.competing.any():
        others = replace(sample, event=sample.competing)
        # Tuning holds the number of terms down by itself; a set penalty may not.
        if others.event.sum() >= EVENTS_PER_TERM * (
            1 if isinstance(penalty, str) else len(recipe.terms)
        ):
            competing = fitting.fit(form, others, recipe.terms, horizons, penalty)
        if competing is None or not competing.is_converged:
            competing = fitting.fit(
                "log_rate" if form == "linear_rate" else form, others, (), horizons, 0
            )
    return ReturnModel(
        horizons=horizons, event=fit.rate, competing=competing and competing.rate
    ), fit


def _describe(
    cohort: Cohort, recipe: Recipe, form: str, model: ReturnModel, fit: RateFit
) -> Fitted:
    training, is_penalised = cohort.training, recipe.settings.penalty != 0
    assert training.days is not None
    estimate = np.array([fit.rate.baselines[0], *fit.rate.weights])
    estimates, notes = pd.DataFrame({"estimate": estimate}), []
    if fit.covariance is not None and not cohort.has_gaps:
        estimates = wald(estimate, np.sqrt(fit.covariance.diagonal()))
    elif not is_penalised and fit.is_converged and not cohort.has_gaps:
        notes.append("Some rates rest on the floor, where standard errors do not hold.")
    notes += redundancy_notes(cohort.coding, fit.redundant)
    if is_penalised and not fit.rate.terms:
        notes.append("The penalty kept no predictor, so every patient has the same rate.")
    fitted = Fitted(
        name=form,
        method="l1_penalised" if is_penalised else "maximum_likelihood",
        model=model,
        n_candidates=len(recipe.terms),
        status="fitted" if fit.is_converged else "not_converged",
        note=" ".join(notes) or None,
        n_parameters=fit.n_baselines + len(fit.rate.terms),
        log_likelihood=model.log_likelihood(training.values, training.days, training.event),
        coefficients=coefficient_table(
            cohort.coding,
            [(), *fit.rate.terms],
            estimates,
            has_ratio=form != "linear_rate",
            is_after_selection=is_penalised,
        ),
    )
    if dropped := recipe.settings.horizons[len(recipe.horizons) :]:
        fitted.cautions["horizons"] = (
            f"Nobody was followed to day {dropped[0]}, so no risk is given from then on. Set "
            "`horizons` within the follow-up."
        )
    return fitted


def _times_and_metrics(
    cohort: Cohort, fitted: Fitted, model: ReturnModel, folds: list[Fold[dict[str, ReturnModel]]]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each patient's times. Adds the likelihood and the paper's R squared to `fitted.metrics`."""
    parts = defaultdict(list, apparent=[(model, cohort.training, cohort.training_rows)])
    for fold in folds:
        parts[fold.validation].append((fold.learned[fitted.name], fold.held_out(cohort), fold.rows))
    if len(later := np.flatnonzero(cohort.is_later)):
        parts["later"].append((model, filled(cohort.labelled.take(later), cohort.imputer), later))
    for name, own in parts.items():
        times = pd.concat(tables.return_times(cohort, *part) for part in own)
        days, event = (
            np.concatenate([getattr(s, key) for _, s, _ in own]) for key in ("days", "event")
        )
        likelihood = sum(
            m.log_likelihood(s.values, np.asarray(s.days), s.event) for m, s, _ in own
        ) / len(days)
        actual, expected = days[event], times["mean_days"].to_numpy()[event]
        is_defined = (
            len(actual) > 2 and np.ptp(actual) > 0 and np.ptp(expected) > 1e-9 * expected.max()
        )
        r_squared = np.corrcoef(actual, expected)[0, 1] ** 2 if is_defined else np.nan
        for metric, estimate in (("log_likelihood", likelihood), ("r_squared", r_squared)):
            fitted.metrics.append({"validation": name, "metric": metric, "estimate": estimate})
        if name != "by_site":
            yield "return_times", times.assign(validation=name, is_headline=name == cohort.headline)
