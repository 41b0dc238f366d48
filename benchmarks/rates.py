"""The lasso and the rate models against R's glmnet, each on one core. `speed.py` runs these."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import duckdb
import hill_climbing
import numpy as np
import simulate
from numpy.testing import assert_allclose
from scipy import sparse
from simulate import compared, timed_work

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder
from wardhouse.learners.time_to_event import fitting
from wardhouse.learners.time_to_event.analysis import Rates
from wardhouse.learners.time_to_event.settings import TimeToEvent
from wardhouse.stats import solvers
from wardhouse.stats.discrimination import concordance
from wardhouse.stats.likelihoods import Piecewise

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cohorts import Simulation

FORMS = {"log_rate": "poisson", "piecewise_rate": "cox", "linear_rate": "poisson"}


def glmnet(work, x, event, days, fold=0, n_penalties=20):
    """What peers.R makes of these, with its own time for the work alone."""
    if not shutil.which("Rscript"):
        raise simulate.LeftOut("it needs Rscript, with glmnet.")
    table = np.column_stack([event, days, np.broadcast_to(fold, len(x)), x]).astype(float)
    with tempfile.TemporaryDirectory() as folder:
        table.tofile(file := Path(folder) / "table")
        settings = map(str, [file, table.shape[1], work, n_penalties])
        command = ["Rscript", Path(__file__).with_name("peers.R"), *settings]
        printed = subprocess.check_output(command, env=simulate.ONE_THREAD)
    seconds, *numbers = map(float, printed.split())
    return np.array(numbers), seconds


def l1_path():
    """20,000 x 402 over 20 penalties: numbers, and codes that one patient in twenty has. Each side scales the terms."""
    numbers, event, days = simulate.timed(20_000, 402)
    lines = []
    for kind, table in {"dense": numbers, "sparse": 1.0 * (numbers > 1.645)}.items():
        x = np.asfortranarray(table) if kind == "dense" else sparse.csc_array(table)

        def wardhouse(x=x):
            squares = (
                np.einsum("ij,ij->j", x, x) if isinstance(x, np.ndarray) else x.power(2).sum(0)
            )
            scale = np.sqrt(squares / len(event) - x.mean(axis=0) ** 2)
            z = x / scale if isinstance(x, np.ndarray) else x @ sparse.diags_array(1 / scale)
            likelihood = Piecewise(np.asarray(event), np.asarray(days), ())
            penalties = solvers.largest_penalty(z, likelihood) * fitting.STEP ** np.arange(20)
            *_, last = solvers.lasso_path(z, likelihood, penalties, fitting.INNER_TOLERANCE)
            return last.weights / scale

        (ours, quick), (theirs, slow) = timed_work(wardhouse, 3), glmnet("path", table, event, days)
        assert_allclose(ours, theirs, atol=1e-3)
        lines.append(f"{kind}: {compared('glmnet', slow, quick)}")
    return "\n".join(lines)


def rates_of_the_hospital():
    """The `hospital` example's design, with the return as its only event."""
    with tempfile.TemporaryDirectory() as folder:
        project = simulate.new_project(folder, "--examples")
        simulate.build(project, "hospital", select="+int_design_sets +int_design")
        with duckdb.connect(project / "warehouse/build.duckdb", read_only=True) as build:
            frame = build.execute(
                """use main_wardhouse;
                select outcome, days, columns('^[^:]*\\[.*|^age$|^episode_days$') from int_cohort
                inner join "int_design: hospital" on source_row = ":source_row"
                left join (pivot "int_design_sets: hospital" on term using first(value)) using (patient_id)
                where part = 'train' and days > 0 order by source_row"""
            ).df()
    event, days = frame.pop("outcome") == 1, frame.pop("days")
    return validated(
        frame.fillna(0).set_axis(range(frame.shape[1]), axis=1).add_prefix("x"), event, days
    )


def validated(frame, event, days):
    """Each side tunes by five folds, within each of ten and on all the patients.

    glmnet has our steps between penalties. It takes 20 of them or, if we needed more, as many.
    """
    cohort = Simulation(frame, event, {"time_to_event": {}}, columns={"days": days}).cohort
    data, peers = cohort.training, {}
    lines = [f"{len(data):,} x {len(data.encoder.main_terms())}"]
    for form, family in FORMS.items():
        analysis = Rates(TimeToEvent(models=form), cohort)

        def wardhouse(analysis=analysis):
            [learner], [fit] = analysis.learners(), analysis.fit()
            return analysis.predict(learner, fit)[1], len(fit.fitted.tables["penalty_path"])

        with patch.dict(os.environ, WARDHOUSE_JOBS="1"):
            (held_out, n_penalties), quick = timed_work(wardhouse)
        if family not in peers:
            x = data.matrix(data.encoder.main_terms())
            peers[family] = glmnet(
                family, x, data.event, data.follow_up, data.folds(10), max(20, n_penalties)
            )
        (scores, slow), rows = peers[family], held_out.rows
        outcomes = cohort.labelled.take(rows)
        ours = concordance(outcomes.follow_up, outcomes.event, held_out.risks[:, 0]).value
        theirs = concordance(data.follow_up, data.event, scores).value
        assert ours > theirs - 0.02
        lines.append(
            f"{form}, {n_penalties} penalties: {compared(f'cv.glmnet ({family})', slow, quick)}; "
            f"concordance {ours:.3f} against {theirs:.3f}"
        )
    return "\n".join(lines)


def rates_of_many_patients():
    """30,000 x 10."""
    return validated(*simulate.timed(30_000, 10))


def linear_rate():
    """151 x 402, at the paper's penalty."""
    factors, event, days = simulate.timed(151, 402, is_censored=False)
    x = ((factors - factors.min()) / (factors.max() - factors.min())).to_numpy()
    event, days = np.asarray(event), np.asarray(days)
    data = Dataset(Encoder(variables=(), terms=()), x, event=event, days=days)
    theirs, slow = timed_work(lambda: hill_climbing.best_of(100, x, days, 0.02))
    fit, quick = timed_work(
        lambda: fitting.fit("linear_rate", data, range(402), (30,), (), 0.02), 3
    )
    used = list(fit.rate.terms)
    ours = hill_climbing.objective(
        x[:, used], days, np.array([fit.rate.baselines[0], *fit.rate.weights]), 0.02
    )
    assert ours >= theirs
    return f"{compared('100 hill climbs', slow, quick)}; objective {ours:.4f} against {theirs:.4f}"
