"""`codes` and `measures`, from SQL to the solver and on to scores."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import Simulation
from dag import Dag
from pytest import approx
from scipy import sparse
from scipy.special import expit
from sets import SETS, patients, save
from sklearn.linear_model import LogisticRegression

from wardhouse.errors import StudyError
from wardhouse.spec.study import Study
from wardhouse.stats import solvers
from wardhouse.stats.likelihoods import Piecewise, YesNo


class WithSets(Simulation):
    save = staticmethod(save)


NEW = [
    {"age": 70.0, "dx": {"C0": 2.0, "never seen": 1.0}, "labs": {"sodium": 128.0, "lactate": 0.0}},
    {"age": 70.0, "dx": {}, "labs": {}},
    {"age": 70.0, "dx": {"C0": 900.0}, "labs": {"sodium": 180.0}},
    {"age": 70.0, "dx": None, "labs": {}},
]


@pytest.fixture(scope="module")
def study():
    frame, event = patients()
    frame.loc[0, "dx"]['rare\'s "{{ x }}"'] = 1.0
    return WithSets(frame, event, {"logit": {}, "prediction": {}}, predictors=SETS, to_score=NEW)


def test_the_filter_keeps_what_enough_patients_have_and_terms_records_the_rest(study):
    frame, _ = patients()
    terms = study.dag.build("tonight_terms").frame("from tonight_terms").set_index("term")
    for code in ("C0", "C39"):
        assert terms.n_patients[f"dx[{code}]"] == sum(code in codes for codes in frame.dx)
    assert terms.reason['dx[rare\'s "{{ x }}"]'] == "too few patients"
    assert terms.centre["labs[sodium]"] == 138 and terms.is_kept["labs[lactate] measured"]


def test_a_logit_of_sets_is_statsmodels_on_columns_made_by_hand_and_on_design_sets(study):
    frame, event = patients()
    counts, labs = (pd.DataFrame(list(frame[name])) for name in ("dx", "labs"))
    by_hand = pd.concat(
        [
            frame.age,
            counts.fillna(0).rename(columns="dx[{}]".format),
            (labs - labs.median()).fillna(0).rename(columns="labs[{}]".format),
            labs.notna().rename(columns="labs[{}] measured".format),
        ],
        axis=1,
    ).astype(float)
    theirs = sm.Logit(event, by_hand.assign(intercept=1)).fit(disp=0)
    ours = study.coefficients("main")
    assert ours.estimate.to_dict() == approx(theirs.params.to_dict(), abs=1e-6)
    assert ours.std_error.to_dict() == approx(theirs.bse.to_dict(), abs=1e-6)

    long = study.dag.build("int_design_sets").frame('from "int_design_sets: test"')
    wide = long.pivot(index="patient_id", columns="term", values="value").rename(index=int)
    assert wide.reindex(frame.index).fillna(0).to_numpy() == approx(
        by_hand[wide.columns].to_numpy()
    )


def test_every_learner_finds_the_truth_and_no_patient_is_dropped(study):
    assert set(study["fitted_models"].n_patients) == {1500}
    areas = study["performance"].query("is_headline and metric == 'auc'").estimate
    assert len(areas) == 6 and areas.min() > 0.65
    lasso = study.coefficients("lasso").estimate
    assert lasso[["dx[C0]", "labs[lactate] measured"]].min() > 0.5 and lasso["labs[sodium]"] < -0.1
    curve = study["effect_curves"].query("model == 'additive' and variable == 'labs[sodium]'")
    assert curve.risk.iloc[0] > 2 * curve.risk.iloc[-1]


@pytest.mark.parametrize("name", ["main", "lasso", "ridge", "additive", "boosted"])
def test_scores_the_stored_model_and_its_macro_agree(study, name):
    study.scores()
    scores = study.dag.frame(
        f"from wardhouse_work.scores where model = '{name}' order by patient_id"
    )
    assert list(scores.risk[:3]) == approx(study.model(name).predict(pd.DataFrame(NEW[:3]))[:, 0])
    assert scores.risk[0] > 3 * scores.risk[1] and 0 < scores.risk[2] < 0.999
    assert np.isnan(scores.risk[3]) and scores.reason[3] == "dx is missing"
    if name != "boosted":
        connection = duckdb.connect().execute("create schema test")
        connection.execute(study["stored_models"].set_index("model").macro_sql[name])
        query = f"""select test.risk_{name}(age := age, dx := dx, labs := labs)
            from '{study.folder.name}/extract.parquet' where y is null order by id"""
        assert connection.sql(query).df().iloc[:, 0].to_numpy() == approx(scores.risk, nan_ok=True)


def test_contributions_name_features_with_their_values(study):
    study.scores()
    parts = study.dag.frame("from wardhouse_work.score_contributions where model = 'main'")
    contributions = parts.query("patient_id == 'new 0'").set_index("variable")
    assert contributions.contribution["dx[C0]"] == approx(
        2 * study.coefficients("main").estimate["dx[C0]"]
    )
    assert contributions.number[["dx[C0]", "labs[sodium]", "labs[lactate]"]].tolist() == [2, 128, 0]
    words = study.dag.frame(
        "from wardhouse_work.scores where model = 'main' order by patient_id"
    ).main_terms
    assert "labs[sodium] 128 raises" in words[0] and "labs[sodium] not measured" in words[1]


@pytest.mark.parametrize(
    ("columns", "predictor"),
    [
        ({"x": ["250.1; 250.10", "v45|010", "", "250.1,250.1"]}, {}),
        (
            {"x": ["['250.1', '250.10']", '{"V45",010}', "?", "250.1, 250.1, none"]},
            {"missing": ["None"]},
        ),
        ({"x": [["250.1", "250.10"], ["V45", "010", None], None, ["250.1"] * 2]}, {}),
        (
            {"a": ["250.1", "V45", "", "250.1"], "b": ["250.10", "010", "?", "250.1"]},
            {"expression": "[a, b]"},
        ),
    ],
)
def test_codes_come_from_a_multi_select_field_a_list_or_columns(columns, predictor):
    predictors = {"x": {"type": "codes"} | predictor}
    study = Simulation(pd.DataFrame(columns), [1, 0, 0, 1], {"logit": {}}, predictors=predictors)
    members = study.dag.build("int_members").connection.sql('from "int_members: test" order by all')
    expected = [(1, "250.1", 1), (1, "250.10", 1), (2, "010", 1), (2, "V45", 1), (4, "250.1", 2)]
    assert members.select("source_row, feature, value").fetchall() == expected


def test_one_feature_in_an_expression_and_a_misspelt_one():
    frame, event = patients(300)

    def fitted(key):
        predictors = {
            "sodium": {"type": "numeric", "expression": f"labs['{key}']", "if_missing": 138}
        }
        return WithSets(frame, event, {"logit": {}}, predictors=predictors).coefficients("main")

    sodium = pd.Series([labs.get("sodium", 138) for labs in frame.labs])
    theirs = sm.Logit(event, sm.add_constant(sodium)).fit(disp=0).params
    assert list(fitted("sodium").estimate) == approx(list(theirs))
    with pytest.raises(
        StudyError, match=r"feature `sodum` of `labs`, which no row has. Did you mean `sodium`"
    ):
        fitted("sodum")


def test_thousands_of_levels_stay_sparse_and_other_learners_name_those_that_take_them():
    random = np.random.default_rng(0)
    codes = pd.Series(np.concatenate([random.integers(0, 3000, 7000), [0] * 1000])).map(
        "D{}".format
    )
    event = random.random(8000) < np.where(codes == "D0", 0.6, 0.2)
    settings = {"predictors": {"x": "codes"}, "min_frequency": 0}
    study = Simulation(codes.to_frame("x"), event, {"prediction": {"models": "lasso"}}, **settings)
    assert study.cohort.labelled.n_bytes < 20 * 8000
    assert study.coefficients("lasso").estimate["x[D0]"] == approx(np.log(1.5 / 0.25), abs=0.25)
    with pytest.raises(StudyError, match=r"at most 2,500 terms.*`lasso`, `ridge` and `boosted`"):
        Simulation(codes.to_frame("x"), event, {"logit": {}}, **settings)["fitted_models"]
    with pytest.raises(StudyError, match=r"`classifiers` cannot take a set.*Use `prediction`"):
        Study.parse(study.block | {"analyses": {"classifiers": {}}}, "study")


def test_a_timed_outcome_with_imputed_scalars():
    frame, event = patients(500, 8)
    frame.loc[::10, "age"] = np.nan
    days = np.random.default_rng(1).uniform(1, 100, 500)
    analyses = {
        "prediction": {"models": ["ridge", "additive"]},
        "time_to_event": {"models": "log_rate"},
    }
    study = WithSets(
        frame,
        event,
        analyses,
        predictors=SETS,
        columns={"days": days},
        missing="impute",
        to_score=NEW,
    )
    assert set(study["fitted_models"].n_patients) == {500}
    assert study.coefficients("log_rate").estimate["dx[C0]"] > 0.2
    assert set(study.scores().reason.dropna().items()) == {("new 3", "dx is missing")}


@pytest.mark.parametrize("is_timed", [False, True])
def test_sparse_solvers_agree_with_dense_ones_and_scikit_learn(is_timed):
    random = np.random.default_rng(0)
    x = sparse.csr_array(random.poisson(np.linspace(0.01, 0.4, 60), (2000, 60)).astype(float))
    event = random.random(2000) < expit(x[:, 50:].sum(axis=1) * 0.4 - 2)
    likelihood = Piecewise(event, random.uniform(1, 90, 2000), [30]) if is_timed else YesNo(event)
    for path in (solvers.lasso_path, solvers.ridge_path):
        [ours], [dense] = path(x, likelihood, [8.0]), path(x.toarray(), likelihood, [8.0])
        assert ours.is_converged and ours.weights == approx(dense.weights, abs=2e-3)
    state = likelihood.at(x @ ours.weights)
    assert state.information(x) == approx(state.information(x.toarray()))
    if not is_timed:
        theirs = LogisticRegression(C=1 / 8, l1_ratio=1, solver="saga", tol=1e-7, max_iter=2000)
        [ours] = solvers.lasso_path(x, likelihood, [8.0])
        assert ours.weights == approx(theirs.fit(x.toarray(), event).coef_[0], abs=2e-3)


def test_a_logit_leaves_out_a_total_that_is_the_sum_of_the_codes():
    frame, event = patients(400, 4)
    totalled = frame.assign(dx=[codes | {"(all) 30d": sum(codes.values())} for codes in frame.dx])
    plain, with_total = (
        WithSets(rows, event, {"logit": {}}, predictors=SETS) for rows in (frame, totalled)
    )
    assert with_total.coefficients("main").estimate.to_dict() == approx(
        plain.coefficients("main").estimate.to_dict()
    )


@pytest.mark.parametrize(
    ("labs", "message"),
    [([{}] * 30, "labs[sodium] is in no row"), ([{"(all) 3d": 1.0}], "labs has another window")],
)
def test_an_extract_to_score_must_look_back_as_the_study_does(tmp_path, labs, message):
    frame, event = patients(200, 4)
    save(frame.assign(y=event), tmp_path / "main.parquet")
    save(frame[: len(labs)].assign(labs=labs), tmp_path / "new.parquet")
    block = {
        "outcome": {"expression": "y"},
        "predictors": SETS,
        "analyses": {"logit": {}},
        "score": {"extract": "new"},
    }
    main_meta, new = (
        {"extract": {"path": str(tmp_path / f"{name}.parquet")}} for name in ("main", "new")
    )
    dag = Dag(
        {"test": main_meta | {"study": block}}, tmp_path, has_gate=False, score_metas={"test": new}
    )
    assert message in dag.build("int_set_terms").problems["test"]
