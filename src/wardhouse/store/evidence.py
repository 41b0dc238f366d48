"""One version's evidence, from the history, under the names of the marts."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from wardhouse.sql import literal
from wardhouse.store import contracts
from wardhouse.store.history import StudyHistory
from wardhouse.store.runs import Run
from wardhouse.store.tables import StoredTables

# Of tonight in the marts, and here of the night on which the version was judged.
OF_THAT_NIGHT = ("attrition", "patients")
OFTEN_ASKED = (
    "performance",
    "capacity_decisions",
    "coefficients",
    "calibration_curves",
    "fitted_models",
)


def is_whole(history: StudyHistory, run: Run) -> bool:
    """False for a run that an earlier release pruned, which kept little but its models."""
    return history.file(run.run_id, "baseline_characteristics") is not None


@contextmanager
def of_run(
    marts: duckdb.DuckDBPyConnection, history: StudyHistory, run: Run, *, is_frozen: bool
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A cursor on which each mart of evidence has that run's rows alone. The others are as published.

    Unless it `is_frozen`, its checks have the version's record since, and `drift` and `challengers` are tonight's.
    """
    with marts.cursor() as cursor:
        tables = StoredTables(cursor.execute("use marts"), history)
        names = [table.name for table in contracts.stored_by("evaluation") if not table.is_private]
        queries = {name: tables.typed(run, name) for name in [*names, *OF_THAT_NIGHT, "drift"]}
        queries["attrition"] = (
            f"select * replace (true as is_published) from ({queries['attrition']})"
        )
        if not is_frozen:
            of_version = f"study = {literal(run.study)} and model_version = {run.version}"
            queries["model_checks"] = f"from marts.main.model_checks where {of_version}"
            del queries["drift"], queries["challengers"]
        for name, query in queries.items():
            kind = "table" if name in OFTEN_ASKED else "view"
            cursor.execute(f"create temp {kind} {name} as {query}")
        yield cursor
