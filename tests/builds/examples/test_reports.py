"""The examples' reports, in a browser."""

import os
import re
from contextlib import chdir
from itertools import product
from unittest.mock import patch

import docx
import numpy as np
import pandas as pd
import pytest
from browser import fitted_risks, needs_chromium
from cohorts import example
from leaving import Released, small_differences
from pytest import approx

from wardhouse.cli import main
from wardhouse.cli.init import EXAMPLES

WITH_TREES = ("hospital", "angiography", "heart_failure_survival")
FIGURES = {
    "hospital": {"weights", "histogram", "actual_against_fitted", "incidence"},
    "hypertension": {"z_scores", "correlations", "forest", "roc"},
    "angiography": {"z_scores", "correlations", "forest", "roc", "residuals"},
    "rehospitalisation": {"forest", "histogram", "incidence"},
    "varices": {"forest", "roc", "residuals"},
    "heart_failure_survival": {"correlations", "weights", "histogram", "incidence"},
}


@needs_chromium
@pytest.mark.parametrize("study", EXAMPLES)
def test_a_report_fits_a_phone_and_its_calculator_is_the_marts(built, read, study):
    report = read(built.warehouse / "reports" / f"{study}.html").unfold()
    assert report.faults() == []
    assert report.figures >= FIGURES[study] | {"effects", "calibration"}
    assert ("decision" in report.figures) == (study != "varices")  # its events are too few
    assert not re.search(
        r"nullif|M\d+\.\d+|\bNone\b(?! is)|\bnan\b", report.text().split("The definitions")[0]
    )
    assert ("No cut-off is given" in report.text("#answer")) == (study == "rehospitalisation")
    assert report.is_on_first_screen(".verdict", 320, 480)
    if study in ("hospital", "varices"):  # test_calculator.py types in sets
        assert ("calculator is withheld" in report.text()) == (study == "varices")
        return
    complete = built.rows(
        f"""select patient_id, map(list(variable), list(coalesce(level, number::varchar))) from patient_values
        semi join (from patients where is_training) using (study, patient_id) where study = '{study}'
        group by all having count(missing_reason) = 0 order by patient_id limit 4"""
    )
    models = report.calculators
    assert len(complete) == 4 and len(models) >= 2
    for model, (patient_id, values) in product(models, complete):
        assert report.calculate(model, values) == approx(
            fitted_risks(built, study, model, patient_id), abs=1e-6
        )


@needs_chromium
def test_from_a_stays_codes_and_raw_results_the_calculator_gives_the_marts_risk(built, read):
    report = read(built.warehouse / "reports/hospital.html")
    stays = built.private(
        """select stay_id, age, episode_days, is_emergency::varchar as is_emergency, diagnoses, drugs, (
            select map(list(test), list(results)) from (
                select test, string_agg(result::varchar, ' ' order by resulted_at) as results
                from main_wardhouse.hospital_labs as labs
                where labs.mrn = stays.mrn and resulted_at between discharged - interval 7 days and discharged
                group by test
            )
        ) as results
        from main_wardhouse.hospital as stays where return_outcome is not null order by hash(stay_id) limit 8"""
    )
    for stay, model in product(stays.to_dict("records"), ("ridge", "additive")):
        typed = {
            f"{name}[{key}]": n for name in ("diagnoses", "drugs") for key, n in stay[name].items()
        }
        typed |= {f"labs[{test} 7d]": results for test, results in stay["results"].items()}
        scalars = {name: stay[name] for name in ("age", "episode_days", "is_emergency")}
        assert report.calculate(model, scalars | typed) == approx(
            fitted_risks(built, "hospital", model, stay["stay_id"]), abs=1e-6
        )
    # A code of the last month is one of the last year too, and counts in the totals.
    month = {"drugs[warfarin 30d]": 1}
    implied = {"drugs[warfarin 365d]": 1, "drugs[(all) 30d]": 1, "drugs[(all) 365d]": 1}
    assert (
        report.calculate("ridge", scalars | month)
        == report.calculate("ridge", scalars | month | implied)
        != []
    )
    assert report.calculate("ridge", scalars | {"drugs[warfarin 30d]": 2} | implied) == []
    assert report.calculate("ridge", scalars | {"labs[sodium 7d]": "1315 135"}) == []


@needs_chromium
def test_the_hypertension_report_gives_rs_risk_and_ratio(built, read):
    report = read(built.warehouse / "reports/hypertension.html").unfold()
    report.calculate("interaction", {"age": 65, "sex": "female", "ethnicity": "black", "bmi": 30})
    assert report.text("output") == "Risk: 46.9%"
    assert [
        "Sex: female (against male), where age is 65 years",
        "1.26 (1.07 to 1.48)",
        "",
    ] in report.rows("model")
    assert "AUC 0.794 (95% interval 0.780 to 0.808)" in report.text("#answer")


@needs_chromium
def test_reports_hold_no_id_and_no_small_count(built, read):
    reports = {study: read(built.warehouse / "reports" / f"{study}.html") for study in EXAMPLES}
    words = set(re.findall(r"\w+", reports["hypertension"].unfold().text()))
    assert len(words) > 300 and not words & set(example("hypertension").SEQN.astype(str))
    for report in reports.values():
        flow, missing, patients = map(report.rows, ("flow", "missing", "patients"))
        assert flow and patients  # an extract may have nothing missing
        cells = (cell for row in [*flow, *missing, *patients] for cell in row)
        assert not [cell for cell in cells if re.fullmatch(r"([1-9]|10)( \(.*%\))?", cell)]
    assert reports["hypertension"].rows("missing")
    # 45 of the 46 Swiss patients had the event.
    assert ["Switzerland", "46", "36 to 45"] in [
        row[:3] for row in reports["angiography"].rows("workload")
    ]


@pytest.mark.parametrize("study", EXAMPLES)
def test_no_hidden_count_can_be_solved_for_and_the_headline_is_the_marts(built, tmp_path, study):
    with chdir(built.folder), patch.dict(os.environ, built.environment):
        main(["export", study, str(tmp_path)])
    released = Released(built.warehouse / "reports" / f"{study}.html", tmp_path)
    assert small_differences(released) == []
    days = built.frame(f"from patients where study = '{study}' and is_training")
    for rows in released.tables("Days"):  # each distinct rate rests on the events of its intervals
        ends = [float(row[0].split()[-1].replace(",", "")) for row in rows]
        for cause, ended in (("event", days.outcome == 1), ("competing", days.has_competing_event)):
            if (column := {"event": 1, "competing": 2}[cause]) < len(rows[0]) and ended.any():
                counts = np.diff([0, *((days.days[ended] <= end).sum() for end in ends)])
                by_rate = pd.Series(counts).groupby([row[column] for row in rows]).sum()
                assert not by_rate[:-1].between(1, 10).any() or len(by_rate) == 1
    for model, estimate in built.rows(
        f"select model, estimate from leaderboard where study = '{study}'"
    ):
        rows = released.tables("Model", "Verdict")[0]
        [row] = (
            row
            for row in rows
            if re.sub(r"[“”]| \(.*", "", row[0]).lower() == model.replace("_", " ").lower()
        )
        assert row[2].startswith(f"{estimate:.3f}")
    paper, _ = sorted(tmp_path.glob("*.docx"))
    text = "\n".join(paragraph.text for paragraph in docx.Document(paper).paragraphs)
    assert "later patients" not in text and ("XGBoost" in text) == (study in WITH_TREES)
