"""One build of many studies, good and bad, in a folder with an awkward name. All are simulated,
but for one that reads an example."""

import re
import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml
from browser import open_page
from cohorts import example
from projects import ROOT, Project, block, clinic
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

CLINIC = clinic(300)
ROWS = np.arange(300)
LEVELS = [
    "Crohn's",
    "A+",
    "A-",
    ">=65",
    "a:b",
    "{{ x }}",
    "<script>",
    "=1+1",
    "糖尿病",
    "None",
    "NA",
    "$5-$9",
]
ALL_THREE = {"logit": {}, "model_search": {}, "classifiers": {"select": False}}

# The classifier paper's Table 1: for each level, patients with and without the event.
TABLE_1 = {
    "education": ([(495, 274), (113, 45), (111, 62), (31, 10)], 0.1756),
    "blood_pressure": ([(352, 171), (398, 220)], 0.3033),
    "family_kidney_disease": ([(208, 85), (542, 306)], 0.0278),
    "cardiovascular_history": ([(337, 189), (413, 202)], 0.2736),
    "triglycerides": ([(487, 287), (148, 48), (115, 56)], 0.0037),
}


def changed(column, rows, value):
    return CLINIC.assign(**{column: CLINIC[column].astype(object).mask(rows, value)})


BAD = {
    "typo": (
        CLINIC,
        block(predictors={"age": {"type": "numeric", "rnage": [1, 2]}}),
        "study.predictors.age: unknown key `rnage`. Did you mean `range`?",
    ),
    "column_gone": (
        CLINIC.rename(columns={"weight": "weight_kg"}),
        block(),
        "needs the column `weight`, which the extract does not have. Did you mean `weight_kg`?",
    ),
    "gappy": (
        changed("weight", ROWS < 120, "NA"),
        block(),
        "weight is missing for 120 of 300 patients (40%; the limit is 20%)",
    ),
    "just_too_gappy": (
        changed("weight", ROWS < 61, ""),
        block(),
        "weight is missing for 61 of 300",
    ),
    "too_many_lost": (
        changed("result", ROWS < 91, ""),
        block(),
        "remove 91 of 300 eligible patients",
    ),
    "repeated": (changed("id", ROWS == 8, "MRN000002"), block(), "An id is repeated in rows 3, 9."),
    "no_id": (changed("id", ROWS == 4, " "), block(), "is empty in row 5."),
    "one_class": (
        CLINIC.assign(result="no"),
        block(),
        "Only 0 of the 300 patients to fit have the event",
    ),
    "nine_others": (
        CLINIC.assign(result=np.where(ROWS < 9, "no", "yes")),
        block(),
        "Only 9 of the 300 patients to fit are without",
    ),
    "stray_outcome": (
        changed("result", ROWS < 2, "SECRET"),
        block(),
        "outcome has a value that the study does not list in rows 1, 2.",
    ),
    "unreadable": (
        changed("age", ROWS % 40 == 1, ">89SECRET"),
        block(),
        "age is not a finite number in rows 2, 42, 82, 122, 162 and 3 more.",
    ),
    "infinite": (
        CLINIC,
        block(predictors={"ratio": {"type": "numeric", "expression": "1 / (age - age)"}}),
        "ratio is not a finite number",
    ),
    "undeclared": (
        changed("sex", ROWS == 0, "SECRET"),
        block(
            predictors={"sex": {"type": "categorical", "levels": ["male", "female"]}}, site="sex"
        ),
        "sex has a value that the study does not list in row 1.",
    ),
    "no_reference": (
        CLINIC,
        block(predictors={"sex": {"type": "categorical", "reference": "F"}}),
        "in the `reference` level of sex",
    ),
    "two_meanings": (
        CLINIC,
        block(outcome={"column": "result", "event": [True], "no_event": ["no", "yes"]}),
        "lists one code with two meanings",
    ),
    "free_text": (
        CLINIC,
        block(predictors={"note": {"type": "categorical", "column": "id"}}),
        "note has 300 levels",
    ),
    "nobody": (CLINIC, block(where="age > 200"), "None of the 300 rows passes `where`"),
    "negative_time": (
        CLINIC,
        block(
            outcome={"column": "result", "event": ["yes"], "time": "age - 32"},
            analyses={"time_to_event": {}},
        ),
        "The time is negative in rows",
    ),
    "short_follow_up": (
        CLINIC,
        block(
            outcome={"column": "result", "event": ["yes"], "time": "age / 100"},
            analyses={"logit": {}, "time_to_event": {}},
        ),
        "nobody was followed to day 30",
    ),
    "all_constant": (
        CLINIC.assign(age=1, weight=2, sex="F"),
        block(),
        "every predictor is constant",
    ),
    "ragged": (CLINIC.to_csv(index=False) + "SECRET,1", block(), "line 302 has 2 fields"),
    "header_only": (CLINIC[:0], block(), "its extract has no rows"),
    "own_suite": (
        CLINIC,
        block(),
        "age fails `expect_column_values_to_be_between` of expectations/own_suite.yml in",
    ),
    "wrong_suite": (
        CLINIC,
        block(),
        "is not an expectation. Did you mean `expect_column_values_to_be_unique`?",
    ),
}

