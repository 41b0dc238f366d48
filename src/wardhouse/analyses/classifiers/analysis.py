"""Logistic regression, naive Bayes and an SVM, compared on the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from wardhouse.analyses.classifiers import comparison, machines, selection
from wardhouse.errors import StudyError
from wardhouse.modelling import parallel, validation
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.design import Sample
from wardhouse.modelling.findings import Findings, Fitted, Row
from wardhouse.modelling.models import RiskModel
from wardhouse.modelling.regression import describe, regress
from wardhouse.modelling.validation import Fold

NAMES = ("logistic", "naive_bayes", "svm")
# An exact SVM is quadratic in patients. Choosing its variables takes dozens of fits, so there the
# approximation starts sooner.
MAX_EXACT_PATIENTS = 5_000
MAX_EXACT_IN_SELECTION = 1_000

TABLES = {
    "variable_importance": "model varchar, variable varchar, importance double, rank integer",
    "selected_variables": """model varchar, variable varchar, is_kept boolean, removal_step integer,
        p_value double, n_folds integer, n_folds_kept integer""",
    "model_comparisons": """validation varchar, is_headline boolean, model_a varchar, model_b varchar,
        difference double, ci_lower double, ci_upper double, z double, p_value double,
        adjusted_p_value double, better_model varchar""",
}


@dataclass(frozen=True)
class Recipe:
    """What is fixed for all folds."""

    svm: machines.Svm
    select: bool


@dataclass(frozen=True)
class Learned:
    model: RiskModel
    importance: np.ndarray  # of every variable, in the model that has them all
    removals: tuple[tuple[int, float], ...] = ()


def analyse(cohort: Cohort) -> Findings:
    settings, coding, training = cohort.study.analyses.classifiers, cohort.coding, cohort.training
    assert settings is not None
    n_terms = len(coding.main_terms())
    if n_terms + 1 >= 2 * len(training) // 3:
        raise StudyError(
            f"{n_terms + 1} parameters cannot be estimated on the two thirds of {len(training)} "
            "patients that the holdout leaves. Use fewer predictors."
        )
    svm = machines.Svm(
        coding, settings.kernel, len(training) > MAX_EXACT_PATIENTS, cohort.study.seed
    )
    recipe = Recipe(svm, settings.select)
    whole = parallel.run(
        learn_one,
        (recipe, training),
        NAMES,
        doing=f"{cohort.name}: classifiers",
        n_bytes=training.values.nbytes,
    )
    learned = dict(zip(NAMES, whole, strict=True))
    folds = validation.refit(partial(learn, recipe), cohort, holdout=True)

    regression = regress(training, learned["logistic"].model.linear_terms() or ())
    svm_method = f"{settings.kernel}_kernel{'_nystroem' * svm.is_approximate}"
    models = [
        describe(
            "logistic", cohort, regression, n_candidates=n_terms, is_after_selection=settings.select
        ),
        Fitted("naive_bayes", "gaussian_and_categorical", learned["naive_bayes"].model, n_terms),
        Fitted("svm", svm_method, learned["svm"].model, n_terms),
    ]
    for fitted in models:
        pick = partial(_model, fitted.name)
        fitted.predictions = validation.predictions(cohort, learned[fitted.name].model, folds, pick)
    event = cohort.labelled.event
    pairs = pd.concat(
        comparison.compare(models, event, p.validation) for p in models[0].predictions
    )
    # Always by cross-validation, so that later patients stay an honest test of the choice.
    comparison.select(models, event, pairs[pairs["validation"] == "cross_validation"])
    return Findings(
        models,
        {
            "model_comparisons": pairs.assign(is_headline=pairs["validation"] == cohort.headline),
            "variable_importance": pd.DataFrame(_importance(cohort, learned)),
            "selected_variables": pd.DataFrame(_selected(cohort, learned, folds)),
        },
    )


def _model(name: str, learned: dict[str, Learned]) -> RiskModel:
    return learned[name].model


def learn(recipe: Recipe, sample: Sample) -> dict[str, Learned]:
    return {name: learn_one((recipe, sample), name) for name in NAMES}


def learn_one(shared: tuple[Recipe, Sample], name: str) -> Learned:
    recipe, sample = shared
    coding = recipe.svm.coding
    everything = list(range(len(coding.variables)))
    if name == "logistic":
        removals = tuple(selection.eliminate(sample, coding)) if recipe.select else ()
        kept = [variable for variable in everything if variable not in dict(removals)]
        full = regress(sample, coding.main_terms()).model
        model = regress(sample, coding.main_terms(kept)).model if removals else full
        return Learned(model, selection.sensitivity(full, sample, coding), removals)
    machine: machines.Machine = recipe.svm if name == "svm" else machines.NaiveBayes(coding)
    if not recipe.select:
        calibrated = machines.fit(machine, sample, everything)
        return Learned(calibrated, selection.sensitivity(calibrated, sample, coding))
    few, quick = selection.subsample(sample), machine
    if name == "svm" and len(few) > MAX_EXACT_IN_SELECTION:
        quick = replace(recipe.svm, is_approximate=True)
    importance = selection.sensitivity(machines.fit(quick, few, everything), sample, coding)
    kept = selection.best_prefix(quick, few, selection.ranking(importance))
    return Learned(machines.fit(machine, sample, kept), importance)


def _importance(cohort: Cohort, learned: dict[str, Learned]) -> Iterator[Row]:
    for name, own in learned.items():
        for rank, index in enumerate(selection.ranking(own.importance), 1):
            variable = cohort.coding.variables[index].name
            yield {
                "model": name,
                "variable": variable,
                "importance": own.importance[index],
                "rank": rank,
            }


def _selected(
    cohort: Cohort, learned: dict[str, Learned], folds: list[Fold[dict[str, Learned]]]
) -> Iterator[Row]:
    for name, own in learned.items():
        in_folds = [
            set(f.learned[name].model.variables())
            for f in folds
            if f.validation == "cross_validation"
        ]
        removed = {index: (step, p_value) for step, (index, p_value) in enumerate(own.removals, 1)}
        kept = set(own.model.variables())
        for index, variable in enumerate(cohort.coding.variables):
            step, p_value = removed.get(index, (None, None))
            yield {
                "model": name,
                "variable": variable.name,
                "is_kept": index in kept,
                "removal_step": step,
                "p_value": p_value,
                "n_folds": len(in_folds),
                "n_folds_kept": sum(index in variables for variables in in_folds),
            }
