"""Solving for a hidden count from a page's text and paths, the Word files and the model file.

Each way of solving is first shown to work where nothing is hidden. Under the usual limit it must
find nothing, or the same whatever the count was.
"""

import json

import numpy as np
import pandas as pd
import pytest
from leaving import Released, exact, small_differences
from nights import WithMaps
from sets import save

N, SECRETS = 900, (3, 8)
TIMED = {"column": "returned", "event": ["yes"], "time": "days"}
COMMON = {"id": "id", "min_frequency": 0.001}
BLOCKS = {
    "early": {
        "outcome": TIMED,
        "predictors": {"age": "numeric", "height": "numeric", "weight": "numeric"},
        "analyses": {
            "time_to_event": {"models": "piecewise_rate", "penalty": 0, "horizons": [30, 365]}
        },
        "serve": {"model": "piecewise_rate", "horizon": 30},
    },
    "level": {
        "outcome": {"column": "returned", "event": ["yes"]},
        "predictors": {"age": "numeric", "unit": "categorical"},
        "analyses": {"logit": {}},
        "subgroups": ["unit"],
    },
    "gaps": {
        "outcome": {"column": "returned", "event": ["yes"]},
        "predictors": {"age": "numeric", "height": "numeric", "dose": "numeric"},
        "analyses": {"logit": {"models": {"main": "age + height"}}},
        "missing": "impute",
    },
    "code": {
        "outcome": {"column": "returned", "event": ["yes"]},
        "predictors": {"age": "numeric", "dx": "codes"},
        "analyses": {"prediction": {"models": "boosted"}},
    },
}


def patients(secret):
    """So many return by day 30, have the code R, are the events of the west unit, and lack only a weight."""
    random = np.random.default_rng(0)
    age = random.normal(65, 10, N).round()
    has_returned = random.random(N) < 1 / (1 + np.exp(3.5 - age / 20))
    events, others = np.flatnonzero(has_returned), np.flatnonzero(~has_returned)
    days = np.where(has_returned, random.integers(40, 365, N), 400)
    days[events[:14]] = [20] * secret + [31] * (14 - secret)
    unit = np.where(np.isin(range(N), [*events[20 : 20 + secret], *others[:60]]), "west", "east")
    kept = pd.DataFrame({"age": age, "days": days, "unit": unit})
    kept["returned"] = np.where(has_returned, "yes", "no")
    kept["height"], kept["weight"] = (
        random.normal(170, 9, N).round(),
        random.normal(80, 9, N).round(),
    )
    kept["dose"] = 5.0 * kept.index.isin([*events[:secret], *others[:40]])
    kept["dx"] = [
        {"C": 1.0} | ({"R": 1.0} if k < secret else {}) if k % 3 or k < 10 else {} for k in range(N)
    ]
    return kept


def with_gaps(kept, secret):
    lacking = kept[:60].assign(height=np.nan, weight=kept.weight.mask(kept.index >= secret))
    return pd.concat([kept, lacking], ignore_index=True)


def release(folder, secret, limit):
    blocks = {name: block | COMMON | {"min_cell_count": limit} for name, block in BLOCKS.items()}
    project = WithMaps(folder, blocks, has_gate=False)
    for name in blocks:
        table = with_gaps(patients(secret), secret) if name == "early" else patients(secret)
        if name == "gaps":
            table["age"] = table.age.mask(table.index < secret)
        save(table.assign(id=table.index.astype(str)), folder / f"{name}.parquet")
    assert not any(project.night().values())
    released = {}
    for name in blocks:
        said = project.command("export", name, name).output
        released[name] = Released(project.report(name), folder / name)
        released[name].said = said
    released["level"].curve = project.frame(
        "from decision_curves where study = 'level' and is_headline"
    )
    return released


@pytest.fixture(scope="module")
def unguarded(tmp_path_factory):
    return release(tmp_path_factory.mktemp("open"), SECRETS[0], 1)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    return [release(tmp_path_factory.mktemp("guarded"), secret, 11) for secret in SECRETS]


def by_the_baseline_rate(released):
    """The first interval's rate, times the patients' days in it."""
    early, rates = released["early"], []
    for terms, baselines in zip(early.tables("Term"), early.tables("Days"), strict=True):
        rates.append(
            float(baselines[0][1]) * np.exp(float(terms[-1][-1]))
        )  # of the typical example
    means = {"age": 65, "height": 170, "weight": 80}
    for [score] in (calculator["scores"] for calculator in early.calculators):
        typical = sum(
            part["weight"] * means[part["factors"][0]["input"]] for part in score["parts"]
        )
        rates.append(score["baselines"][0] * np.exp(typical))
    if early.model:
        rate = early.model["model"]["event"]
        rates.append(np.exp(rate["baselines"][0] + np.dot(rate["weights"], list(means.values()))))
    return [30 * N * rate for rate in rates]


def by_the_table_of_risks(released):
    cells = (cell for rows in released["early"].tables("By") for cell in rows[0][2:4])
    return [float(cell[:-1]) * N / 100 for cell in cells if cell[:-1].replace(".", "").isdigit()]


def by_the_risk_curve(released):
    return [np.interp(29, *lines[-1]) * N / 100 for lines in released["early"].lines("incidence")]


def by_the_flow(released):
    return small_differences(released["early"])


