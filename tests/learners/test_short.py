"""Short models, and the card of points."""

import re

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from nights import Nights
from projects import block
from pytest import approx
from scipy.special import expit

from wardhouse.learners.prediction.points import round_cuts
from wardhouse.stats.projection import Projection


def truth(frame):
    return (frame.x3 - 65) / 9 + (frame.x7 - 65) ** 2 / 200 + 1.2 * frame.d1 - 2


def with_gaps(n):
    frame, event = simulated(n, 1, truth, n_numbers=12, n_dummies=6)
    frame = frame.round()
    return frame.assign(
        x3=frame.x3.mask(frame.index % 12 == 0), x0=frame.x0.mask(frame.index % 9 == 0)
    ), event


@pytest.fixture(scope="module")
def short():
    frame, event = with_gaps(1200)
    analyses = {
        "prediction": {
            "max_predictors": 3,
            "models": ["points", "lasso", "additive", "boosted", "blend"],
        }
    }
    return Simulation(frame, event, analyses)


def test_no_model_needs_more_than_the_true_predictors_even_to_fill_a_gap(short):
    names = short["fitted_models"].model
    assert len(names) == 5
    for name in names:
        assert short.model(name).inputs() <= {"x3", "x7", "d1"}
    assert short.model("blend").inputs() == short.model("points").inputs() == {"x3", "x7", "d1"}
    concerns = short["model_checks"].query("status in ('caution', 'failed')")
    assert concerns[["model", "check_name", "variable"]].to_numpy().tolist() == [
        ["lasso", "linearity", "x7"]
    ]


