"""The `prediction` analysis: whether it picks well and says so honestly, and what it costs.

python benchmarks/prediction.py [against_the_strongest choice short_against_full ...]

Those on real tables need the `bench` extra.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import duckdb
import joblib
import numpy as np
import pandas as pd
import short
import simulate
from scipy import special
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cohorts import Simulation

from wardhouse.evaluation.evaluate import evaluate
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling import validation
from wardhouse.modelling.learner import Predictions

HERE = Path(__file__).parent
N_POPULATION, N_FRESH = 80_000, 20_000
N_SPLITS = 5
FITS_IN_VALIDATION = 10  # one on all the patients, and ten on nine tenths of them
RUNS = {150: 12, 500: 8, 2_000: 3, 10_000: 1, 50_000: 1}  # for each size and truth
TRUTHS = {
    "linear": lambda x, flags: x[:, :8].sum(axis=1) * 0.35,
    "bent": lambda x, flags: 0.5 * x[:, 0] ** 2 + np.sin(2 * x[:, 1]) + 0.8 * x[:, 2].clip(0) - 0.8,
    "interacting": lambda x, flags: (
        x[:, 0] * x[:, 1] + x[:, 2] * (2 * flags[:, 0] - 0.5) + 0.3 * x[:, 3]
    ),
    "sparse": lambda x, flags: 0.7 * x[:, 0] + 1.2 * flags[:, 0] - 0.3,
    "noise": lambda x, flags: 0 * x[:, 0],
}


def population(truth, is_timed):
    """Ten numbers, and five flags or, where few matter, thirty."""
    random = np.random.default_rng(0)
    x = random.standard_normal((N_POPULATION, 10))
    flags = 1 * (random.random((N_POPULATION, 30 if truth == "sparse" else 5)) < 0.25)
    effect, columns = TRUTHS[truth](x, flags), {}
    event = random.random(N_POPULATION) < special.expit(effect - 1)
    if is_timed:
        days, limit = (
            random.exponential(900 * np.exp(-effect)),
            random.uniform(100, 900, N_POPULATION),
        )
        event, columns["days"] = days <= limit, np.minimum(days, limit).clip(0.5)
    frame = pd.DataFrame(x).add_prefix("x").join(pd.DataFrame(flags).add_prefix("flag"))
    return Simulation(frame, event, {"prediction": {}}, columns=columns)


def evaluations(analysis):
    cohort = analysis.cohort
    return [
        evaluate(cohort, fit.fitted, list(validation.predict(cohort, fit, analysis.splits)))
        for fit in analysis.fit()
    ]


@threadpool_limits.wrap(limits=1)
def on_one_split(table, split):
    """Each learner's AUC on a fifth of a table, and its CPU seconds with ten folds of validation."""
    import peer_learners
    import tables

    os.environ["WARDHOUSE_JOBS"] = "1"  # the splits share the cores
    frame, y = tables.load(table)
    _, test = list(StratifiedKFold(N_SPLITS, shuffle=True, random_state=0).split(frame, y))[split]
    is_test = np.isin(np.arange(len(y)), test)
    settings = {"columns": {"is_test": is_test}, "train_where": "not is_test"}
    analysis = Simulation(frame, y, {"prediction": {}}, **settings).analysis
    started = time.process_time()
    judged = evaluations(analysis)
    [selected] = (each for each in judged if each.name == analysis.choose(judged, []).name)
    rows = [
        (table, "wardhouse", selected.tested["later"].ranking.value, time.process_time() - started)
    ]
    for peer in peer_learners.PEERS:
        started = time.process_time()
        area = roc_auc_score(y[is_test], peer_learners.risks(peer, frame, y, is_test))
        rows.append((table, peer, area, FITS_IN_VALIDATION * (time.process_time() - started)))
    return pd.DataFrame(rows, columns=["table", "learner", "auc", "seconds"])


def against_the_strongest():
    """The selected model against three peers, on each fifth of ten real tables."""
    import tables

    tasks = (
        joblib.delayed(on_one_split)(name, k) for k in range(N_SPLITS) for name in tables.TABLES
    )
    results = pd.concat(joblib.Parallel(-1, batch_size=1)(tasks))
    areas, seconds = (
        results.pivot_table(measure, "table", "learner", sort=False, margins=True).drop(
            columns="All"
        )
        for measure in ("auc", "seconds")
    )
    areas["against the best"] = areas.wardhouse - areas.drop(columns="wardhouse").max(axis=1)
    times = seconds.div(seconds.wardhouse, axis=0).assign(wardhouse=seconds.wardhouse)
    return f"{areas.round(4)}\nOur seconds, and each peer's as a multiple:\n{times.round(1)}"


