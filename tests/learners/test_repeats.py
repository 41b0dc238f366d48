"""People with several rows. A copy of a row adds nothing, which gives every interval's right value."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import Simulation, simulated
from pytest import approx

from wardhouse.stats import refitting

LOGIT = {"logit": {}}
RATES = {"time_to_event": {"models": ["piecewise_rate", "linear_rate"], "penalty": 0}}


@pytest.fixture(scope="module")
def people():
    frame, y = simulated(500, 0, lambda f: (f.x0 - 65) / 10 + f.d0 / 2, 2, 1)
    days = np.random.default_rng(0).exponential(300, 500).round() + 1
    return frame.assign(y=y, person=frame.index, days=days)


def study_of(people, n_copies, analyses, **settings):
    table = people.loc[people.index.repeat(n_copies)].reset_index(drop=True)
    columns = {name: table[name] for name in ("person", "days")}
    settings = {"patient": "person"} | settings
    return Simulation(table[["x0", "x1", "d0"]], table.y, analyses, columns=columns, **settings)


def test_coefficients_have_statsmodels_clustered_errors(people):
    table = people.assign(person=people.index // 5)
    ours = study_of(table, 1, LOGIT).coefficients("main")
    design = sm.add_constant(table[["x0", "x1", "d0"]].astype(float))
    options = {"groups": table.person, "use_correction": False}
    theirs = sm.Logit(table.y, design).fit(disp=False, cov_type="cluster", cov_kwds=options)
    assert list(ours.std_error) == approx(list(theirs.bse * np.sqrt(100 / 99)), rel=1e-6)


@pytest.mark.parametrize(
    ("analyses", "settings"),
    [
        (LOGIT, {}),
        (LOGIT, {"missing": "impute"}),
        (RATES, {}),
        ({"model_search": {"alpha": 0.2}}, {}),
        ({"classifiers": {}}, {}),
    ],
    ids=["logit", "imputed", "rates", "search", "classifiers"],
)
def test_three_copies_of_each_row_tell_no_more_than_one(people, analyses, settings):
    people = people[:200] if "classifiers" in analyses else people
    if settings:
        people = people.assign(x1=people.x1.mask(people.index < 20))
    once, thrice = (study_of(people, n, analyses, **settings) for n in (1, 3))
    for mart, keys, condition in [
        ("coefficients", ["model", "term"], "std_error > 0"),
        ("performance", ["model", "metric", "horizon_days"], "is_headline and model != 'svm'"),
    ]:
        a, b = (
            study[mart].query(condition).set_index(keys).eval("ci_upper - ci_lower").dropna()
            for study in (once, thrice)
        )
        assert len(a) > 1 and (b / a).between(0.75, 1.45).all(), b / a


def test_so_too_under_separation_and_in_the_tables_that_sql_makes(people):
    people = people.assign(d0=1 * (~people.y & (people.index < 40)))
    once, thrice = (study_of(people, n, LOGIT) for n in (1, 3))
    assert thrice.selected.method == "firth"
    assert thrice.coefficients("main").std_error["x0"] == approx(
        once.coefficients("main").std_error["x0"], rel=0.05
    )
    tenths = "select ci_upper - ci_lower as width from tonight_calibration_curves where n_patients > 0 and is_headline"
    a, b = (
        study.dag.build("tonight_calibration_curves").frame(tenths).width.mean()
        for study in (once, thrice)
    )
    assert b == approx(a, rel=0.05)
    a, b = (
        study.dag.build("tonight_baseline_characteristics")
        .frame("from tonight_baseline_characteristics")
        .p_value
        for study in (once, thrice)
    )
    assert len(a) == len(b) > 0 and a.notna().all() and b.isna().all()


@pytest.mark.parametrize(
    ("name", "values", "is_noticed"),
    [
        ("Patient No", np.arange(600) // 2, True),
        ("k", np.arange(600) // 3, True),  # the predictors stay the same with it
        ("mrn", np.arange(600), False),
        ("doctor_id", np.arange(600) % 97, False),
        ("ward", np.arange(600) // 100, False),
    ],
)
def test_a_column_that_repeats_like_a_persons_id_is_noticed(people, name, values, is_noticed):
    table = people.loc[np.arange(600) // 3].reset_index(drop=True)
    study = Simulation(table[["x0", "x1", "d0"]], table.y, LOGIT, columns={name: values})
    assert study.statuses("independent_rows") == ({name: "failed"} if is_noticed else {})


def test_repeats_that_where_removes_are_not_noticed(people):
    columns = {"mrn": people.index // 2, "visit": people.index % 2}
    study = Simulation(people[["x0"]], people.y, LOGIT, columns=columns, where="visit = 0")
    assert study.statuses("independent_rows") == {}


def test_the_noise_share_on_a_worked_example():
    # Two folds score two patients 1 and 3 either side of a shift: a mean of 2, and an error of 1.
    scores = np.array([[-1.0, 1], [7, 13]])
    assert refitting.noise_share(scores) == approx(1 / 4)
    assert refitting.widening(np.array([[-1.0, 1], [1, -1]])) == approx(np.sqrt(2))


def test_a_cross_validated_interval_is_delongs_widened_for_refitting():
    study = Simulation(*simulated(200, 3, lambda f: 0 * f.x0, 10, 0), LOGIT)
    held_out = study["predictions"].query("is_headline")
    parts = []
    for _, fold in held_out.groupby("fold"):
        cases, controls = (fold.risk[fold.observed == k].to_numpy() for k in (1, 0))
        parts.append(pd.DataFrame(1.0 * (cases[:, None] > controls)))
    variance = sum(
        (wins.size / sum(p.size for p in parts)) ** 2
        * (wins.mean(axis=1).var() / wins.shape[0] + wins.mean(axis=0).var() / wins.shape[1])
        for wins in parts
    )
    ours = study.metric("auc")
    assert (ours.ci_upper - ours.estimate) / 1.96 == approx(np.sqrt(2 * variance), rel=0.15)
