"""Short models and points, on seven real tables of 20 predictors or more. `prediction.py` runs these."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import simulate
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cohorts import Simulation, simulated

N_ITEMS, N_SPLITS, N_CUTS = 6, 5, 9


def side_by_side(function, tasks):
    return pd.DataFrame(
        joblib.Parallel(-1, batch_size=1)(joblib.delayed(on_one_core)(function, *t) for t in tasks)
    )


@threadpool_limits.wrap(limits=1)
def on_one_core(function, *arguments):
    os.environ["WARDHOUSE_JOBS"] = "1"
    return function(*arguments)


def headlines(table, name, settings):
    import tables

    study = Simulation(*tables.load(table), {"prediction": settings})
    areas = study["leaderboard"].set_index("model").estimate
    return {"table": table, name: areas[study.selected.model]}


def short_against_full():
    """Cross-validated AUC of the selected model of all predictors, of that of six, and of a six-item card."""
    import tables

    runs = {"full": {}, "six": {"max_predictors": N_ITEMS}, "card": {"models": "points"}}
    tasks = [(table, *run) for run in runs.items() for table in tables.WIDE]
    areas = side_by_side(headlines, tasks).groupby("table")[list(runs)].max()
    areas.loc["mean"] = areas.mean()
    return (
        areas.assign(six_loses=areas.full - areas.six, card_loses=areas.full - areas.card)
        .round(3)
        .to_string()
    )


def by_fasterrisk(frame, y, is_test):
    """Six items, from each level, each gap, and each number's deciles. Its seconds, and its risks."""
    numbers = frame.select_dtypes("number")
    columns = [pd.get_dummies(frame[name]) for name in frame if name not in numbers] + [
        numbers.isna()
    ]
    for _, values in numbers.items():
        cuts = values[~is_test].quantile(np.arange(1, N_CUTS + 1) / (N_CUTS + 1), "lower").unique()
        columns.append(values.to_numpy()[:, None] > cuts)
    x = np.column_stack(columns).astype(float)
    x = x[:, np.ptp(x[~is_test], axis=0) > 0]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, learn=x[~is_test], y=y[~is_test], test=x[is_test], n_items=N_ITEMS)
        command = [
            simulate.python_of("fasterrisk"),
            Path(__file__).with_name("peer_fasterrisk.py"),
            file.name,
        ]
        output = subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    return json.loads(output.splitlines()[-1])


def one_card_each(table, split):
    import tables

    frame, y = tables.load(table)
    _, test = list(StratifiedKFold(N_SPLITS, shuffle=True, random_state=0).split(frame, y))[split]
    is_test = np.isin(np.arange(len(y)), test)
    settings = {"columns": {"is_test": is_test}, "train_where": "not is_test"}
    analysis = Simulation(frame, y, {"prediction": {"models": "points"}}, **settings).analysis
    [learner], later = analysis.learners(), analysis.cohort.labelled.take(analysis.cohort.is_later)
    started = time.process_time()
    ours = learner.fit(analysis.cohort.training).predict(later)[:, 0]
    row = {"table": table, "our_seconds": time.process_time() - started}
    row["their_seconds"], theirs = by_fasterrisk(frame, y, is_test)
    return row | {
        "ours": roc_auc_score(later.event, ours),
        "theirs": roc_auc_score(y[is_test], theirs),
    }


def against_fasterrisk():
    """One card each, from four fifths of a table, tested on the rest. Five splits."""
    import tables

    tasks = [(table, split) for split in range(N_SPLITS) for table in tables.WIDE]
    means = side_by_side(one_card_each, tasks).groupby("table").mean()
    means.loc["mean"] = means.mean()
    return means.assign(speed=means.their_seconds / means.our_seconds).round(3).to_string()


def of_noise(seed):
    frame, event = simulated(300, seed, lambda frame: 0 * frame.x0 - 1, n_numbers=30, n_dummies=10)
    study = Simulation(
        frame, event, {"prediction": {"max_predictors": N_ITEMS, "models": ["points", "ridge"]}}
    )
    areas = study.metric("auc").set_index("model")
    return areas.estimate.to_dict() | (areas.ci_lower > 0.5).add_suffix(" beats chance").to_dict()


def short_on_noise():
    """Mean cross-validated AUC in 40 cohorts of 300, with 40 predictors of nothing."""
    return side_by_side(of_noise, [(seed,) for seed in range(40)]).mean().round(3).to_string()
