import numpy as np
import pytest
import yaml
from projects import Project, clinic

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
