"""Seeded, simulated cohorts, and dbt projects to build them in."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
import yaml
from scipy.special import expit
from threadpoolctl import threadpool_limits

BIN, ROOT = Path(sys.executable).parent, Path(__file__).resolve().parents[1]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class LeftOut(Exception):
    """A peer is not installed."""


def python_of(peer):
    """That of a peer which needs an environment of its own. `make bench` installs each."""
    if not (python := ROOT / ".venv" / peer / "bin/python").exists():
        raise LeftOut(f"run `make .venv/{peer}`.")
    return python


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


def search_noise(seed):
    """The search paper's size: 477 patients, 3 numerics, 23 dummies and 22 events."""
    random = np.random.default_rng(seed)
    numbers = pd.DataFrame(random.normal(65, 10, (477, 3))).add_prefix("x")
    dummies = pd.DataFrame(1 * (random.random((477, 23)) < random.uniform(0.03, 0.5, 23)))
    return numbers.join(dummies.add_prefix("d")), random.permutation(477) < 22


def new_project(folder, *flags):
    subprocess.run([BIN / "wardhouse", "init", folder, *flags], check=True, capture_output=True)
    return Path(folder)


def declare(project, name, meta, kind):
    nodes = [{"name": name, "config": {"meta": meta}}]
    nodes = [{"name": "files", "tables": nodes}] if kind == "sources" else nodes
    (project / "models" / f"{name}.yml").write_text(yaml.dump({kind: nodes}, sort_keys=False))


def add_study(project, file, predictors, y, analyses, days=None):
    """A CSV becomes a seed, and Parquet a source. Returns the name to list."""
    study = {
        "id": "id",
        "outcome": {"column": "y", "event": ["1"]} | ({} if days is None else {"time": "days"}),
        "predictors": {
            name: "numeric" if pd.api.types.is_float_dtype(column) else "categorical"
            for name, column in predictors.items()
        },
        "analyses": analyses,
    }
    frame = predictors.assign(id=predictors.index + 10**7, y=y.astype(int))
    frame, name = frame if days is None else frame.assign(days=days), Path(file).stem
    if file.endswith(".csv"):
        frame.to_csv(project / "seeds" / file, index=False)
        declare(project, name, {"study": study}, "seeds")
        return name
    frame.to_parquet(project / file)
    declare(project, name, {"extract": {"path": file}, "study": study}, "sources")
    return f"files.{name}"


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


def build(project, *studies, select="*"):
    flags = ["--select", select, "--vars", yaml.dump({"studies": list(studies)})]
    return measure([BIN / "dbt", "build", *flags], project)


def node_seconds(project):
    results = json.loads((project / "target/run_results.json").read_text())["results"]
    return {row["unique_id"].split(".")[2]: row["execution_time"] for row in results}


def slowest_nodes(project):
    slowest = sorted(node_seconds(project).items(), key=lambda node: -node[1])[:8]
    return ", ".join(f"{name} {seconds:.1f} s" for name, seconds in slowest)


def growth(model, build_of, *sizes):
    """Of one model's time, with WARDHOUSE_MEMORY_GB=4. `build_of(folder, size)` gives what `measure` does."""
    seconds = []
    for size in sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            patch.dict(os.environ, WARDHOUSE_MEMORY_GB="4"),
        ):
            memory = build_of(Path(folder), size)[1]
            seconds.append(node_seconds(Path(folder))[model])
    small, large = seconds
    return f"{small:.3g} to {large:.3g} s ({large / small:.1f} times), in {memory:.1f} GB"


def timed_work(work, repeats=1):
    """The result and the least of the times."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return result, min(times)


def compared(peer, theirs, ours):
    return f"{peer} {theirs:.3g} s, Wardhouse {ours:.3g} s: {theirs / ours:.3g} times as fast"


def run_named(names, *benchmarks):
    """Those named, or all. In this process BLAS has one thread, for us and for the peer."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    # As an installed package is. Otherwise a checkout may be compiled again by every build.
    compileall.compile_dir(ROOT / "src", quiet=1)
    for name in names or by_name:
        print(f"\n{name}: {by_name[name].__doc__}", flush=True)
        try:
            with threadpool_limits(1):
                print(by_name[name](), flush=True)
        except LeftOut as reason:
            print(f"Left out: {reason}")
