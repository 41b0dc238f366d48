"""What `look_back` sees of each table of events as its model runs, for the studies that rest on it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import duckdb
from pydantic import TypeAdapter

from wardhouse import log
from wardhouse.errors import name_rows
from wardhouse.runtime import work
from wardhouse.sql import literal

TABLE = f"{work.SCHEMA}.surveys"


@dataclass(frozen=True)
class EventTable:
    name: str
    n_events: int
    n_undated: int
    n_unreadable_times: int
    last_of_each_day: list[datetime]
    n_texts: int  # in place of numbers
    text_code: str | None  # the code with most of those, in words
    events_query: str  # these two are for `feeds.py`
    rows_query: str
    readers: dict[str, str]  # the code of each model that has its name in it

    @property
    def fault(self) -> str | None:
        """What is wrong with the events that could not be read, and what to do."""
        if self.n_texts:
            return (
                f"`{self.name}` has text in place of {self.n_texts:,} numbers, most often for "
                f"{self.text_code}. List such texts under `missing` in its `look_back`, set `at_limit` "
                "for results like <0.01, or leave those tests out."
            )
        if self.n_unreadable_times:
            return (
                f"`{self.name}` has {self.n_unreadable_times:,} values of `known_at` that are no date "
                "or time. Correct them, or list such codes under `extract.missing`."
            )
        return None


_AS_JSON = TypeAdapter(EventTable)


def survey(
    connection: work.Cursor, model: str, run_id: str, name: str, query: str, **told: Any
) -> None:
    """`query` gives the counts of an `EventTable`, and the rest is `told`."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""create schema if not exists {work.SCHEMA};
            create table if not exists {TABLE} (model varchar, run_id varchar, survey varchar);
            delete from {TABLE} where model = {literal(model)} and run_id <> {literal(run_id)}"""
        )
        try:
            table = EventTable(name, *cursor.execute(query).fetchall()[0], **told)
        except duckdb.Error:  # the model itself will say what is wrong, if anything is
            log.warning(
                f"{name} cannot be watched, unless its `from` is a table, a view or a whole query."
            )
            return
        row = (model, run_id, _AS_JSON.dump_json(table).decode())
        cursor.execute(f"insert into {TABLE} values ({', '.join(map(literal, row))})")
    if table.fault:
        log.warning(f"{model.split('.')[-1]}: {table.fault}")


def tell_of_faulty_stays(connection: work.Cursor, model: str, query: str) -> None:
    """Those that `moments` passes over. `query` gives each fault, the number of its stays, and their first rows."""
    try:
        with connection.cursor() as cursor:
            faults = cursor.execute(query).fetchall()
    except duckdb.Error:  # the model itself will say what is wrong, if anything is
        log.warning(
            f"{model}: its stays cannot be checked, unless they are a table, a view or a whole query."
        )
        return
    for fault, n_stays, rows in faults:
        log.warning(f"{model}: {n_stays:,} of the stays {fault}: {name_rows(rows, n_stays)}.")


def of_models(cursor: work.Cursor, models: list[str] | None) -> list[EventTable]:
    listed = ", ".join(map(literal, models or []))
    query = f"select survey from {TABLE} where list_contains([{listed}]::varchar[], model)"
    with suppress(duckdb.CatalogException):
        surveys = cursor.execute(f"{query} order by list_position([{listed}]::varchar[], model), 1")
        return [_AS_JSON.validate_json(survey) for (survey,) in surveys.fetchall()]
    return []
