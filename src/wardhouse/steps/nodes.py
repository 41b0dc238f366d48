"""What each model in python_models/ does. Nothing heavy is imported until a study needs it."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import duckdb

from wardhouse.steps import work
from wardhouse.store import contracts

Session = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation
PLAN = """
    study varchar, run_id varchar, description varchar, defined_in varchar, started_at timestamptz,
    is_full_refresh boolean, settings varchar, recipe json, input_fingerprint varchar,
    settings_fingerprint varchar, checks_fingerprint varchar, code_fingerprint varchar,
    versions varchar, previous json, previous_files map(varchar, varchar), has_same_outcome boolean,
    peak_n_rows bigint, peak_n_eligible bigint, next_version integer, held json, edits json,
    is_change_accepted boolean, is_shrinkage_accepted boolean, ends_in_line_break boolean,
    n_passed_over bigint, n_invalid_stays bigint, n_undated_events bigint, undated_events varchar,
    withdrawn varchar[], withdrawn_data varchar[],
    format_1_runs struct(run_id varchar, finished_at timestamp, version integer)[]
"""


def plan_studies(session: Session, listed: Relation) -> Relation:
    work.start(session)
    rows = [
        resolve_name(f"{__package__}.plan:plan")(session, node)
        for node in work.rows(session, listed)
    ]
    return session.sql(work.typed(rows, PLAN))


def fit_studies(session: Session, studies: Relation, **refs: Relation) -> Relation:
    tables = {
        name: m.definition for name, m in contracts.marts().items() if m.stored == "evaluation"
    }
    _create(session, tables | {"fits": "study varchar, analysis varchar, definition varchar"})
    rows = _for_each(session, studies.filter("action = 'fit'"), "fit", refs)
    columns = """study varchar, is_refitted boolean, fit_fingerprint varchar, fit_seconds double,
        version integer, alarm varchar, parting_alarm varchar"""
    return session.sql(work.typed(rows, columns))


def score_studies(session: Session, studies: Relation, **refs: Relation) -> Relation:
    _create(
        session,
        {name: contracts.marts()[name].definition for name in ("scores", "score_contributions")},
    )
    rows = _for_each(session, studies, "predict", refs)
    return session.sql(work.typed(rows, "study varchar, n_scored bigint, worklist varchar"))


def _create(session: Session, tables: dict[str, str]) -> None:
    statements = (f"create or replace table {work.SCHEMA}.{t} ({tables[t]});" for t in tables)
    with session.cursor() as cursor:
        cursor.execute(f"begin; {''.join(statements)} commit")


def _for_each(
    session: Session, studies: Relation, step: str, refs: dict[str, Relation]
) -> list[dict[str, Any]]:
    """What the step's `run` returns for each study that gets through it."""
    stopped, rows = work.forget_problems(session, step), []
    for plan in work.rows(session, studies.order("study")):
        if plan["study"] not in stopped:
            from wardhouse.spec.study import Study
            from wardhouse.steps.inputs import Inputs

            run: Callable[..., dict[str, Any]] = resolve_name(f"{__package__}.{step}:run")
            with work.attempting(session, plan["study"], step) as cursor:
                study = Study.model_validate_json(plan["settings"])
                rows.append(
                    run(Inputs(cursor, plan["study"], study, refs), plan) | {"study": plan["study"]}
                )
    return rows
