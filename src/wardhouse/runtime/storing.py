"""Auditing tonight's tables, and adding each study's run to the history."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from wardhouse import environment
from wardhouse.errors import StudyError
from wardhouse.runtime import work
from wardhouse.runtime.plan import Plan
from wardhouse.runtime.record import Attempt, record
from wardhouse.sql import identifier, literal
from wardhouse.store import contracts, owner, pieces
from wardhouse.store.history import FORMAT, History, is_storable
from wardhouse.store.runs import Run

N_WRITERS = 2


def history() -> History:
    """The first target to publish to a folder owns it."""
    output, target = environment.output(), environment.build.target
    if target and not owner.owner_of(output):
        owner.assign(output, target)
    return History(output)


def store_runs(
    cursor: work.Cursor,
    attempts: list[Attempt],
    shared: dict[str, str],
    by_study: dict[str, dict[str, str]],
) -> list[Run]:
    """`shared` has each table that holds every study's rows, and `by_study` a query for each study's own."""
    history()
    is_quiet = all(attempt.is_unchanged for attempt in attempts)
    filled, broken = ({}, {}) if is_quiet else _audit(cursor, shared)
    runs = []
    for attempt in attempts:
        study, plan = attempt.study, Plan.of(cursor, attempt.study)
        if study in broken and (attempt.is_judged or attempt.is_served):
            fault = (
                f"its `{broken[study]}` breaks that mart's contract. This is a fault in Wardhouse."
            )
            stopped = dict.fromkeys(["is_judged", "is_refitted", "is_served"], False)
            attempt = attempt.model_copy(
                update=stopped | {"fault": fault, "failed_step": "scoring"}
            )
        runs.append(run := record(plan, attempt, datetime.now(UTC).replace(tzinfo=None)))
        if not is_storable(study) or run.run_id in plan.history.run_ids:
            continue
        _refuse_if_overtaken(plan, run)
        queries = {
            name: f"from {table} where study = {literal(study)}"
            for name, table in shared.items()
            if name in filled.get(study, ()) or name == "worklists"  # a list may be empty
        }
        queries |= {name: each[study] for name, each in by_study.items() if study in each}
        # A table of under 120,000 rows keeps only one core busy.
        with plan.history.adding(run) as folder, ThreadPoolExecutor(N_WRITERS) as writers:
            stored = (name for name in queries if run.stores(contracts.tables()[name].stored))
            tasks = [
                writers.submit(_store, cursor, plan, run, name, queries[name], folder)
                for name in stored
            ]
            for task in tasks:
                task.result()
    return runs


def _store(session: work.Cursor, plan: Plan, run: Run, name: str, query: str, folder: Path) -> None:
    table = contracts.tables()[name]
    if any(column.name == "run_id" for column in table.columns):
        # If dbt was asked for only some models, the others hold the id of an earlier call.
        query = f"select * replace ({literal(run.run_id)} as run_id) {query}"
    with session.cursor() as cursor:
        if not table.in_pieces:
            pieces.copy(cursor, query, folder / f"{name}.parquet", pieces.WHOLE)
            return
        # A version's patients are stored whole with it, so that all before them can be pruned.
        last = None if run.stores("evaluation") else plan.source_of(table.stored)
        earlier = plan.stored(cursor).pieces(last, name)
        pieces.write(cursor, table, query, folder, plan.history.next_number, earlier)


def _refuse_if_overtaken(plan: Plan, run: Run) -> None:
    """As when only the last models are run again, after a withdrawal."""
    if run.status != "failed" and plan.standing:
        last = plan.history.last_good()
        if last is None or last.run_id != plan.standing.latest.run_id:
            raise StudyError(
                "Nothing was published, because the history has moved on since this build began. Run `dbt build`."
            )


def _audit(
    cursor: work.Cursor, shared: dict[str, str]
) -> tuple[dict[str, set[str]], dict[str, str]]:
    """By study: the tables in which it has rows, and any whose grain or rule those rows break."""
    filled: dict[str, set[str]] = {}
    broken = {}
    probes = (f"(select {literal(name)} from {table} limit 1)" for name, table in shared.items())
    for (name,) in cursor.execute(" union all ".join(probes)).fetchall():
        # Hashes are quick to tell apart, and only rows that seem alike need a closer look.
        soundness = _soundness(cursor, name, shared[name], "hash")
        if not all(soundness.values()):
            soundness = _soundness(cursor, name, shared[name], "row")
        for study, is_sound in soundness.items():
            filled.setdefault(study, set()).add(name)
            if not is_sound:
                broken[study] = name
    return filled, broken


def _soundness(cursor: work.Cursor, name: str, table: str, key: str) -> dict[str, bool]:
    contract = contracts.tables()[name]
    grain = ", ".join(map(identifier, contract.grain))
    is_unique = f"count(*) = count(distinct {key}({grain}))" if grain else "true"
    is_sound = f"{is_unique} and bool_and(coalesce({contract.holds}, false))"
    return dict(cursor.execute(f"select study, {is_sound} from {table} group by study").fetchall())


def store_failures(run_id: str, started_at: datetime, studies: list[str], reason: str) -> None:
    """Marks these studies as failed, when dbt stopped before it could publish."""
    now, build = datetime.now(UTC).replace(tzinfo=None), environment.build
    for of_study in map(history().of, filter(is_storable, studies)):
        run = Run(
            format=FORMAT,
            study=of_study.study,
            run_id=run_id,
            status="failed",
            failed_step="scoring",
            reason=reason,
            target=build.target,
            clock=build.clock,
            started_at=started_at,
            finished_at=now,
        )
        if run_id not in of_study.run_ids:
            with of_study.adding(run):
                pass
