"""From tables of events: `look_back` against timeseriesflattener, and the whole way to a model.

python benchmarks/events.py [against_timeseriesflattener ...]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import duckdb
import moments
import simulate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from in_models import database, rendered

MODEL = """{{ wardhouse.look_back(
    source('files', 'stays'), patient='mrn', at='discharged',
    diagnoses={'from': source('files', 'events'), 'known_at': 'known_at', 'code': 'code', 'days': [30, 365]}
) }}"""
STUDY = {
    "id": "stay",
    "patient": "mrn",
    "outcome": {"column": "y", "event": ["true"]},
    "predictors": {"diagnoses": "codes"},
    "analyses": {"prediction": {"models": ["lasso"]}},
}


def write(folder, n_stays, n_codes):
    """Two stays and 200 events a patient, over three years. A code's frequency falls with its rank,
    and twenty raise the risk."""
    duckdb.sql(
        f"""create or replace macro draw(i, key) as hash(hash(i, key)) / 2 ^ 64;
        create or replace macro moment(share) as timestamp '2023-01-01' + to_seconds(floor(share * 94e6));
        copy (
            select i % {n_stays // 2} as mrn, moment(draw(i, 1)) as known_at,
                'C' || floor({n_codes + 1} ^ draw(i, 2))::integer as code
            from range({100 * n_stays}) as numbers (i)
        ) to '{folder}/events.parquet';
        copy (
            with stays as (
                select i as stay, i // 2 as mrn, moment((1 + 2 * draw(i, 3)) / 3) as discharged
                from range({n_stays}) as numbers (i)
            ),
            telling as (from '{folder}/events.parquet' where code[2:]::integer between 30 and 49)
            select stays.*, draw(stay, 4) < 1 / (1 + exp(3.5 - 0.4 * count(code))) as y
            from stays left join telling
                on stays.mrn = telling.mrn and known_at between discharged - interval 365 days and discharged
            group by stay, stays.mrn, discharged order by stay
        ) to '{folder}/stays.parquet'"""
    )


def our_seconds(folder):
    """From Parquet to the table of features, which it then saves."""
    connection = database()
    for name in ("stays", "events"):
        connection.execute(f"create view {name} as from '{folder}/{name}.parquet'")
    sql, started = rendered(MODEL), time.perf_counter()
    connection.execute(f"create table ours as {sql}")
    seconds = time.perf_counter() - started
    connection.execute(f"copy ours to '{folder}/ours.parquet'")
    return seconds


def against_timeseriesflattener():
    """20,000 stays, 2 million events and 400 codes, in two windows. Each takes nine turns, in a new process."""
    command = [
        simulate.python_of("flattener"),
        Path(__file__).with_name("peer_flattener.py").resolve(),
    ]
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        write(folder, 20_000, 400)
        for _ in range(9):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                ours.append(process.submit(our_seconds, folder).result())
            theirs.append(float(subprocess.check_output(command, cwd=folder).split()[-1]))
        [(n_values, n_unlike)] = duckdb.sql(
            rf"""select count(*), count(*) filter (ours.value is distinct from theirs.value)
            from (
                select mrn, discharged, unnest(map_entries(diagnoses), max_depth := 2)
                from '{folder}/ours.parquet'
            ) as ours
            full join (
                select *, regexp_replace(variable, 'pred_(\w+)_within_0_to_(\d+)_days.*', '\1 \2d') as key
                from '{folder}/theirs.parquet'
            ) as theirs using (mrn, discharged, key)
            where not starts_with(key, '(all)')"""
        ).fetchall()
        floor = moments.seconds_to_make_maps(duckdb, f"'{folder}/ours.parquet'", "diagnoses")
    assert not n_unlike, f"{n_unlike:,} of {n_values:,} values differ"
    ratios = [their_time / our_time for their_time, our_time in zip(theirs, ours, strict=True)]
    return (
        f"{n_values:,} equal counts; theirs {median(theirs):.3g} s, ours {median(ours):.3g} s: "
        f"{median(ratios):.2f} times as fast, from {min(ratios):.1f} to {max(ratios):.1f}; "
        f"making the maps alone takes {floor:.2g} s of one core"
    )


def built(n_stays):
    with tempfile.TemporaryDirectory() as folder:
        project = simulate.new_project(folder)
        write(folder, n_stays, 10_000)
        for name in ("stays", "events"):
            meta = {"plugin": "wardhouse", "extract": {"path": f"{name}.parquet"}}
            simulate.declare(project, name, meta, "sources")
        (project / "models/returns.sql").write_text("{{ config(materialized='table') }}" + MODEL)
        simulate.declare(project, "returns", {"study": STUDY}, "models")
        seconds, memory = simulate.build(project, "returns")
        with duckdb.connect(project / "warehouse/marts.duckdb", read_only=True) as marts:
            [(area, verdict)] = marts.sql("select estimate, verdict from leaderboard").fetchall()
            [(n_terms,)] = marts.sql("select count(*) from terms where is_kept").fetchall()
        print(
            f"{n_stays:,} stays, {n_terms:,} terms, AUC {area:.3f}, {verdict}: {simulate.slowest_nodes(project)}"
        )
        return seconds, simulate.node_seconds(project)["returns"], memory


def two_hundred_million():
    """`look_back` alone in dbt, straight from Parquet, with WARDHOUSE_MEMORY_GB=4: 20 and 200 million events."""

    def build_of(folder, n_stays):
        write(simulate.new_project(folder), n_stays, 10_000)
        model = re.sub(r"source\('files', '(\w+)'\)", r"""'"\1.parquet"'""", MODEL)
        (folder / "models/returns.sql").write_text("{{ config(materialized='table') }}" + model)
        return simulate.build(folder, select="returns")

    return simulate.growth("returns", build_of, 200_000, 2_000_000)


def at_scale():
    """From Parquet to a validated lasso with WARDHOUSE_MEMORY_GB=4: 2 and 20 million events, of 10,000 codes."""
    os.environ["WARDHOUSE_MEMORY_GB"] = "4"
    small, large = built(20_000), built(200_000)
    return ", ".join(
        f"{name} {a:.3g} to {b:.3g} ({b / a:.1f} times)"
        for name, a, b in zip(
            ("build seconds", "look_back seconds", "GB"), small, large, strict=True
        )
    )


if __name__ == "__main__":
    simulate.run_named(
        sys.argv[1:],
        against_timeseriesflattener,
        at_scale,
        two_hundred_million,
        moments.against_pandas,
        moments.ten_times_the_moments,
        moments.hourly_build,
    )
