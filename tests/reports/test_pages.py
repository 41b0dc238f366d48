"""Reports in a browser, as wide as a phone. `builds/examples/test_reports.py` reads the examples' reports."""

import math
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from browser import fitted_risks, needs_chromium
from nights import Nights, WithMaps
from projects import block, clinic
from pytest import approx
from sets import SETS, patients

pytestmark = needs_chromium
HOSTILE = (
    "</script><img src=x onerror=alert(1)> {{ 7 * 7 }} $x$ "
    + "CONGESTIVE_HEART_FAILURE_WITH_MAJOR_COMPLICATIONS"
)
WARD = clinic(900, seed=3).assign(unit=lambda rows: np.where(rows.index % 3, "east", HOSTILE))
FORMULAS = {"curved": "rcs(age, 4) + weight + unit", "product": "age * sex"}
DUE = {"column": "result", "event": ["yes"], "known_when": "is_due"}


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    analyses = {
        "logit": {"models": FORMULAS},
        "prediction": {"models": ["additive", "boosted"]},
        "existing": {"age_alone": {"score": "age"}},
    }
    predictors = {
        "unit": {"type": "categorical", "label": HOSTILE},
        "age": {"type": "numeric", "unit": "years", "per": 10},
    }
    study = block(
        analyses=analyses, predictors=predictors, subgroups=["unit"], serve={"model": "product"}
    )
    project = Nights(tmp_path_factory.mktemp("ward"), {"ward": study}, has_gate=False)
    project.write("seeds/ward.csv", WARD)
    assert project.night() == {"ward": None}
    return project


def test_a_page_leads_with_the_decision_folds_the_rest_and_keeps_text_as_text(ward, read):
    report = read(ward.report("ward"))
    assert report.each("details[open]", "element.parentElement.id") == []
    assert re.match(
        r"Verdict: .*“product” model, version 1, is in service.*“age alone” score.*Acting on the 10%",
        report.text("#answer"),
        re.DOTALL,
    )
    assert report.is_on_first_screen(".verdict", 320, 480)
    report.page.click("#calculator summary")
    assert report.page.is_visible("output")
    assert HOSTILE in report.unfold().text() and report.faults() == []
    report.page.click("text=All studies")
    assert "product, version 1" in report.text()


def test_the_calculator_is_the_marts_for_splines_products_and_curves(ward, read):
    report = read(ward.report("ward"))
    assert set(report.calculators) == {*FORMULAS, "additive"}
    for model in report.calculators:
        for patient in WARD.sort_values("weight")[::100].to_dict("records"):
            assert report.calculate(model, patient) == approx(
                fitted_risks(ward, "ward", model, patient["id"]), abs=1e-6
            )


def test_the_calculator_warns_outside_the_training_range_and_refuses_nonsense(ward, read):
    report = read(ward.report("ward")).unfold()

    def typed(age):
        report.page.fill("[data-input=age]", age)
        return report.text("output"), report.text(".warnings")

    assert report.text("output") == "Fill in a patient to get their risk."
    assert report.each("[data-input]", "[element.dataset.input, element.value]") == [
        ["age", ""],
        ["sex", ""],
    ]
    assert typed("65") == ("No risk can be given.", "Still needed: Sex.")
    report.page.select_option("[data-input=sex]", "male")
    assert typed("65,5") == typed("65.5") and typed("65.5")[1] == ""
    risk, warning = typed("101")
    assert risk.startswith("Risk: ") and "it is usually 30 to 89" in warning
    for text in ("650", "", "sixty", "1,000"):
        assert typed(text)[0] == "No risk can be given." and "Age" in typed(text)[1]


def test_the_printed_formula_and_a_products_ratios_are_statsmodels(ward, read):
    report = read(ward.report("ward"))
    theirs = smf.logit("y ~ age * sex", WARD.assign(y=1 * (WARD.result == "yes"))).fit(
        disp=0, tol=1e-12
    )
    weights = [float(row[1]) for row in report.rows("formula")[:4]]
    assert [row[0] for row in report.rows("formula")[:3]] == [
        "Constant",
        "Age (years)",
        "Sex is male",
    ]
    assert 1 / (1 + math.exp(-np.dot(weights, [1, 65, 1, 65]))) == approx(
        theirs.predict(WARD.assign(age=65, sex="male"))[0], abs=1e-5
    )
    ratios = ward.rows(
        "select given_number, ratio, ratio_lower, ratio_upper from conditional_ratios where variable = 'sex'"
    )
    assert len(ratios) == 3
    for age, *ours in ratios:
        test = theirs.t_test([0, 1, 0, age])
        assert 30 < age < 90 and ours == approx(np.exp([*test.effect, *test.conf_int()[0]]))
    assert f"Sex: male (against female), where age is {age:g} years" in [
        row[0] for row in report.rows("model")
    ]


