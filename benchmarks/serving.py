"""What a night costs when it only serves: 100,000 past stays and 100 new ones, against a build with no study.

python benchmarks/serving.py [first_nights ...]
"""

import statistics
import sys
import tempfile
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import simulate
import yaml
from scipy.special import expit

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/history")]
from nights import Nights

N_PAST, N_NEW, N_NIGHTS, DUE_AFTER, REPEATS = 100_000, 100, 375, 30, 7
FIRST = datetime(2025, 1, 1, 6)
NUMBERS = ["age", "creatinine", "sodium", "haemoglobin", "nights", "n_visits", "n_drugs"]
BLOCK = {
    "id": "stay_id",
    "patient": "mrn",
    "at": "discharged",
    "outcome": {
        "column": "readmitted",
        "event": ["yes"],
        "known_when": f"discharged::date + {DUE_AFTER} < current_date",
    },
    "predictors": dict.fromkeys(NUMBERS, "numeric")
    | dict.fromkeys(["sex", "ward", "is_emergency"], "categorical"),
    "analyses": {"prediction": {"models": ["lasso", "ridge"]}},
    "score": {"show": ["mrn", "ward"]},
}
WITH_SETS = BLOCK | {"predictors": BLOCK["predictors"] | {"diagnoses": "codes", "labs": "measures"}}
LOOK_BACK = """{{ config(materialized='table') }}
{{ wardhouse.look_back("'stays.parquet'", patient='mrn', at='discharged',
    diagnoses={'from': "'diagnoses.parquet'", 'known_at': 'discharged', 'code': 'code', 'days': 365},
    labs={'from': "'labs.parquet'", 'known_at': 'discharged', 'code': 'test', 'value': 'value', 'days': 7}
) }}"""
SERVE = {"serve": {"model": "ridge", "version": 1}}
N_FEW = 10_000  # past stays
TRIAL = BLOCK | {
    "subgroups": ["sex", "ward"],
    "serve": SERVE["serve"] | {"flag": {"risk": 0.3}, "control_share": 0.1},
}


@cache
def stays():
    """Simulated, a hundred a day. Those of the last month wait for their outcome, and are all on the list."""
    random, n = np.random.default_rng(0), N_PAST + N_NEW * N_NIGHTS
    day = np.arange(n) // N_NEW - N_PAST // N_NEW
    frame = pd.DataFrame(random.normal(50, 10, (n, len(NUMBERS))).round(1), columns=NUMBERS)
    frame["sex"] = random.choice(["female", "male"], n)
    frame["ward"] = random.choice(list("ABCDEFGH"), n)
    frame["is_emergency"] = random.choice(["no", "yes"], n)
    log_odds = -2 + 0.04 * (frame[NUMBERS[:4]] - 50).sum(axis=1) + 0.5 * (frame.sex == "male")
    return frame.assign(
        stay_id=[f"S{number:07}" for number in range(n)],
        mrn=np.char.add("M", random.integers(0, 60_000, n).astype(str)),
        discharged=(FIRST + pd.to_timedelta(day + random.uniform(0.2, 0.6, n), "D")).floor("min"),
        readmitted=np.where(random.random(n) < expit(log_odds), "yes", "no"),
    )


@cache
def events():
    """Each stay's diagnoses, and three results of each of four tests."""
    random, every = np.random.default_rng(1), stays()[["mrn", "discharged"]]
    diagnoses = every.loc[every.index.repeat(random.poisson(3, len(every)))]
    diagnoses = diagnoses.assign(
        code=np.char.add("D", random.zipf(1.5, len(diagnoses)).clip(max=200).astype(str))
    )
    labs = every.loc[every.index.repeat(12)].assign(
        test=np.tile(["urea", "crp", "albumin", "lactate"], 3 * len(every))
    )
    labs["discharged"] -= pd.to_timedelta(random.uniform(0, 3, len(labs)), "D")
    return {
        "diagnoses": diagnoses,
        "labs": labs.assign(value=random.normal(50, 10, len(labs)).round(1)),
    }


def deliver(project, night, block, size=N_PAST):
    """Writes that night's tables and block, and returns the vars of its build."""
    n_stays, has_events = N_PAST + N_NEW * night, "labs" in block["predictors"]
    stays()[N_PAST - size : n_stays].to_parquet(project / "stays.parquet")
    if has_events:
        for name, table in events().items():
            table.loc[: n_stays - 1].to_parquet(project / f"{name}.parquet", index=False)
        (project / "models/stays.sql").write_text(LOOK_BACK)
        simulate.declare(project, "stays", {"study": block}, "models")
    else:
        simulate.declare(
            project, "stays", {"extract": {"path": "stays.parquet"}, "study": block}, "sources"
        )
    return {
        "studies": ["stays" if has_events else "files.stays"],
        "as_of": str(FIRST + timedelta(night)),
    }


