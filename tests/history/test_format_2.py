"""A history and a model file that commit 9d60c4a wrote open whole. write_format_2.py made them."""

import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from nights import WithMaps
from pytest import approx
from write_format_2 import BLOCK, SERVE, extract

from wardhouse.service.exchange import ModelFile
from wardhouse.steps.publish import republish

# The rows that these have gained: the evidence of the version in service.
GAINED = {"performance": "validation", "model_checks": "check_name"}


@pytest.fixture
def project(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_2.zip"), tmp_path)
    project = WithMaps(tmp_path, {"ward": BLOCK | SERVE})
    project.warehouse.mkdir()
    (tmp_path / "history").rename(project.warehouse / "history")
    return project


def served(project):
    scores = duckdb.sql(f"from '{project.folder}/marts/scores.parquet' where is_in_service")
    return dict(scores.select("patient_id, risk").fetchall())


def test_every_mart_is_as_it_was_and_no_stored_file_changes(project):
    before = project.history_files()
    assert republish(project.warehouse, []) == ([], {})
    published = list(project.folder.glob("marts/*.parquet"))
    assert len(published) == 65 and project.history_files() == before
    for file in published:
        theirs = duckdb.sql(f"from '{file}' order by all")
        columns, kept = ", ".join(f'"{name}"' for name in theirs.columns), "true"
        if column := GAINED.get(file.stem):
            kept = f"model_version = 2 or {column} = 'prospective'"
        ours = project.frame(f"select {columns} from {file.stem} where {kept} order by all")
        # What describes the training patients was summed again each night, in another order.
        pd.testing.assert_frame_equal(ours, theirs.df(), rtol=1e-11, atol=1e-14, obj=file.stem)
    assert (
        project.one("select count(*) from performance where model_version = 1 and is_headline") > 3
    )
    assert "version 1, is in service" in (project.warehouse / "reports/ward.html").read_text()
    assert (project.warehouse / "reports/ward/version-1.html").exists()
    lists = [
        pd.read_csv(path)
        for path in (project.warehouse / "worklists/ward.csv", project.folder / "ward.csv")
    ]
    pd.testing.assert_frame_equal(lists[0].drop(columns=["as_of", "is_flagged"]), lists[1])


def test_its_approved_version_gives_the_same_risks_and_its_record_goes_on(project):
    then = served(project)
    # The block's gaps are now imputed, so a challenger is fitted once.
    for n_waiting, status in [(80, "fitted"), (100, "scored")]:
        assert project.night_of(extract(700, n_waiting)) is None
        assert project.latest("ward") == status
        now = dict(project.rows("select patient_id, risk from ward.worklist"))
        assert len(both := now.keys() & then.keys()) == 60
        assert {id: now[id] for id in both} == approx({id: then[id] for id in both}, abs=1e-12)
    record = "select distinct n_patients from prospective_performance where model = 'boosted' and model_version = 1"
    assert project.one(record) == 180
    assert "age changed" in project.night_of(extract(700, 100).assign(age=lambda f: f.age * 12))


def test_it_can_be_taken_out_of_service_on_a_first_night_whose_feed_is_broken(project):
    project.blocks["ward"] = BLOCK | {"serve": False}
    assert "now follows `serve`" in project.night_of(extract(100, 0))
    assert project.rows("select count(bed), count(risk) from ward.worklist") == [(80, 0)]


def test_its_model_file_gives_the_same_risks(project):
    then, model = served(project), ModelFile.read(project.folder / "model.json", "model.json").model
    assert len(then) == 80
    assert model.predict(extract(680, 80).set_index("id").loc[list(then)])[:, 0] == approx(
        list(then.values()), abs=1e-12
    )