def runs(truth, is_timed):
    os.environ["WARDHOUSE_JOBS"] = "1"  # the truths share the cores
    study, rows = population(truth, is_timed), []
    fresh = study.cohort.labelled.take(slice(-N_FRESH, None))

    def on_fresh(model):
        return Tested(
            Predictions("", np.arange(N_FRESH), model.predict(fresh)), fresh, model.horizons
        ).ranking.value

    sizes = [n for n in RUNS if n <= 2_000 or not is_timed]
    for n, seed in [(size, seed) for size in sizes for seed in range(RUNS[size])]:
        drawn = np.random.default_rng([n, seed]).choice(N_POPULATION - N_FRESH, n, replace=False)
        cohort = replace(
            study.cohort, labelled=study.cohort.labelled.take(drawn), is_later=np.zeros(n, bool)
        )
        analysis = replace(study.analysis, cohort=cohort)
        judged = evaluations(analysis)
        selection = analysis.choose(judged, [])
        truths = {evaluation.name: on_fresh(evaluation.fitted.model) for evaluation in judged}
        [headline] = (
            evaluation.metric("auc", "concordance")["estimate"]
            for evaluation in judged
            if evaluation.name == selection.name
        )
        rows.append(
            {
                "truth": truth + ", timed" * is_timed,
                "patients": n,
                "below the best": max(truths.values()) - truths[selection.name],
                "overstated by": headline - selection.allowance - truths[selection.name],
            }
        )
    return pd.DataFrame(rows)


def choice():
    """The selected model's AUC or concordance on fresh patients, against the best of the five and its headline."""
    settings = [*((truth, False) for truth in TRUTHS), ("bent", True)]
    table = pd.concat(joblib.Parallel(-1)(joblib.delayed(runs)(*setting) for setting in settings))
    return "\n".join(
        table.pivot_table(measure, "truth", "patients", margins=True)
        .round(4)
        .to_string(index_names=False)
        + f"\n({measure}; standard error of all {table[measure].sem():.4f})"
        for measure in ("below the best", "overstated by")
    )


def built(n, n_numbers):
    """Seconds and GB of a whole build, and the best cross-validated AUC. The extract is left in `folder`."""
    frame, y = simulate.binary(n, n_numbers)
    folder = tempfile.TemporaryDirectory()
    project = simulate.new_project(folder.name)
    seconds, memory = simulate.build(
        project, simulate.add_study(project, "cohort.parquet", frame, y, {"prediction": {}})
    )
    with duckdb.connect(project / "warehouse/marts.duckdb", read_only=True) as marts:
        [(area,)] = marts.sql("select max(estimate) from leaderboard").fetchall()
    return seconds, memory, area, simulate.node_seconds(project)["fit"], folder


def against_scikit_learn():
    """20,000 x 100: a whole build, against a script that tunes and cross-validates the blend's members and a lasso."""
    ours, _, area, fitting, folder = built(20_000, 100)
    theirs, _ = simulate.measure(
        [sys.executable, HERE / "peer_prediction.py", "cohort.parquet"], folder.name
    )
    their_area = float((Path(folder.name) / "output.log").read_text().split()[-1])
    assert area > their_area - 0.005
    return (
        f"script {theirs:.0f} s (AUC {their_area:.3f}), Wardhouse {ours:.0f} s ({area:.3f}): "
        f"{theirs / ours:.2g} times as fast; the analysis alone {fitting:.0f} s, {theirs / fitting:.2g} times"
    )


def growth():
    """Ten times the patients, on 20 numbers."""
    small, large = built(10_000, 20), built(100_000, 20)
    return ", ".join(
        f"{name} {small[k]:.3g} to {large[k]:.3g} ({large[k] / small[k]:.1f} times)"
        for name, k in (("build seconds", 0), ("fit seconds", 3), ("GB", 1))
    )


if __name__ == "__main__":
    simulate.run_named(
        sys.argv[1:],
        against_the_strongest,
        choice,
        against_scikit_learn,
        growth,
        short.short_against_full,
        short.against_fasterrisk,
        short.short_on_noise,
    )
