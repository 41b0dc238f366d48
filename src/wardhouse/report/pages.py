"""Keeping `warehouse/reports/` in step with the marts."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import jinja2

from wardhouse import fingerprints
from wardhouse.sql import rows_of
from wardhouse.store import folder
from wardhouse.store.marts import open_marts

MARK = '<meta name="generator" content="Wardhouse'


def refresh(warehouse: Path) -> list[str]:
    """Draw what changed, and say what could not be drawn. Nothing here may cost the marts."""
    reports, problems = warehouse / "reports", []
    try:
        with open_marts(warehouse) as marts:
            studies = rows_of(
                marts,
                "from studies left join (select study, run_id, data_run_id from runs) using "
                "(study, run_id) order by study",
            )
            current = {f"{study['study']}.html" for study in studies if study["run_id"]}
            for page in reports.glob("*.html"):
                if page.name not in current | {"index.html"} and MARK in _start_of(page):
                    page.unlink()
            for study in studies:
                if study["run_id"] and (problem := _refresh_one(marts, warehouse, study)):
                    problems.append(problem)
            listed = list(_listings(marts, studies, reports))
        folder.write_text(
            warehouse, reports / "index.html", _render("index.html", studies=listed, key="index")
        )
    except Exception as error:
        problems.append(
            f"The reports could not be written ({type(error).__name__}). The marts are not affected."
        )
    return problems


def _refresh_one(
    marts: duckdb.DuckDBPyConnection, warehouse: Path, study: dict[str, Any]
) -> str | None:
    page = warehouse / "reports" / f"{study['study']}.html"
    key = fingerprints.text(
        f"{study['data_run_id']} {study['is_stale']} {study['description']} {fingerprints.report_code()}"
    )
    if page.exists() and key in _start_of(page):
        return None
    try:
        from wardhouse.report import content
        from wardhouse.report.results import Results

        html = _render("study.html", key=key, **content.of(Results(marts, study)))
        folder.write_text(warehouse, page, html)
    except Exception as error:
        page.unlink(missing_ok=True)  # an older page would disagree with the marts
        return (
            f"{study['study']}: its report could not be drawn ({type(error).__name__}). The marts "
            "are not affected."
        )
    return None


def _listings(
    marts: duckdb.DuckDBPyConnection, studies: list[dict[str, Any]], reports: Path
) -> Iterator[dict[str, Any]]:
    """A failure's message may give row numbers and small counts, so only its checks are named."""
    failed = "select distinct study, expectation from quality_checks where status = 'failed'"
    selected = "select study, analysis, verdict from fitted_models where is_selected"
    checks, verdicts = (rows_of(marts, f"{query} order by all") for query in (failed, selected))
    for study in studies:
        yield study | {
            "has_report": (reports / f"{study['study']}.html").exists(),
            "failed_checks": [c["expectation"] for c in checks if c["study"] == study["study"]],
            "verdicts": [row for row in verdicts if row["study"] == study["study"]],
        }


def _start_of(page: Path) -> str:
    with page.open(encoding="utf-8", errors="replace") as file:
        return file.read(500)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    return jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(context)
