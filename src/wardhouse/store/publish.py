"""The last step of a build: add each study's run to the history, then rebuild the marts."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from wardhouse import environment
from wardhouse.errors import StudyError
from wardhouse.sql import literal
from wardhouse.store import marts
from wardhouse.store.history import History, Mart, Run, check_name

STORED_BY_STATUS = {
    "fitted": ("fit", "data", "attempt"),
    "scored": ("data", "attempt"),
    "unchanged": (),
    "failed": ("attempt",),
}
DISK_ERRORS = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
COLUMNS = pa.schema([("study", pa.string()), ("problem", pa.string())])


def publish(session: duckdb.DuckDBPyConnection, audited: duckdb.DuckDBPyRelation) -> pa.Table:
    """A row per study, with the message to raise if it was not published."""
    listed = audited.select("relation, contract").fetchall()
    contracts = [Mart(**json.loads(contract)) for _, contract in listed]
    relations = {mart.name: relation for mart, (relation, _) in zip(contracts, listed, strict=True)}
    rows = session.sql(f"from {relations['runs']} order by study").to_arrow_table().to_pylist()
    runs = [Run(**row) for row in rows]
    try:
        history = History(environment.warehouse())
        history.describe(contracts)
        for run in runs:
            if not history.folder_of(run.study, run.run_id) and _is_storable(run.study):
                with session.cursor() as cursor:
                    _store(cursor, history, _completed(run, history), contracts, relations)
        marts.rebuild(history)
    except StudyError as error:
        return pa.Table.from_pylist([{"problem": str(error)}], COLUMNS)
    except duckdb.OutOfMemoryException:
        problem = "Nothing was published, because memory ran out. Raise WARDHOUSE_MEMORY_GB."
        return pa.Table.from_pylist([{"problem": problem}], COLUMNS)
    except DISK_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        problem = (
            f"Nothing was published, because {environment.warehouse()} could not be written "
            f"({cause}). The last marts are untouched. Free some space and build again."
        )
        return pa.Table.from_pylist([{"problem": problem}], COLUMNS)
    return pa.Table.from_pylist(
        [
            {"study": run.study, "problem": run.reason and f"{run.study}: {run.reason}"}
            for run in runs
        ],
        COLUMNS,
    )


def _is_storable(study: str) -> bool:
    try:
        check_name(study)
    except StudyError:
        return False
    return True


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _completed(run: Run, history: History) -> Run:
    now = _now()
    update: dict[str, Any] = {
        "finished_at": now,
        "duration_seconds": (now - run.started_at).total_seconds(),
    }
    if run.status == "unchanged" and (previous := history.last_good(run.study)):
        counts = ("n_rows", "n_eligible", "n_patients", "n_events", "n_scored")
        update |= {name: getattr(previous, name) for name in counts}
    return run.model_copy(update=update)


def _store(
    cursor: duckdb.DuckDBPyConnection,
    history: History,
    run: Run,
    contracts: list[Mart],
    relations: dict[str, str],
) -> None:
    with history.adding(run) as files:
        for mart in contracts:
            if mart.stored in STORED_BY_STATUS[run.status]:
                file: Path = files / f"{mart.name}.parquet"
                rows = (
                    f"select * replace ({literal(run.run_id)} as run_id) "
                    f"from {relations[mart.name]} where study = {literal(run.study)}"
                )
                copy = f"copy ({rows}) to {literal(str(file))} (format parquet, compression zstd)"
                if not cursor.execute(copy).fetchall()[0][0]:
                    file.unlink()


def record_failed_build(build: dict[str, Any]) -> None:
    """Mark the listed studies as failed, when dbt stopped before it reached `publish`."""
    try:
        history = History(environment.warehouse())
        history.describe([Mart(**contract) for contract in build["marts"]])
        started_at = (
            datetime.fromisoformat(build["started_at"]).astimezone(UTC).replace(tzinfo=None)
        )
        for study in filter(_is_storable, build["studies"]):
            if not history.folder_of(study, build["run_id"]):
                run = Run(
                    study=study,
                    run_id=build["run_id"],
                    status="failed",
                    reason=build["reason"],
                    started_at=started_at,
                    finished_at=started_at,
                )
                with history.adding(_completed(run, history)):
                    pass
        marts.rebuild(history)
    except (StudyError, *DISK_ERRORS):
        return  # The build has failed already, and says why.
