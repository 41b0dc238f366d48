"""What every learner of every analysis must do. A new one needs only its `COUNTS` here."""

import json
from collections import namedtuple
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pytest
from cohorts import FITTED_HERE, Simulation, simulated
from pytest import approx
from scipy.special import logit

from wardhouse.data.dataset import Dataset
from wardhouse.modelling import validation
from wardhouse.modelling.model import Model
from wardhouse.service import stored

EVERY_MODEL = {"time_to_event": {"models": ["log_rate", "piecewise_rate", "linear_rate", "cox"]}}
# So that no loop passes by being empty, each analysis says how many of its learners there are, and how
# many have a macro, a quicker way to the folds, and errors after imputation.
Counts = namedtuple("Counts", ["learners", "macros", "quick_ways", "errors"])
COUNTS = {
    "prediction": Counts(5, 3, 0, 0),
    "logit": Counts(1, 1, 1, 1),
    "model_search": Counts(1, 1, 0, 0),
    "time_to_event": Counts(4, 4, 0, 0),
    "classifiers": Counts(3, 1, 0, 0),
}


def patients(has_gaps):
    frame, y = simulated(160, 0, lambda f: (f.x0 - 65) / 6 * (1 + f.d0) + f.d0, 2, 1)
    frame["d0"] = frame.d0.map({0: "no", 1: "it's so"})
    frame["ward"] = np.array(["a", "b", "c"])[frame.index % 3]
    frame.loc[0, "ward"] = "rare"
    if has_gaps:
        frame.loc[::7, "x1"], frame.loc[::9, "d0"] = np.nan, None
    days = np.random.default_rng(0).exponential(200 * np.exp(-(frame.x0 - 65) / 15))
    return frame.assign(y=y, days=days, competing=~y & (frame.index % 3 == 0))


def simulation(analysis, table):
    columns = {"days": table.days, "competing": table.competing}
    missing = "impute" if table.isna().any(axis=None) else "drop"
    frame = table[["x0", "x1", "d0", "ward"]]
    return Simulation(
        frame, table.y, {analysis: EVERY_MODEL.get(analysis, {})}, columns=columns, missing=missing
    )


@cache
def study_of(analysis, has_gaps):
    study = simulation(analysis, patients(has_gaps))
    assert len(study.analysis.learners()) == COUNTS[analysis].learners
    return study


@cache
def models_of(analysis, has_gaps):
    study = study_of(analysis, has_gaps)
    return {
        learner.name: learner.fit(study.cohort.training) for learner in study.analysis.learners()
    }


@cache
def described(analysis, has_gaps):
    study = study_of(analysis, has_gaps)
    return [learner.describe(study.cohort.training) for learner in study.analysis.learners()]


each_analysis = pytest.mark.parametrize("analysis", FITTED_HERE)
with_and_without_gaps = pytest.mark.parametrize("has_gaps", [False, True])


def test_every_analysis_is_counted():
    assert set(FITTED_HERE) == set(COUNTS)


@each_analysis
@with_and_without_gaps
def test_a_model_read_back_from_json_gives_the_same_risks_from_plain_values(analysis, has_gaps):
    cohort = study_of(analysis, has_gaps).cohort
    frame = patients(has_gaps).loc[cohort.patient_id.astype(int)]
    for name, model in models_of(analysis, has_gaps).items():
        again = stored.load(json.dumps(json.loads(model.model_dump_json())))
        assert isinstance(model, Model) and type(again) is type(model), name
        risks = model.predict(cohort.labelled)
        assert (
            risks.shape == (160, len(model.horizons) or 1) and 0 <= risks.min() <= risks.max() <= 1
        )
        assert again.predict(frame) == approx(risks, abs=1e-12), name


@each_analysis
def test_a_models_sql_gives_the_risks_that_python_does(analysis):
    study, frame = study_of(analysis, False).cohort.study, patients(False)[1:]  # not the rare level
    connection = duckdb.connect().execute("create schema s")
    n_macros = 0
    for name, model in models_of(analysis, False).items():
        if macro := stored.row("s", study, name, model)["macro_sql"]:
            n_macros += 1
            connection.execute(macro)
            for risks, day in zip(model.predict(frame).T, model.horizons or [None], strict=True):
                given = [f"{predictor} := {predictor}" for predictor in study.predictors]
                given += [f"horizon_days := {day}"] if day else []
                sql_risks = connection.sql(f"select s.risk_{name}({', '.join(given)}) from frame")
                assert np.ravel(sql_risks.fetchall()) == approx(risks, abs=1e-12), name
    assert n_macros == COUNTS[analysis].macros


