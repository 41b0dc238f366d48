"""The last step of a build: add each study's run to the history, and refresh all that is made from it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from wardhouse import environment, log
from wardhouse.errors import StudyError
from wardhouse.report import pages
from wardhouse.runtime import storing, work
from wardhouse.runtime.nodes import Relation, Row
from wardhouse.runtime.record import Attempt
from wardhouse.sql import literal, read_parquet, rows_of
from wardhouse.store import build_database, contracts, marts, worklists
from wardhouse.store.history import History, is_storable

DISK_ERRORS = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)


def run(
    session: work.Cursor,
    attempts: Relation,
    cohorts: Relation,
    design_terms: Relation,
    design_sets: Relation,
    scored: Relation,
    **sql_marts: Relation,
) -> list[Row]:
    """A row per study, with any message for the build to end with."""
    # A table without a dbt model is one that a Python step wrote.
    stored = contracts.stored_by("fit", "evaluation", "data", "service", "attempt")
    shared = {table.name: f"{work.SCHEMA}.{table.name}" for table in stored if table.is_shared}
    shared |= {name: f"({relation.sql_query()})" for name, relation in sql_marts.items()}
    problems: dict[str, str | None] = {}
    try:
        with session.cursor() as cursor:
            tried = [Attempt(**row) for row in rows_of(cursor, attempts.order("study").sql_query())]
            terms = f"select column_name, sql from ({design_terms.sql_query()}) where is_kept"
            by_study = {
                "cohort": {study: f"from {view}" for study, view in cohorts.fetchall()},
                "design_sets": {study: f"from {view}" for study, view in design_sets.fetchall()},
                "to_score": dict(scored.select("study, patients").fetchall()),
                "design_terms": {
                    a.study: f"{terms} and study = {literal(a.study)} order by term_order"
                    for a in tried
                },
            }
            runs = storing.store_runs(cursor, tried, shared, by_study)
        problems = {run.study: run.reason or run.alarm or run.parting_alarm for run in runs}
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(build_database.checkpoint, session.cursor())
            warnings, unwritten = republish(environment.output(), [run.study for run in runs])
        for warning in warnings:
            log.warning(warning)
        for study, problem in unwritten.items():
            problems[study] = " ".join(filter(None, [problems.get(study), problem]))
    except StudyError as error:
        problems = {"": str(error)}
    except duckdb.OutOfMemoryException:
        problems = {"": "Nothing was published, because memory ran out. Raise WARDHOUSE_MEMORY_GB."}
    except DISK_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        problems = {
            "": f"Nothing was published, because {environment.output()} could not be written "
            f"({cause}). The last marts are untouched. Free some space and build again."
        }
    with suppress(duckdb.Error), session.cursor() as cursor:  # as on a full disk, which is told of
        _show_to_dbt(cursor, environment.output())
    return [
        {"study": study, "problem": f"{study}: {problem}" if study and problem else problem}
        for study, problem in problems.items()
    ]


def republish(
    warehouse: Path, delivered: list[str], *, afresh: bool = False
) -> tuple[list[str], dict[str, str]]:
    """The marts, the lists and the reports, with any table on a server of the studies that are `delivered`.

    Returns any warnings and, by study, why its list is not in place.
    """
    history = History(warehouse)
    warnings = marts.refresh(history, afresh=afresh)
    with marts.open_marts(warehouse) as published:
        unwritten = worklists.write_files(published, warehouse)
        for study in filter(is_storable, delivered):
            if problem := worklists.deliver(published, history.of(study)):
                unwritten[study] = f"{unwritten.get(study, '')} {problem}".strip()
    return [*warnings, *pages.refresh(warehouse)], unwritten


def _show_to_dbt(cursor: work.Cursor, warehouse: Path) -> None:
    for mart in marts.FOR_DBT:
        file = marts.file_for_dbt(warehouse, mart)
        rows = f"from {read_parquet([file])}" if file.exists() else contracts.marts()[mart].no_rows
        cursor.execute(f"create or replace view {work.SCHEMA}.published_{mart} as {rows}")


def record_failed_build(run_id: str, started_at: str, studies: list[str], reason: str) -> None:
    start = datetime.fromisoformat(started_at).astimezone(UTC).replace(tzinfo=None)
    with suppress(StudyError, *DISK_ERRORS):  # the build has failed already, and says why
        storing.store_failures(run_id, start, studies, reason)
        for study, problem in republish(environment.output(), studies)[1].items():
            log.warning(f"{study}: {problem}")
