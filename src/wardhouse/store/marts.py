"""Building `marts.duckdb` from the history alone, and renaming it into place."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from wardhouse import environment
from wardhouse.errors import StudyError
from wardhouse.sql import identifier, literal, read_parquet
from wardhouse.store import folder
from wardhouse.store.history import Column, History, Mart, Run, first_good

# The oldest format, because analysts' tools lag behind ours.
STORAGE_VERSION = "v1.0.0"
RUN_AT = Column(name="run_at", data_type="timestamp", description="When that run ended, in UTC.")


def open_marts(warehouse: Path) -> duckdb.DuckDBPyConnection:
    """The published file, read-only. Attached afresh, so never a cached view of an older one."""
    if not (warehouse / "marts.duckdb").exists():
        raise StudyError(f"{warehouse} has no marts yet. Run `dbt build`.")
    connection = duckdb.connect()
    file = literal(str(warehouse / "marts.duckdb"))
    return connection.execute(f"attach {file} as marts (read_only); use marts")


def rebuild(history: History) -> None:
    """A reader has the old file or the new one, whole. dbt never opens either."""
    target = history.warehouse / "marts.duckdb"
    runs = {study: own for study in history.studies() if (own := history.runs(study))}
    with folder.draft(history.warehouse) as work:
        config: dict[str, Any] = {
            "temp_directory": str(work / "spill"),
            "memory_limit": f"{environment.memory() * 0.2:.0f}B",
        }
        with duckdb.connect(config=config) as connection:
            file = literal(str(work / target.name))
            connection.execute(f"attach {file} as marts (storage_version '{STORAGE_VERSION}')")
            connection.execute("use marts; set TimeZone = 'UTC'; begin")
            for mart in history.marts:
                _fill(connection, history, mart, runs)
            _create_risk_macros(connection)
            connection.execute("commit; checkpoint; use memory; detach marts")
        # The log of a session that wrote to the old file would make the new one unopenable.
        target.with_name(f"{target.name}.wal").unlink(missing_ok=True)
        # Read-only, because one session with write access would lock every other out.
        folder.move_into_place(work / target.name, target, is_read_only=True)


def _fill(
    connection: duckdb.DuckDBPyConnection, history: History, mart: Mart, runs: dict[str, list[Run]]
) -> None:
    _create(connection, mart.name, mart.description, mart.columns)
    if mart.stored == "runs":
        make = _study_row if mart.name == "studies" else _run_rows
        if rows := [row for own in runs.values() for row in make(own)]:
            connection.register("records", pa.Table.from_pylist(rows))
            connection.execute(f"insert into {mart.name} by name from records")
            connection.unregister("records")
        return
    for study, own in runs.items():
        if good := first_good(reversed(own)):
            source = good.fit_run_id if mart.stored == "fit" else good.data_run_id
            stamps = {"run_id": literal(good.run_id), "is_published": "true"}
            _insert(
                connection,
                mart.name,
                mart.columns,
                [history.file(study, source, mart.name)],
                stamps,
            )
        if mart.stored == "attempt" and own[-1].status == "failed":
            file = history.file(study, own[-1].run_id, mart.name)
            _insert(connection, mart.name, mart.columns, [file], {"is_published": "false"})
    if mart.history:
        description = f"The rows of `{mart.name}` from every run that computed them."
        _create(connection, mart.history, description, [*mart.columns, RUN_AT])
        files = [
            history.file(run.study, run.run_id, mart.name) for own in runs.values() for run in own
        ]
        run_at = (
            "(select finished_at from runs where (study, run_id) = (stored.study, stored.run_id))"
        )
        _insert(connection, mart.history, [*mart.columns, RUN_AT], files, {"run_at": run_at})


def _create(
    connection: duckdb.DuckDBPyConnection, name: str, description: str, columns: list[Column]
) -> None:
    types = ", ".join(f"{identifier(column.name)} {column.data_type}" for column in columns)
    statements = [
        f"create table {name} ({types})",
        f"comment on table {name} is {literal(description)}",
    ]
    statements += [
        f"comment on column {name}.{identifier(column.name)} is {literal(column.description)}"
        for column in columns
    ]
    connection.execute("; ".join(statements))


def _insert(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    columns: list[Column],
    files: list[Path | None],
    stamps: dict[str, str],
) -> None:
    """By name, so that a column added since a run was stored is null for that run."""
    if present := [file for file in files if file]:
        source = read_parquet(present)
        values = {name: identifier(name) for name in connection.sql(f"from {source}").columns}
        values |= stamps
        selected = [
            f"{values[c.name]} as {identifier(c.name)}" for c in columns if c.name in values
        ]
        connection.execute(
            f"insert into {table} by name select {', '.join(selected)} from {source} as stored"
        )


def _run_rows(runs: list[Run]) -> Iterator[dict[str, Any]]:
    return (run.model_dump() for run in runs)


def _study_row(runs: list[Run]) -> Iterator[dict[str, Any]]:
    latest, good = runs[-1], first_good(reversed(runs))
    times = {run.run_id: run.finished_at for run in runs}
    changed_at, fingerprint = None, None
    for run in runs:
        if run.data_fingerprint not in (None, fingerprint):
            changed_at, fingerprint = run.finished_at, run.data_fingerprint
    has_failed = latest.status == "failed"
    yield {
        "study": latest.study,
        "run_id": good and good.run_id,
        "status": "failed" if has_failed else "published",
        "is_stale": has_failed and good is not None,
        "reason": latest.reason,
        **{name: good and getattr(good, name) for name in ("n_patients", "n_events", "n_scored")},
        "published_at": good and good.finished_at,
        "fitted_at": good and times.get(good.fit_run_id or ""),
        "data_changed_at": changed_at,
        "last_attempt_at": latest.finished_at,
        "description": (good or latest).description,
        "settings": (good or latest).settings,
    }


def _create_risk_macros(connection: duckdb.DuckDBPyConnection) -> None:
    stored = "select study, macro_sql from stored_models where macro_sql is not null"
    for study, statement in connection.sql(stored).fetchall():
        connection.execute(f"create schema if not exists {identifier(study)}; {statement}")