@each_analysis
@with_and_without_gaps
def test_the_extracts_row_order_changes_no_model(analysis, has_gaps):
    shuffled = simulation(analysis, patients(has_gaps).sample(frac=1, random_state=0))
    data = shuffled.cohort.training
    models = {learner.name: learner.fit(data) for learner in shuffled.analysis.learners()}
    assert models == models_of(analysis, has_gaps)


@each_analysis
@with_and_without_gaps
def test_held_out_rows_cannot_change_what_a_fold_learns(analysis, has_gaps):
    study = study_of(analysis, has_gaps)
    cohort, learners, [split, other, *_] = (
        study.cohort,
        study.analysis.learners(),
        study.analysis.splits,
    )
    data, rows = cohort.labelled, split.held_out
    design, event, days = data.design.copy(order="F"), data.event.copy(), data.days.copy()
    design[rows, 0], event[rows], days[rows] = design[rows, 0] + 20, ~event[rows], 1
    competing = data.competing & ~event
    changed = replace(data, design=design, event=event, days=days, competing=competing)

    def risks(cohort, whole):
        fits = validation.refit(cohort, learners, whole, [split, other])
        return np.array([[model.predict(data) for model in fit.models()] for fit in fits])

    tampered = replace(cohort, labelled=changed)
    before = risks(cohort, described(analysis, has_gaps))
    after = risks(tampered, [learner.describe(tampered.training) for learner in learners])
    assert before.shape[:2] == (COUNTS[analysis].learners, 2)
    assert after[:, 0] == approx(before[:, 0], abs=1e-9)
    assert (np.abs(after - before)[:, 1].max(axis=(1, 2)) > 1e-3).all()  # that fold did see them


@each_analysis
def test_every_way_to_a_model_gives_the_same_one(analysis):
    """`describe` publishes what `fit` validates, and so does any quicker way to the folds."""
    study = study_of(analysis, False)
    data = study.cohort.training
    kept = np.column_stack([data.folds(10) != fold for fold in (0, 1)])
    n_quick = 0
    for learner, fitted in zip(study.analysis.learners(), described(analysis, False), strict=True):
        whole, validated = fitted.model, models_of(analysis, False)[learner.name]
        assert whole.predict(data) == approx(validated.predict(data), abs=1e-9)
        for is_kept, model in zip(kept.T, learner.fit_many(data, whole, kept), strict=True):
            if model:
                n_quick += 1
                slowly = learner.fit(data.take(is_kept))
                assert model.predict(data) == approx(slowly.predict(data), abs=1e-9)
    assert n_quick == 2 * COUNTS[analysis].quick_ways


@each_analysis
def test_errors_from_one_imputation_are_never_given(analysis):
    notes = [
        fitted.note
        for fitted in study_of(analysis, True).analysis.describe()
        if fitted.coefficients and "std_error" in fitted.coefficients.columns
    ]
    assert len(notes) == COUNTS[analysis].errors
    assert all(note.startswith("Pooled over 20 imputations") for note in notes)


@each_analysis
@with_and_without_gaps
def test_python_evaluates_each_term_as_sql_did(analysis, has_gaps):
    data = study_of(analysis, has_gaps).cohort.labelled
    evaluated = data.encoder.evaluate(data.values, range(len(data.encoder.terms)))
    assert evaluated == approx(data.design, abs=1e-12, nan_ok=True)


@each_analysis
@with_and_without_gaps
def test_contributions_add_up_to_the_score(analysis, has_gaps):
    data = study_of(analysis, has_gaps).cohort.training.take(slice(20))
    for name, model in models_of(analysis, has_gaps).items():
        parts, baseline = model.contributions(data), model.log_odds(Dataset.typical(model.encoder))
        assert baseline + parts.sum(axis=1) == approx(logit(model.risks(data)[:, -1]), abs=1e-4), (
            name
        )
        assert not np.delete(parts, model.variables(), axis=1).any(), name