# patient, admitted, discharged, died, planned; then what the macro must make of the stay.
STAYS = [
    ("twice", "01/03/2025", "05/03/2025", "", "no", "index returned 15"),
    ("twice", "01/03/2025", "05/03/2025", "", "no", "duplicate"),
    ("twice", "20/03/2025", "22/03/2025", "", "no", "latest censored 284"),
    ("overlap", "01/03/2025", "10/03/2025", "", "no", "overlap"),
    ("overlap", "05/03/2025", "12/03/2025", "", "no", "index latest censored 294"),
    ("overlap", "06/03/2025", "07/03/2025", "", "no", "overlap"),
    ("transfer", "01/03/2025", "05/03/2025", "", "no", "transfer"),
    ("transfer", "05/03/2025 14:00", "09/03/2025", "", "no", "index returned 1"),
    ("transfer", "10/03/2025", "", "", "no", "in_hospital"),
    ("backwards", "09/03/2025", "05/03/2025", "", "no", "invalid"),
    ("planned", "01/03/2025", "05/03/2025", "", "no", "index returned 27"),
    ("planned", "15/03/2025", "16/03/2025", "", "yes", "returned 16"),
    ("planned", "01/04/2025", "03/04/2025", "yes", "no", "death_in_hospital"),
    ("dies at home", "01/03/2025", "05/03/2025", "25/03/2025", "no", "index died 20"),
    ("dies at home", "01/06/2025", "05/06/2025", "", "no", "invalid"),
    ("dies in ward", "01/03/2025", "05/03/2025", "05/03/2025", "no", "death_in_hospital"),
    ("too late", "01/12/2025", "21/12/2025", "", "no", "index censored 10"),
    ("too late", "05/01/2026", "09/01/2026", "", "no", "in_hospital"),
]


def add_clean_and_its_variants(project):
    project.seed("clean", CLINIC, block(analyses=ALL_THREE))
    messy = CLINIC.sample(frac=1, random_state=0).assign(unused="x").iloc[:, ::-1]
    messy["sex"] = [[s, s, s.upper(), f" {s.title()} "][i % 4] for i, s in enumerate(messy.sex)]
    messy["age"] = messy.age.astype(float)
    text = "\ufeffExport;;;\r\n" + messy.rename(columns={"age": " AGE "}).to_csv(
        index=False, sep=";", decimal=","
    )
    project.seed(
        "messy", text, block(analyses=ALL_THREE, outcome={"column": "result", "event": [True]})
    )
    CLINIC.to_excel(project.folder / "workbook.xlsx", index=False, startrow=2)
    project.source("workbook", block(), path="workbook.xlsx")
    for part in (0, 1):
        CLINIC[part == ROWS % 2].to_parquet(project.folder / f"part{part}.parquet")
    project.source("parts", block(id=None), path="part*.parquet")
    project.write(
        "latin.txt", CLINIC[::-1].assign(unused="é x").to_csv(index=False).encode("cp1252")
    )
    project.source("latin", block(id=None), path="latin.txt")
    with duckdb.connect(project.folder / "ehr.duckdb") as ehr:
        ehr.from_df(CLINIC).create("attached")
    profile = yaml.safe_load((project.folder / "profiles.yml").read_text())
    profile["wardhouse"]["outputs"]["local"] |= {
        "threads": 3,
        "attach": [{"path": "ehr.duckdb", "read_only": True}],
    }
    project.write("profiles.yml", profile)
    table = {"name": "attached", "config": {"meta": {"study": block()}}}
    project.write(
        "models/ehr.yml",
        {"sources": [{"name": "ehr", "database": "ehr", "schema": "main", "tables": [table]}]},
    )
    project.studies.append("ehr.attached")
    project.seed("people", CLINIC.drop(columns="weight"), extract=True)
    project.write("weights.csv", CLINIC[["id", "weight"]].to_csv(index=False, sep=";", decimal=","))
    project.source("weights", None, path="weights.csv")
    joined = """select people.*, {{ wardhouse.number('weight') }} as weight
        from {{ ref('people') }} as people join {{ source('files', 'weights') }} using (id)"""
    project.model("joined", joined, block())


