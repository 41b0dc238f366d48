"""Keeping `warehouse/reports/` in step with the marts."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import jinja2

from wardhouse import fingerprints
from wardhouse.modelling import parallel
from wardhouse.report import status
from wardhouse.report.subjects import PublishedStudy, Subject
from wardhouse.spec import words
from wardhouse.sql import literal, rows_of
from wardhouse.store import folder
from wardhouse.store.marts import open_marts

TEMPLATES = Path(__file__).with_name("templates")
NIGHTLY = re.compile(r"(?s)(<!-- nightly (\w+) -->).*?(?=<!-- /nightly -->)")


def refresh(warehouse: Path) -> list[str]:
    """Draw what changed, and say what could not be drawn. Nothing here may cost the marts."""
    reports, problems = warehouse / "reports", list[str]()
    try:
        with open_marts(warehouse) as marts:
            states, published = (
                rows_of(marts, "from studies order by study"),
                PublishedStudy.all_in(marts, warehouse),
            )
            for name in {state["study"] for state in states} - published.keys():
                remove(warehouse, name)
            drawn: Iterable[Iterable[str]] = (
                parallel.on_this_machine(_refresh_named, warehouse, list(published))
                if len(published) > 1
                else (_refresh_study(study, warehouse) for study in published.values())
            )
            problems += chain.from_iterable(drawn)
            listed = list(_listings(marts, states, reports))
        index = _render("index.html", studies=listed, key="index")
        folder.write_text(warehouse, reports / "index.html", index)
    except Exception as error:
        problems.append(
            f"The reports could not be written ({type(error).__name__}). The marts are not affected."
        )
    return problems


def remove(warehouse: Path, study: str) -> None:
    """Only the pages that a build wrote. A copy that someone saved there is theirs."""
    for page in [warehouse / "reports" / f"{study}.html", *_version_pages(warehouse, study)]:
        page.unlink(missing_ok=True)


def _version_pages(warehouse: Path, study: str) -> set[Path]:
    pages = (warehouse / "reports" / study).glob("version-*.html")
    return {page for page in pages if re.fullmatch(r"version-\d+", page.stem)}


def _refresh_named(warehouse: Path, name: str) -> list[str]:
    """As another process can, which has no connection."""
    with open_marts(warehouse) as marts:
        [study] = PublishedStudy.all_in(marts, warehouse, f"study = {literal(name)}").values()
        return list(_refresh_study(study, warehouse))


def _refresh_study(study: PublishedStudy, warehouse: Path) -> Iterator[str]:
    name = study.state["study"]
    main, wanted = warehouse / "reports" / f"{name}.html", {}
    try:
        wanted = {
            warehouse / "reports" / name / f"version-{s.run.version}.html": s
            for s in study.versions()
        }
        for page in _version_pages(warehouse, name) - wanted.keys():
            page.unlink()
        for page, subject in [(main, study.in_service()), *wanted.items()]:
            _refresh_page(
                study, subject, warehouse, page, [s.run.version or 0 for s in wanted.values()]
            )
    except Exception as error:
        main.unlink(missing_ok=True)  # an older page would disagree with the marts
        yield f"{name}: its report could not be drawn ({type(error).__name__}). The marts are not affected."


def _refresh_page(
    study: PublishedStudy, subject: Subject, warehouse: Path, page: Path, versions: list[int]
) -> None:
    facts: list[Any] = [
        subject.run.run_id,
        subject.block.to_json(),
        subject.model,
        fingerprints.report_code(),
    ]
    key = fingerprints.text(repr(facts if subject.is_frozen else [*facts, versions, *_news(study)]))
    tonights = html = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
    if key not in html[:500]:
        from wardhouse.report import content  # slow to import

        with study.results(subject) as results:
            about: dict[str, Any] = {
                "title": content.title(results),
                "key_to_counts": content.key_to_counts(results),
            }
            about |= {"sections": content.sections(results), "notice": content.notice(results)}
        about |= {
            "study": results.study,
            "is_frozen": subject.is_frozen,
            "versions": sorted(versions),
        }
        tonights = _render("study.html", key=key, **about)
    elif not subject.is_frozen:
        tonights = NIGHTLY.sub(lambda part: part[1] + _nightly(study, subject, part[2]), tonights)
    if tonights != html:
        folder.write_text(warehouse, page, tonights)


def _nightly(study: PublishedStudy, subject: Subject, name: str) -> str:
    macros: Any = _templates().get_template("blocks.html").module
    return "".join(str(macros.show(block)) for block in study.nightly(subject, name).blocks)


def _news(study: PublishedStudy) -> Iterator[Any]:
    """All that the page of the version in service says of the nights since its fit, but for its nightly parts."""
    yield study.latest.run_id, study.state["description"], study.failure
    yield {key: value for key, value in (study.service or {}).items() if key != "run_id"}
    concerns = study.rows(
        "model_checks", "check_name = 'prospective' and status in ('caution', 'failed')"
    )
    yield [row["message"] for row in concerns]


def _listings(
    marts: duckdb.DuckDBPyConnection, studies: list[dict[str, Any]], reports: Path
) -> Iterator[dict[str, Any]]:
    services = {row["study"]: row for row in rows_of(marts, "from service")}
    best = rows_of(
        marts,
        "select study, arg_min(verdict, (not is_selected, rank)) as verdict from leaderboard group by all",
    )
    verdicts = {row["study"]: row["verdict"] for row in best}
    for study in studies:
        name = study["study"]
        service = services.get(name)
        listing = {
            "study": name,
            "has_report": (reports / f"{name}.html").exists(),
            "failure": status.failure(marts, study, service),
            "as_of": study["as_of"],
            "data_changed_at": study["data_changed_at"],
        }
        if service and service["model"]:
            approver = service["approved_by"] or ("yes" if service["is_approved"] else "not yet")
            in_service = f"{words.model(service['model'])}, version {service['version']}"
            listing |= {
                "in_service": in_service,
                "approver": approver,
                "verdict": service["verdict"],
            }
        else:
            listing |= {"in_service": "none", "approver": "", "verdict": verdicts.get(name)}
        yield listing | {"tone": listing["verdict"] and status.advice(listing["verdict"])[0]}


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
