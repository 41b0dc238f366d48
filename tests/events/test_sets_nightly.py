"""Sets from night to night, and at another hospital."""

import numpy as np
import pandas as pd
import pytest
from nights import WithMaps
from projects import LONG_ID
from pytest import approx
from sets import SETS, patients, save

from wardhouse.cli import main

BLOCK = {
    "id": "id",
    "outcome": {"column": "y", "event": ["1"]},
    "predictors": SETS,
    "analyses": {"prediction": {"models": "lasso"}},
}
FRAME, EVENT = patients(1100, 10)
ALL = FRAME.assign(id=FRAME.index.astype(str), y=np.where(FRAME.index % 20 == 0, np.nan, EVENT))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    project = WithMaps(tmp_path_factory.mktemp("ward"), {"ward": BLOCK})
    assert project.night_of(ALL[:1000]) is None
    return project


def with_labs(change, rows=slice(1000, None)):
    labs = ALL.labs.copy()
    labs[rows] = labs[rows].map(change)
    return ALL.assign(labs=labs)


def scores(project, model="lasso"):
    query = f"select patient_id, risk from scores where model = '{model}' and model_version = 1"
    risks = dict(project.rows(query))
    assert len(risks) >= 50
    return risks


def renamed(labs):
    return {key.replace("sodium", "na"): value for key, value in labs.items()}


def test_a_test_that_vanishes_or_changes_its_unit_stops_the_night_and_drift_shows_less(
    first, tmp_path
):
    project = first.copy(tmp_path)
    assert "labs[sodium] is all but gone in 100 new patients" in project.night_of(
        with_labs(renamed)
    )
    doubled = with_labs(lambda labs: {key: 2.3 * value for key, value in labs.items()})
    assert "labs[sodium] is nearly always outside its usual range" in project.night_of(doubled)

    lower = with_labs(
        lambda labs: labs | ({"sodium": labs["sodium"] - 3} if "sodium" in labs else {})
    )
    assert project.night_of(lower) is None
    assert project.rows("select variable, statistic from drift where is_shifted") == [
        ("labs[sodium]", "mean")
    ]
    fitted = lower[lower.y.notna()]
    n_cells = project.one("select count(*) from ward.design_sets where term = 'dx[C0]'")
    assert n_cells == sum("C0" in codes for codes in fitted.dx)


def test_an_approved_version_scores_alike_until_its_features_are_gone(first, tmp_path):
    project, before = first.copy(tmp_path), scores(first)
    project.blocks = {
        "ward": BLOCK | {"serve": {"model": "lasso", "version": 1}, "refit": "on_change"}
    }
    assert project.night_of(ALL) is None and project.latest("ward") == "fitted"
    assert {key: scores(project)[key] for key in before} == approx(before, abs=1e-12)
    refusal = project.night_of(with_labs(renamed, slice(None)), is_change_accepted=True)
    assert "needs `labs[sodium]`" in refusal


def test_another_hospital_gets_the_same_risks_or_is_told_of_another_scale(
    first, tmp_path, monkeypatch
):
    monkeypatch.chdir(first.folder)
    assert main(["export", "ward", str(tmp_path)]) == 0
    block = BLOCK | {"analyses": {"existing": {"theirs": {"file": str(tmp_path / "model.json")}}}}
    other = WithMaps(tmp_path, {"ward": block}, has_gate=False)
    in_grams = with_labs(lambda labs: {key: value / 10 for key, value in labs.items()}, slice(None))
    assert "`labs[sodium]` seems to be on another scale" in other.night_of(in_grams)
    assert other.night_of(pd.concat([ALL[500:1000], ALL[:500]])) is None
    assert scores(other, "theirs") == approx(scores(first), abs=1e-12)


def test_a_correction_of_two_letters_in_a_long_code_is_a_change(tmp_path):
    predictors = {
        "of_map": {"type": "codes", "column": "dx"},
        "of_text": {"type": "codes", "column": "listed"},
        "of_expression": {"type": "codes", "expression": "string_split(listed, ';')"},
    }
    blocks = {
        name: BLOCK | {"predictors": {"x": predictor}, "analyses": {"logit": {}}}
        for name, predictor in predictors.items()
    }
    project = WithMaps(tmp_path, blocks, has_gate=False)
    rare, common = LONG_ID % (3, 0), LONG_ID % (8, 5)
    listed = pd.Series(np.where(ALL.index % 3 == 0, rare, common))
    risks = []
    for code in (rare, common):
        listed[0] = code  # of a patient who is waiting for a risk
        for name in blocks:
            table = ALL.assign(listed=listed, dx=[{code: 1.0} for code in listed])
            save(table, tmp_path / f"{name}.parquet")
        assert project.night() == dict.fromkeys(blocks)
        query = "select risk from scores where patient_id = '{}' order by study"
        risks.append([project.rows(query.format(patient)) for patient in (0, 20, 60)])
    (before, with_common, with_rare), (after, _, _) = risks
    assert len(before) == 3 and before == with_rare != with_common == after
