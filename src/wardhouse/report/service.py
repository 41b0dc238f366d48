"""The version in service, and how it is doing."""

from typing import Any

from wardhouse.report import curves
from wardhouse.report.blocks import Table
from wardhouse.report.performance import metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, interval

N_CHANGES = 8
WATCHED = {
    "calibration_slope": "Calibration slope (1 is ideal)",
    "calibration_in_the_large": "Calibration in the large (0 is ideal)",
}


def of_earlier_version(results: Results, model: Row) -> str:
    for row in results.rows(
        f"""select own.*, fitted_at from {results.of("performance_history", model)} as own
        inner join {results.of("model_versions", model)} using (run_id)
        where version = {model["model_version"]} and is_headline and metric in ('auc', 'concordance')"""
    ):
        if not (model["is_hidden"] or results.is_too_few(row["n_patients"], row["n_events"])):
            figure = f"a held-out {metric_name(row)} of {interval(row)}"
            return f"It was fitted on {row['fitted_at']:%Y-%m-%d}, with {figure}."
    return "It is an earlier fit."


def blocks(results: Results) -> list[Any]:
    if not results.service:
        return [curves.past_runs(results)]
    served = results.served
    why = results.service["reason"].replace("`serve`", "The study's `serve` setting")
    return [
        f"Version {served['model_version']} of the {served['name']} model is in service. {why}"
        if served
        else why,
        served and _prospective(results, served),
        _challengers(results),
        _changes(results),
        curves.past_runs(results),
    ]


def _prospective(results: Results, served: Row) -> Table | str:
    found = results.rows(
        f"from {results.of('prospective_performance', served)} order by horizon_days nulls first"
    )
    names = {"auc": "AUC", "concordance": "Concordance"} | WATCHED
    rows = [
        [
            names[row["metric"]] + f" at {row['horizon_days']} days" * bool(row["horizon_days"]),
            interval(row),
        ]
        for row in found
        if row["metric"] in names and row["estimate"] is not None
        if not results.is_too_few(row["n_patients"], row["n_events"])
    ]
    if not results.settings.id:
        return "How it is doing cannot be known, since the study has no `id` to match a score with its outcome."
    if not rows or served["is_hidden"]:
        return "Too few of the patients whom it scored in advance have an outcome yet to say how it is doing."
    caption = (
        f"How it has done on the {found[0]['n_patients']:,} patients whom it scored in advance."
    )
    return Table(caption, ["Measure", "Value (95% interval)"], rows)


def _challengers(results: Results) -> str | None:
    found = results.rows(f"from {results.of('challengers')} where metric in ('auc', 'concordance')")
    found = [row for row in found if not results.is_too_few(row["n_patients"], row["n_events"])]
    names = {(model["analysis"], model["model"]): model["name"] for model in results.models}
    if better := sorted(
        {names[row["analysis"], row["model"]] for row in found if row["is_better"]}
    ):
        return f"On patients that neither saw, the latest fit ranks better than it with: {', '.join(better)}."
    return (
        "On patients that neither saw, no model of the latest fit ranks clearly better."
        if found
        else None
    )


def _changes(results: Results) -> Table | None:
    found = results.rows(
        f"""from {results.of("service_history")}
        qualify (model, version, verdict, approved_by) is distinct from
            lag((model, version, verdict, approved_by)) over (order by run_at)
        order by run_at desc"""
    )
    rows = [
        [
            f"{row['run_at']:%Y-%m-%d %H:%M}",
            f"{row['model'].replace('_', ' ')}, version {row['version']}"
            if row["model"]
            else "none",
            capital(row["verdict"] or ""),
            row["approved_by"] or ("yes" if row["is_approved"] else "no"),
        ]
        for row in found[:N_CHANGES]
    ]
    caption = (
        f"What has been in service, the latest {'first' if len(found) <= N_CHANGES else N_CHANGES}."
    )
    return (
        Table(caption, ["Since (UTC)", "Model", "Verdict", "Approved"], rows, 4)
        if len(rows) > 1
        else None
    )
