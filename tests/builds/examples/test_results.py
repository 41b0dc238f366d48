"""The examples' results, held to R 4.2 (glm, pROC, e1071, survival, brglm2) and other libraries."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cohorts import example
from pytest import approx
from scipy.stats import ttest_ind

HEART = "study = 'angiography'"
RETURNS = "study = 'rehospitalisation'"


def estimates(built, study, model):
    query = f"from coefficients where study = '{study}' and model = '{model}'"
    return built.frame(query).set_index("term")


def performance(built, study, model, validation, metric="auc"):
    where = f"(study, model, validation, metric) = {(study, model, validation, metric)}"
    return built.one(f"select estimate, ci_lower, ci_upper from performance where {where}")


def test_counts(built):
    assert built.rows(
        "select study, n_patients, n_events from studies where study <> 'hospital' order by all"
    ) == [
        ("angiography", 766, 391),
        ("heart_failure_survival", 1300, 757),
        ("hypertension", 4833, 1028),
        ("rehospitalisation", 741, 507),
        ("varices", 129, 17),
    ]
    remaining = built.one(
        "select list(n_remaining order by step) from attrition where study = 'hypertension'"
    )
    assert (remaining[0], remaining[2], remaining[-1]) == (8366, 5533, 4833)
    assert built.one(f"select count(*) from patients where {RETURNS} and has_competing_event") == 17
    assert built.one(f"select sum(days) from patients where {RETURNS}") == approx(
        182_828.22 + 196_676.75, abs=0.01
    )


@pytest.mark.parametrize(
    ("model", "log_likelihood", "auc", "terms", "errors"),
    [
        (
            "size_and_sex",
            -2065.7457,
            0.7842085,
            {
                "intercept": -3.6722985,
                "height": -0.0114030,
                "weight": 0.0072667,
                "age": 0.0654972,
                "sex[female]": 0.0515135,
            },
            {"intercept": 1.0133053, "height": 0.0059401},
        ),
        ("size", -2065.8570, 0.7842556, {"height": -0.0133020}, {"height": 0.0043703}),
        (
            "interaction",
            -2019.7832,
            0.7964228,
            {
                "age": 0.0556752,
                "sex[female]": -1.7234611,
                "ethnicity[black]": 0.8072116,
                "bmi": 0.0175942,
                "age:sex[female]": 0.0300574,
            },
            {"sex[female]": 0.3394708, "age:sex[female]": 0.0054493},
        ),
    ],
)
def test_hypertension_models(built, model, log_likelihood, auc, terms, errors):
    ours = estimates(built, "hypertension", model)
    assert dict(ours.estimate[list(terms)]) == approx(terms, abs=1e-7)
    assert dict(ours.std_error[list(errors)]) == approx(errors, abs=1e-7)
    assert ours.ratio["age"] == approx(np.exp(10 * ours.estimate["age"]))
    assert built.one(f"select log_likelihood from fitted_models where model = '{model}'") == approx(
        log_likelihood, abs=1e-4
    )
    assert performance(built, "hypertension", model, "apparent")[0] == approx(auc, abs=1e-7)


def test_hypertension_leave_one_out_and_correlation(built):
    left_out = built, "hypertension", "interaction", "leave_one_out"
    assert performance(*left_out) == approx((0.7940241, 0.7803302, 0.8077180), abs=1e-7)
    assert performance(*left_out, "auc_trapezoid")[0] == approx(0.7940447, abs=1e-7)
    roc = built.frame(
        "from roc_points where model = 'interaction' and validation = 'leave_one_out' order "
        "by threshold"
    )
    assert np.trapezoid(roc.sensitivity, roc.specificity) == approx(0.7940241, abs=1e-7)
    assert built.one(
        "select correlation from correlations where (term_a, term_b) = ('bmi', 'weight')"
    ) == approx(0.8926224, abs=1e-7)


def test_scores_and_the_macro_are_statsmodels_risks(built):
    people = (
        example("hypertension")
        .query("RIDAGEYR >= 18")
        .dropna(subset=["BMXBMI", "BMXWT", "BMXHT"])
        .set_index("SEQN")
    )
    known = people.dropna(subset="BPXSY1").eval("y = 1 * (BPXSY1 >= 140)")
    theirs = smf.logit("y ~ RIDAGEYR * C(RIAGENDR) + C(RIDRETH1) + BMXBMI", known).fit(
        disp=False, tol=1e-12
    )
    ours = built.frame(
        """select patient_id, risk, hypertension.risk_interaction(
            age := age::double, sex := sex, ethnicity := ethnicity, bmi := bmi::double) as by_macro
        from scores join (
            pivot (from patient_values where study = 'hypertension') on variable
            using any_value(coalesce(level, number::varchar)) group by study, patient_id
        ) using (study, patient_id) where model = 'interaction'"""
    )
    assert len(ours) == 634 and ours.risk.isna().equals(ours.by_macro.isna())
    ours = ours.dropna()
    expected = theirs.predict(people.loc[ours.patient_id.astype(int)]).to_numpy()
    assert ours.risk.to_numpy() == approx(
        expected, abs=1e-9
    ) and ours.by_macro.to_numpy() == approx(expected, abs=1e-9)


@pytest.mark.parametrize("model", ["log_rate", "piecewise_rate", "linear_rate"])
def test_a_rates_macro_is_its_fitted_model(built, model):
    gap = built.one(
        f"""select max(abs(risk - rehospitalisation.risk_{model}(treatment := level, horizon_days := horizon_days)))
        from predictions join patient_values using (study, patient_id)
        where {RETURNS} and model = '{model}' and validation = 'apparent'"""
    )
    assert gap < 1e-9


def test_angiography_classifiers(built):
    assert built.one("select log_likelihood from fitted_models where model = 'logistic'") == approx(
        -316.19882, abs=1e-5
    )
    assert performance(built, "angiography", "logistic", "apparent") == approx(
        (0.8933265, 0.8710043, 0.9156487), abs=1e-7
    )
    assert performance(built, "angiography", "naive_bayes", "apparent")[0] == approx(
        0.88653, abs=1e-4
    )
    assert performance(built, "angiography", "svm", "apparent")[0] == approx(0.90788, abs=1e-4)
    paired = built.one(
        "select z, p_value from model_comparisons where validation = 'apparent' "
        "and (model_a, model_b) = ('logistic', 'naive_bayes')"
    )
    assert paired == approx((1.81, 0.07), abs=0.005)
    sites = dict(
        built.rows(
            "select level, estimate from group_performance where validation = 'by_site' and "
            "model = 'logistic' and metric = 'auc'"
        )
    )
    del sites["Switzerland"]  # one of its 46 has no disease; test_studies.py drops that one
    assert sites == approx(
        {"Cleveland": 0.8569047, "Hungary": 0.8773803, "VA Long Beach": 0.7397215}, abs=1e-7
    )


def test_baseline_numbers_are_pandas_and_scipys(built):
    ids = built.frame(
        f"select patient_id::integer as id from patients where {HEART} and is_training"
    )
    heart = example("angiography").merge(ids)
    cases, others = heart.thalch[heart.num > 0], heart.thalch[heart.num == 0]
    ours = built.one(
        "select mean, sd, lower_quartile, median, upper_quartile, mean_z_score, p_value "
        "from baseline_characteristics where variable = 'thalch' and outcome_group = 'event'"
    )
    z = (cases.mean() - heart.thalch.mean()) / heart.thalch.std()
    welch = ttest_ind(cases, others, equal_var=False).pvalue
    assert ours == approx(
        (cases.mean(), cases.std(), *cases.quantile([0.25, 0.5, 0.75]), z, welch), rel=1e-9, abs=0
    )
    dropped = example("angiography").query("id not in @ids.id")
    assert built.one(
        f"select dropped_value from dropped_patients where {HEART} and variable = 'age'"
    ) == approx(dropped.age.mean())
    assert built.one(
        f"select n_blank, n_missing_code from missing_values where {HEART} and variable = 'trestbps'"
    ) == (59, 1)


def test_rehospitalisation(built):
    log, linear = (
        estimates(built, "rehospitalisation", model) for model in ("log_rate", "linear_rate")
    )
    assert log[["estimate", "std_error"]].to_numpy().ravel() == approx(
        [-6.5365725, 0.0614295, -0.1638066, 0.0889147], abs=1e-7
    )
    assert list(linear.estimate.cumsum()) == approx([265 / 182_828.22, 242 / 196_676.75], rel=1e-6)
    assert estimates(built, "rehospitalisation", "piecewise_rate").estimate.iloc[1] == approx(
        -0.152762, abs=1e-6
    )
    likelihoods = dict(
        built.rows(
            f"select model, log_likelihood from fitted_models where {RETURNS} and model <> 'cox'"
        )
    )
    assert likelihoods == approx(
        {"log_rate": -3860.6834, "linear_rate": -3860.6834, "piecewise_rate": -3851.4869}, abs=1e-4
    )
    assert built.one(
        f"select statistic, df from hazard_tests where {RETURNS} and is_verdict"
    ) == approx((18.393, 3), abs=1e-3)
    of_log_rate = f"{RETURNS} and model = 'log_rate'"
    curve = (
        f"select list(incidence order by days) from cumulative_incidence where {of_log_rate} and "
        "risk_group = 'all' and predicted_risk > 0"
    )
    weighted = (
        f"select weighted_avg(observed, weight) from predictions where {of_log_rate} and is_headline group "
        "by horizon_days order by 1"
    )
    for ours in (built.one(curve), np.ravel(built.rows(weighted))):
        assert ours == approx([0.0472468, 0.1446168, 0.4252540], abs=1e-7)


def test_varices_by_firth(built):
    ours = estimates(built, "varices", "main")
    assert list(ours.estimate[["age", "bilirubin", "albumin"]]) == approx(
        [-0.0327170, 0.4999086, -0.5534407], abs=1e-6
    )
    assert ours[["ci_lower", "ci_upper"]].notna().all(axis=None)
    assert list(ours.index[ours.p_value.isna()]) == ["intercept"]
    assert built.one(
        "select method, -2 * log_likelihood from fitted_models where model = 'main'"
    ) == ("firth", approx(46.24216, abs=1e-5))


def test_the_search_decides_by_the_sql_layers_products(built):
    names = list(
        built.frame("select distinct variable from patient_values where study = 'varices'").variable
    )
    liver = example("varices").dropna(subset=[*names, "varices"])
    ours = built.one(
        "select correlation from correlations where (term_a, term_b) = ('bilirubin', "
        "'bilirubin:albumin')"
    )
    assert ours == approx(liver.bilirubin.corr(liver.bilirubin * liver.albumin))
    steps = built.frame(
        """select statistic, correlation from search_steps as steps left join correlations as pairs
        on steps.study = pairs.study and list_sort([term, rival_term]) = list_sort([term_a, term_b])
        where rule like 'case%'"""
    )
    assert len(steps) > 20 and steps.statistic.equals(steps.correlation)
    assert built.rows("select study, count(*) from search_models group by all order by all") == [
        ("angiography", 32),
        ("varices", 12),
    ]


def test_the_simulated_hospital_recovers_its_truth_and_beats_lace(built):
    of_hospital = "study = 'hospital'"
    assert built.one(f"select count(*) from terms where {of_hospital} and is_kept") > 300
    truth = built.private(
        "select mrn || ' ' || admitted::date as patient_id, true_rate from main_wardhouse.hospital_truth"
    )
    held_out = built.frame(
        f"""select patient_id, risk from predictions semi join service using (study, model)
        where {of_hospital} and is_headline and horizon_days = 30"""
    ).merge(truth)
    true_risk = 1 - np.exp(-30 * held_out.true_rate)
    assert held_out.risk.corr(true_risk, "spearman") > 0.85
    assert held_out.risk.mean() == approx(true_risk.mean(), rel=0.25)
    largest = built.one(
        f"select list(term) from factor_weights where {of_hospital} and model = 'log_rate' and rank <= 10"
    )
    assert all(name in " ".join(largest) for name in ("sodium", "haemoglobin", "warfarin", "A41.9"))
    assert "better than lace" in built.one(
        f"select conclusion from model_comparisons where {of_hospital} and is_against_existing"
    )
    assert (
        built.one(
            f"select count(risk) from scores where {of_hospital} and is_in_service and horizon_days = 30"
        )
        >= 5
    )


def test_verdicts(built):
    verdicts = built.frame("select study, verdict from fitted_models").set_index("study").verdict
    assert verdicts["varices"].str.contains("too small to rely on").all()
    assert (verdicts["hypertension"] == "use with caution").all()
    assert built.rows(
        "select distinct model, validation from performance where is_headline and validation <> 'cross_validation' "
        "order by all"
    ) == [("four_signs", "external"), ("lace", "external")]


def test_half_missing_laboratory_values_are_imputed_and_marked(built):
    support = example("heart_failure_survival").query("hospdead == 0")
    of_albumin = "study = 'heart_failure_survival' and variable = 'albumin'"
    marked = (
        "select count(*) from patient_values join imputed_values using (study, patient_id, "
        f"variable) where {of_albumin} and is_imputed"
    )
    assert built.one(marked) == support.alb.isna().sum() > 500
    pair = built.one(
        "select correlation from correlations where (term_a, term_b) = ('albumin', 'glucose')"
    )
    assert pair == approx(support.alb.corr(support.glucose))


def test_net_benefit_is_its_definition(built):
    of_headline = "model = 'interaction' and is_headline"
    patients = built.frame(f"from predictions where {of_headline}")
    treated = patients.observed[patients.risk >= 0.3]
    ours = built.one(
        f"select net_benefit from decision_curves where {of_headline} and threshold = 0.3"
    )
    assert ours == approx((treated.sum() - (1 - treated).sum() * 3 / 7) / len(patients))


@pytest.mark.parametrize("model", ["size", "size_and_sex", "interaction"])
def test_statsmodels_on_the_design_gives_the_published_coefficients(built, model):
    design, ours = (
        built.frame("select * from hypertension.design"),
        estimates(built, "hypertension", model),
    )
    theirs = sm.Logit(design.outcome, design.assign(intercept=1.0)[ours.index]).fit(
        disp=False, tol=1e-12
    )
    assert list(ours.estimate) == approx(list(theirs.params), abs=1e-9)
    assert list(ours.std_error) == approx(list(theirs.bse), abs=1e-9)
