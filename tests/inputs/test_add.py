import numpy as np
import pandas as pd
import pytest
import yaml
from projects import Project, clinic
from reading import refusal

from wardhouse.cli import main, project
from wardhouse.spec.study import Study


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(Project.new(tmp_path).folder)
    return tmp_path


def drafted(folder, frame, *flags):
    frame.to_csv(folder / "My Export.csv", index=False)
    assert main(["add", "My Export.csv", *flags]) == 0
    text = (folder / "models/my_export.yml").read_text()
    return text, yaml.safe_load(text)["sources"][0]["tables"][0]["config"]["meta"]["study"]


def test_a_draft_quotes_codes_names_references_and_gives_reasons_for_leaving_out(folder):
    frame = clinic(300)
    is_event, rows = frame.result == "yes", np.arange(300)
    frame = frame.assign(
        **{"Ward Code": np.where(rows % 3, "010", "10"), "smoker": np.where(rows % 5, "yes", "no")},
        pressure=np.where(rows % 50, 100 + rows % 60, 999),
        surname=[f"Name{i}" for i in rows],
        story=[f"words {i % 200}" for i in rows],
        barcode=rows * 7 + 10**6,
        rare_test=np.where(rows % 3, np.nan, rows / 7),
        treated_on=np.where(is_event, rows / 3, np.nan),
        grade=is_event * 10 + rows % 7,
        seen="2025-01-13",
    )
    text, block = drafted(folder, frame, "--outcome", "RESULT")
    study = Study.parse(block, "study")
    assert (study.id, study.outcome.event, study.outcome.no_event) == ("id", ["yes"], ["no"])
    assert list(study.predictors) == ["age", "weight", "sex", "ward_code", "smoker", "pressure"]
    assert [study.predictors[name].reference for name in ("ward_code", "smoker")] == ["010", "no"]
    assert study.predictors["pressure"].missing == ["999"]
    reasons = {
        line.split()[1][:-1]: line.rpartition("# ")[2]
        for line in text.split("Left out:\n")[1].splitlines()[:7]
    }
    assert reasons == {
        "surname": "it may identify a person",
        "story": "it looks like an id, a name or free text",
        "barcode": "it looks like an id",
        "rare_test": "it is missing for 67%",
        "treated_on": "it gives the outcome away",
        "grade": "it gives the outcome away",
        "seen": "it is a date; turn it into days or an age with an `expression`",
    }
    assert "MRN0" not in text and "Name1" not in text
    assert project.listed(folder) == ["extracts.my_export"]


def test_an_event_that_is_not_plain_is_left_for_the_user(folder):
    frame = clinic().replace({"yes": "1", "no": "2"})
    text, block = drafted(folder, frame, "--outcome", "result")
    assert block["outcome"]["event"] == [] and 'Its values: "' in text


@pytest.mark.parametrize(("outcome", "at"), [("result", "came_in"), ("readmitted", "discharged")])
def test_the_date_of_the_prediction_is_drafted_and_no_other(folder, outcome, at):
    frame = clinic(300).rename(columns={"result": outcome})
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index, "D")
    dates = {"dob": days - pd.Timedelta(days=20_000), "discharged": days + pd.Timedelta(days=4)}
    dates |= {"scanned": (days - pd.Timedelta(days=9)).where(frame.index % 2 == 0), "came_in": days}
    assert drafted(folder, frame.assign(**dates), "--outcome", outcome)[1]["at"] == at


def test_it_never_overwrites(folder, capsys):
    text, _ = drafted(folder, clinic(), "--outcome", "result")
    assert main(["add", "My Export.csv", "--outcome", "sex"]) == 1
    assert "exists already" in capsys.readouterr().err
    assert (folder / "models/my_export.yml").read_text() == text
    assert main(["init", str(folder)]) == 0 and project.listed(folder) == ["extracts.my_export"]


def test_a_wrong_outcome_writes_nothing(folder, capsys):
    clinic().to_csv(folder / "x.csv")
    assert main(["add", "x.csv", "--outcome", "reslt"]) == 1
    assert "Did you mean `result`?" in capsys.readouterr().err
    assert not list((folder / "models").iterdir())


def test_a_csv_among_the_seeds_becomes_a_seed(folder):
    clinic().to_csv(folder / "seeds/ward.csv", index=False)
    assert main(["add", "seeds/ward.csv", "--outcome", "result"]) == 0
    assert "seeds" in yaml.safe_load((folder / "seeds/ward.yml").read_text())
    assert project.listed(folder) == ["ward"]


@pytest.mark.parametrize(
    "listed", ["[a]  # mine", "&all\n    - a  # mine", "[\n    a,  # mine\n  ]"]
)
def test_the_list_of_studies_is_extended_in_its_own_style(folder, listed):
    (folder / "dbt_project.yml").write_text(f"vars:\n  studies: {listed}\n  other: 1\n")
    assert project.enlist(folder, "no")
    assert (
        project.listed(folder) == ["a", "no"]
        and "# mine" in (folder / "dbt_project.yml").read_text()
    )


def test_init_repairs_a_broken_link(folder):
    link = folder / "dbt_packages/wardhouse"
    link.unlink()
    link.symlink_to(folder / "gone")
    assert main(["init", "."]) == 0 and (link / "dbt_project.yml").exists()


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("CNSR", ["0"]),
        ("censored", ["0"]),
        ("Survived", ["0"]),
        ("censor", []),
        ("died", ["1"]),
        ("no_show", ["1"]),
        ("non_survivor", ["1"]),
        ("not_alive", []),
    ],
)
def test_a_flag_whose_one_may_not_be_the_event(folder, name, event):
    frame = clinic().replace({"yes": "1", "no": "0"}).rename(columns={"result": name})
    assert drafted(folder, frame, "--outcome", name)[1]["outcome"]["event"] == event


