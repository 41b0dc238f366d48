"""Keeping `warehouse/reports/` in step with the marts."""

import base64
import hashlib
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

TEMPLATES = Path(__file__).with_name("templates")
MARK = '<meta name="generator" content="Wardhouse'


def published(marts: duckdb.DuckDBPyConnection) -> list[dict[str, Any]]:
    """The rows of `studies`, as `Results` takes them."""
    runs = "(select study, run_id, data_run_id from runs)"
    return rows_of(marts, f"from studies left join {runs} using (study, run_id) order by study")


def refresh(warehouse: Path) -> list[str]:
    """Draw what changed, and say what could not be drawn. Nothing here may cost the marts."""
    reports, problems = warehouse / "reports", []
    try:
        with open_marts(warehouse) as marts:
            studies = published(marts)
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

        results = Results(marts, study)
        about = {"title": content.title(results), "key_to_counts": content.key_to_counts(results)}
        html = _render(
            "study.html", key=key, study=study, sections=content.sections(results), **about
        )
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
    checks = rows_of(marts, f"{failed} order by all")
    services = {
        row[
            "study"
        ]: f"{row['model'].replace('_', ' ')}, version {row['version']}: {row['verdict']}"
        for row in rows_of(marts, "from service where model is not null")
    }
    for study in studies:
        yield study | {
            "has_report": (reports / f"{study['study']}.html").exists(),
            "failed_checks": [c["expectation"] for c in checks if c["study"] == study["study"]],
            "in_service": services.get(study["study"], "none"),
        }


def _start_of(page: Path) -> str:
    with page.open(encoding="utf-8", errors="replace") as file:
        return file.read(500)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _render(template: str, **context: Any) -> str:
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    # The page's policy lets this one script run, and no other.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        _templates().get_template(template).render(context, script=script, script_hash=script_hash)
    )
