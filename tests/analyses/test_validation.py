"""What every analysis shares: folds, imputation inside them, and where the fits run."""

import importlib
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from cohorts import make_cohort, simulated
from pytest import approx

from wardhouse.learners.classifiers import analysis as classifiers
from wardhouse.learners.classifiers.machines import Svm
from wardhouse.learners.logit import analysis as logit
from wardhouse.learners.model_search import search
from wardhouse.learners.model_search.candidates import all_possible
from wardhouse.learners.model_search.settings import ModelSearch
from wardhouse.learners.time_to_event import analysis as rates
from wardhouse.learners.time_to_event.settings import TimeToEvent
from wardhouse.errors import StudyError
from wardhouse.modelling import imputation, validation
from wardhouse.modelling.design import Sample, matrix
from wardhouse.registry.stored import Stored


def with_gaps(analyses=None):
    frame, y = simulated(150, 0, lambda f: (f.x0 - 65) / 6 + f.d0, 2, 1)
    frame.loc[::7, "x1"] = np.nan
    frame["d0"] = frame.d0.map({0: "no", 1: "yes"}).mask(frame.index % 9 == 0)
    days = np.random.default_rng(0).exponential(200, 150)
    competing = ~y & (np.arange(150) % 3 == 0)
    return make_cohort(
        frame, y, analyses or {"logit": {}}, days=days, competing=competing, missing="impute"
    )


def learners(coding):
    terms = coding.main_terms()
    return {
        "logit": partial(logit.learn, {"m": terms}, {"m": None}),
        "model_search": partial(
            search.learn, all_possible(coding, {0: 65, 1: 65}, None), ModelSearch()
        ),
        "classifiers": partial(
            classifiers.learn, classifiers.Recipe(Svm(coding, "radial", False, 1), True)
        ),
        "time_to_event": partial(rates.learn, rates.Recipe(TimeToEvent(), terms, (30, 90))),
    }


@pytest.mark.parametrize("analysis", ["logit", "model_search", "classifiers", "time_to_event"])
def test_held_out_rows_cannot_change_what_a_fold_learns(analysis):
    cohort = with_gaps()
    sample, learn = cohort.labelled, learners(cohort.coding)[analysis]
    held_out = np.flatnonzero(sample.folds(10) == 0)
    other = Sample(
        *(array.copy() for array in (sample.values, sample.event, sample.days, sample.competing))
    )
    other.values[held_out] = [[900, np.nan, 1]]
    other.event[held_out], other.days[held_out] = ~other.event[held_out], 1

    def learned(rows, without):
        return repr(validation.learn_without((learn, rows, cohort.coding), without))

    assert learned(other, held_out) == learned(sample, held_out)
    assert learned(other, held_out[1:]) != learned(sample, held_out[1:])


@pytest.mark.parametrize("analysis", ["logit", "model_search", "classifiers", "time_to_event"])
def test_a_model_stored_as_json_gives_the_same_risks(analysis):
    cohort = with_gaps({analysis: {"select": False} if analysis == "classifiers" else {}})
    findings = importlib.import_module(f"wardhouse.learners.{analysis}.analysis").analyse(cohort)
    for fitted in findings.models:
        stored = Stored.from_json(Stored(cohort.coding, cohort.imputer, fitted.model).to_json())
        risks = stored.model.risks(stored.imputer.fill(cohort.labelled.values))
        assert risks == approx(fitted.predicted("apparent").risks, abs=1e-12)
        if analysis != "logit" and fitted.coefficients is not None:
            assert "std_error" not in fitted.coefficients  # one imputation would understate them


def test_folds_are_dealt_evenly_and_are_no_more_than_the_events():
    sample = Sample(np.zeros((129, 1)), np.arange(129) % 8 == 0)
    folds = sample.folds(10)
    assert np.ptp(np.bincount(folds)) <= 1 and np.ptp(np.bincount(folds, sample.event)) <= 1
    assert sample.take(slice(50)).folds(10).max() + 1 == 7


def test_a_persons_rows_share_a_fold():
    person = np.arange(200) // 4
    folds = Sample(np.zeros((200, 1)), np.arange(200) % 7 == 0, person=person).folds(10)
    assert (folds.reshape(-1, 4) == folds[::4, None]).all() and len(set(folds)) == 10


def test_a_person_seen_at_the_held_out_site_is_not_learned_from():
    cohort = with_gaps()
    sample = replace(cohort.labelled, person=np.arange(150) // 2)
    assert validation.learn_without((len, sample, None), np.array([0, 2]))[0] == 146


def test_imputation_gives_valid_levels_keeps_observed_values_and_fills_each_row_alone():
    cohort = with_gaps()
    values = cohort.labelled.values
    drawn = imputation.draw(values, cohort.labelled.event, cohort.coding, np.random.default_rng(0))
    for filled in (cohort.imputer.fill(values), drawn):
        assert set(filled[:, 2]) == {0, 1} and np.isfinite(filled).all()
        assert (filled == values)[~np.isnan(values)].all()
    assert cohort.imputer.fill(values[:1]) == approx(cohort.imputer.fill(values)[:1])


def test_imputation_recovers_a_value_that_others_determine():
    frame, y = simulated(2000, 0, lambda f: f.d0)
    truth = 2 * frame.x0 - 5 * frame.d0
    cohort = make_cohort(
        frame.assign(x1=truth.mask(frame.index % 5 == 0)), y, {"logit": {}}, missing="impute"
    )
    assert np.median(np.abs(cohort.training.values[:, 1] - truth)[::5]) < 0.1


def test_a_design_too_big_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setenv("WARDHOUSE_MEMORY_GB", "2")
    rows = np.broadcast_to(0.0, (10_000_000, 1))
    with pytest.raises(StudyError, match=r"10,000,000 patients by 400 terms takes 32\.00 GB"):
        matrix(rows, [()] * 400)
