"""The last step of a build: audit each study's tables, add its run to the history, refresh the marts."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from wardhouse import environment, log
from wardhouse.errors import StudyError
from wardhouse.report import pages
from wardhouse.sql import identifier, literal, rows_of
from wardhouse.steps import work
from wardhouse.store import contracts, marts, owner
from wardhouse.store.history import FORMAT, PRIVATE_TABLES, History, Run, StudyHistory, is_storable

DISK_ERRORS = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
PARQUET = "format parquet, compression zstd, compression_level 1"
Relation = duckdb.DuckDBPyRelation


def run(
    session: duckdb.DuckDBPyConnection,
    attempts: Relation,
    cohorts: Relation,
    design_terms: Relation,
    design_sets: Relation,
    worklists: Relation,
    **sql_marts: Relation,
) -> Relation:
    """A row per study, with the message to raise if it was not published."""
    # A mart without a dbt model is the table that a Python step wrote.
    tables = {name: f"{work.SCHEMA}.{name}" for name in [*contracts.marts(), "fits"]}
    tables |= {name: f"({relation.sql_query()})" for name, relation in sql_marts.items()}
    try:
        with session.cursor() as cursor:
            views = {
                "cohort": dict(cohorts.fetchall()),
                "design_sets": dict(design_sets.fetchall()),
                "worklist": dict(worklists.select("study, worklist").fetchall()),
            }
            runs = _store_runs(
                cursor, rows_of(cursor, attempts.sql_query()), tables, views, design_terms
            )
        for warning in _refresh():
            log.warning(warning)
        problems = [
            (
                run.study,
                (why := run.reason or run.alarm or run.parting_alarm) and f"{run.study}: {why}",
            )
            for run in runs
        ]
    except StudyError as error:
        problems = [("", str(error))]
    except duckdb.OutOfMemoryException:
        problems = [
            ("", "Nothing was published, because memory ran out. Raise WARDHOUSE_MEMORY_GB.")
        ]
    except DISK_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        problem = (
            f"Nothing was published, because {environment.output()} could not be written "
            f"({cause}). The last marts are untouched. Free some space and build again."
        )
        problems = [("", problem)]
    rows = [{"study": study, "problem": problem} for study, problem in problems]
    return session.sql(work.typed(rows, "study varchar, problem varchar"))


def _refresh() -> list[str]:
    warehouse = environment.output()
    return [*marts.refresh(History(warehouse)), *pages.refresh(warehouse)]


def _store_runs(
    cursor: duckdb.DuckDBPyConnection,
    attempts: list[dict[str, Any]],
    tables: dict[str, str],
    views: dict[str, dict[str, str]],
    design_terms: Relation,
) -> list[Run]:
    """`views` has the private tables that each study has its own relation for, by name and study."""
    history, runs = _history(), []
    is_quiet = all(attempt["status"] == "unchanged" for attempt in attempts)
    filled, broken = ({}, {}) if is_quiet else _audit(cursor, tables)
    for attempt in attempts:
        study = attempt["study"]
        if study in broken and attempt["status"] != "failed":
            reason = (
                f"its `{broken[study]}` breaks that mart's contract. This is a fault in Wardhouse."
            )
            attempt |= {"status": "failed", "reason": reason}
        if is_storable(study) and _is_overtaken(history.of(study), attempt):
            raise StudyError(
                "Nothing was published, because the history has moved on since this build began. Run `dbt build`."
            )
        runs.append(run := _record(attempt))
        if not is_storable(study) or run.run_id in (own := history.of(study)).run_ids:
            continue
        queries = {
            name: f"from {tables[name]} where study = {literal(study)}"
            for name in filled.get(study, [])
        }
        if run.status in ("fitted", "scored"):
            queries["fits"] = f"from {tables['fits']} where study = {literal(study)}"
            queries |= {name: f"from {own[study]}" for name, own in views.items() if study in own}
            queries["design_terms"] = (
                f"from (select column_name, sql from ({design_terms.sql_query()}) "
                f"where study = {literal(study)} and is_kept order by term_order)"
            )
        with own.adding(run) as folder:
            for name, query in queries.items():
                if _stores(run, name):
                    # After `dbt retry`, some models hold the id of a later invocation.
                    stamp = f"replace ({literal(run.run_id)} as run_id)" * (
                        name not in PRIVATE_TABLES
                    )
                    _write(cursor, f"select * {stamp} {query}", folder / f"{name}.parquet")
    return runs


def _history() -> History:
    """The first target to publish to a folder owns it."""
    output, target = environment.output(), environment.build.target
    if target and not owner.owner_of(output):
        owner.assign(output, target)
    return History(output)


def _is_overtaken(history: StudyHistory, attempt: dict[str, Any]) -> bool:
    """Whether `dbt retry` would publish work that rests on a run which is no longer the last."""
    if (
        attempt["status"] == "failed"
        or not attempt["previous"]
        or attempt["run_id"] in history.run_ids
    ):
        return False
    last = history.last_good()
    return last is None or last.run_id != json.loads(attempt["previous"])["run_id"]


def _audit(
    cursor: duckdb.DuckDBPyConnection, tables: dict[str, str]
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """By study: the marts in which it has rows, and any whose grain or rule those rows break."""
    filled: dict[str, list[str]] = {}
    broken = {}
    for mart in (mart for mart in contracts.marts().values() if mart.stored != "derived"):
        grain = ", ".join(map(identifier, mart.grain))
        for study, is_sound in cursor.execute(
            f"""select study, count(*) = count(distinct row({grain}))
                and bool_and(coalesce({mart.holds}, false))
            from {tables[mart.name]} group by study"""
        ).fetchall():
            filled.setdefault(study, []).append(mart.name)
            if not is_sound:
                broken[study] = mart.name
    return filled, broken


def _record(attempt: dict[str, Any]) -> Run:
    """An attempt stands on the last good run for whatever it did not work out again."""
    previous, run_id = json.loads(attempt.pop("previous") or "{}"), attempt["run_id"]
    now = datetime.now(UTC).replace(tzinfo=None)
    own = {key: value for key, value in attempt.items() if value is not None}
    own |= {"format": FORMAT, "finished_at": now, "target": environment.build.target}
    own["duration_seconds"] = (now - attempt["started_at"]).total_seconds()
    if attempt["status"] == "failed":
        return Run(**own | {"version": None, "alarm": None, "parting_alarm": None})
    if attempt["status"] != "unchanged":
        own["data_run_id"] = run_id
    if attempt["fit_fingerprint"]:
        own |= {"evaluation_run_id": run_id, "alarm": attempt["alarm"]}
    if attempt["next_version"]:
        own["last_version"] = attempt["next_version"] - (attempt["status"] != "fitted")
    if attempt["status"] == "fitted":
        own["fit_run_id"] = run_id
    not_inherited = {
        "is_change_accepted",
        "is_shrinkage_accepted",
        "reason",
        "parting_alarm",
        "fit_seconds",
        "description",
        "input_fingerprint",
    }
    return Run(**{key: value for key, value in previous.items() if key not in not_inherited} | own)


def _stores(run: Run, table: str) -> bool:
    stored = PRIVATE_TABLES.get(table) or contracts.marts()[table].stored
    return stored == "attempt" if run.status == "failed" else run.source_of(stored) == run.run_id


def _write(cursor: duckdb.DuckDBPyConnection, query: str, file: Path) -> None:
    cursor.execute(f"copy ({query}) to {literal(str(file))} ({PARQUET})")


def record_failed_build(run_id: str, started_at: str, studies: list[str], reason: str) -> None:
    """Mark the listed studies as failed, when dbt stopped before it could publish."""
    start = datetime.fromisoformat(started_at).astimezone(UTC).replace(tzinfo=None)
    attempt = {"run_id": run_id, "status": "failed", "reason": reason, "started_at": start}
    try:
        history = _history()
        for own in map(history.of, filter(is_storable, studies)):
            if run_id not in own.run_ids:
                with own.adding(_record(attempt | {"study": own.study, "previous": None})):
                    pass
        _refresh()
    except (StudyError, *DISK_ERRORS):
        return  # The build has failed already, and says why.
