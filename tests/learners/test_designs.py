"""Surveys, late entry and pooled sites. The figures are R's, from tests/reference/designs.R."""

import json

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation, example, simulated
from dag import ROOT
from nights import Nights
from projects import block, clinic
from pytest import approx
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from wardhouse.errors import StudyError
from wardhouse.spec.study import Study
from wardhouse.stats import censoring, random_effects

R = json.loads((ROOT / "tests/reference/designs.json").read_text())
DESIGNS = {
    "weights": {},
    "strata": {"strata": "stratum"},
    "clusters": {"strata": "stratum", "cluster": "psu"},
}
LOGIT = {"logit": {}}


def survey(design):
    people = example("hypertension")
    frame = pd.DataFrame(
        {"age": people.RIDAGEYR * 1.0, "female": people.RIAGENDR - 1, "bmi": people.BMXBMI}
    )
    columns = {"w": 1 + people.SEQN % 7 * people.RIDAGEYR / 20, "pressure": people.BPXSY1}
    columns |= {"stratum": people.SEQN % 5, "psu": people.SEQN // 5 % 4}
    settings = {"where": ["age >= 18", "not (stratum = 1 and psu = 2)", "pressure is not null"]}
    settings["predictors"] = {
        "age": "numeric",
        "female": {"type": "categorical", "reference": "0"},
        "bmi": "numeric",
    }
    sampling = {"weight": "w"} | DESIGNS[design]
    return Simulation(
        frame, people.BPXSY1 >= 140, LOGIT, columns=columns, sampling=sampling, **settings
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_a_domain_of_a_survey_equals_svyglm(design):
    study, expected = survey(design), R["surveys"][design]
    ours = study.coefficients("main")
    for column in ("estimate", "std_error", "ci_lower"):
        assert list(ours[column]) == approx(expected[column], rel=1e-6)
    assert list(ours.p_value) == approx(expected["p_value"], rel=1e-4)
    assert study.selected.threshold == approx(expected["prevalence"])


def test_its_tables_and_curves_are_weighted_its_counts_are_not_and_a_fold_keeps_its_clusters():
    study, expected = survey("clusters"), R["surveys"]["clusters"]
    cases = study.published("baseline_characteristics").query("outcome_group == 'event'")
    bmi, female = cases.query("variable == 'bmi'").squeeze(), cases.query("level == '1'").squeeze()
    assert (bmi["mean"], bmi.sd, female.share) == approx(
        [expected[k] for k in ("mean_bmi", "sd_bmi", "share_female")]
    )
    assert bmi.n_patients == study.selected.n_events and cases.p_value.isna().all()
    tested = study["predictions"].query("validation == 'apparent'")
    area = roc_auc_score(tested.observed, tested.risk, sample_weight=tested.weight)
    curve = study.published("roc_points").query("validation == 'apparent'").sort_values("threshold")
    assert study.metric("auc", "apparent").estimate == approx(area)
    assert np.trapezoid(curve.sensitivity, curve.specificity) == approx(area)
    folds = study["predictions"].query("validation == 'cross_validation'")
    cluster = example("hypertension").SEQN[folds.patient_id.astype(int)].to_numpy() % 20
    assert folds.groupby(cluster).fold.nunique().eq(1).all() and folds.fold.nunique() == 10


FRAME, EVENT = simulated(500, 1, lambda f: (f.x0 - 65) / 8 + f.d0 - 1)


@pytest.mark.parametrize("analyses", [LOGIT, {"prediction": {"models": ["points", "ridge"]}}])
def test_weights_of_1_change_no_estimate_or_metric(analyses):
    plain, weighted = (
        Simulation(FRAME, EVENT, analyses, **keys) for keys in ({}, {"sampling": {"weight": 1}})
    )
    assert list(weighted["coefficients"].estimate) == approx(list(plain["coefficients"].estimate))
    for mart in ("performance", "baseline_characteristics"):
        a, b = (study.published(mart).select_dtypes("number") for study in (plain, weighted))
        shared = a.columns.difference(["total_weight", "n_off_median"])
        pd.testing.assert_frame_equal(a[shared], b[shared])


def test_whole_weights_give_the_estimates_of_repeated_rows():
    times = 1 + np.arange(len(FRAME)) % 4
    weighted = Simulation(FRAME, EVENT, LOGIT, columns={"w": times}, sampling={"weight": "w"})
    repeated = Simulation(
        FRAME.loc[FRAME.index.repeat(times)].reset_index(drop=True), EVENT.repeat(times), LOGIT
    )
    assert list(weighted["coefficients"].estimate) == approx(
        list(repeated["coefficients"].estimate), rel=1e-8
    )


@pytest.fixture(scope="module")
def late():
    stays = example("heart_failure_survival").query("hospdead == 0 and `d.time` > slos")
    entry = np.choose(stays.sno % 3, [0, stays.slos, stays["d.time"] // 2])
    frame = stays[["age", "num.co"]].astype(float).set_axis(["age", "n"], axis=1)
    models = ["cox", "log_rate", "piecewise_rate", "linear_rate"]
    analyses = {"time_to_event": {"models": models, "penalty": 0, "horizons": [30, 365]}}
    outcome = {"column": "y", "event": ["1"], "time": "days", "entry": "entry"}
    return Simulation(
        frame,
        stays.death,
        analyses,
        columns={"days": stays["d.time"], "entry": entry},
        outcome=outcome,
    )


def test_fits_with_late_entry_equal_survival(late):
    expected, cox = R["late_entry"], late.coefficients("cox")
    assert [*cox.estimate, *cox.std_error] == approx(
        expected["estimate"] + expected["std_error"], rel=1e-6
    )
    for model in ("log_rate", "piecewise_rate"):
        assert list(late.coefficients(model).estimate[1:]) == approx(expected[model], rel=1e-6)
    trends = late["term_tests"].query("test == 'proportional_hazards'")
    assert list(trends.statistic) == approx(expected["proportional"], rel=1e-6)
    assert late.model("cox").predict(pd.DataFrame({"age": [70.0], "n": [2.0]}))[0] == approx(
        expected["risk"]
    )


def test_curves_and_metrics_with_late_entry_equal_survival(late):
    expected = R["late_entry"]
    curve = late["cumulative_incidence"].query(
        "model == 'cox' and risk_group == 'all' and days in (30, 365)"
    )
    assert (
        list(curve.incidence) == approx(expected["incidence"])
        and list(curve.n_at_risk) == expected["n_at_risk"]
    )
    ranking = late.metric("concordance", "apparent").set_index("model").loc["cox"]
    assert ranking.estimate == approx(expected["concordance"])
    assert (ranking.ci_upper - ranking.estimate) / 1.959964 == approx(
        expected["concordance_error"], rel=1e-4
    )
    data = late.cohort.labelled
    seen, weight = censoring.at_horizon(
        data.days, data.event, data.competing, 365, entry=data.entry
    )
    assert np.average(seen == 1, weights=weight) == approx(expected["incidence"][1])


def truncated(n, earliest=0):
    """Exponential times. The sick enter later, and are seen only if they live so long."""
    random = np.random.default_rng(2)
    x = random.normal(size=n)
    days, entry = (
        random.exponential(300 * np.exp(-0.7 * x)),
        earliest + random.uniform(0, 300, n) * (random.random(n) < expit(x)),
    )
    is_seen = days > entry + 1
    columns = {"days": days[is_seen].clip(max=700), "entry": entry[is_seen]}
    outcome = {"column": "y", "event": ["1"], "time": "days", "entry": "entry", "within": 180}
    analyses = {"prediction": {"models": ["points", "ridge"]}}
    return Simulation(
        pd.DataFrame({"x": x[is_seen]}),
        days[is_seen] < 700,
        analyses,
        columns=columns,
        outcome=outcome,
    )


def test_a_tuned_model_finds_the_true_risk_despite_late_entry():
    study, x = truncated(8000), np.array([-1.0, 0, 1])
    risks = study.model("ridge").predict(pd.DataFrame({"x": x}))[:, 0]
    assert risks == approx(1 - np.exp(-0.6 * np.exp(0.7 * x)), abs=0.025)
    assert study["model_checks"].query("model == 'ridge' and status in ('caution', 'failed')").empty


def test_risks_from_a_time_when_nobody_was_observed_fail():
    assert truncated(2000, earliest=60).statuses("late_entry") == {"": "failed"}


@pytest.mark.parametrize("case", R["sites"])
def test_pooling_equals_metafor(case):
    assert random_effects.pool(np.array(case["yi"]), np.array(case["vi"])) == approx(
        case["expected"], abs=1e-7
    )


@pytest.mark.parametrize("n_sites", [4, 6])
def test_five_sites_or_more_are_pooled(n_sites):
    site = np.arange(3000) % n_sites
    frame, event = simulated(3000, 3, lambda f: (f.x0 - 65) / 10 + 0.3 * site - 1)
    study = Simulation(frame, event, LOGIT, columns={"site": site}, site="site")
    pooled = study["pooled_sites"].set_index("metric")
    assert len(pooled) == 3 * (n_sites >= 5)
    if n_sites >= 5:
        sites = study["group_performance"].query("metric == 'auc'")
        errors = (
            (sites.ci_upper - sites.estimate) / 1.959964 / (sites.estimate * (1 - sites.estimate))
        )
        expected = random_effects.pool(logit(sites.estimate.to_numpy()), errors.to_numpy() ** 2)
        assert pooled.new_site_lower["auc"] == approx(expit(expected.new_site_lower))
        shift = pooled.loc["calibration_in_the_large"]
        assert shift.new_site_lower < -0.75 and shift.new_site_upper > 0.75 and shift.n_sites == 6


SURVEY = {"sampling": {"weight": "w", "strata": "stratum", "cluster": "psu"}}
LATE = {"outcome": {"column": "result", "event": ["yes"], "time": "days", "entry": "entry"}}
LATE |= {"analyses": {"prediction": {"models": "ridge"}}}


def test_each_bad_design_is_counted_and_named_with_its_remedy(tmp_path):
    faults = {
        "weights": (
            SURVEY,
            "w",
            ["-1", "", "inf", "heavy"],
            "not a finite number for 4 patients: .*`where`",
        ),
        "lone": (SURVEY, "stratum", ["7"], "1 of the strata have only one cluster.*Merge"),
        "unplaced": (SURVEY, "psu", ["", ""], "empty for 2 patients"),
        "late": (
            LATE,
            "entry",
            ["100", "101", "", "-3"],
            "end of follow-up for 4 patients: .*`where`",
        ),
        "weightless": (SURVEY, "w", ["0", "5.397605346934028e-79"], None),
    }
    project = Nights(tmp_path, {name: block(**keys) for name, (keys, *_) in faults.items()})
    for name, (_, column, values, _) in faults.items():
        rows = clinic(400, 1).assign(
            w=2, stratum=lambda f: f.index % 2, psu=lambda f: f.index % 6, days=100, entry=0
        )
        rows = rows.astype(object)
        rows.loc[: len(values) - 1, column] = values
        project.write(f"seeds/{name}.csv", rows)
    messages = project.night()
    for name, (*_, expected) in faults.items():
        assert (
            pd.Series([messages[name]]).str.contains(expected).all()
            if expected
            else not messages[name]
        ), messages
    assert project.one("select n_removed from attrition where reason = 'sampling weight is 0'") == 2


@pytest.mark.parametrize(
    ("keys", "analysis", "message"),
    [
        (SURVEY, "model_search", "cannot allow for `sampling`"),
        (SURVEY, "classifiers", "cannot allow for `sampling`"),
        (SURVEY | LATE, "time_to_event", "cannot allow for `sampling`"),
        *(
            (LATE, name, "cannot allow for `outcome.entry`")
            for name in ("logit", "model_search", "classifiers")
        ),
        ({"sampling": {"strata": "s"}}, "logit", "need `weight`"),
        (
            {"sampling": {"weight": "w", "prevalence": 0.1}},
            "logit",
            "`weight` for a survey, or `prevalence`",
        ),
    ],
)
def test_an_analysis_that_cannot_honour_a_design_refuses_it(keys, analysis, message):
    with pytest.raises(StudyError, match=message):
        Study.of({"study": block(**keys | {"analyses": {analysis: {}}})})


def test_a_site_that_is_one_cluster_is_judged_by_its_own_patients():
    frame, event = simulated(3000, 4, lambda f: (f.x0 - 65) / 10 - 1)
    keys = {"columns": {"site": np.arange(3000) % 12}, "site": "site"}
    plain = Simulation(frame, event, LOGIT, **keys)
    drawn = Simulation(frame, event, LOGIT, sampling={"weight": 1, "cluster": "site"}, **keys)
    assert list(drawn["group_performance"].ci_lower) == approx(
        list(plain["group_performance"].ci_lower), abs=1e-3
    )
    assert drawn.statuses("site_calibration") == {"site": "passed"}
