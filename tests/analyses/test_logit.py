import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import make_cohort, metric, simulated, tables_of
from pytest import approx

from wardhouse.learners.logit import analysis
from wardhouse.errors import StudyError


def fit(frame, y, formula=None, **settings):
    cohort = make_cohort(
        frame, y, {"logit": {"models": {"m": formula}} if formula else {}}, **settings
    )
    [fitted] = analysis.analyse(cohort).models
    return fitted, tables_of("logit", cohort, fitted)


def statuses(tables, name):
    checks = tables["model_checks"].query("check_name == @name")
    return dict(zip(checks.variable.fillna(""), checks.status, strict=True))


@pytest.mark.parametrize(
    "formula", ["x0 * d0", "x0:d0", "d0:d1", "d0 + d0:d1", "(x0 + x1 + d0)**2 - x0:x1"]
)
def test_formulas_span_what_statsmodels_spans(formula):
    frame, y = simulated(400, 0, lambda f: (f.x0 - 65) / 10 + f.d0)
    theirs = smf.logit(f"y ~ {formula}", frame.astype({"d0": str, "d1": str}).assign(y=y * 1)).fit(
        disp=False
    )
    fitted, _ = fit(frame, y, formula)
    assert (fitted.log_likelihood, fitted.n_parameters) == (approx(theirs.llf), len(theirs.params))


def test_a_linear_combination_is_named_and_left_out():
    frame, y = simulated(300, 0, lambda f: f.d0)
    fitted, _ = fit(frame.assign(total=frame.x0 + frame.x1), y)
    assert "total" not in set(fitted.coefficients.term)
    assert fitted.note.endswith("other terms: total.")


def test_as_many_parameters_as_patients_is_refused():
    with pytest.raises(StudyError, match="31 parameters for 30 patients"):
        fit(*simulated(30, 0, lambda f: 0 * f.x0, 30, 0))


def test_noise_is_no_better_than_chance_and_a_true_model_raises_no_concern():
    _, noise = fit(*simulated(2000, 1, lambda f: 0 * f.x0))
    _, sound = fit(*simulated(4000, 1, lambda f: (f.x0 - 65) / 10 + f.d0 - 1))
    assert "no better than chance" in noise["fitted_models"].verdict.item()
    assert sound["fitted_models"].verdict.item() == "no concerns found"


def test_a_bend_and_a_near_copy_each_raise_caution():
    frame, y = simulated(4000, 2, lambda f: ((f.x0 - 65) / 10) ** 2 / 2 + (f.x1 - 65) / 10 - 1)
    _, tables = fit(frame.assign(copy=frame.x2 + np.sin(np.arange(4000))), y)
    assert statuses(tables, "linearity") == {
        "x0": "caution",
        "x1": "passed",
        "x2": "passed",
        "copy": "passed",
    }
    assert statuses(tables, "variance_inflation") == {"": "caution"}
    assert tables["fitted_models"].verdict.item() == "use with caution"


def test_the_slope_is_null_with_a_reason_when_risks_are_constant_within_folds():
    _, tables = fit(*simulated(129, 0, lambda f: 0 * f.x0 - 2), "1")
    slope = metric(tables, "calibration_slope")
    assert np.isnan(slope.estimate) and "within folds" in slope.note
    assert metric(tables, "auc").estimate == 0.5


def test_a_site_with_one_outcome_has_no_auc_and_says_why():
    frame, y = simulated(300, 0, lambda f: (f.x0 - 65) / 10)
    sites = np.where(
        y & (np.arange(300) < 60), "all ill", np.where(np.arange(300) % 2, "north", "south")
    )
    _, tables = fit(frame, y, sites=sites)
    areas = tables["group_performance"].query("metric == 'auc'").set_index("level")
    assert np.isnan(areas.estimate["all ill"]) and "No pair" in areas.note["all ill"]
    assert areas.estimate[["north", "south"]].gt(0.6).all()


def test_pooled_intervals_cover_the_truth_when_values_are_missing_at_random():
    """The long run, with a categorical too, is in benchmarks/validity.py."""
    covered = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        x0 = random.normal(size=250)
        frame = pd.DataFrame({"x0": x0, "x1": 0.6 * x0 + 0.8 * random.normal(size=250)})
        y = random.logistic(size=250) < 0.5 * frame.x0 + 0.8 * frame.x1
        frame["x1"] = frame.x1.mask(random.logistic(size=250) < frame.x0 + y - 1.2)
        cohort = make_cohort(frame, y, {"logit": {}}, missing="impute")
        fitted = analysis._fit("m", cohort, cohort.coding.main_terms())
        analysis.pooling.pool(cohort, [fitted])
        truth = [0, 0.5, 0.8]
        covered += list(
            (fitted.coefficients.ci_lower < truth) & (fitted.coefficients.ci_upper > truth)
        )
    assert 0.91 <= np.mean(covered) <= 0.98


def test_a_rare_level_that_fares_differently_from_the_reference_raises_caution():
    cohort = make_cohort(*simulated(300, 0, lambda f: f.d0), {"logit": {}})
    reference = {"n_patients": 4, "n_events_reference": 20, "n_patients_reference": 200}
    cohort.rare_levels = pd.DataFrame({"variable": ["d0", "d1"], "n_events": [4, 0]} | reference)
    [fitted] = analysis.analyse(cohort).models
    assert statuses(tables_of("logit", cohort, fitted), "rare_levels") == {"d0": "caution"}
