"""A model is fitted in one project, exported, and validated in another that never sees the first's rows."""

import json
import re
from pathlib import Path

import docx
import numpy as np
import pytest
import statsmodels.formula.api as smf
from nights import Nights
from projects import block, clinic
from pytest import approx
from sklearn.metrics import roc_auc_score

from wardhouse.cli import main
from wardhouse.errors import StudyError
from wardhouse.service import exchange, stored
from wardhouse.service.exchange import ModelFile

COUNTY = clinic(600, seed=1)
COUNTY.loc[0, "weight"], COUNTY.loc[1, "sex"] = 143.77, "SECRET"
CITY = clinic(500, seed=2, first_id=1000).assign(age=lambda patients: patients.age + 5)
FAMILIES = ["main", "lasso", "additive", "boosted"]
FORMAT_1 = Path(__file__).with_name("model_format_1.json")


@pytest.fixture(scope="module")
def county(tmp_path_factory):
    analyses = {
        "prediction": {"models": FAMILIES[1:]},
        "logit": {},
        "classifiers": {"select": False},
    }
    project = Nights(
        tmp_path_factory.mktemp("county"),
        {"county": block(analyses=analyses, serve={"model": "main"})},
        False,
    )
    project.write("seeds/county.csv", COUNTY)
    assert project.night() == {"county": None}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.folder)
        assert main(["export", "county", "out/main"]) == 0
        assert not any(
            main(["export", "county", f"out/{name}", "--model", name]) for name in FAMILIES[1:]
        )
    return project


def city_with(county, folder, patients=CITY, names=("main",), entry=(), **changes):
    entries = {
        f"their_{name}": {"file": str(county.folder / f"out/{name}/model.json"), **dict(entry)}
        for name in names
    }
    project = Nights(
        folder, {"city": block(analyses={"existing": entries}, **changes)}, has_gate=False
    )
    project.write("seeds/city.csv", patients)
    return project


def test_another_project_gets_the_same_risks_and_a_full_external_validation(county, tmp_path):
    city = city_with(
        county, tmp_path, CITY.assign(result=CITY.result.mask(CITY.index < 20)), FAMILIES
    )
    assert city.night() == {"city": None}
    patients = CITY.set_index("id")
    for name in FAMILIES:
        original = stored.load(
            county.one(f"select definition from stored_models where model = '{name}'")
        )
        risks = dict(
            city.rows(f"""select patient_id, risk from predictions where model = 'their_{name}'
            union all select patient_id, risk from scores where model = 'their_{name}'""")
        )
        assert list(map(risks.get, patients.index)) == approx(
            original.predict(patients)[:, 0], abs=1e-12
        )
    fitted = COUNTY.assign(y=1 * (COUNTY.result == "yes"), male=COUNTY.sex == "male")
    peer = (
        smf.logit("y ~ age + weight + male", fitted)
        .fit(disp=0)
        .predict(CITY.assign(male=CITY.sex == "male"))
    )
    area = city.one(
        "select estimate from performance where model = 'their_main' and metric = 'auc'"
    )
    assert area == approx(roc_auc_score(CITY.result[20:] == "yes", peer[20:]))
    for mart in ("calibration_curves", "decision_curves", "capacity_decisions"):
        assert city.one(
            f"select count(*) from {mart} where model = 'their_main' and validation = 'external'"
        )
    ages = city.one(
        "select original_mean, mean from population_differences where model = 'their_main' and variable = 'age'"
    )
    assert ages == approx((COUNTY.age.mean(), CITY.age[20:].mean()), abs=0.01)
    assert city.one("select count(macro_sql) from stored_models") == 0


def test_the_file_has_no_id_extreme_value_rare_level_or_sql(county):
    for name in FAMILIES:
        text = (county.folder / f"out/{name}/model.json").read_text()
        assert not [word for word in ("MRN", "143.77", "SECRET", "::double") if word in text], name