def test_the_calculator_is_the_marts_for_sets_and_a_competing_event(tmp_path, read):
    frame, event = patients(700, 6)
    random = np.random.default_rng(0)
    ending = np.where(event, "returned", random.choice(["died", "censored"], 700, p=[0.2, 0.8]))
    study = {
        "id": "id",
        "outcome": {
            "column": "ending",
            "event": ["returned"],
            "competing": ["died"],
            "time": "days",
        },
        "predictors": SETS,
        "analyses": {"prediction": {"models": "lasso", "horizons": [30, 90]}},
    }
    project = WithMaps(tmp_path, {"ward": study}, has_gate=False)
    days = random.integers(1, 200, 700)
    assert (
        project.night_of(frame.assign(id=frame.index.astype(str), ending=ending, days=days)) is None
    )
    report = read(project.report("ward"))
    for number, patient in frame[:12].iterrows():
        features = {
            f"{name}[{key}]": value
            for name in ("dx", "labs")
            for key, value in patient[name].items()
        }
        assert report.calculate("lasso", features | {"age": patient.age}) == approx(
            fitted_risks(project, "ward", "lasso", number), abs=1e-6
        )
    assert [row[0] for row in report.rows("follow_up")] == ["Day 30", "Day 90"]
    assert f"median of {np.median(days):.0f} days" in report.unfold().text("#follow_up")
    assert "Event (n" not in report.text("#patients") and report.faults() == []


def test_many_nights_then_a_failed_one(tmp_path, read):
    everyone = clinic(1400, seed=4)
    project = Nights(tmp_path, {"ward": block(outcome=DUE, refit="on_change")}, has_gate=False)
    for n_due in range(400, 1400, 200):
        project.write(
            "seeds/ward.csv",
            everyone[: n_due + 200].assign(is_due=lambda rows, n=n_due: rows.index < n),
        )
        if n_due == 800:
            project.blocks["ward"]["serve"] = {
                "model": "main",
                "version": 2,
                "approved_by": "Safety group",
            }
        assert project.night() == {"ward": None}
    report = read(project.report("ward")).unfold()
    assert "version 2, is in service" in report.text("#answer")
    assert "Version 5, the latest fit" in report.text("nav")
    assert "the 600 patients whom it scored in advance" in report.text("#service")
    assert (
        "past_runs" in report.figures
        and "out of date" not in report.text()
        and report.faults() == []
    )
    # Each version's page has its own patients and workload, and none of the other's.
    assert "The study has 600 patients" in report.text("#answer")
    assert "Acting on" in report.text("#answer") and "version 5" not in report.text("#workload")
    latest = read(project.warehouse / "reports/ward/version-5.html").unfold()
    assert "The study has 1,200 patients" in latest.text("#answer")
    assert "Acting on" in latest.text("#answer") and latest.faults() == []
    approved = project.one(
        "select estimate from coefficient_history where term = 'intercept' "
        "order by run_at limit 1 offset 1"
    )
    assert float(report.rows("formula")[0][1]) == approx(approved, rel=1e-5)
    patient = everyone.iloc[-1]
    in_service = project.one(f"select risk from ward.worklist where patient_id = '{patient.id}'")
    assert report.calculate("main", patient.to_dict()) == approx([in_service], abs=1e-6)

    project.blocks["never_built_with_a_very_long_name_indeed_for_a_phone"] = block()
    project.write("seeds/ward.csv", everyone.drop(columns="age"))
    project.has_gate = True
    assert list(map(bool, project.night().values())) == [True, True]
    report = read(project.report("ward"))
    assert re.fullmatch(
        r"The ward's list is out of date: it is that of \S+ The latest refresh failed: a column is missing "
        r"from the extract \(age\)\. Version 2 of main is still in service\.",
        report.text(".notice"),
    )
    assert report.is_on_first_screen(".verdict", 320, 568) and report.faults() == []
    index = read(project.report("index"))
    never, ward = index.each("article", "element.innerText")
    assert "It has no results." in never and "the extract could not be read" in never
    assert all(words in ward for words in ("out of date", "main, version 2", "Safety group"))
    assert index.each("h2 a", "element.textContent") == ["ward"] and index.faults() == []


def test_stays_and_people_a_weeks_workload_and_a_model_that_must_not_be_used(tmp_path, read):
    stays = clinic(840, seed=5).assign(
        mrn=lambda rows: rows.index // 2,
        left=lambda rows: pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.index // 4, "D"),
        is_due=True,
    )
    blocks = {
        "ward": block(patient="mrn", at="left", outcome=DUE, serve={"model": "main", "version": 1}),
        "small": block(predictors={"age": None, "sex": None}),
    }
    project = Nights(tmp_path, blocks | {"ward": blocks["ward"] | {"serve": False}}, has_gate=False)
    project.write("seeds/ward.csv", stays)
    project.write("seeds/small.csv", stays)
    assert not any(project.night(as_of="2024-07-29").values())
    project.blocks["ward"] = blocks["ward"]
    project.write("seeds/ward.csv", stays.assign(result=stays.result.mask(stays.index == 3, "unk")))
    project.has_gate = True
    assert project.night("ward", as_of="2024-07-30", is_full_refresh=True)["ward"]
    report = read(project.report("ward"))
    # Four stays a day, of which a tenth are flagged.
    assert (
        "840 stays of 420 people" in report.text() and "about 2.8 patients a week" in report.text()
    )
    assert report.text(".notice").startswith("No new model was fitted. The ward's list is current.")
    small, _ = read(project.report("index")).each("article", "element.innerText")
    assert "Must not be used: no better than chance" in small
    shown = project.command("show", "ward").output.splitlines()
    assert len(shown) <= 50 and any(line.split()[:2] == ["10%", "2.8"] for line in shown if line)
