"""What every learner shares: folds, and imputation inside them."""

import numpy as np
import pytest
from cohorts import Simulation, simulated
from pytest import approx

from wardhouse import environment
from wardhouse.data import imputation
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.modelling import validation


def outcomes(event, person=None):
    return Dataset(None, coded=np.zeros((len(event), 1)), event=event, person=person)


def test_folds_are_dealt_evenly_and_are_no_more_than_the_events():
    data = outcomes(np.arange(129) % 8 == 0)
    folds = data.folds(10)
    assert np.ptp(np.bincount(folds)) <= 1 and np.ptp(np.bincount(folds, data.event)) <= 1
    assert data.take(slice(50)).folds(10).max() + 1 == 7


def test_a_persons_rows_share_a_fold():
    folds = outcomes(np.arange(200) % 7 == 0, np.arange(200) // 4).folds(10)
    assert (folds.reshape(-1, 4) == folds[::4, None]).all() and len(set(folds)) == 10


def test_a_person_seen_at_the_held_out_site_is_not_learned_from():
    data = outcomes(np.arange(150) % 7 == 0, np.arange(150) // 2)
    site = validation.Split("by_site", 1, np.array([0, 2]))
    assert validation.left_without(data, site).sum() == 146


def test_imputation_gives_valid_levels_keeps_observed_values_and_fills_each_row_alone():
    frame, y = simulated(150, 0, lambda f: (f.x0 - 65) / 6 + f.d0, 2, 1)
    frame.loc[::7, "x1"] = np.nan
    frame["d0"] = frame.d0.map({0: "no", 1: "yes"}).mask(frame.index % 9 == 0)
    cohort = Simulation(frame, y, {"logit": {}}, missing="impute").cohort
    data, encoder = cohort.labelled, cohort.training.encoder
    drawn = imputation.draw(data.values, data.event, encoder, np.random.default_rng(0))
    for filled in (cohort.training.values, drawn):
        assert set(filled[:, 2]) == {0, 1} and np.isfinite(filled).all()
        assert (filled == data.values)[~np.isnan(data.values)].all()
    alone = [encoder.transform(data.take([row])).values[0] for row in range(150)]
    assert np.array(alone) == approx(cohort.training.values)


def test_imputation_recovers_a_value_that_others_determine():
    frame, y = simulated(2000, 0, lambda f: f.d0)
    truth = 2 * frame.x0 - 5 * frame.d0
    frame["x1"] = truth.mask(frame.index % 5 == 0)
    imputed = Simulation(frame, y, {"logit": {}}, missing="impute")["imputed_values"]
    errors = imputed.number - truth[imputed.patient_id.astype(int)].to_numpy()
    assert len(imputed) == 400 and errors.abs().median() < 0.1


def test_a_design_too_big_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setenv("WARDHOUSE_MEMORY_GB", "2")
    with pytest.raises(StudyError, match=r"10,000,000 patients by 400 terms takes 32\.00 GB"):
        environment.require_memory(10_000_000, 400)


def test_a_model_refuses_patients_that_another_encoder_coded():
    ours, theirs = (
        Simulation(*simulated(100, seed, lambda f: f.d0), {"logit": {}}) for seed in (0, 1)
    )
    with pytest.raises(ValueError, match="another encoder"):
        ours.model("main").predict(theirs.cohort.labelled)
