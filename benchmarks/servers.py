"""Five million rows from a PostgreSQL that this starts, by each kind of source and by `pandas.read_sql`.

python benchmarks/servers.py
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import simulate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import postgres_server

TABLE = """create table stays as select 'S' || n as stay_id, (n % 60000)::integer as mrn,
    (array['east', 'west'])[1 + n % 2] as ward,
    timestamp '2020-01-01' + n * interval '20 seconds' as admitted, random() * 100 as sodium,
    (random() * 300)::numeric(6, 1) as creatinine, n % 3 = 0 as is_emergency
    from generate_series(1, 5000000) as n"""
OURS = """import duckdb, json, sys
from wardhouse.readers import server
from wardhouse.spec.extract import Extract
limits = {"memory_limit": "400MB", "disabled_compression_methods": "fsst,dict_fsst,zstd"}
target = duckdb.connect(sys.argv[2], config=limits)
server.copy(target, "stays", Extract.parse(json.loads(sys.argv[1]), "extract"))
assert target.sql("select count(*) from stays").fetchall() == [(int(sys.argv[3]),)]"""
PEER = "import os, pandas, {0}; pandas.read_sql('select * from stays', {1})"


def sources():
    """Each in a new process, whose start is counted. DuckDB may use 400 MB."""
    os.environ["PGPASSWORD"], lines = postgres_server.PASSWORD, []
    with postgres_server.started() as server, tempfile.TemporaryDirectory() as folder:
        server.run(TABLE)
        server.run("vacuum freeze stays")
        peers = {
            "postgres": PEER.format("psycopg2", f"psycopg2.connect({server.url!r})"),
            "odbc": PEER.format(
                "pyodbc", f"pyodbc.connect({server.odbc['connection'] + ';UID=reader'!r})"
            ),
        }

        def ours(kind, n_rows):
            settings = server.block(kind) | {"query": f"select * from stays limit {n_rows}"}
            command = [
                sys.executable,
                "-c",
                OURS,
                json.dumps(settings),
                f"{time.monotonic()}.duckdb",
                str(n_rows),
            ]
            return simulate.measure(command, folder)

        for kind, peer in peers.items():
            (_, of_a_fifth), (seconds, peak) = ours(kind, 1_000_000), ours(kind, 5_000_000)
            peers_seconds, peers_peak = simulate.measure([sys.executable, "-c", peer], folder)
            lines.append(
                f"{kind}: {seconds:.1f} s in {peak:.2f} GB ({of_a_fifth:.2f} GB for a fifth), against "
                f"{peers_seconds:.1f} s in {peers_peak:.1f} GB: {peers_seconds / seconds:.1f} times as fast"
            )
    return "\n".join(lines)


if __name__ == "__main__":
    simulate.run_named(sys.argv[1:], sources)
