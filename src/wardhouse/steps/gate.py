"""The quality gate: every study is held to its suites before anything is fitted."""

import duckdb

from wardhouse import log
from wardhouse.errors import StudyError
from wardhouse.steps import work

COLUMNS = (
    "study varchar, position integer, variable varchar, expectation varchar, status varchar, "
    "observed double, threshold double, message varchar"
)


def run(
    session: duckdb.DuckDBPyConnection,
    studies: duckdb.DuckDBPyRelation,
    **tables: duckdb.DuckDBPyRelation,
) -> duckdb.DuckDBPyRelation:
    """A row per check."""
    checks: list[dict] = []
    if names := [name for (name,) in studies.select("study").fetchall()]:
        from wardhouse.steps.suites import Gate  # slow to import

        gate = Gate(session, studies, **tables)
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
