"""The list that a ward works from."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import Simulation
from nights import Nights
from projects import block, clinic
from pytest import approx

from wardhouse.spec import words
from wardhouse.spec.study import Study
from wardhouse.store.worklists import _cell

FITTED = clinic(500, seed=5).assign(bed="", note="", is_today=False)
NOTES = [
    "=1+1",
    " +cmd|' /C calc'!A0",
    "@SUM(A1)",
    "-2+3",
    "a;=1+1",
    "\t=1",
    'Müller, "Jo"\nnext',
    "-4.5",
]
WAITING = clinic(len(NOTES), seed=6, first_id=900).assign(
    result=None, bed=["007", "3-4", *"ABCDEF"], note=NOTES, is_today=[True] * 6 + [None, False]
)
WAITING.loc[2, "age"] = None
STUDY = block(
    predictors={"age": {"type": "numeric", "unit": "years"}}, score={"show": ["bed", "note"]}
)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    project = Nights(
        tmp_path_factory.mktemp("ward"), {"ward": STUDY, "other": block()}, has_gate=False
    )
    project.write("seeds/ward.csv", pd.concat([FITTED, WAITING]))
    project.write(
        "seeds/other.csv",
        pd.concat([FITTED, WAITING.assign(id=WAITING.id.str.replace("0009", "0008"))]),
    )
    assert project.night() == {"ward": None, "other": None}
    return project


def listed(project):
    return pd.read_csv(project.warehouse / "worklists/ward.csv", dtype=str, keep_default_na=False)


def test_the_unscored_lead_and_the_rest_follow_by_risk_with_their_reasons(first):
    ours = first.frame("from ward.worklist")
    assert list(ours.columns[:5]) == ["rank", "patient_id", "bed", "note", "risk"]
    assert ours.patient_id[0] == WAITING.id[2] and "age" in ours.not_scored_because[0]
    theirs = smf.logit("y ~ age + weight + sex", FITTED.assign(y=1 * (FITTED.result == "yes"))).fit(
        disp=0
    )
    risks = theirs.predict(WAITING.drop(index=2).set_index("id")).sort_values(ascending=False)
    assert list(ours.patient_id[1:]) == list(risks.index) == list(listed(first).patient_id[1:])
    assert list(ours.risk[1:]) == approx(list(risks)) and list(ours["rank"][1:]) == [*range(1, 8)]
    oldest = WAITING.loc[WAITING.age.idxmax()]
    assert (
        f"Raised by age ({oldest.age:g} years)"
        in ours.set_index("patient_id").main_reasons[oldest.id]
    )
    assert set(ours.model_version) == {1} and set(listed(first).status) == {"current"}


def test_no_cell_runs_as_a_formula_or_turns_into_another_value(first):
    file = first.warehouse / "worklists/ward.csv"
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    for delimiter in ",;":
        rows = list(csv.reader(io.StringIO(file.read_text("utf-8-sig")), delimiter=delimiter))
        assert len(rows) == 1 + len(WAITING)
        starts = [
            cell for row in rows for cell in row if cell.strip(' \t"').startswith(tuple("=+-@"))
        ]
        assert set(starts) <= {"-4.5"}
    cells = listed(first).set_index("patient_id").loc[WAITING.id]
    assert (
        list(cells.bed[:3]) == ["007\t", "3-4\t", "A"] and cells.note.iloc[6] == 'Müller, "Jo" next'
    )
    assert (
        first.one(f"select note from ward.worklist where patient_id = '{WAITING.id[0]}'") == "=1+1"
    )


def test_only_text_that_a_spreadsheet_would_change_is_marked_as_text():
    changed = [
        "250.10",
        "428.0",
        "12-MAR",
        "Sept 2",
        "3:15",
        "3:15 pm",
        "1.2E3",
        "45%",
        "1,000",
        "(5)",
    ]
    changed += ["1/2/3", "1 1/2", "$5", ".5", "true", "123456789012", "0.00001"]
    assert [_cell(text) for text in changed] == [f"{text}\t" for text in changed]
    kept = ["V45.1", "E11", "MRN000190", "4B", "March", "250.1", "0", "-4.5", "2025-06-03 06:00"]
    assert [_cell(text) for text in kept] == kept


def test_a_failed_night_marks_it_stale_and_the_next_mends_it_as_privately_as_the_marts(
    first, tmp_path
):
    project, file = first.copy(tmp_path), tmp_path / "warehouse/worklists/ward.csv"
    (project.warehouse / "marts.duckdb").chmod(0o600)
    project.write("seeds/ward.csv", FITTED.drop(columns="age"))
    assert project.night()["ward"]
    assert list(listed(project).status.str[:5]) == ["STALE"] * len(WAITING)
    assert listed(project).risk.equals(listed(first).risk)
    assert project.one("select bool_and(is_stale) from ward.worklist")
    assert project.one("select bool_or(is_stale) from other.worklist") is False
    assert not file.stat().st_mode & 0o077

    project.write("seeds/ward.csv", pd.concat([FITTED, WAITING.assign(bed="moved")]))
    with file.open() as reader:
        assert project.night()["ward"] is None
        assert "moved" not in reader.read()  # it was replaced, and not written over
    assert set(listed(project).bed) == {"moved"} and set(listed(project).status) == {"current"}

    project.write("seeds/ward.csv", FITTED)
    assert project.night()["ward"] is None and listed(project).empty


def test_list_where_keeps_todays_patients_and_those_in_doubt_and_all_are_still_scored(
    first, tmp_path
):
    project = first.copy(tmp_path)
    project.blocks["ward"] = STUDY | {"score": {"list_where": "is_today"}}
    assert project.night()["ward"] is None
    assert set(listed(project).patient_id) == set(WAITING.id[:7])
    assert project.one("select count(*) from scores where study = 'ward'") == 8
    project.blocks["ward"] = STUDY | {"score": {"show": ["beds"]}}
    assert "beds" in project.night()["ward"]


def test_a_shown_column_cannot_pass_for_one_of_ours(first, tmp_path):
    project = first.copy(tmp_path)
    project.blocks["ward"] = STUDY | {"score": {"show": ["Risk", "status"]}}
    project.write("seeds/ward.csv", pd.concat([FITTED, WAITING]).assign(Risk="high", status="in"))
    assert project.night("ward") == {"ward": None}
    assert listed(project)[["risk", "status"]].equals(listed(first)[["risk", "status"]])
    assert set(listed(project).Risk_in_extract) == {"high"}


def test_a_census_gives_the_columns_to_show_and_may_be_empty(tmp_path):
    score = {"extract": "census", "show": ["bed"], "list_where": "is_today"}
    project = Nights(tmp_path, {"ward": block(score=score, where="age > 18")})
    project.write("seeds/ward.csv", FITTED.drop(columns=["bed", "is_today"]))
    census = WAITING.drop(columns="result").dropna()
    for rows, n_listed in ((census, 5), (census[:0], 0)):
        project.write("seeds/census.csv", rows)
        assert project.night() == {"ward": None} and len(listed(project)) == n_listed
        assert listed(project).bed.all()
    project.write("seeds/census.csv", census.drop(columns="is_today"))
    assert "in `census`, the extract to score, `score.list_where`" in project.night()["ward"]
    project.write("seeds/census.csv", pd.concat([census, census[:1]]))
    assert "repeated in rows 1, 7 of the extract to score" in project.night()["ward"]


def test_a_timed_list_is_for_one_horizon(tmp_path):
    days = np.random.default_rng(0).integers(1, 200, len(FITTED))
    study = block(
        outcome={"column": "result", "event": ["yes"], "time": "days"},
        analyses={"prediction": {"models": "ridge", "horizons": [30, 90]}},
        score={"where": "is_today"},
    )
    project = Nights(tmp_path, {"ward": study | {"serve": {"horizon": 90}}}, has_gate=False)
    project.write("seeds/ward.csv", FITTED.assign(days=days, is_today=FITTED.index < 5))
    assert project.night() == {"ward": None}
    by_day_90 = project.rows(
        "select risk, 90 from scores where horizon_days = 90 order by risk desc"
    )
    assert (
        project.rows("select risk, horizon_days from ward.worklist") == by_day_90
        and len(by_day_90) == 5
    )
    project.blocks["ward"] = study | {"serve": {"horizon": 60}}
    assert "only by day 30, 90" in project.night()["ward"]


def test_reasons_lead_with_what_raises_the_risk_however_much_more_lowers_it():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((1500, 7))).add_prefix("x")
    event = random.logistic(size=1500) < frame.sum(axis=1)
    low = dict.fromkeys(frame, -2.0)
    study = Simulation(frame, event, {"logit": {}}, to_score=[low | {"x6": 0.5}, low])
    assert len(study.scores()) == 2
    one, none = study["listed_patients"].sort_values("patient_id").main_reasons
    assert one.startswith("Raised by x6 (0.5). Lowered by ") and one.count("(") == 4
    assert none.startswith("Nothing raises it above a typical patient's. Lowered by ")


@pytest.mark.parametrize(
    ("days", "window"),
    [
        ("0.25", "6 hours"),
        ("0.0416667", "1 hour"),
        ("1", "1 day"),
        ("1.5", "36 hours"),
        ("0.0208333", "30 minutes"),
    ],
)
def test_a_window_reads_in_the_unit_that_it_is_a_whole_number_of(days, window):
    study = Study.model_validate(block(predictors={"labs": "measures"}))
    assert (
        words.variable(study, f"labs[NA lowest {days}d]", "sodium")
        == f"labs: lowest sodium in {window}"
    )
