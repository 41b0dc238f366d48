"""Seeded, simulated cohorts, and dbt projects to build them in."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml
from scipy.special import expit

BIN = Path(sys.executable).parent


def binary(n, n_numbers, n_levels=0, *, seed=1, n_true=10):
    """Laboratory-like numbers and three-level categories, with a logistic outcome in about 25%."""
    random = np.random.default_rng(seed)
    columns, log_odds = {}, np.full(n, -1.3)
    for j in range(n_numbers):
        z = random.standard_normal(n)
        log_odds += 0.3 * z * (j < n_true)
        columns[f"x{j}"] = (50 + 10 * z).round(2)
    for j in range(n_levels):
        codes = random.choice(3, n, p=[0.6, 0.3, 0.1])
        log_odds += 0.2 * (codes == 1) * (j < 2)
        columns[f"c{j}"] = pd.Categorical.from_codes(codes, ["low", "middle", "high"])
    return pd.DataFrame(columns), random.random(n) < expit(log_odds)


def timed(n, n_factors, *, seed=1, n_true=8, is_censored=True):
    """Exponential times with a log-linear effect of 0.3 per SD, a third of them censored."""
    random = np.random.default_rng(seed)
    factors = pd.DataFrame(random.standard_normal((n, n_factors))).add_prefix("x")
    days = random.exponential(388 * np.exp(-0.3 * factors.iloc[:, :n_true].sum(axis=1)))
    limit = random.exponential(860, n) if is_censored else np.inf
    return factors, days <= limit, np.minimum(days, limit).clip(0.5)


def new_project(folder):
    subprocess.run([BIN / "wardhouse", "init", folder], check=True, capture_output=True)
    return Path(folder)


def add_study(project, file, frame, analyses, **outcome):
    """`frame` has `id`, `y`, maybe `days`, and predictors. `file` is a seed's name or a Parquet's."""
    predictors = frame.drop(columns=["id", "y", "days"], errors="ignore")
    study = {
        "id": "id",
        "outcome": {"column": "y", "event": ["1"], **outcome},
        "predictors": {
            name: "numeric" if pd.api.types.is_float_dtype(column) else "categorical"
            for name, column in predictors.items()
        },
        "analyses": analyses,
    }
    name = Path(file).stem
    if file.endswith(".csv"):
        frame.to_csv(project / "seeds" / file, index=False)
        nodes = {"seeds": [{"name": name, "config": {"meta": {"study": study}}}]}
    else:
        frame.to_parquet(project / file)
        table = {"name": name, "config": {"meta": {"extract": {"path": file}, "study": study}}}
        nodes, name = {"sources": [{"name": "files", "tables": [table]}]}, f"files.{name}"
    (project / "models" / f"{Path(file).stem}.yml").write_text(yaml.dump(nodes, sort_keys=False))
    return name


def measure(command, folder):
    """Seconds, and the peak GB of the process and its children together."""
    started, peak = time.perf_counter(), 0
    with (Path(folder) / "output.log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit((Path(folder) / "output.log").read_text()[-3000:])
    return time.perf_counter() - started, peak / 1e9


def build(project, *studies):
    return measure([BIN / "dbt", "build", "--vars", yaml.dump({"studies": list(studies)})], project)
