"""Each study's worklist: a view in the marts, and a file that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb

from wardhouse.sql import identifier, literal, read_parquet
from wardhouse.store import folder, views
from wardhouse.store.contracts import Column

COLUMNS = {
    "rank": "From 1, the highest risk first. Null for a patient who could not be scored; those come first.",
    "patient_id": views.FIXED["patient_id"],
    "risk": "The predicted probability of the event, by `horizon_days` if there is one.",
    "points": "In place of a risk, if a score that only ranks is in service.",
    "horizon_days": "`serve.horizon`, or else the model's first horizon.",
    "not_scored_because": "Why there is no risk. Such a patient is not at low risk.",
    "main_reasons": "What moves this patient's risk most, against a typical patient.",
    "model": "The model in service.",
    "model_version": "Its version.",
    "verdict": "That version's verdict, with how it has done since.",
    "scored_at": "When the build that made this score began, in UTC.",
}
STATE = {
    "is_stale": ("is_stale", "Whether the latest build failed, so that this list is an older one."),
    "checked_at": ("published_at", "When a build last found this list current, in UTC."),
}
STALE = "STALE: the latest refresh failed or was withdrawn"
START = "\N{ZERO WIDTH NO-BREAK SPACE}status,rank,"  # the mark tells Excel that it is UTF-8
# Where a cell could start, also in a spreadsheet that splits at semicolons.
FORMULA = re.compile(r"(^|;)([\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")
# What Excel would turn into another number, or a date: 007, a long id, 12E3, 3-4 and MAR1.
MANGLED = re.compile(r"(?i)0\d[\d.]*|\d{12,}|\d+e\d+|\d{1,4}[-/]\d{1,4}|[a-z]{3,4}-?\d\d?")


def create_view(connection: duckdb.DuckDBPyConnection, study: str, file: Path | None) -> None:
    table = f"main.{identifier(f'_worklist_{study}')}"
    connection.execute(
        f"drop view if exists {identifier(study)}.worklist; drop table if exists {table}"
    )
    if not file:
        return
    connection.execute(f"create table {table} as from {read_parquet([file])}")
    stored = connection.sql(f"from {table}").columns
    about = {name: COLUMNS.get(name[1:], "") if name[0] == ":" else "" for name in stored}
    about = {name: text or "A column of `score.show`, as text." for name, text in about.items()}
    described = [Column(name, "", text) for name, text in about.items()]
    connection.execute(
        views.comments("table", table, f"Query {study}.worklist, which shows this.", described)
    )
    columns = [(identifier(name), _heading(name), text) for name, text in about.items()]
    for name, (column, text) in STATE.items():
        columns.append(
            (f"(select {column} from main.studies where study = {literal(study)})", name, text)
        )
    views.create_view(
        connection,
        f"{identifier(study)}.worklist",
        "One row per patient to score, in the order to act on.",
        columns,
        f'{table} order by ":rank" nulls first, ":patient_id"',
    )


def _heading(stored: str) -> str:
    """A column of `score.show` must not pass for one of ours."""
    is_taken = stored.lower() in {*COLUMNS, *STATE, "status"}
    return f"{stored}_in_extract" if is_taken else stored.removeprefix(":")


def write_files(marts: duckdb.DuckDBPyConnection, warehouse: Path) -> list[str]:
    """Returns what could not be written. An outdated list is never left to pass for today's."""
    listed = "select schema_name from duckdb_views() where view_name = 'worklist' order by all"
    files = {
        warehouse / "worklists" / f"{study}.csv": study for (study,) in marts.sql(listed).fetchall()
    }
    for file in (own for own in warehouse.glob("worklists/*.csv") if own not in files):
        with file.open("rb") as opened:
            is_ours = opened.read(len(START.encode())) == START.encode()
        if is_ours:
            file.unlink()
    problems = []
    for file, study in files.items():
        try:
            with folder.draft(warehouse) as work:
                with (work / file.name).open("w", encoding="utf-8-sig", newline="") as opened:
                    csv.writer(opened).writerows(_rows(marts, study))
                folder.move_into_place(
                    work / file.name, file, as_private_as=warehouse / "marts.duckdb"
                )
        except OSError as error:
            file.unlink(missing_ok=True)
            problems.append(
                f"{study}: its worklist could not be written ({error.strerror}), and was removed."
            )
    return problems


def _rows(marts: duckdb.DuckDBPyConnection, study: str) -> Iterator[list[str]]:
    [(is_stale,)] = marts.execute(
        "select is_stale from studies where study = ?", [study]
    ).fetchall()
    relation = marts.sql(f"from {identifier(study)}.worklist")
    header, rows = relation.columns, relation.fetchall()
    # The last but one is `is_stale`, which leads each row in words.
    yield ["status", *map(_cell, [*header[:-2], header[-1]])]
    for row in rows or [(None,) * len(header)] * is_stale:
        yield [STALE if is_stale else "current", *map(_cell, [*row[:-2], row[-1]])]


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    if not isinstance(value, str):
        return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    text = "".join(own if own.isprintable() else " " for own in value).strip()
    if re.fullmatch(r"-\d+(\.\d+)?", text):
        return text
    # A tab at the end makes it text, and does not show.
    return FORMULA.sub(r"\1'\2", text) + "\t" * bool(MANGLED.fullmatch(text))
