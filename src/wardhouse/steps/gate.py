"""The quality gate: every study is held to its suites before anything is fitted."""

from typing import TYPE_CHECKING, Any

import duckdb

from wardhouse import log
from wardhouse.errors import StudyError
from wardhouse.steps import work

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    "study varchar, position integer, variable varchar, expectation varchar, status varchar, "
    "observed double, threshold double, message varchar"
)


def run(
    session: duckdb.DuckDBPyConnection,
    studies: duckdb.DuckDBPyRelation,
    variables: duckdb.DuckDBPyRelation,
    plans: duckdb.DuckDBPyRelation,
    **refs: duckdb.DuckDBPyRelation,
) -> duckdb.DuckDBPyRelation:
    """A row per check."""
    checks: list[dict] = []
    if names := [name for (name,) in studies.select("study").fetchall()]:
        from wardhouse.steps.suites import Gate  # slow to import

        changes = _changes(
            session, [own for own in work.rows(session, plans) if own["study"] in names], refs
        )
        gate = Gate(session, studies, variables, changes, refs["cohort"], refs["values"])
    for study in names:
        try:
            found = gate.check(study)
        except Exception as error:
            message = (
                str(error) if isinstance(error, StudyError) else f"the gate {log.surprise(error)}"
            )
            found = [{"expectation": "suite_is_valid", "status": "failed", "message": message}]
        for check in found:
            checks.append(check | {"study": study, "position": len(checks)})
            if check["status"] == "warning":
                log.warning(f"{study}: {check['message']}")
    return session.sql(work.typed(checks, COLUMNS))


def _changes(
    session: duckdb.DuckDBPyConnection,
    plans: list[dict[str, Any]],
    refs: dict[str, duckdb.DuckDBPyRelation],
) -> "pd.DataFrame":
    from wardhouse.spec.study import Study
    from wardhouse.steps import nights
    from wardhouse.steps.inputs import Inputs

    rows = []
    work.forget_problems(session, "the gate")
    for plan in plans:
        with work.attempting(session, plan["study"], "the gate") as cursor:
            study = Study.model_validate_json(plan["settings"])
            rows += nights.measure(Inputs(cursor, plan["study"], study, refs), plan)
    return nights.table(rows)
