"""The version in service, and how it is doing."""

from typing import Any

from wardhouse.report import curves, nightly, status
from wardhouse.report.blocks import Nightly, Table
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital
from wardhouse.spec import words

N_CHANGES = 8


def blocks(results: Results) -> list[Any]:
    if not results.service:
        return [] if results.subject else [curves.past_runs(results)]
    served = results.served
    why = status.why_it_serves(results.service)
    return [
        f"Version {served['model_version']} of the {served['name']} model is in service. {why}"
        if served
        else why,
        served and _record(results, results.service, served),
        _challengers(results),
        _changes(results),
        curves.past_runs(results),
    ]


def _record(results: Results, service: Row, served: Row) -> Nightly | str:
    if not results.settings.id:
        return "How it is doing cannot be known, since the study has no `id` to match a score with its outcome."
    if served["is_hidden"]:
        return nightly.TOO_FEW
    return Nightly("record", nightly.record(results.disclosed.record(service)))


def _challengers(results: Results) -> str | None:
    challengers = results.rows(
        f"from {results.of('challengers')} where metric in ('auc', 'concordance')"
    )
    names = {model["model"]: model["name"] for model in results.models}
    if better := sorted(
        {
            names.get(row["model"], words.model(row["model"]))
            for row in challengers
            if row["is_better"]
        }
    ):
        return f"On patients that neither saw, the latest fit ranks better than it with: {', '.join(better)}."
    return (
        "On patients that neither saw, no model of the latest fit ranks clearly better."
        if challengers
        else None
    )


def _changes(results: Results) -> Table | None:
    changes = results.rows(
        f"""from {results.of("service_history")}
        qualify (model, version, verdict, approved_by) is distinct from
            lag((model, version, verdict, approved_by)) over (order by run_at)
        order by run_at desc"""
    )
    rows = [
        [
            f"{row['run_at']:%Y-%m-%d %H:%M}",
            f"{words.model(row['model'])}, version {row['version']}" if row["model"] else "none",
            capital(row["verdict"] or ""),
            row["approved_by"] or ("yes" if row["is_approved"] else "no"),
        ]
        for row in changes[:N_CHANGES]
    ]
    caption = f"What has been in service, the latest {'first' if len(changes) <= N_CHANGES else N_CHANGES}."
    return (
        Table(caption, ["Since (UTC)", "Model", "Verdict", "Approved"], rows, 4)
        if len(rows) > 1
        else None
    )
