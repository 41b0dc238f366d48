"""What each `fit_…` dbt model does: run one analysis on each study that needs it."""

import importlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import duckdb
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from wardhouse import log
from wardhouse.errors import StudyError
from wardhouse.evidence import tabulate
from wardhouse.modelling import tables
from wardhouse.modelling.inputs import Inputs, read_cohort
from wardhouse.spec.study import Study

ATTEMPTS = {"attempts": "problem varchar, seconds double"}
Frames = Iterable[tuple[str, pd.DataFrame]]

# Folds use every core, so fits take turns even where dbt has several threads. BLAS gets one
# thread: on small matrices more are far slower, and results would depend on their number.
_one_at_a_time = threading.Lock()


def run(
    analysis: str,
    session: duckdb.DuckDBPyConnection,
    *,
    studies: duckdb.DuckDBPyRelation,
    **refs: duckdb.DuckDBPyRelation,
) -> pa.Table:
    module = importlib.import_module(f"wardhouse.analyses.{analysis}.analysis")
    schema = ATTEMPTS | tabulate.TABLES | module.TABLES
    Inputs.register(session, refs)

    def fit(inputs: Inputs) -> Frames:
        log.info(f"{inputs.name}: fitting {analysis}")
        cohort = read_cohort(inputs, with_correlations="correlations" in refs)
        findings = module.analyse(cohort)
        yield from findings.tables.items()
        yield from tabulate.shared_tables(analysis, cohort, findings, inputs)

    packed = [tables.schema(schema).empty_table()]
    to_fit = studies.filter("action = 'fit'").order("study").select("study, settings").fetchall()
    for name, settings in to_fit:
        inputs = Inputs(session, name, Study.model_validate_json(settings))
        if analysis in inputs.study.analyses.chosen:
            with _one_at_a_time, threadpool_limits(1):
                packed += attempt(name, analysis, partial(fit, inputs), schema)
    return pa.concat_tables(packed)


def attempt(
    study: str, step: str, work: Callable[[], Frames], schema: tables.Tables
) -> Iterator[pa.Table]:
    """The work's tables, packed, with a row of `attempts`. A failure is that row alone."""
    started, problem = time.monotonic(), None
    try:
        yield from [tables.pack(study, step, name, frame, schema) for name, frame in work()]
    except StudyError as error:
        problem = f"{step}: {error}"
    except MemoryError:
        problem = f"{step} ran out of memory. Use fewer patients or terms, or lower WARDHOUSE_JOBS."
    except Exception as error:
        problem = f"{step} {log.surprise(error)}"
    row = pd.DataFrame([{"problem": problem, "seconds": time.monotonic() - started}])
    yield tables.pack(study, step, "attempts", row, schema)
