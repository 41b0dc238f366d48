"""The Python nodes' own schema, and their failures, which travel as rows."""

from collections.abc import Callable
from typing import TypeVar

import duckdb

from wardhouse import environment, log
from wardhouse.errors import Stops, StudyError
from wardhouse.sql import literal
from wardhouse.store.build_database import WORK

Cursor = duckdb.DuckDBPyConnection
T = TypeVar("T")
# A dbt model has one relation. Other tables that a Python model writes go in this schema.
SCHEMA = WORK
PROBLEMS = f"{SCHEMA}.problems"
PLANS = f"{SCHEMA}.plans"
DICTIONARIES = f"{SCHEMA}.dictionaries"
ENTRY = "study varchar, position integer, code varchar, name varchar, unit varchar, low double, high double"


def start(session: Cursor) -> None:
    """`stopped` has the studies whose patients are of no more use: both lines are stopped, or training
    is and no version could score them."""
    with session.cursor() as cursor:
        cursor.execute(
            f"""begin; create schema if not exists {SCHEMA};
            create or replace table {PROBLEMS} (
                study varchar, node varchar, stops varchar, message varchar, expectation varchar, variable varchar
            );
            create or replace table {PLANS} (study varchar, can_serve boolean, plan varchar);
            create or replace table {DICTIONARIES} ({ENTRY});
            create or replace view {SCHEMA}.stopped as
            select distinct study from {PROBLEMS} left join {PLANS} using (study)
            where stops = 'both' or (stops = 'training' and can_serve is not true); commit"""
        )


def make_room(cursor: Cursor) -> None:
    """DuckDB spills to disk above its limit. From here on the rest is for the fits, which cannot."""
    limit = f"least(parse_formatted_bytes(current_setting('memory_limit')), {environment.memory() / 4:.0f})"
    [(n_bytes,)] = cursor.execute(f"select {limit}::bigint").fetchall()
    cursor.execute(f"set memory_limit = '{n_bytes}B'")


def forget_problems(session: Cursor, node: str) -> None:
    """Clears the way for a node to run again."""
    with session.cursor() as cursor:
        cursor.execute(f"delete from {PROBLEMS} where node = {literal(node)}")


def stopped(session: Cursor, line: Stops) -> set[str]:
    """The studies that a node of this line passes over. One of `both` is before the lines part."""
    query = {
        "both": f"from {SCHEMA}.stopped",
        "training": f"select study from {PROBLEMS} where stops <> 'scoring'",
        # Even without tonight's patients, the last ones may be scored again.
        "scoring": f"select study from {PROBLEMS} where stops = 'scoring'",
    }[line]
    with session.cursor() as cursor:
        return {study for (study,) in cursor.execute(query).fetchall()}


def attempt(
    session: Cursor, study: str, node: str, stops: Stops, task: Callable[[Cursor], T]
) -> T | None:
    """One study's work. Whatever goes wrong there stops only that study, and only that line."""
    try:
        # An error aborts a transaction, so this is not dbt's own cursor.
        with session.cursor() as cursor:
            return task(cursor.execute("set TimeZone = 'UTC'"))
    except StudyError as error:
        problem = error
    except (MemoryError, duckdb.OutOfMemoryException):
        advice = "Use fewer patients or terms, lower WARDHOUSE_JOBS, or raise WARDHOUSE_MEMORY_GB."
        problem = StudyError(f"{node} ran out of memory. {advice}")
    except (duckdb.IOException, duckdb.TransactionException):
        problem = StudyError(f"{node} could not write to the build database. Free some space.")
    except Exception as error:
        problem = StudyError(f"{node} {log.surprise(error)}")
    record(session, study, node, stops, problem)
    return None


def record(session: Cursor, study: str, node: str, stops: Stops, problem: StudyError) -> None:
    row = (study, node, problem.stops or stops, str(problem), problem.check, problem.variable)
    with session.cursor() as cursor:
        cursor.execute(f"insert into {PROBLEMS} values ({', '.join(map(literal, row))})")
    announce(study, str(problem))


def announce(study: str, message: str) -> None:
    """As soon as it is known, and once. The build ends with it too."""
    if (study, message) not in environment.build.announced:
        environment.build.announced.add((study, message))
        log.warning(f"{study}: {message}")
