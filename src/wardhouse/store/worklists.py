"""Each study's worklist: a view in the marts, a file that a spreadsheet opens safely, and any table on a server."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb

from wardhouse.errors import StudyError
from wardhouse.spec.servers import Delivery
from wardhouse.spec.study import Study
from wardhouse.sql import identifier, literal, rows_of
from wardhouse.store import contracts, folder, owner, views
from wardhouse.store.history import StudyHistory

STALE = "STALE: the latest refresh failed or was withdrawn"
OF_MOMENTS = ("previous_risk", "is_alert")
# Ends the name of a list that was written beside one which could not be replaced.
BESIDE = re.compile(r"\.new-\d{8}-\d{6}\.csv")
# Where a cell could start, also in a spreadsheet that splits at semicolons.
FORMULA = re.compile(r"(^|;)([\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")
# How months begin, in English and its neighbours.
MONTH = "jan|ene|gen|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[iy]|ju[nil]|a[uo][gû]|ago|se[pt]|o[ckt]t|nov|d[eéi][cz]"
# What a spreadsheet would take for a number, date, time or truth: 250.10, 1.2E3, 45%, 12-MAR, 3:15 pm.
CONVERTED = re.compile(
    rf"(?i)true|false|(?=.*\d)(?:[-+\d\s.,:/%()$£€¥]|(?<=[\d.])e(?=[-+]?\d)|(?:{MONTH})[^\W\d]{{0,6}}+)+"
    r"(?:(?<=[\d ])[ap]m|(?<=\d )[ap]|(?<=:\d\d)[ap])?"
)
# Of those, what it would show as it was written: a short number without padding, or an ISO date.
UNHARMED = re.compile(
    r"-?(?=.{1,11}$)(?!0\.0000)(0|[1-9]\d*)(\.\d*[1-9])?|\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?"
)


def create_view(connection: duckdb.DuckDBPyConnection, study: str, block: Study) -> None:
    """The study's rows of `worklists`, with a column for each of `score.show`."""
    left_out, shown = {"study", "run_id", *(() if block.stay else OF_MOMENTS)}, block.score.show
    ours = [
        column for column in contracts.marts()["worklists"].columns if column.name not in left_out
    ]
    taken, columns = {"status", *(column.name for column in ours)} - {"show"}, []
    for column in ours:
        if column.name != "show":
            columns.append((identifier(column.name), column.name, column.description))
        for name in shown if column.name == "show" else ():
            # It must not pass for one of ours.
            heading = f"{name}_in_extract" if name.lower() in taken else name
            columns.append(
                (f'"show"[{literal(name)}]', heading, "A column of `score.show`, as text.")
            )
    views.create_view(
        connection,
        f"{identifier(study)}.worklist",
        "One row per patient to score, in the order to act on.",
        columns,
        f"main.worklists where study = {literal(study)} order by worklists.rank nulls first, worklists.patient_id",
    )


def write_files(marts: duckdb.DuckDBPyConnection, warehouse: Path) -> dict[str, str]:
    """Returns, by study, why its file is not tonight's."""
    listed = "select schema_name from duckdb_views() where view_name = 'worklist'"
    states = f"""select study, is_stale, last_attempt_at, study in ({listed}) as has_list,
        case when is_silent then 'the list is silent' when service.study is not null and model is null
            then 'no model is in service' end as why_empty
        from studies left join service using (study)"""
    problems = {}
    for state in rows_of(marts, states):
        file = warehouse / "worklists" / f"{state['study']}.csv"
        if state["has_list"]:
            rows = list(_rows(marts, state))
        elif file.exists():  # all that it rested on was withdrawn, and it must not pass for today's
            rows = [["status"], [STALE]]
        else:
            continue
        if problem := _replace(warehouse, file, rows, state["last_attempt_at"]):
            problems[state["study"]] = problem
    return problems


