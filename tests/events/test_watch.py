"""The watch on feeds, and what a study makes of `look_back`'s marks, night by night in a simulated hospital."""

import json
from unittest.mock import patch

import duckdb
import feeds
import numpy as np
import pandas as pd
import pytest
import yaml
from feeds import DAY, FAULTS, FIRST, TABLES
from in_models import rendered
from nights import Nights
from pytest import approx
from scipy.special import expit

from wardhouse.feeds import changes
from wardhouse.runtime import events
from wardhouse.service import stored
from wardhouse.spec.features import FeatureKey, keys_in

HOSPITAL = feeds.hospital(40, 7, 12)


@pytest.fixture(scope="module")
def usual():
    return feeds.baselines(HOSPITAL)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_shows_in_time_and_the_mended_night_is_sound(usual, fault):
    night = 3 if fault in ("test_creeps", "troponin_stops") else 1
    first, *_ = feeds.changes_on(night, HOSPITAL, usual, fault)
    kinds = {"test_creeps": "values", "labs_twice": "repeats"}
    assert first.kind == kinds.get(fault, "fewer")
    if fault.startswith(("test", "troponin")):
        assert first.codes == ("TROPONIN" if fault == "troponin_stops" else "CREATININE",)
    assert feeds.changes_on(night + 1, HOSPITAL, usual) == []


def test_a_weekend_a_slip_and_exact_copies_are_no_change(usual):
    labs = HOSPITAL["labs"].reset_index(drop=True)
    labs.loc[labs.index[(labs.code == "sodium") & (labs.known > FIRST + 5 * DAY)][0], "value"] = 1e6
    tables = HOSPITAL | {"labs": pd.concat([labs, labs])}
    assert [feeds.changes_on(night, tables, usual) for night in (6, 7)] == [[], []]


def test_a_feed_that_was_always_three_days_late_is_sound_until_it_stops():
    def late(night, until):
        tables = feeds.delivered(HOSPITAL, night)
        tables["labs"] = tables["labs"][tables["labs"].known <= FIRST + until * DAY]
        return feeds.feeds(tables, night)["labs"]

    baseline = late(0, -3).learn()
    found = [
        changes.changes(baseline, late(6, until).tonight(baseline), [], True) for until in (3, 1)
    ]
    assert [len(each) for each in found] == [0, 1]


def test_the_features_that_sql_looks_up_are_found():
    call = "{{ look_back(ref('stays'), labs={'from': ref('labs'), 'days': 2}) }} -- labs"
    assert keys_in(call, "labs") == []
    assert keys_in("labs['sodium last 2d'] - other_labs['k last 2d']", "labs") == [
        FeatureKey("sodium", "last", "2d")
    ]
    assert keys_in("{{ wardhouse.charlson(icd10='diagnoses') }}", "diagnoses") == [None]


SMALL = feeds.hospital(25, 3, 6)
CREATININE = SMALL["labs"].query("code == 'creatinine'").groupby("mrn").value.mean()
RISKS = expit(-1 + 3 * np.log(CREATININE.reindex(SMALL["stays"].mrn).fillna(90) / 90)).to_numpy()
SMALL["stays"]["returned"] = (np.random.default_rng(0).random(len(RISKS)) < RISKS).astype(int)
BLOCK = {
    "id": "mrn",
    "outcome": {
        "column": "returned",
        "event": ["1"],
        "known_when": "left_at::date + 3 < current_date",
    },
    "predictors": {"labs": {"type": "measures", "dictionary": "tests"}},
    "analyses": {"prediction": {"models": ["lasso"]}},
    "refit": "never",
}
DICTIONARY = "code,name,unit,low,high\nCreatinine,serum creatinine,µmol/L,10,600\n"
TABLE = TABLES["labs"] | {"days": 2}
MODEL = rendered(
    "{{ wardhouse.look_back('stays', patient='mrn', at='left_at', labs=table) }}", table=TABLE
)


class Ward(Nights):
    """Its extract is a `look_back` over results."""

    extract = "{}.parquet"

    def morning(self, night, fault=None, edit=lambda labs: labs, **flags):
        tables = feeds.delivered(SMALL, night, fault)
        self.tables = tables | {"labs": edit(tables["labs"].reset_index(drop=True))}
        self.write("tests.csv", DICTIONARY)
        node = {"relation": "", "meta": {"extract": {"path": str(self.folder / "tests.csv")}}}
        flags |= {"lineage": ["model"], "dictionaries": yaml.dump({"tests": node})}
        return self.night(as_of=str(FIRST + night * DAY), **flags)["ward"]

    def _dag(self, studies, flags):
        dag = super()._dag(studies, flags)
        for name, table in self.tables.items():
            dag.connection.from_df(table).create(name)
        dag.connection.execute(f"copy ({MODEL}) to '{self.folder}/ward.parquet'")
        query, events_query, rows_query = feeds.queries("labs")
        told = {"events_query": events_query, "rows_query": rows_query, "readers": {}}
        events.survey(dag.connection, "model", dag.run_id, "labs", query, **told)
        return dag

    def reasons(self):
        return dict(
            self.rows("select patient_id::integer, reason from scores where reason is not null")
        )


def times(labs, code, factor, rows):
    return labs.assign(value=labs.value.mask((labs.code == code) & rows, labs.value * factor))


