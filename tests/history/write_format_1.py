"""Writes format_1.zip: a history of simulated patients, and the marts that were published from it.

Run it with the Python of an environment that has commit 010c737 installed, and that commit's
tests/ on PYTHONPATH.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from projects import Project, block, clinic

from wardhouse.store.marts import open_marts


def ward(n_due, n_pending):
    patients = clinic(200)[: n_due + n_pending]
    return patients.assign(is_due=patients.index < n_due)


with tempfile.TemporaryDirectory() as folder:
    project = Project.new(Path(folder) / "project")
    due = {"column": "result", "event": ["yes"], "known_when": "is_due"}
    analyses = {
        "logit": {"models": {"main": "age * sex + weight"}},
        "classifiers": {"select": False},
    }
    returns = clinic(120, 1).assign(days=np.random.default_rng(1).exponential(200, 120).round())
    returns["weight"] = returns.weight.mask(returns.index % 10 == 0)
    timed = block(
        outcome={"column": "result", "event": ["yes"], "time": "days"},
        analyses={"time_to_event": {"models": "piecewise_rate", "penalty": 0}},
        missing="impute",
        score={"where": "age > 80"},
    )
    project.seed("returns", returns, timed)
    # Fitted, then scored, fitted again, unchanged, and at last failed for `ward`.
    for sizes in [(120, 0), (120, 30), (150, 30), (150, 30), (60, 0)]:
        project.seed("ward", ward(*sizes), block(outcome=due, analyses=analyses))
        project.build()
    kept = Path(folder) / "kept"
    shutil.copytree(project.warehouse / "history", kept / "history")
    shutil.copytree(project.folder / "seeds", kept / "seeds")
    (kept / "marts").mkdir()
    with open_marts(project.warehouse) as marts:
        for (table,) in marts.sql("show tables").fetchall():
            marts.table(table).write_parquet(str(kept / f"marts/{table}.parquet"))
    shutil.make_archive(str(Path(__file__).with_name("format_1")), "zip", kept)
