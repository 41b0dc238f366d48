"""Short texts that change when a file, some settings or some of Wardhouse's code do."""

import hashlib
import json
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from wardhouse import environment

XGBOOST = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"
FITTING_LIBRARIES = [
    "firthmodels",
    "numpy",
    "pandas",
    "scikit-learn",
    "scipy",
    "statsmodels",
    XGBOOST,
]
LIBRARIES = ["wardhouse", "dbt-core", "dbt-duckdb", "duckdb", "great-expectations"]
READING_LIBRARIES = ["adbc-driver-postgresql", "pyarrow", "pyreadstat", "python-calamine"]
LIBRARY = Path(__file__).parent


def text(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files(paths: Iterable[Path]) -> str:
    return text("".join(map(checksum, paths)))


@cache
def _sources(*folders: Path) -> list[Path]:
    paths = (path for folder in folders for path in sorted(folder.rglob("*")))
    return [
        path
        for path in paths
        if path.suffix in (".py", ".sql", ".yml", ".md", ".html", ".css", ".js")
    ]


@cache
def _is_of_reports(path: Path) -> bool:
    return path.name == "report.py" or any(
        path.is_relative_to(LIBRARY / name) for name in ("report", "disclosure")
    )


def _of(libraries: list[str], paths: Iterable[Path]) -> str:
    return text(repr([version(name) for name in libraries]) + files(paths))


@cache
def versions() -> str:
    return json.dumps({name: version(name) for name in [*LIBRARIES, *FITTING_LIBRARIES]})


@cache
def code() -> str:
    """Of all that makes the marts."""
    project = environment.package_project()
    folders = [project / name for name in ("models", "python_models", "macros")]
    unused = [LIBRARY / name for name in ("cli", "dbt", "examples")]
    library = [
        path
        for path in _sources(LIBRARY)
        if not _is_of_reports(path) and not any(map(path.is_relative_to, unused))
    ]
    return _of([*LIBRARIES, *FITTING_LIBRARIES, *READING_LIBRARIES], library + _sources(*folders))


@cache
def fitting_code() -> str:
    """Of all that turns a design into models."""
    paths = _sources(*(LIBRARY / name for name in ("data", "learners", "modelling", "stats")))
    return _of(FITTING_LIBRARIES, (p for p in paths if p.suffix == ".py" and not _is_of_reports(p)))


@cache
def report_code() -> str:
    return _of(["matplotlib"], filter(_is_of_reports, _sources(LIBRARY)))
