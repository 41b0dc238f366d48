from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import Simulation, simulated
from pytest import approx

from wardhouse.errors import StudyError


def fit(frame, y, formula=None, **settings):
    return Simulation(
        frame, y, {"logit": {"models": {"m": formula}} if formula else {}}, **settings
    )


@pytest.mark.parametrize(
    "formula", ["x0 * d0", "x0:d0", "d0:d1", "d0 + d0:d1", "(x0 + x1 + d0)**2 - x0:x1"]
)
def test_formulas_span_what_statsmodels_spans(formula):
    frame, y = simulated(400, 0, lambda f: (f.x0 - 65) / 10 + f.d0)
    theirs = smf.logit(f"y ~ {formula}", frame.astype({"d0": str, "d1": str}).assign(y=y * 1)).fit(
        disp=False
    )
    fitted = fit(frame, y, formula).selected
    assert (fitted.log_likelihood, fitted.n_parameters) == (approx(theirs.llf), len(theirs.params))


def test_a_linear_combination_is_named_and_left_out():
    frame, y = simulated(300, 0, lambda f: f.d0)
    study = fit(frame.assign(total=frame.x0 + frame.x1), y)
    assert "total" not in study.coefficients("main").index
    assert study.selected.note.endswith("other terms: total.")


def test_as_many_parameters_as_patients_is_refused():
    with pytest.raises(StudyError, match="31 parameters for 30 patients"):
        fit(*simulated(30, 0, lambda f: 0 * f.x0, 30, 0))["fitted_models"]


def test_noise_is_no_better_than_chance_and_a_true_model_raises_no_concern():
    noise = fit(*simulated(2000, 1, lambda f: 0 * f.x0))
    sound = fit(*simulated(4000, 1, lambda f: (f.x0 - 65) / 10 + f.d0 - 1))
    assert "no better than chance" in noise.selected.verdict
    assert sound.selected.verdict == "no concerns found"


def test_a_bend_and_a_near_copy_each_raise_caution():
    frame, y = simulated(4000, 2, lambda f: ((f.x0 - 65) / 10) ** 2 / 2 + (f.x1 - 65) / 10 - 1)
    study = fit(frame.assign(copy=frame.x2 + np.sin(np.arange(4000))), y)
    assert study.statuses("linearity") == {
        "x0": "caution",
        "x1": "passed",
        "x2": "passed",
        "copy": "passed",
    }
    assert study.statuses("variance_inflation") == {"": "caution"}
    assert study.selected.verdict == "use with caution"


def test_the_slope_is_null_with_a_reason_when_risks_are_constant_within_folds():
    study = fit(*simulated(129, 0, lambda f: 0 * f.x0 - 2), "1")
    slope = study.metric("calibration_slope")
    assert np.isnan(slope.estimate) and "within folds" in slope.note
    assert study.metric("auc").estimate == 0.5


def test_a_site_with_one_outcome_has_no_auc_and_says_why():
    frame, y = simulated(300, 0, lambda f: (f.x0 - 65) / 10)
    sites = np.where(
        y & (np.arange(300) < 60), "all ill", np.where(np.arange(300) % 2, "north", "south")
    )
    study = fit(frame, y, columns={"hospital": sites}, site="hospital")
    areas = study["group_performance"].query("metric == 'auc'").set_index("level")
    assert np.isnan(areas.estimate["all ill"]) and "No pair" in areas.note["all ill"]
    assert areas.estimate[["north", "south"]].gt(0.6).all()


def test_pooled_intervals_cover_the_truth_when_values_are_missing_at_random():
    """The long run, with a categorical too, is in benchmarks/validity.py."""
    covered, truth = [], np.array([0, 0.5, 0.8])
    random = np.random.default_rng(0)
    x0 = random.normal(size=25_000)
    frame = pd.DataFrame({"x0": x0, "x1": 0.6 * x0 + 0.8 * random.normal(size=25_000)})
    y = random.logistic(size=25_000) < 0.5 * frame.x0 + 0.8 * frame.x1
    frame["x1"] = frame.x1.mask(random.logistic(size=25_000) < frame.x0 + y - 1.2)
    study = fit(frame, y, missing="impute")
    for rows in np.arange(25_000).reshape(100, 250):
        cohort = replace(study.cohort, labelled=study.cohort.labelled.take(rows), is_later=rows < 0)
        [fitted] = replace(study.analysis, cohort=cohort).describe()
        columns = fitted.coefficients.columns
        covered += list((columns["ci_lower"] < truth) & (truth < columns["ci_upper"]))
    assert 0.91 <= np.mean(covered) <= 0.98


def test_a_rare_level_that_fares_differently_from_the_reference_raises_caution():
    frame, y = simulated(1000, 0, lambda f: f.d0 - 3)
    frame.loc[np.flatnonzero(y)[:4], "d0"] = frame.loc[np.flatnonzero(~y)[:4], "d1"] = 2
    assert fit(frame, y).statuses("rare_levels") == {"d0": "caution"}


def test_a_fold_in_which_a_level_has_no_patient_is_fitted_without_that_term():
    frame, y = simulated(90, 0, lambda f: (f.x0 - 65) / 10, 1, 1)
    frame.loc[[np.argmax(y), np.argmin(y)], "d0"] = 2
    study = fit(frame, y)
    [learner], data = study.analysis.learners(), study.cohort.training
    kept = np.column_stack([data.values[:, 1] != 2, (data.values[:, 1] == 2) | (np.arange(90) > 8)])
    without, with_it = learner.fit_many(data, learner.fit(data), kept)
    assert without is None and with_it is not None