@pytest.mark.parametrize(
    ("name", "longest", "unit"),
    [
        ("os_months", 90, "months"),
        ("time", 900, "days"),
        ("time", 90, None),
        ("time_min", 900, None),
        ("days_to_5_year_visit", 90, "days"),
    ],
)
def test_the_unit_of_time_is_found_or_asked_for(folder, capsys, name, longest, unit):
    frame = clinic().assign(**{name: np.linspace(1, longest, 200).round()})
    _, block = drafted(folder, frame, "--outcome", "result", "--time", name)
    assert block["outcome"]["time_unit"] == unit
    if unit is None:
        assert f"which unit {name} is in" in capsys.readouterr().out
        assert "time_unit is empty. Which is it" in refusal(Study.parse, block, "study")


def test_codes_are_not_quantities_and_only_a_person_is_the_patient(folder):
    random = np.random.default_rng(0)
    frame = clinic(600).assign(
        race=random.choice(["1", "2", "3", "4", "1,2", "2,4", "1,3"], 600),
        ratio=random.choice(["0,5", "0,55", "0,6", "0,45", "1"], 600),
        disposition_id=random.integers(1, 14, 600),
        hospital=random.integers(1, 9, 600),
        diag_1=random.integers(2500, 4999, 600) / 10,
        surgeon_id=random.integers(1, 60, 600),
        time_in_hospital=random.integers(1, 14, 600),
    )
    text, block = drafted(
        folder, frame.rename(columns={"result": "readmitted"}), "--outcome", "readmitted"
    )
    kinds = {name: predictor["type"] for name, predictor in list(block["predictors"].items())[3:]}
    assert kinds == dict.fromkeys(["disposition_id", "hospital"], "categorical") | {
        "race": "codes",
        "diag_1": "codes",
        "ratio": "numeric",
        "time_in_hospital": "numeric",
    }
    assert "patient" not in block and "it may name a clinician" in text


def test_impossible_values_limits_and_redcaps_codes_get_their_settings(folder):
    rows = np.arange(200)
    frame = clinic().assign(
        age=lambda patients: patients.age.where(rows % 20 > 0, 300),
        sbp=np.where(rows % 25, 100 + rows % 60, 0),
        score=np.where(rows % 25, rows % 30, -1),
        fio2=np.where(rows % 10, 21 + rows % 28, 100),
        troponin=np.where(rows % 3, (rows / 70).round(2).astype(str), "<0.01"),
        smoker=np.array(["0", "1", "0", "1", "0", "1", "0", "0", "1", "1", "UNK"])[rows % 11],
    )
    predictors = drafted(folder, frame, "--outcome", "result")[1]["predictors"]
    assert "missing" not in predictors["fio2"]
    assert predictors["age"]["range"] == [0, 120] and predictors["troponin"]["at_limit"]
    assert [predictors[name]["missing"] for name in ("sbp", "score", "smoker")] == [
        [0],
        [-1],
        ["UNK"],
    ]


def test_of_redcaps_repeating_forms_the_main_rows_are_drafted(folder):
    main_rows = clinic().rename(columns={"id": "record_id"})
    repeats = main_rows[["record_id"]].assign(
        redcap_repeat_instrument="labs", redcap_repeat_instance=1, hb=9
    )
    _, block = drafted(folder, pd.concat([main_rows, repeats, repeats]), "--outcome", "result")
    assert (block["id"], block["where"]) == ("record_id", "redcap_repeat_instance is null")
    assert list(block["predictors"]) == ["age", "weight", "sex"]


def test_a_draft_without_a_predictor_says_so_and_fails(folder, capsys):
    clinic()[["id", "result"]].to_csv("x.csv", index=False)
    assert main(["add", "x.csv", "--outcome", "result"]) == 1
    assert "no column will do as a predictor" in capsys.readouterr().err


def test_without_an_outcome_a_file_is_only_registered_with_the_settings_it_took(folder):
    (folder / "x.csv").write_bytes(
        clinic().to_csv(index=False).replace("t\n", "t\n,années,kg,,\n", 1).encode("cp1252")
    )
    assert main(["add", "x.csv", "--encoding", "cp1252"]) == 1
    assert (
        main(["add", "x.csv", "--encoding", "cp1252", "--notes", "skip"]) == 0
        and project.listed(folder) == []
    )
    [table] = yaml.safe_load((folder / "models/x.yml").read_text())["sources"][0]["tables"]
    assert table["config"]["meta"]["extract"] == {
        "path": "x.csv",
        "encoding": "cp1252",
        "notes": "skip",
    }


def test_choices_and_columns_of_many_codes_are_drafted_as_sets(folder):
    rows = np.arange(900)
    frame = clinic(900).assign(
        symptoms=np.array(["1", "2", "1,2", "3", "1,2,3", ""])[rows % 6],
        history=np.array(["gout", "gout; asthma", "asthma", "asthma; stroke", "stroke; gout"])[
            rows % 5
        ],
        diag_1=[f"{250 + i % 120}.{i % 2}1" for i in rows],
    )
    _, block = drafted(folder, frame, "--outcome", "result")
    assert Study.parse(block, "study").sets == ["symptoms", "history", "diag_1"]