def by_the_odds_ratio(released):
    """The unit's patients without the event are given, or all but."""
    level, odds = released["level"], []
    for rows in level.tables("Predictor", "Odds ratio (95% interval)"):
        odds += [float(row[1].split()[0]) for row in rows if "west" in row[0]]
    for rows in level.tables("Term"):
        odds += [np.exp(float(row[1])) for row in rows if "west" in row[0]]
    odds += [
        np.exp(calculator["scores"][0]["parts"][-1]["weight"]) for calculator in level.calculators
    ]
    odds += [np.exp(level.model["model"]["weights"][-1])] if level.model else []
    others = patients(0).query("unit == 'east'").returned == "yes"
    return [60 * ratio * others.mean() / (1 - others.mean()) for ratio in odds]


def by_the_subgroups_predicted_risk(released):
    tables = released["level"].tables("Group", "Patients")
    cells = [row[3] for rows in tables for row in rows if row[0].strip() == "west"]
    return [
        60 * float(cell[:-1]) / (100 - float(cell[:-1])) for cell in cells if cell.endswith("%")
    ]


def by_a_flags_mean_and_sd(released):
    """Whatever its one value is, the share who have it is the mean squared over the mean square."""
    n_events = (patients(0).returned == "yes").sum()
    header = ("Predictor", f"Event (n = {n_events})")
    cells = [
        row[1] for rows in released["gaps"].tables(*header) for row in rows if row[0] == "Dose"
    ]
    moments = (map(float, cell.strip(")").split(" (")) for cell in cells if cell != "hidden")
    return [n_events * mean**2 / (mean**2 + sd**2) for mean, sd in moments]


def by_the_codes_share(released):
    file = released["code"].model
    features = (variable["feature"] for variable in file["model"]["encoder"]["variables"])
    return [
        feature[3] * file["provenance"]["n_patients"]
        for feature in features
        if feature and feature[1] == "R"
    ]


WAYS = [
    by_the_baseline_rate,
    by_the_table_of_risks,
    by_the_risk_curve,
    by_the_flow,
    by_the_odds_ratio,
    by_the_subgroups_predicted_risk,
    by_a_flags_mean_and_sd,
    by_the_codes_share,
]


@pytest.mark.parametrize("solve", WAYS)
def test_what_solves_for_a_count_without_a_limit_finds_nothing_under_one(unguarded, guarded, solve):
    assert {round(count) for count in solve(unguarded)} == {SECRETS[0]}
    few, more = map(solve, guarded)
    assert few == pytest.approx(more, abs=0.01)


def test_what_is_withheld_says_why_and_a_rare_code_withholds_nothing(guarded):
    early, level, _, code = guarded[0].values()
    assert (
        "calculator is withheld, as one of its baseline rates rests on under 11 events"
        in early.page
    )
    assert "formula is withheld, as the effect of a level of unit rests on under 11" in level.page
    assert "withheld, as the effect of a level of unit" in level.said and not (
        early.model or level.model
    )
    assert [row[0] for row in level.tables("Predictor", "Odds ratio (95% interval)")[0]] == [
        "Age, per 1 unit"
    ]
    assert code.model and "withheld" not in code.page


def test_no_range_at_a_later_horizon_starts_from_what_came_between(guarded):
    """With the events by day 365 given elsewhere, that start would leave those by day 30."""
    few, more = (released["early"].tables("By") for released in guarded)
    assert few == more and few[0][1][2] == f"{(patients(0).returned == 'yes').mean():.0%}"
    assert exact(guarded[0]["early"].tables("Rule")[0], 1) == {"Height missing": 60}


def test_a_decision_curve_is_drawn_only_where_its_events_are_given_anyway(unguarded, guarded):
    def events(released):
        """Treating all at a threshold t gives p - (1 - p) t / (1 - t)."""
        curves = (lines[1] for lines in released["early"].lines("decision"))
        return {round(N * (y[0] / 100 * (1 - x[0] / 100) + x[0] / 100)) for x, y in curves}

    n_events = (patients(0).returned == "yes").sum()
    assert events(unguarded) == events(guarded[0]) == events(guarded[1]) == {n_events}


def test_no_step_of_a_decision_curve_is_a_patient_crossing_its_threshold(unguarded, guarded):
    def share_solved(released):
        """Of its points, those that are the exact sums of true and false positives."""
        [(x, y), *_], *_ = released["level"].lines("decision")
        odds = (x / (100 - x))[(x > 30) & (x < 60)]
        benefit = (y * N / 100)[(x > 30) & (x < 60)]
        truth = released["level"].curve.set_index("threshold").net_benefit * N
        expected = np.interp(odds / (1 + odds), truth.index, truth)
        assert np.abs(benefit - expected).max() < 2 * 11  # it is still the marts' curve
        return np.mean(np.abs(benefit - expected) < 0.1)

    assert share_solved(unguarded) == 1 and share_solved(guarded[0]) < 0.2


def test_an_exported_tree_tells_no_nodes_size(guarded):
    booster = json.loads(guarded[0]["code"].model["model"]["score"]["booster"])
    trees = booster["learner"]["gradient_booster"]["model"]["trees"]
    assert len(trees) > 5
    for tree in trees:
        assert not any(tree["loss_changes"] + tree["base_weights"])
        assert all(size > 0 and size % 11 == 0 for size in tree["sum_hessian"])


def test_no_mean_in_a_file_is_exact_enough_to_tell_how_many_lack_a_value(guarded):
    truth, encoder = (
        patients(0).age[SECRETS[0] :].mean(),
        guarded[0]["gaps"].model["model"]["encoder"],
    )
    totals = truth * (N - np.arange(1, 11))  # of whole years
    assert list(1 + np.flatnonzero(np.abs(totals - totals.round()) < 1e-6)) == [SECRETS[0]]
    assert encoder["variables"][0]["mean"] == encoder["imputer"]["start"][0] == round(truth, 2)