def test_the_path_shows_what_each_predictor_buys(short):
    path = short["predictor_path"].set_index("n_predictors")
    assert (
        list(path.index) == [*range(1, 8), 18]
        and list(path.is_within_limit) == [True] * 3 + [False] * 5
    )
    assert set(path.variable[:3]) == {"x3", "x7", "d1"} and (path.share_of_folds[:3] == 1).all()
    assert path.estimate[1] + 0.04 < path.estimate[3] == approx(path.estimate[18], abs=0.02)
    areas = short.metric("auc").set_index("model").estimate
    assert (
        areas["additive"] == approx(path.estimate[3], abs=0.01)
        and areas["points"] > path.estimate[3] - 0.02
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_on_noise_both_are_at_chance(seed):
    frame, event = simulated(300, seed, lambda f: 0 * f.x0, n_numbers=40, n_dummies=10)
    study = Simulation(
        frame, event, {"prediction": {"max_predictors": 6, "models": ["points", "ridge"]}}
    )
    assert (study.metric("auc").ci_lower <= 0.5).all() and study["predictor_path"].ci_lower[
        5
    ] <= 0.5
    assert study["predictions"].risk.between(0.25, 0.75).mean() > 0.99


def points_by_hand(bands, value):
    """From the page's lines, such as `under 50` and `3`."""
    for band, points in bands:
        numbers = [float(number) for number in re.findall(r"-?[\d.]+", band)]
        if pd.isna(value) or isinstance(value, str) or not numbers:
            is_in = band in (["not known"] if pd.isna(value) else [value, "any value"])
        elif band.startswith("under"):
            is_in = value < numbers[0]
        else:
            is_in = numbers[0] <= value < [*numbers, np.inf][1]
        if is_in:
            return int(points)
    raise AssertionError(bands)


@pytest.mark.parametrize("is_timed", [False, True])
def test_a_total_from_the_page_gives_the_risk_in_scores(tmp_path, read, is_timed):
    frame, event = with_gaps(2600)
    rows = frame[["x0", "x3", "x7"]].assign(
        x7=frame.x7 / 10, kind=np.where(frame.d1, "urgent", "planned"), id=frame.index
    )
    rows["rare"] = np.where((rows.index % 200 == 3) & (rows.index < 2000), "porphyria", "none")
    random = np.random.default_rng(0)
    rows["result"] = np.where(
        event, "yes", np.where(is_timed & (random.random(2600) < 0.2), "died", "no")
    )
    rows["days"] = np.where(rows.result == "no", 100, random.uniform(1, 100, 2600))
    rows.loc[2300:, ["result", "days"]] = None
    outcome = {"column": "result", "event": ["yes"]} | (
        {"time": "days", "competing": ["died"], "within": 90} if is_timed else {}
    )
    predictors = dict.fromkeys(["x0", "x3", "x7"], "numeric") | {
        "kind": "categorical",
        "rare": "categorical",
    }
    predictors |= dict.fromkeys(["age", "weight", "sex"])
    study = block(
        outcome=outcome, predictors=predictors, analyses={"prediction": {"models": "points"}}
    )
    project = Nights(tmp_path, {"ward": study})
    project.write("seeds/ward.csv", rows)
    assert project.night() == {"ward": None}

    report = read(project.report("ward")).unfold()
    cells = report.each(
        "#card table",
        "[...element.tBodies[0].rows].map(row => [...row.cells].map(c => c.textContent))",
    )
    lines, name = {}, None
    for title, *band in cells[0]:
        lines.setdefault(name := title.lower() or name, []).append(band)
    risks = {
        int(total): risk
        for row in cells[1]
        for total, risk in zip(row[::2], row[1::2], strict=True)
        if total
    }
    scores = project.frame("from scores").astype({"patient_id": int}).set_index("patient_id")
    assert (
        len(scores) == 300
        and {"x3", "x7", "kind"} <= lines.keys()
        and rows.x3[scores.index].isna().any()
    )
    for patient, score in scores.iterrows():
        total = sum(points_by_hand(line, rows[name][patient]) for name, line in lines.items())
        assert (total, risks[total]) == (score.points, f"{score.risk:.1%}")
    assert (
        project.one(
            "select max(abs(a.risk - b.risk)) from ward.worklist as a join score_risks as b using (points)"
        )
        < 1e-12
    )
    assert project.one("select max(points) from score_cards") <= 9
    assert "predictor_path" in report.figures and report.faults() == []
    report.page.emulate_media(media="print")
    report.page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
    assert report.each("#card", "element.offsetHeight")[0] < 1000

    report.page.emulate_media(media="screen")
    patient, expected = rows.loc[2301], scores.risk[2301]
    assert report.calculate("points", patient.to_dict()) == approx([expected], abs=1e-6)
    given = f"x0 := {patient.x0}, x3 := {patient.x3}, x7 := {patient.x7}, kind := '{patient.kind}'"
    assert project.one(
        f"select ward.risk_points({given}{', horizon_days := 90' * is_timed})"
    ) == approx(expected)
    assert project.command("export", "ward", str(tmp_path / "out")).code == 0
    assert "porphyria" not in (tmp_path / "out/model.json").read_text()
    project.blocks["ward"] = study | {
        "analyses": {"existing": {"theirs": {"file": str(tmp_path / "out/model.json")}}}
    }
    assert project.night() == {"ward": None}
    again = (
        project.frame("from scores where model = 'theirs'")
        .astype({"patient_id": int})
        .set_index("patient_id")
    )
    pd.testing.assert_frame_equal(
        again[["risk", "points"]], scores[["risk", "points"]], check_like=True
    )


def test_a_feature_of_a_set_is_one_item_of_a_card():
    random = np.random.default_rng(0)
    has_code, is_measured, sodium = (
        random.random(1500) < 0.3,
        random.random(1500) < 0.7,
        random.normal(138, 5, 1500).round(),
    )
    columns = {
        "codes": [
            ["I50"] * bool(has) + [f"Z{k}" for k in random.integers(0, 30, 3)] for has in has_code
        ],
        "labs": [
            [("sodium", value)] * bool(done)
            for done, value in zip(is_measured, sodium, strict=True)
        ],
    }
    event = random.random(1500) < expit(
        1.3 * has_code + is_measured * (0.8 - (sodium - 138) / 5) - 2
    )

    class WithMaps(Simulation):
        @staticmethod
        def save(table, path):
            import pyarrow as pa
            import pyarrow.parquet as pq

            labs = pa.array(table.labs, pa.map_(pa.string(), pa.float64()))
            pq.write_table(pa.table(table.drop(columns="labs")).append_column("labs", labs), path)

    analyses = {"prediction": {"models": "points", "max_predictors": 2}}
    predictors = {"codes": "codes", "labs": "measures"}
    study = WithMaps(
        pd.DataFrame(index=range(1500)), event, analyses, columns=columns, predictors=predictors
    )
    card = dict(
        list(study["score_cards"].fillna({"low": -np.inf, "high": np.inf}).groupby("variable"))
    )
    code, test = card["codes[I50]"], card["labs[sodium]"]
    assert list(code.band) == ["none", "1 or more"] and test.band.iloc[-1] == "not measured"
    by_band = test.points.to_numpy()[
        np.where(is_measured, np.searchsorted(test.high[:-1], sodium, "right"), -1)
    ]
    totals = (
        study["predictions"]
        .query("validation == 'apparent'")
        .astype({"patient_id": int})
        .sort_values("patient_id")
    )
    assert list(totals.points) == list(by_band + code.points.to_numpy()[1 * has_code])


def test_a_users_model_named_points_keeps_its_name():
    frame, event = simulated(300, 1, lambda f: (f.x0 - 65) / 8)
    analyses = {
        "prediction": {"models": ["points", "ridge"]},
        "logit": {"models": {"points": "x0"}},
    }
    models = Simulation(frame, event, analyses)["fitted_models"].set_index("model")
    assert models.analysis.to_dict() == {"ridge": "prediction", "points": "logit"}
    assert "leaves out its `points`" in models.note["ridge"]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.floats(-1e4, 1e4), st.floats(1e-4, 1e4))
