"""Short texts that change when a study's data, settings, checks or code do."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import duckdb

from wardhouse import environment, gate

LIBRARIES = [
    "wardhouse",
    "dbt-core",
    "dbt-duckdb",
    "duckdb",
    "firthmodels",
    "great-expectations",
    "numpy",
    "pandas",
    "scikit-learn",
    "scipy",
    "statsmodels",
]


def text(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _files(paths: Iterable[Path]) -> str:
    return text("".join(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths))


@cache
def versions() -> str:
    return json.dumps({name: version(name) for name in LIBRARIES})


@cache
def code() -> str:
    project = environment.package_project()
    folders = [Path(__file__).parent, *(project / f for f in ("models", "python_models", "macros"))]
    paths = [path for folder in folders for path in sorted(folder.rglob("*"))]
    return text(
        versions() + _files(path for path in paths if path.suffix in (".py", ".sql", ".html"))
    )


def suites(study: str) -> str:
    return _files(gate.suite_paths(study))


def data(cursor: duckdb.DuckDBPyConnection, staged: str) -> tuple[str, str]:
    """Of all staged rows, and of those that may be fitted. The second ignores their order.

    Only declared values are staged, so a change in another column is no change.
    """
    fitted = "patient_id, person, is_later, is_competing, numbers, texts"
    others = "failed_condition, is_condition_unknown, is_known, is_added_to_score"
    everything, training = cursor.sql(
        f"select sum(hash(hash(own, source_row, {others}))), sum(own) filter (may_be_fitted) "
        f"from (select *, hash(hash({fitted})) as own from {staged})"
    ).fetchall()[0]
    return text(str(everything)), text(str(training))