def add_features(project):
    accents = np.where(ROWS % 2, "é", "e\u0301")
    frame = CLINIC.assign(
        kind=np.array(LEVELS)[ROWS % 12],
        accent=accents,
        dose=np.where(ROWS % 3, "1", "1.0"),
        only="F",
    )
    frame.loc[:1, "sex"], frame.loc[:1, "result"] = "rare", "yes"
    frame["glucose"] = np.array(["99.9", "100", "126", "", "999"])[ROWS % 5]
    frame["id"] = ["007", "07", "7", "12_0034", *frame.id[4:]]
    frame["age"] = frame.age.astype(object).mask(ROWS == 20, ">89")
    frame["result"] = frame.result.mask(ROWS == 21, "unknown").mask(ROWS == 22, "")
    predictors = {
        "age": {"type": "numeric", "missing": [">89"]},
        "kind": {
            "type": "categorical",
            "levels": {level: level.replace("{{", "{{ '{{' }}") for level in LEVELS},
            "reference": "None",
        },
        "glucose": {
            "type": "categorical",
            "cuts": [100, 126],
            "labels": ["normal", "raised", "high"],
            "if_missing": "not tested",
            "range": [0, 500],
            "reference": "normal",
        },
        "ward": {
            "type": "categorical",
            "expression": "if(age % 2 = 0, '010', '8')",
            "missing": [9],
        },
    } | dict.fromkeys(["accent", "dose", "only"], "categorical")
    outcome = {
        "column": "result",
        "event": ["yes"],
        "no_event": ["no", None],
        "missing": ["unknown"],
    }
    project.seed(
        "text",
        frame,
        block(
            predictors=predictors, outcome=outcome, where="id <> 'MRN000299'", subgroups=["kind"]
        ),
    )

    project.seed(
        "imputed",
        changed("weight", ROWS < 60, ""),
        block(missing="impute", score={"where": "id in ('MRN000000', 'MRN000100')"}),
    )
    project.seed("visits", CLINIC.assign(person=ROWS // 3), block(patient="person"))
    project.seed(
        "later",
        CLINIC.assign(seen=np.where(ROWS < 200, "13/01/2024", "01/02/2025")),
        block(train_where="seen < date '2025-01-01'", score={"extract": "newcomers"}),
    )
    project.write(
        "seeds/newcomers.csv",
        "id,age,weight,sex\nusual,60,80,MALE\nunseen,60,80,other\nold,120,80,female\nblank,60,,male\nbad,SECRET,80,male\n",
    )

    heart = yaml.safe_load((ROOT / "seeds/angiography.yml").read_text())["seeds"][0]["config"][
        "meta"
    ]["study"]
    project.seed(
        "sites", example("angiography"), heart | {"where": "id <> '653'", "analyses": {"logit": {}}}
    )

    columns = {
        name: np.concatenate(
            [np.repeat(np.arange(len(counts)), np.array(counts)[:, k]) for k in (0, 1)]
        )
        for name, (counts, _) in TABLE_1.items()
    }
    paper = pd.DataFrame(columns).assign(result=["yes"] * 750 + ["no"] * 391)
    paper["triglycerides"] = np.array([149, 150, 200])[paper.triglycerides]
    predictors = dict.fromkeys(["age", "weight", "sex"]) | dict.fromkeys(TABLE_1, "categorical")
    predictors["triglycerides"] = {"type": "categorical", "cuts": [150, 200]}
    project.seed("table_1", paper, block(id=None, predictors=predictors))
    # A model of one yes/no predictor classes patients by it, which gives the paper's Table 3.
    table_3 = pd.DataFrame(
        {"test": np.repeat([1, 0, 1, 0], [206, 27, 82, 65]), "result": ["yes"] * 233 + ["no"] * 147}
    )
    project.seed(
        "table_3",
        table_3,
        block(
            id=None,
            threshold=0.5,
            predictors=dict.fromkeys(["age", "weight", "sex"]) | {"test": "categorical"},
        ),
    )


def add_admissions(project):
    random, simulated = np.random.default_rng(0), []
    for person in range(150):
        start, gap = pd.Timestamp("2024-01-15"), pd.Timedelta(days=3 + int(random.exponential(500)))
        for admitted in (start, start + gap):
            days = (day.strftime("%d/%m/%Y") for day in (admitted, admitted + pd.Timedelta(days=2)))
            simulated.append((f"MRN{person:06}", *days, "", "no", None))
    stays = pd.DataFrame(
        [*STAYS, *simulated],
        columns=["mrn", "admitted", "discharged", "death_date", "elective", "expected"],
    )
    stays = stays.assign(
        age=random.integers(40, 90, len(stays)), sex=random.choice(["female", "male"], len(stays))
    )
    project.seed("stays", stays.sample(frac=1, random_state=0), extract=True)
    page = (ROOT / "docs/rehospitalisation.md").read_text()
    project.write(
        "models/returns.sql",
        re.search(r"```sql\n(-- models/returns.sql.*?)```", page, re.DOTALL)[1],
    )
    project.write(
        "models/returns.yml",
        re.search(r"```yaml\n(# models/returns.yml.*?)```", page, re.DOTALL)[1],
    )
    project.studies.append("returns")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.new(
        tmp_path_factory.mktemp("studies") / "Dr O'Neil [2025] ward=3",
        TZ="Asia/Kolkata",
        LC_ALL="C",
    )
    for add in (add_clean_and_its_variants, add_features, add_admissions):
        add(project)
    for name, (data, study, _) in BAD.items():
        project.seed(name, data, study)
    between = {
        "type": "expect_column_values_to_be_between",
        "kwargs": {"column": "age", "max_value": 80},
    }
    project.write("expectations/own_suite.yml", {"expectations": [between]})
    project.write("expectations/clean.yml", {"expectations": [between | {"severity": "warning"}]})
    project.write(
        "expectations/wrong_suite.yml",
        {"expectations": [{"type": "expect_column_values_to_be_uniqe"}]},
    )
    project.write("seeds/lookup.csv", "code,n\n007,1\n")
    project.result = project.build()
    assert "PASS=" in project.result.output and "ERROR=1 SKIP=0" in project.result.output, (
        project.result.output
    )
    return project


@pytest.mark.parametrize("study", BAD)
def test_bad_input_gets_one_message_and_publishes_nothing(built, study):
    message = built.result.message_for(study)
    assert message.startswith(f"{study}: ") and BAD[study][2] in message
    assert message.endswith(f"(seeds/{study}.yml).")
    assert built.one(f"select status, run_id, reason from studies where study = '{study}'") == (
        "failed",
        None,
        message.partition(": ")[2],
    )
    for mart in ("patients", "fitted_models", "baseline_characteristics"):
        assert built.one(f"select count(*) from {mart} where study = '{study}'") == 0


def test_the_build_fails_without_a_traceback_or_a_value_and_the_others_publish(built):
    assert built.result.code == 1
    assert {
        study for (study,) in built.rows("select study from studies where status = 'failed'")
    } == set(BAD)
    told = [
        built.result.output,
        (built.folder / "logs/dbt.log").read_text(),
        *(p.read_text() for p in built.warehouse.glob("reports/*")),
    ]
    for text in told:
        assert "Traceback" not in text and "SECRET" not in text and "could not be drawn" not in text
    # Ids that the user wrote into a study block are logged with it, but reach no report.
    assert not any("MRN0" in re.sub(r'"data:.*?"', "", text) for text in [told[0], *told[2:]])
    assert set(re.findall(r"MRN\d+", told[1])) == {"MRN000299", "MRN000000", "MRN000100"}


def test_an_analyst_can_query_the_failed_check_and_the_values(built):
    failed = (
        "select variable, observed, threshold, is_published from quality_checks where status = "
        "'failed'"
    )
    assert built.one(
        f"{failed} and study = 'gappy' and expectation = 'few_values_are_missing'"
    ) == ("weight", 0.4, 0.2, False)
    assert built.one(f"{failed} and study = 'column_gone'")[0] == "weight"
    assert built.one(
        "select source_row, value from rejected_values where study = 'undeclared'"
    ) == (1, "SECRET")
    assert built.one("select min(n_remaining) from attrition where study = 'gappy'") == 180


def test_warnings_do_not_stop_a_study(built):
    warned = built.rows(
        "select study, expectation from quality_checks where status = 'warning' and "
        "is_published order by all"
    )
    assert warned == [
        ("clean", "expect_column_values_to_be_between"),
        ("text", "listed_codes_occur"),
        ("visits", "rows_are_independent"),
    ]
    assert "ward has no eligible value that matches `9` in `missing`" in built.result.output


@pytest.mark.parametrize(
    "study", ["clean", "messy", "workbook", "parts", "latin", "attached", "joined"]
)
def test_every_way_in_gives_statsmodels_estimates(built, study):
    theirs = smf.logit("y ~ age + weight + sex", CLINIC.assign(y=1 * (CLINIC.result == "yes"))).fit(
        disp=False, tol=1e-12
    )
    ours = dict(
        built.rows(
            f"select term, estimate from coefficients where study = '{study}' and model = 'main'"
        )
    )
    assert ours == approx(
        dict(theirs.params.rename({"Intercept": "intercept", "sex[T.male]": "sex[male]"})), abs=1e-9
    )


@pytest.mark.parametrize(
    ("a", "b", "marts"),
    [
        (
            "clean",
            "messy",
            ["predictions", "performance", "search_steps", "variable_importance", "fitted_models"],
        ),
        ("parts", "latin", ["performance"]),  # these have no id to order by
    ],
)
def test_row_order_and_format_change_no_fold_choice_or_figure(built, a, b, marts):
    for mart in marts:
        frames = [
            built.frame(
                f"select * exclude (study) from {mart} where study = '{study}' order by all"
            )
            for study in (a, b)
        ]
        pd.testing.assert_frame_equal(*frames, rtol=0, atol=1e-9)


def test_other_seeds_load_as_dbt_loads_them(built):
    assert built.private("from lookup").to_numpy().tolist() == [[7, 1]]


def test_text_stays_text(built):
    terms = built.frame("from terms where study = 'text'").set_index("term")
    assert set(terms.query("variable == 'kind' and is_kept").level) == set(LEVELS) - {"None"}
    assert dict(terms.reason.dropna()) == {
        "sex[rare]": "too few patients",
        "accent[é]": "constant",
        "dose[1]": "constant",
        "only[F]": "constant",
    }
    assert built.one(
        "select list(patient_id order by source_row)[:4] from patients where study = 'text'"
    ) == ["007", "07", "7", "12_0034"]
    for level in LEVELS:
        quoted = level.replace("'", "''")
        assert (
            0
            < built.one(
                "select text.risk_main(age := 60, weight := 80, sex := 'rare', kind := "
                f"'{quoted}', glucose := 'high', ward := '010')"
            )
            < 1
        )
    html = (built.warehouse / "reports/text.html").read_text()
    assert "&lt;script&gt;" in html and "<script" not in html
    # `kind` is a subgroup too. A level's size there would undo a hidden cell of Table 1.
    assert not re.search(
        r'<td class="">\d+</td><td class="hidden">', html[html.index("by group") :]
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_level_named_script_shows_as_text(built):
    page = open_page(built.warehouse / "reports/text.html")
    assert all(level in page.text for level in LEVELS)
    assert {"z_scores", "forest", "correlations"} <= set(page.figures) and page.console == []


def test_bands_blanks_and_missing_codes(built):
    glucose = built.rows(
        "select level, missing_reason from patient_values where study = 'text' and variable = "
        "'glucose' order by source_row limit 5"
    )
    assert glucose == [
        ("normal", None),
        ("raised", None),
        ("high", None),
        ("not tested", None),
        (None, "out_of_range"),
    ]
    outcomes = built.rows(
        "select outcome is null, exclusion_reason from patients where study = 'text' and "
        "source_row between 21 and 23 order by source_row"
    )
    assert outcomes == [(False, "age missing"), (True, "outcome missing"), (False, None)]


def test_imputation_keeps_everyone_and_pools(built):
    assert built.one("select n_patients, note from fitted_models where study = 'imputed'") == (
        300,
        "Pooled over 20 imputations.",
    )
    errors = dict(
        built.rows(
            "select study, std_error from coefficients where model = 'main' and term = 'weight'"
        )
    )
    assert errors["imputed"] > errors["clean"]
    scores = built.rows(
        "select risk is not null, has_missing_value, was_in_training from scores where study "
        "= 'imputed' order by patient_id"
    )
    assert scores == [(True, True, True), (True, False, True)]


def test_a_persons_rows_stay_in_one_fold(built):
    folds = built.frame("from predictions where study = 'visits' and is_headline")
    assert (folds.groupby(folds.patient_id.str[3:].astype(int) // 3).fold.nunique() == 1).all()
    assert (
        built.one(
            "select count(*) from performance where study = 'visits' and validation = 'leave_one_out'"
        )
        == 0
    )


def test_later_patients_are_the_headline_and_new_ones_are_scored_or_told_why_not(built):
    frame = CLINIC.assign(y=1 * (CLINIC.result == "yes"))
    theirs = smf.logit("y ~ age + weight + sex", frame[:200]).fit(disp=False, tol=1e-12)
    later = built.frame(
        "from predictions where study = 'later' and is_headline order by patient_id"
    )
    assert set(later.validation) == {"later"} and list(later.risk) == approx(
        list(theirs.predict(frame[200:])), abs=1e-9
    )
    scores = built.frame("from scores where study = 'later'").set_index("patient_id")
    expected = theirs.predict(
        pd.DataFrame({"age": [60, 60, 120], "weight": 80, "sex": ["male", "female", "female"]})
    )
    assert list(scores.risk[["usual", "unseen", "old"]]) == approx(list(expected), abs=1e-9)
    assert dict(scores.reason.dropna()) == {
        "blank": "weight is missing",
        "bad": "age is not a number",
    }
    assert (
        list(scores.query("has_unseen_level").index),
        list(scores.query("is_out_of_range").index),
    ) == (["unseen"], ["old"])
    assert scores.main_terms["old"].startswith("age raises") and scores.main_terms[
        "usual"
    ].startswith("sex[male] raises")


def test_a_site_where_all_have_the_event_has_no_auc(built):
    swiss = (
        "select n_patients, n_events, estimate, note from group_performance where level = "
        "'Switzerland' and metric = 'auc'"
    )
    assert built.one(swiss) == (45, 45, None, "No pair of patients differs in outcome.")


def test_the_classifier_papers_table_1(built):
    ours = dict(
        built.rows(
            "select distinct variable, p_value from baseline_characteristics where study = "
            "'table_1' and test = 'chi_square'"
        )
    )
    assert ours == approx({name: p for name, (_, p) in TABLE_1.items()}, abs=5e-5)


def test_the_classifier_papers_table_3_and_its_net_benefit(built):
    own = "study = 'table_3' and is_headline"
    assert built.one(f"select columns('^n_') from confusion_counts where {own}") == (
        206,
        27,
        82,
        65,
    )
    ours = built.frame(f"from performance where {own}").set_index("metric")
    printed = {
        "sensitivity": 0.884,
        "specificity": 0.442,
        "ppv": 0.715,
        "npv": 0.707,
        "accuracy": 0.713,
    }
    assert dict(ours.estimate[list(printed)]) == approx(printed, abs=5e-4)
    assert list(ours.loc["npv", ["ci_lower", "ci_upper"]]) == approx(
        proportion_confint(65, 92, method="wilson")
    )
    # At a threshold of 0.4 a false positive costs 2/3 of a true one.
    benefit = built.one(
        f"select net_benefit, net_benefit_treat_all from decision_curves where {own} and "
        "threshold = 0.4"
    )
    assert benefit == approx(((206 - 82 * 2 / 3) / 380, (233 - 147 * 2 / 3) / 380))


def test_each_kind_of_stay_follows_its_rule(built):
    flags = [
        "invalid",
        "duplicate",
        "transfer",
        "overlap",
        "death_in_hospital",
        "in_hospital",
        "index_stay",
        "latest_stay",
    ]
    words = ", ".join(f"if(is_{flag}, '{flag.removesuffix('_stay')}', null)" for flag in flags)
    found = built.private(
        f"select mrn, admitted, concat_ws(' ', {words}, return_outcome, return_days) from "
        "returns where expected <> ''"
    )
    ours = sorted((mrn, admitted[:10], told) for mrn, admitted, told in found.to_numpy())
    assert ours == sorted(
        (mrn, pd.to_datetime(admitted[:10], dayfirst=True).strftime("%Y-%m-%d"), told)
        for mrn, admitted, *_, told in STAYS
    )


def test_those_rules_are_counted_and_each_latest_stay_is_scored(built):
    removed = dict(built.rows("select reason, n_removed from attrition where study = 'returns'"))
    counts = [
        removed[f"not is_{flag} is false"]
        for flag in ("invalid", "duplicate", "transfer", "overlap", "death_in_hospital")
    ]
    assert counts == [2, 1, 1, 2, 2]
    latest = set(built.private("select stay_id from returns where is_latest_stay").stay_id)
    scores = built.frame("from scores where study = 'returns' and is_selected")
    assert (
        set(scores.patient_id) == latest
        and len(scores) == 3 * len(latest)
        and scores.risk.between(0, 1).all()
    )
