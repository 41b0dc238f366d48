"""Wardhouse against its peers, side by side, with equal threads. Results are compared first.

    python benchmarks/speed.py [leave_one_out ...]

The comparisons with R need Rscript with glmnet and survival, and are left out without it.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import rates
import simulate
import statsmodels.api as sm
from numpy.testing import assert_allclose
from simulate import compared, timed_work

from wardhouse.learners.model_search.removals import eliminate
from wardhouse.stats import inference, logistic
from wardhouse.stats import leave_one_out as without_each
from wardhouse.stats.linear import standardise

HERE = Path(__file__).parent


def load():
    """200,000 x 22. The time of the seed's node; two cores each."""
    frame = simulate.binary(200_000, 16, 6)[0]
    with tempfile.TemporaryDirectory() as folder:
        project = simulate.new_project(folder)
        for name in ("ours", "theirs"):
            frame.to_csv(project / f"seeds/{name}.csv", index=False)
        simulate.declare(project, "ours", {"extract": True}, "seeds")
        simulate.measure([simulate.BIN / "dbt", "seed"], project)
        seconds = simulate.node_seconds(project)
        with duckdb.connect(project / "warehouse/build.duckdb") as build:
            ours, theirs = (
                build.table(name).df().astype(frame.dtypes) for name in ("ours", "theirs")
            )
        assert ours.equals(theirs)
    return compared("dbt seed", seconds["theirs"], seconds["ours"])


def leave_one_out():
    """5,400 x 9, within 1e-6."""
    frame, y = simulate.binary(5400, 8)
    x = sm.add_constant(frame).to_numpy()

    def loop():
        fits = (
            sm.Logit(np.delete(y, i), np.delete(x, i, 0)).fit(disp=False) for i in range(len(y))
        )
        return [row @ fit.params for row, fit in zip(x, fits, strict=True)]

    def wardhouse():
        z = standardise(x[:, 1:]).z
        return without_each.log_odds(z, y, logistic.fit(z, y))

    (theirs, slow), (ours, quick) = timed_work(loop), timed_work(wardhouse, 3)
    assert_allclose(ours, theirs, rtol=0, atol=1e-6)
    return compared("statsmodels refits", slow, quick)


def elimination():
    """5,000 x 90, at 0.05."""
    frame, y = simulate.binary(5000, 90)
    x = sm.add_constant(frame).to_numpy()

    def loop():
        kept, removed = list(range(90)), []
        while (
            p := sm.Logit(y, x[:, [0, *(j + 1 for j in kept)]]).fit(disp=False).pvalues[1:]
        ).max() > 0.05:
            removed.append(kept.pop(p.argmax()))
        return removed

    def wardhouse():
        z = standardise(x[:, 1:]).z
        return [step.term for step in eliminate(z, y, logistic.fit(z, y), list(range(90)), 0.05)]

    (theirs, slow), (ours, quick) = timed_work(loop, 3), timed_work(wardhouse, 3)
    assert ours == theirs
    return compared("statsmodels loop", slow, quick)


def one_logit():
    """1,000,000 x 40, with standard errors."""
    frame, y = simulate.binary(1_000_000, 40)
    x = sm.add_constant(frame).to_numpy()

    def statsmodels():
        fit = sm.Logit(y, x).fit(disp=False)
        return np.column_stack([fit.params, fit.bse])

    def wardhouse():
        design = standardise(x[:, 1:])
        return inference.summarise(design, y, logistic.fit(design.z, y))[["estimate", "std_error"]]

    (theirs, slow), (ours, quick) = timed_work(statsmodels, 2), timed_work(wardhouse, 2)
    assert_allclose(ours, theirs, rtol=1e-6, atol=1e-10)
    return compared("statsmodels", slow, quick)


def whole_build():
    """1,000,000 x 30 from CSV; two cores each."""
    return against_the_script(1_000_000, "cohort.csv", "seeds/cohort.csv")


def ten_million():
    """10,000,000 x 30 from Parquet, under the least limit of memory that takes it; two cores each."""
    with patch.dict(os.environ, WARDHOUSE_MEMORY_GB="9"):
        return against_the_script(10_000_000, "cohort.parquet", "cohort.parquet")


def against_the_script(n, file, path):
    with tempfile.TemporaryDirectory() as folder:
        project = simulate.new_project(folder)
        name = simulate.add_study(project, file, *simulate.binary(n, 24, 6), {"logit": {}})
        slow, their_memory = simulate.measure(
            [sys.executable, HERE / "peer_script.py", path], project
        )
        quick, memory = simulate.build(project, name)
        theirs = json.loads((project / "peer.json").read_text())
        with duckdb.connect(project / "warehouse/marts.duckdb", read_only=True) as marts:
            ours = marts.sql(
                "select estimate, std_error from coefficients where term = 'x0'"
            ).fetchall()[0]
            [area] = marts.sql(
                "select estimate from performance where is_headline and metric = 'auc'"
            ).fetchall()[0]
        assert_allclose(ours, [theirs["x0"], theirs["error"]], rtol=1e-6)
        assert_allclose(area, theirs["auc"], atol=1e-3)  # the folds differ
        return (
            f"{compared('script', slow, quick)}; {memory:.1f} GB against {their_memory:.1f} GB\n"
            f"{simulate.slowest_nodes(project)}"
        )


if __name__ == "__main__":
    simulate.run_named(
        sys.argv[1:],
        load,
        leave_one_out,
        elimination,
        one_logit,
        rates.l1_path,
        rates.linear_rate,
        rates.rates_of_the_hospital,
        rates.rates_of_many_patients,
        whole_build,
        ten_million,
    )