def build(project, night, block, size=N_PAST):
    """Seconds, less those of the user's own model."""
    command = [
        simulate.BIN / "dbt",
        "build",
        "--vars",
        yaml.dump(deliver(project, night, block, size)),
    ]
    return simulate.measure(command, project)[0] - simulate.node_seconds(project).get("stays", 0)


def stored(project):
    """Bytes, by run."""
    runs = sorted((project / "warehouse/history/stays").iterdir())
    return [sum(file.stat().st_size for file in run.iterdir()) for run in runs]


def against_no_study(project, empty, first_night, block):
    """Each of a few nights in turn with a build of no study."""
    nights = range(first_night, first_night + REPEATS)
    pairs = [(build(project, night, block), simulate.build(empty)[0]) for night in nights]
    ratios, sizes = [ours / none for ours, none in pairs], stored(project)
    seconds, peer = (statistics.median(side) for side in zip(*pairs, strict=True))
    return (
        f"{seconds:.1f} s against {peer:.1f} s: {statistics.median(ratios):.2f} times "
        f"({min(ratios):.2f} to {max(ratios):.2f}); it stores at most {max(sizes[-REPEATS:]) / 1e3:.0f} kB, "
        f"or {max(sizes[-REPEATS:]) / sizes[0]:.2%} of the fit's {sizes[0] / 1e6:.1f} MB\n"
        f"slowest: {simulate.slowest_nodes(project)}"
    )


def approved(folder, block):
    project, empty = (simulate.new_project(Path(folder) / name) for name in ("ward", "none"))
    build(project, 0, block)
    build(project, 1, block | SERVE)  # which draws the approved version's report
    return project, empty


def first_nights():
    """The nights after a version is approved."""
    with tempfile.TemporaryDirectory() as folder:
        return against_no_study(*approved(folder, BLOCK), 2, BLOCK | SERVE)


def with_events():
    """The same, with about 30 features a stay from two tables of events."""
    with tempfile.TemporaryDirectory() as folder:
        return against_no_study(*approved(folder, WITH_SETS), 2, WITH_SETS | SERVE)


def nights_up_to(last, project, block, size=N_PAST):
    """With monthly refits. All but the last run the same models without dbt."""
    settings = (project / "dbt_project.yml").read_text()
    nights = Nights(project, {"stays": block})
    nights.write("dbt_project.yml", settings)
    nights.extract = "{}.parquet"
    for night in range(2, last):
        as_of = deliver(project, night, block, size)["as_of"]
        assert nights.night(as_of=as_of) == {"stays": None}
    build(project, last, block, size)  # the reports catch up


def after_a_year():
    """The week that ends on the 365th night. It is a month's last, when the tables have most pieces."""
    with tempfile.TemporaryDirectory() as folder:
        project, empty = approved(folder, BLOCK)
        nights_up_to(364 - REPEATS, project, BLOCK | SERVE)
        return against_no_study(project, empty, 365 - REPEATS, BLOCK | SERVE)


def with_and_without_history(old, new):
    """`new` takes the same extracts, and has only the night before."""
    build(new, 365, TRIAL | {"serve": None}, N_FEW)
    build(new, 366, TRIAL, N_FEW)
    pairs = [
        [build(project, night, TRIAL, N_FEW) for project in (old, new)]
        for night in range(367, 367 + REPEATS)
    ]
    ratios, (seconds, without) = (
        [a / b for a, b in pairs],
        map(statistics.median, zip(*pairs, strict=True)),
    )
    return (
        f"{seconds:.1f} s against {without:.1f} s: {statistics.median(ratios):.2f} times "
        f"({min(ratios):.2f} to {max(ratios):.2f})"
    )


def a_year_of_trial():
    """What a year of lists, arms and months adds to a night, with a cut-off, controls and two subgroups."""
    with tempfile.TemporaryDirectory() as folder:
        old, new = (simulate.new_project(Path(folder) / name) for name in ("old", "new"))
        build(old, 0, TRIAL | {"serve": None}, N_FEW)
        nights_up_to(366, old, TRIAL, N_FEW)
        return with_and_without_history(old, new)


if __name__ == "__main__":
    simulate.run_named(sys.argv[1:], first_nights, with_events, after_a_year, a_year_of_trial)
