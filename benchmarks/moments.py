"""Early warning, in a simulated intensive-care unit. `events.py` runs these."""

import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

import duckdb
import simulate
import yaml

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from in_models import database, rendered

NOON = datetime(2025, 6, 2, 12)
MOMENTS = """{{ wardhouse.moments(
    source('files', 'stays'), id='stay', start='admitted', end='left_unit', every_hours=4) }}"""
FEATURES = """{{ wardhouse.look_back('outcomes', patient='stay', at='moment',
    vitals={'from': source('files', 'results'), 'known_at': 'taken', 'code': 'test',
        'value': 'value', 'hours': [6, 48]}) }}"""
OUTCOME = """{{ wardhouse.look_forward('moments', patient='stay', at='moment',
    worse={'from': source('files', 'stays'), 'happened_at': 'onset', 'hours': 12}) }}"""
MODEL = f"with moments as ({MOMENTS}), outcomes as ({OUTCOME}) select * from ({FEATURES})"
STUDY = {
    "id": "moment_id",
    "stay": "stay",
    "at": "moment",
    "outcome": {"column": "worse", "event": [True], "at": "worse_at"},
    "predictors": {"hours_since_start": "numeric", "vitals": "measures"},
    "analyses": {"prediction": {"models": ["ridge"]}},
}


def write(folder, n_stays, now=NOON, n_open=1_000):
    """Stays of 40 hours, with 7 signs nearly every hour and 25 tests about daily. One in twenty ends in the event."""
    duckdb.sql(
        f"""create or replace macro draw(i, key) as hash(hash(i, key)) / 2 ^ 64;
        create or replace table stays as select n as stay,
            timestamp '{NOON}' + to_seconds(floor(3600 * (12 - n * 40 / {n_open}))) as admitted,
            admitted + to_hours(20 + (hash(n) % 41)::integer) as ends, draw(n, 1) < 0.05 as is_worse
        from range({n_stays}) as numbers (n);
        copy (
            select stay, admitted, if(ends <= '{now}', ends, null) as left_unit, if(is_worse, left_unit, null) as onset
            from stays where admitted <= '{now}' order by stay desc
        ) to '{folder}/stays.parquet';
        copy (
            select stay, admitted + to_minutes(60 * hour + 7) as taken,
                'test_' || chr(97 + k::integer % 26) || chr(97 + k::integer // 26) as test,
                round(80 + 20 * draw(stay, k) + 20 * draw(stay, hash(k, hour))
                    + (is_worse and k < 3)::integer * greatest(0, 24 - date_diff('hour', taken, ends)) / 2, 1) as value
            from stays, range(60) as hours (hour), range(32) as tests (k)
            where taken < least(ends, '{now}') and draw(hash(stay, hour), k) < if(k < 7, 0.85, 0.04)
        ) to '{folder}/results.parquet'"""
    )


def seconds_to_make_maps(connection, table, column):
    """Of the processor, from their keys and values. DuckDB checks each key."""
    parts = f"select map_keys({column}) as keys, map_values({column}) as numbers from {table}"
    connection.execute(f"create or replace table parts as {parts}")
    started = time.process_time()
    connection.execute("select sum(cardinality(map(keys, numbers))) from parts").fetchall()
    return time.process_time() - started


def against_pandas():
    """6,000 stays, 48,000 moments and 1.3 million results, in two windows. Each takes three turns."""
    with tempfile.TemporaryDirectory() as folder:
        write(folder, 6_000)
        connection, ours, theirs = database(), [], []
        for name in ("stays", "results"):
            connection.execute(f"create view {name} as from '{folder}/{name}.parquet'")
        connection.execute(f"create table outcomes as {rendered(MOMENTS, as_of=NOON)}")
        connection.execute(f"copy outcomes to '{folder}/moments.parquet'")
        for _ in range(3):
            started = time.perf_counter()
            connection.execute(f"create or replace table ours as {rendered(FEATURES)}")
            ours.append(time.perf_counter() - started)
            command = [sys.executable, Path(__file__).with_name("peer_rolling.py").resolve(), "50"]
            theirs.append(float(subprocess.check_output(command, cwd=folder)))
        [(n_values, n_unlike)] = connection.sql(
            f"""select count(*), count(*) filter (coalesce(abs(value - vitals[name]) > 1e-5, true))
            from (unpivot '{folder}/theirs.parquet' on columns(* exclude (moment_id))) inner join ours using (moment_id)
            where not (contains(name, ' count ') and value = 0)"""
        ).fetchall()
    assert n_values and not n_unlike, f"{n_unlike:,} of {n_values:,} values differ"
    floor = seconds_to_make_maps(connection, "ours", "vitals")
    ratio = simulate.compared("pandas", median(theirs), median(ours))
    return f"{ratio}; making the maps alone takes {floor:.2g} s of one core"


def project_in(folder, study=STUDY):
    project = simulate.new_project(folder)
    for name in ("stays", "results"):
        simulate.declare(
            project,
            name,
            {"plugin": "wardhouse", "extract": {"path": f"{name}.parquet"}},
            "sources",
        )
    (project / "models/unit.sql").write_text("{{ config(materialized='table') }}" + MODEL)
    simulate.declare(project, "unit", {"study": study}, "models")
    return project


def dbt(project, now, *command):
    variables = yaml.dump({"studies": ["unit"], "as_of": str(now)})
    return simulate.measure([simulate.BIN / "dbt", *command, "--vars", variables], project)


def ten_times_the_moments():
    """The three macros in dbt, with WARDHOUSE_MEMORY_GB=4: 48,000 and 480,000 moments."""

    def build_of(folder, n_stays):
        write(project_in(folder), n_stays)
        return dbt(folder, NOON, "run", "--select", "unit")

    return simulate.growth("unit", build_of, 6_000, 52_400)  # the latest stays have fewer moments


def hourly_build():
    """1,000 open stays and 5,000 past ones, with an approved version, less the user's own model."""
    with tempfile.TemporaryDirectory() as folder:
        project, empty, pairs = (
            project_in(Path(folder) / "unit"),
            simulate.new_project(Path(folder) / "none"),
            [],
        )
        for hour in range(5):
            write(project, 6_000, now := NOON + timedelta(hours=hour))
            seconds = dbt(project, now, "build")[0] - simulate.node_seconds(project)["unit"]
            serve = {"model": "ridge", "version": 1, "flag": {"top": 20}}
            simulate.declare(project, "unit", {"study": STUDY | {"serve": serve}}, "models")
            pairs += [(seconds, simulate.build(empty)[0])] if hour > 1 else []
        ours, none = map(median, zip(*pairs, strict=True))
        return f"{ours:.1f} s against {none:.1f} s: {ours / none:.2f} times\nslowest: {simulate.slowest_nodes(project)}"
