"""The version in service, and how it is doing."""

from typing import Any

from wardhouse.report import curves, nightly, status
from wardhouse.report.blocks import Nightly, Table
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital
from wardhouse.spec import words
from wardhouse.spec.analysis import RECALIBRATED_IN_SERVICE, RECALIBRATION

N_CHANGES = 8
STATE = (
    "(model, version, verdict, approved_by, flag_risk, flag_top, is_silent is true, control_share)"
)


def blocks(results: Results) -> list[Any]:
    if not results.service:
        return [] if results.subject else [curves.past_runs(results)]
    served = results.served
    why = status.why_it_serves(results.service)
    return [
        f"Version {served['model_version']} of the {served['name']} model is in service. {why}"
        if served
        else why,
        served and _use(results.service),
        served and _record(results, served),
        served and not served["is_hidden"] and results.nightly("months"),
        _challengers(results),
        _recalibration(results),
        _changes(results),
        curves.past_runs(results),
    ]


def _use(service: Row) -> str:
    sentences = [f"It flags {cut_off}."] if (cut_off := _cut_off(service)) else []
    if service["is_silent"]:
        sentences.append("It is silent: its scores are recorded, and the ward is shown nothing.")
    elif share := service["control_share"]:
        sentences.append(
            f"Of all people, {100 * share:.3g}% are controls, who are never listed. It is judged on them."
        )
    return " ".join(sentences)


def _cut_off(service: Row) -> str:
    if service["flag_risk"]:
        return f"a risk of {100 * service['flag_risk']:.3g}% or more"
    return f"the top {service['flag_top']:,} of each list" if service["flag_top"] else ""


def _record(results: Results, served: Row) -> Nightly | str:
    if not results.settings.id:
        return "How it is doing cannot be known, since the study has no `id` to match a score with its outcome."
    if served["is_hidden"]:
        return nightly.TOO_FEW
    return results.nightly("record")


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


def _recalibration(results: Results) -> str | None:
    if not results.rows(
        f"from {results.of('challengers')} where analysis = '{RECALIBRATION}' and is_better"
    ):
        return None
    return (
        f"Its risks are mended by a new intercept and slope. To approve those, serve `{RECALIBRATED_IN_SERVICE}` "
        f"of version {results.study['latest_version']}."
    )


def _in_service(row: Row) -> str:
    controls = row["control_share"] and f"{100 * row['control_share']:.3g}% controls"
    parts = [
        f"{words.model(row['model'] or '')}, version {row['version']}",
        _cut_off(row) and f"flags {_cut_off(row)}",
    ]
    return (
        "; ".join(filter(None, [*parts, "silent" if row["is_silent"] else controls]))
        if row["model"]
        else "none"
    )


def _changes(results: Results) -> Table | None:
    changes = results.rows(
        f"""from {results.of("service_history")}
        qualify {STATE} is distinct from lag({STATE}) over (order by run_at)
        order by run_at desc"""
    )
    rows = [
        [
            f"{row['run_at']:%Y-%m-%d %H:%M}",
            _in_service(row),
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
