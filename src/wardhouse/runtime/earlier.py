"""What a study's history means for tonight: the runs to build on, and their rows, for the SQL models."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from wardhouse import log
from wardhouse.errors import Stops, StudyError
from wardhouse.runtime import work
from wardhouse.runtime.plan import Plan
from wardhouse.sql import literal
from wardhouse.store import contracts
from wardhouse.store.contracts import Stored
from wardhouse.store.history import Damage
from wardhouse.store.runs import Run, Standing
from wardhouse.store.tables import StoredTables

SIZE_MEMORY = timedelta(days=31)
# What the loss of a table of each kind can make wrong.
AT_STAKE: dict[Stored, Stops] = dict.fromkeys(["data", "service"], "both")
AT_STAKE |= dict.fromkeys(["attempt", "fit", "evaluation"], "training")
# The SQL models find the last rows of each of these as `earlier_<table>` or, once read, `carried_<table>`.
CARRIED = ("patients", "first_scores", "list_entries", "drift", "coefficients")
READ_OFTEN = ("first_scores", "list_entries")


def attach(cursor: work.Cursor, of_each_study: list[dict[str, str]]) -> None:
    """Given what `carried` returned for each."""
    statements = []
    for name in CARRIED:
        parts = [contracts.tables()[name].no_rows, *(q[name] for q in of_each_study if name in q)]
        rows = " union all by name ".join(f"({part})" for part in parts)
        kind, prefix = ("table", "carried") if name in READ_OFTEN else ("view", "earlier")
        statements.append(f"create or replace {kind} {work.SCHEMA}.{prefix}_{name} as {rows};")
    cursor.execute(f"begin; {''.join(statements)} commit")


def standing(cursor: work.Cursor, plan: Plan) -> tuple[Standing | None, list[StudyError]]:
    """The runs that tonight builds on, and what is wrong with their files."""
    history, faults = plan.history, dict[Stops, Damage]()
    try:
        runs = history.standing()
    except Damage as damage:
        runs, faults["both"] = None, damage
    tables, strays = StoredTables(cursor, history), set(history.strays)
    for kind, stops in AT_STAKE.items():
        if source := runs.source_of(kind) if runs else None:
            try:
                strays.update(history.unlisted(source.run_id))
                for table in contracts.stored_by(kind):
                    tables.query(source, table.name)
            except Damage as damage:
                faults.setdefault(stops, damage)
    for stray in sorted(strays):
        path = stray.relative_to(history.warehouse)
        log.warning(
            f"{plan.study}: {path} is no part of the history, and is ignored. Move it elsewhere."
        )
    for stops, fault in faults.items():
        fault.stops = stops
        if plan.listing.is_full_refresh:
            log.warning(f"{plan.study}: {fault.cause}, so this run does without it.")
    return runs, [] if plan.listing.is_full_refresh else list(faults.values())


def carried(cursor: work.Cursor, plan: Plan) -> dict[str, str]:
    """A query for each table's last rows. As a constant, the study lets a filter skip its files."""
    tables, queries = plan.stored(cursor), {}
    withdrawn = ", ".join(map(literal, ["", *plan.history.withdrawn]))
    for name in CARRIED:
        with suppress(Damage):  # which `standing` has told of
            if rows := tables.query(plan.source_of(contracts.tables()[name].stored), name):
                queries[name] = f"select * replace ({literal(plan.study)} as study) from ({rows})"
    if "first_scores" in queries:
        queries["first_scores"] += f" where coalesce(scored_by, '.') not in ({withdrawn})"
    return queries


def limits(plan: Plan) -> dict[str, Any]:
    """Columns of `int_plans`: what earlier nights hold tonight's extract to."""
    listing, history = plan.listing, plan.history
    last = plan.source_of("data")
    if listing.is_change_accepted:
        return {}
    columns: dict[str, Any] = {"ended_in_line_break": last and last.ends_in_line_break}
    with suppress(Damage):
        withdrawn = {history.run(run_id).data_fingerprint for run_id in history.withdrawn}
        columns["withdrawn_data"] = list(withdrawn - {last.data_fingerprint if last else None})
    return columns | ({} if listing.is_shrinkage_accepted or not last else _peaks(plan))


def _peaks(plan: Plan) -> dict[str, int | None]:
    """The most rows, and eligible rows, in the last good run's month, and since a loss was accepted."""
    runs: list[Run] = []
    with suppress(Damage):
        for run in plan.history.good_runs():
            if runs and runs[0].as_of - run.as_of > SIZE_MEMORY:
                break
            runs.append(run)
            if run.is_shrinkage_accepted or run.is_change_accepted:
                break
    by_settings = {run.settings: run for run in runs}
    has_same_where = {text: not plan.edits_since(run).where for text, run in by_settings.items()}
    alike = [run for run in runs if has_same_where[run.settings]]
    return {
        "peak_n_rows": max((run.n_rows or 0 for run in runs), default=None),
        "peak_n_eligible": max((run.n_eligible or 0 for run in alike), default=None),
    }