def test_cuts_are_round_and_spread_through_the_values(centre, spread):
    values = np.random.default_rng(0).normal(centre, spread, 500)
    cuts = round_cuts(values)
    shares = np.searchsorted(np.sort(values), cuts) / 500
    assert len(cuts) >= 17 and np.diff(shares).max() < 0.11 and (np.diff(cuts) > 0).all()
    grain = 10 ** np.floor(np.log10(spread) - 2)
    assert np.array(cuts) / grain == approx(np.round(np.array(cuts) / grain), abs=1e-3)


def test_optimised_points_are_the_best_of_all_and_beat_rounding():
    random = np.random.default_rng(3)
    x = 1.0 * (random.normal(size=(400, 1)) + 0.3 * random.normal(size=(400, 4)) > 0)
    ideal = np.array([0.4, 0.4, 0.45, 2])
    fit = Projection(x, x @ ideal, np.ones(400))
    fit.add([0, 1, 2, 3])
    weights, explained = fit.whole_numbers(
        ideal.round(), lambda tries: np.abs(tries).max(axis=1) <= 2
    )

    def share(points):
        return np.corrcoef(x @ points, x @ ideal)[0, 1] ** 2

    best = max(share(np.array(points)) for points in np.ndindex(3, 3, 3, 3) if any(points))
    assert share(weights) == approx(best) == explained / fit.spread and best > share(ideal.round())


def test_a_cards_instability_is_about_that_between_new_training_patients():
    frame, event = simulated(
        6000, 2, lambda f: 0.09 * (f.x0 - 65) + 0.06 * (f.x1 - 65) - 1, n_numbers=20
    )
    analyses = {"prediction": {"models": "points"}}
    analysis = Simulation(frame, event, analyses).analysis
    [learner], data = analysis.learners(), analysis.cohort.labelled
    scores = np.array(
        [learner.fit(data.take(slice(k, None, 10))).log_odds(data) for k in range(10)]
    )
    scores -= scores.mean(axis=1, keepdims=True)
    true_share = scores.var(axis=0, ddof=1).mean() / scores.var(axis=1).mean()
    check = Simulation(frame[:600], event[:600], analyses).check("sample_size")
    assert check.status == "passed" and true_share / 2 < check.observed < 2 * true_share


def test_a_rare_level_has_its_own_points():
    kind = np.where(
        np.arange(6000) % 150 == 0, "rare", np.where(np.arange(6000) % 2, "usual", "worse")
    )
    frame, event = simulated(
        6000, 1, lambda f: (f.x0 - 65) / 4 + 1.5 * (kind != "usual") - 1, n_dummies=0
    )
    card = Simulation(frame.assign(kind=kind), event, {"prediction": {"models": "points"}})[
        "score_cards"
    ]
    points = card.query("variable == 'kind'").set_index("band").points
    assert points["usual"] == 0 and points["rare"] > 0