def as_trained(labs):
    """An old patient's sodium is mistyped, and half of the haemoglobins are in another unit."""
    first = labs.mrn[labs.code == "sodium"].iloc[0]
    return times(
        times(labs, "sodium", 10, labs.mrn == first), "haemoglobin", 0.1, labs.mrn % 2 == 0
    )


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    ward = Ward(tmp_path_factory.mktemp("ward"), {"ward": BLOCK})
    assert ward.morning(0, edit=as_trained) is None
    ward.blocks = {"ward": BLOCK | {"serve": {"model": "lasso", "version": 1}}}
    return ward


def test_a_slip_and_a_test_in_two_units_are_left_out_counted_and_reported(fitted):
    assert fitted.rows(
        "select level, reason from terms where level like 'haemoglobin%' and not is_kept"
    ) == [("haemoglobin (two units) 2d", "two units")]
    assert fitted.one("select n_impossible from terms where term = 'labs[sodium last 2d]'") == 1
    assert (
        fitted.one("select max(value) from ward.design_sets where term = 'labs[sodium last 2d]'")
        < 30
    )
    assert fitted.one("select verdict from fitted_models") == "use with caution"
    page = fitted.report("ward").read_text()
    assert "Results in two units were left out: haemoglobin" in page
    assert "for the test: sodium (under 11 patients)" in page
    assert "serum creatinine" in page
    assert "µmol/L" in fitted.one("select string_agg(main_reasons) from ward.worklist")


def test_the_risk_macro_refuses_a_result_that_cannot_be_true(fitted):
    call = "select ward.risk_lasso(labs := map {{'creatinine last 2d': {0}, 'creatinine mean 2d': {0}}})"
    assert 0 < fitted.one(call.format(599)) < 1
    with pytest.raises(duckdb.Error, match="has a result that cannot be true"):
        fitted.one(call.format(601))


def test_a_broken_feed_stops_the_list_and_the_mended_one_publishes(fitted, tmp_path):
    ward = fitted.copy(tmp_path)
    message = ward.morning(1, "test_renamed", as_trained)
    assert "In `labs`, there are 0 events of `creatinine` since 2025-11-17" in message
    assert "such as `CREA`" in message and ward.one("select is_stale from studies")
    day = "select n_events from feed_measures where code {} and day = '2025-11-17' and not is_published"
    n_results = SMALL["labs"].known.between(FIRST, FIRST + DAY).sum()
    assert (ward.one(day.format("= 'creatinine'")), ward.one(day.format("is null"))) == (
        0,
        approx(n_results, abs=9),
    )

    tested = SMALL["stays"][SMALL["stays"].mrn.isin(CREATININE.index)]
    newest = int(tested.mrn[tested.left_at.between(FIRST, FIRST + DAY)].iloc[-1])
    assert (
        ward.morning(
            2, edit=lambda labs: times(as_trained(labs), "creatinine", 20, labs.mrn == newest)
        )
        is None
    )
    assert ward.reasons() == {newest: "labs[creatinine] has a result that cannot be true"}


def test_a_test_that_the_version_needs_stops_it_in_two_units_and_another_does_not(fitted, tmp_path):
    ward = fitted.copy(tmp_path)
    used = ward.one("select string_agg(term) from coefficients where estimate <> 0")
    assert "creatinine" in used and "haemoglobin" not in used

    def without_new_haemoglobin(labs):
        return as_trained(labs)[(labs.code != "haemoglobin") | (labs.known < FIRST)]

    assert ward.morning(2, edit=without_new_haemoglobin) is None
    message = ward.morning(
        3, edit=lambda labs: times(as_trained(labs), "creatinine", 1 / 88.4, labs.known > FIRST)
    )
    assert "creatinine" in message and ward.one("select is_stale from studies")


def test_results_that_come_twice_stop_a_version_that_counts_them(tmp_path):
    ward = Ward(tmp_path, {"ward": BLOCK | {"analyses": {"prediction": {"models": ["ridge"]}}}})
    assert ward.morning(0) is None
    assert "50% of the events" in ward.morning(1, "labs_twice")


def test_a_version_without_a_baseline_gets_one_and_a_true_change_is_accepted_once(tmp_path):
    ward = Ward(tmp_path, {"ward": BLOCK})
    with patch.object(changes, "learn", lambda *_: None):
        assert ward.morning(0) is None

    def higher(labs):
        return times(labs, "creatinine", 1.6, labs.known > FIRST)

    assert "`creatinine` have been higher than in training since 2025-11-17" in ward.morning(
        2, edit=higher
    )
    assert ward.morning(2, edit=higher, is_change_accepted=True) is None
    assert ward.morning(3, edit=higher) is None


def test_a_model_from_before_codes_kept_their_case_adds_them_up(fitted):
    definition = json.loads(fitted.one("select definition from stored_models"))
    model = stored.load(json.dumps(definition))
    del definition["encoder"]["is_folded"]
    older = stored.load(json.dumps(definition))
    keys = ["Creatinine last 2d"]
    assert model.encoder.sets.columns_of("labs", keys)[0] == -1
    assert (
        older.encoder.sets.columns_of("labs", keys)[0]
        == model.encoder.sets.keys["labs"]["creatinine last 2d"]
    )