def test_the_manuscript_has_methods_tables_figures_and_the_checklist(county):
    folder = county.folder / "out/lasso"
    document = docx.Document(folder / "manuscript.docx")
    parts = [line.text for line in document.paragraphs if line.style.name == "Heading 1"]
    assert parts[:3] == ["Summary", "Methods", "Results"] and parts[-1].startswith("TRIPOD+AI")
    assert any(line.text.startswith("The lasso model. It uses") for line in document.paragraphs)
    rows = [[cell.text for cell in row.cells] for table in document.tables for row in table.rows]
    cases = COUNTY.age[COUNTY.result == "yes"]
    assert ["Age", f"{cases.mean():.1f} ({cases.std():.1f})"] in [row[:2] for row in rows]
    assert len(document.tables[-1].rows) == 1 + 27
    pictures, drawings = (
        {path.stem for path in folder.glob(f"figures/*.{end}")} for end in ("png", "svg")
    )
    supplement = docx.Document(folder / "supplement.docx")
    assert pictures == drawings and len(document.inline_shapes) == 5
    assert len(pictures) == 5 + len(supplement.inline_shapes) > 10
    captions = ("Classifier comparison" in file.element.xml for file in (document, supplement))
    assert list(map(bool, captions)) == [False, True]
    assert not re.search("MRN|SECRET|143.77", document.element.xml + supplement.element.xml)


def test_a_model_that_holds_patients_is_not_exported(county, monkeypatch, capsys):
    monkeypatch.chdir(county.folder)
    assert main(["export", "county", "out/svm", "--model", "svm"]) == 1
    assert "an SVM holds patients' rows" in capsys.readouterr().err
    assert sorted(path.name for path in Path("out/svm").iterdir()) == [
        "figures",
        "manuscript.docx",
        "supplement.docx",
    ]
    assert main(["export", "county", "out/main", "--model", "lasso"]) == 1
    assert "holds an earlier export" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("patients", "changes", "message"),
    [
        (
            CITY,
            {"predictors": {"weight": None}},
            "it needs `weight` among this study's `predictors`",
        ),
        (CITY.replace({"male": "M"}), {}, "have a level of `sex` that it never met"),
        (CITY.assign(weight=CITY.weight * 2.2), {}, "`weight` seems to be on another scale"),
        (
            CITY,
            {"predictors": {"age": {"type": "categorical", "cuts": [60]}}},
            "`age` has another type",
        ),
    ],
)
def test_patients_who_mean_something_else_are_refused(county, tmp_path, patients, changes, message):
    assert message in city_with(county, tmp_path, patients, **changes).night()["city"]


def test_a_file_that_is_damaged_edited_or_newer_is_refused_and_its_sql_is_never_taken(
    county, tmp_path
):
    text, path = (county.folder / "out/main/model.json").read_text(), tmp_path / "model.json"
    content = json.loads(text)
    for changed, message in [
        (text[:-200], "is damaged"),
        (text.replace('"intercept": -', '"intercept": '), "is damaged"),
        ("[]", "is damaged"),
        (json.dumps(content | {"wardhouse_model_format": 2}), "from a newer Wardhouse"),
    ]:
        path.write_text(changed)
        with pytest.raises(StudyError, match=message):
            ModelFile.read(path, "it")
    del content["checksum"]
    content["model"]["encoder"]["terms"][0]["sql"] = "error('run')"
    path.write_text(json.dumps(content | {"checksum": exchange._checksum(content)}))
    assert ModelFile.read(path, "it").model.encoder.terms[0].sql is None


def test_a_file_of_format_1_opens_and_gives_its_equations_risks():
    model = ModelFile.read(FORMAT_1, "it").model
    written = json.loads(FORMAT_1.read_text())["model"]
    log_odds = (
        written["intercept"]
        + np.column_stack([CITY.age, CITY.weight, CITY.sex == "male"]) @ written["weights"]
    )
    assert model.predict(CITY)[:, 0] == approx(1 / (1 + np.exp(-log_odds)))


@pytest.mark.parametrize("kind", ["additive", "boosted"])
def test_so_do_its_other_kinds_of_model(kind):
    path = FORMAT_1.with_name(f"model_format_1_{kind}.json")
    assert stored.probe(ModelFile.read(path, "it").model) == approx(
        np.array(json.loads(path.read_text())["probe_risks"]), abs=1e-9
    )
