"""A night does only the work that its changes call for, and its results are those of doing it all."""

import numpy as np
import pandas as pd
import pytest
from nights import Nights
from projects import LONG_ID, block, clinic

from wardhouse import fingerprints

PATIENTS = clinic(260).assign(is_early=np.arange(260) < 180, unused=1)
BLOCK = block(train_where="is_early", analyses={"logit": {}, "model_search": {}})


def age(**keys):
    return {"predictors": BLOCK["predictors"] | {"age": {"type": "numeric"} | keys}}


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    project = Nights(tmp_path_factory.mktemp("refitting"), {"ward": BLOCK}, has_gate=False)
    project.write("seeds/ward.csv", PATIENTS[:240])
    assert project.night() == {"ward": None}
    return project


@pytest.mark.parametrize(
    ("change", "patients", "status"),
    [
        ({}, PATIENTS[:240].assign(unused=2), "unchanged"),
        (age(label="years lived", unit="years") | {"min_cell_count": 5}, PATIENTS[:240], "scored"),
        (age(per=10) | {"threshold": 0.3, "subgroups": ["sex"]}, PATIENTS[:240], "scored"),
        ({"score": {"where": "age > 80"}, "max_missing": 0.5}, PATIENTS[:240], "scored"),
        ({}, PATIENTS, "scored"),  # only later patients were added
        ({"seed": 2}, PATIENTS[:240], "fitted"),
        (age(range=[0, 120]), PATIENTS[:240], "fitted"),  # a model holds its cleaning rules
        ({}, PATIENTS[:240].assign(age=PATIENTS.age.mask(PATIENTS.index == 0, 31)), "fitted"),
    ],
)
def test_only_what_can_change_a_fit_refits(first_night, tmp_path, change, patients, status):
    project, afresh = first_night.copy(tmp_path / "a"), Nights(tmp_path / "b", {}, has_gate=False)
    for hospital in [project] if status == "fitted" else [afresh, project]:
        hospital.blocks = {"ward": BLOCK | change}
        hospital.write("seeds/ward.csv", patients)
        assert hospital.night() == {"ward": None}
    assert project.latest("ward") == status
    assert any("fitting" in line for line in project.said) == (status == "fitted")
    if status == "fitted":
        return
    for mart in ("coefficients", "performance", "group_performance", "search_steps", "predictions"):
        query = f"select * exclude (run_id) from {mart} order by all"
        expected = afresh.frame(query)
        assert len(expected) or (mart == "group_performance" and "subgroups" not in change)
        pd.testing.assert_frame_equal(project.frame(query), expected, rtol=0, atol=1e-12)


def test_a_correction_of_two_letters_in_a_long_text_is_a_change(tmp_path):
    patients = clinic(150).assign(mrn="M" + clinic(150).id, bed="A", unit=LONG_ID % (3, 0))
    patients.loc[1::2, "unit"], patients.loc[0, "result"] = LONG_ID % (8, 5), None
    study = block(patient="mrn", predictors={"unit": "categorical"}, score={"show": ["bed"]})
    columns = ["id", "mrn", "bed", "unit"]
    project = Nights(tmp_path, {f"by_{name}": study for name in columns}, has_gate=False)
    for numbers in [(3, 0), (8, 5)]:
        for name in columns:
            column = patients[name].mask(patients.index == 0, LONG_ID % numbers)
            project.write(f"seeds/by_{name}.csv", patients.assign(**{name: column}))
        assert project.night() == dict.fromkeys(project.blocks)
    assert list(map(project.latest, project.blocks)) == ["scored"] * 4
    assert project.one("select patient_id from by_id.worklist") == "ENC00008-0000005"


def test_an_unchanged_file_is_not_read_unless_the_block_looks_at_the_clock(tmp_path):
    conditions = {
        "steady": "nullif(age, 0) > 1",
        "by_date": "current_date > date '2020-01-01'",
        "by_time": "year(now()) > 2020",
        "by_subquery": "age > (select 1)",
    }
    blocks = {name: block(train_where="is_early", where=sql) for name, sql in conditions.items()}
    project = Nights(tmp_path, blocks, has_gate=False)
    for study in blocks:
        project.write(f"seeds/{study}.csv", PATIENTS[:240])
    assert project.night() == project.night() == dict.fromkeys(blocks)
    assert list(map(project.latest, blocks)) == ["unchanged"] * 4
    assert set(project.dag.frame("from stg_rows").study) == blocks.keys() - {"steady"}


def test_an_edit_to_a_report_changes_neither_of_the_fingerprints_that_start_work(monkeypatch):
    read = []
    monkeypatch.setattr(fingerprints, "checksum", lambda path: read.append(path.name) or "")

    def files_of(fingerprint):
        read.clear()
        fingerprint.__wrapped__()
        return set(read)

    of_reports = {"study.html", "methods.py", "report.py"}
    assert of_reports <= files_of(fingerprints.report_code)
    assert not of_reports & files_of(fingerprints.code)
    assert {"int_terms.sql", "verdict.py"} <= set(read)
    assert (
        not {*of_reports, "verdict.py"} & files_of(fingerprints.fitting_code)
        and "logistic.py" in read
    )