def destination(history: StudyHistory) -> Delivery | None:
    """Of the latest block that could be read, so that a mistake in tonight's still marks the table stale."""
    return next((run.block.score.deliver for run in history.readable_runs() if run.settings), None)


def deliver(marts: duckdb.DuckDBPyConnection, history: StudyHistory) -> str | None:
    """Returns why its table is not tonight's. Only the target that owns the output folder delivers."""
    study, delivery = history.study, destination(history)
    if not delivery or owner.is_anothers(history.warehouse):
        return None
    from wardhouse.store import delivery as servers  # slow to import

    view = f"from duckdb_views() where view_name = 'worklist' and schema_name = {literal(study)}"
    rows = marts.sql(f"from {identifier(study)}.worklist") if rows_of(marts, view) else None
    try:
        servers.deliver(rows, study, delivery)
    except StudyError as error:
        return f"its list was not delivered: {error} The marts have it, and the next build tries again."
    return None


def remove_files(warehouse: Path, study: str) -> None:
    """Only those that a build wrote. A copy that someone saved there is theirs."""
    file = warehouse / "worklists" / f"{study}.csv"
    for path in [file, *_beside(file)]:
        path.unlink(missing_ok=True)


def _beside(file: Path) -> list[Path]:
    others = file.parent.glob(f"{file.stem}.new-*")
    return [path for path in others if BESIDE.fullmatch(path.name.removeprefix(file.stem))]


def _replace(warehouse: Path, file: Path, rows: list[list[str]], now: datetime) -> str | None:
    written, problem = file, None
    try:
        _write(warehouse, file, rows)
    except OSError as error:
        written = file.with_suffix(f".new-{now:%Y%m%d-%H%M%S}.csv")
        problem = (
            f"worklists/{file.name} could not be replaced ({error.strerror}), so it is an OLD list."
        )
        try:
            _write(warehouse, written, rows)
            problem += f" Tonight's is worklists/{written.name}."
        except OSError:
            problem += " Nor could tonight's be written beside it; it is in the marts."
        problem += " Close whatever has the file open, and build again."
    for outdated in (path for path in _beside(file) if path != written):
        with suppress(OSError):
            outdated.unlink()
    return problem


def _write(warehouse: Path, file: Path, rows: list[list[str]]) -> None:
    # The folder may be a share, onto which no file of another disk can be renamed.
    with folder.draft_beside(file) as draft:
        # The byte-order mark tells Excel that it is UTF-8.
        with draft.open("w", encoding="utf-8-sig", newline="") as opened:
            csv.writer(opened).writerows(rows)
        folder.move_into_place(draft, file, as_private_as=warehouse / "marts.duckdb")


def _rows(marts: duckdb.DuckDBPyConnection, state: dict[str, Any]) -> Iterator[list[str]]:
    """`is_stale` leads each row, in words. An empty list has one row if there is something to say."""
    relation = marts.sql(
        f"""select * exclude (is_stale) replace (strftime(as_of, '%Y-%m-%d %H:%M') as as_of)
        from {identifier(state["study"])}.worklist"""
    )
    header, rows = relation.columns, relation.fetchall()
    if not rows and (state["is_stale"] or state["why_empty"]):
        rows = [
            tuple(state["why_empty"] if name == "not_scored_because" else None for name in header)
        ]
    yield ["status", *map(_cell, header)]
    for row in rows:
        yield [STALE if state["is_stale"] else "current", *map(_cell, row)]


@lru_cache(maxsize=1024, typed=True)  # most columns say the same in every row
def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    if not value.isprintable():
        value = "".join(letter if letter.isprintable() else " " for letter in value)
    text = value.strip()
    if UNHARMED.fullmatch(text):
        return text
    ending = "\t" if CONVERTED.fullmatch(text) else ""  # it keeps it text, and does not show
    return FORMULA.sub(lambda start: f"{start[1]}'{start[2]}", text) + ending
