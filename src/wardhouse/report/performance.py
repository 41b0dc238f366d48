"""The report's tables of performance."""

from math import isnan

from wardhouse.disclosure.counts import HIDDEN
from wardhouse.report.blocks import Table
from wardhouse.report.results import VALIDATIONS, Results, Row
from wardhouse.report.text import capital, interval
from wardhouse.spec.words import percent

CALIBRATION = {
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "accuracy": "Accuracy",
}


def metric_name(model: Row) -> str:
    return "AUC" if model["metric"] == "auc" else "concordance"


def _why_not(rows: list[Row]) -> str:
    """The reasons for any figure that is not estimable."""
    lacking = (row for row in rows if row["estimate"] is None and not row["is_withheld"])
    notes = dict.fromkeys(row["note"] for row in lacking if row["note"])
    return f" Where a figure is not estimable: {' '.join(notes)}" if notes else ""


def _figure(row: Row, places: int) -> str:
    return HIDDEN if row["is_withheld"] else interval(row, places=places)


def discrimination(results: Results, models: list[Row]) -> Table:
    queries = (
        f"from {results.of('performance', model)} where metric = '{model['metric']}'"
        for model in models
    )
    by_model = [{row["validation"]: row for row in results.rows(query)} for query in queries]
    validations = [
        name for name in VALIDATIONS if any(name in by_validation for by_validation in by_model)
    ]

    def cell(row: Row | None) -> str:
        return _figure(row, places=3) if row else "not tested so"

    why_not = _why_not([row for by_validation in by_model for row in by_validation.values()])
    lowered = results.rows(f"select model from {results.of('leaderboard')} where is_lowered")
    allowance = "".join(
        f" That of the {model['name']} model is lowered to allow for its having been chosen."
        for model in models
        if {"model": model["model"]} in lowered
    )
    return Table(
        f"{capital(metric_name(models[0]))} with its 95% interval: 0.5 is chance and 1 is perfect. "
        f"Quote the row in bold.{allowance}{why_not}",
        ["Tested on", *(capital(model["name"]) for model in models)],
        [
            [
                capital(VALIDATIONS[name]),
                *(cell(by_validation.get(name)) for by_validation in by_model),
            ]
            for name in validations
        ],
        emphasised=[validations.index(model["validation"]) for model in models],
    )


def at_a_new_site(results: Results, model: Row) -> Table:
    names = {
        model["metric"]: capital(metric_name(model)),
        "calibration_slope": "Calibration slope",
        "calibration_in_the_large": "Calibration in the large",
    }
    pooled = results.rows(
        f"""from {results.of("pooled_sites", model)}
        where coalesce(horizon_days = {results.horizon_of(model) or 0}, true)
        order by list_position({list(names)}, metric)"""
    )
    rows = [
        [
            names[row["metric"]]
            + (f" at {row['horizon_days']:,} days" if row["horizon_days"] else ""),
            str(row["n_sites"]),
            interval(row),
            f"{row['new_site_lower']:z.2f} to {row['new_site_upper']:z.2f}",
        ]
        for row in pooled
    ]
    caption = (
        f"What a new hospital should expect of the {model['name']} model. Each site was tested on a model that never "
        "saw it, and the sites were pooled with random effects. The last column should hold 95% of like sites."
    )
    return Table(caption, ["Measure", "Sites", "Average (95% interval)", "At a new site"], rows)


def accuracy(results: Results, models: list[Row]) -> Table:
    """Calibration and, for a yes/no outcome, the measures at the threshold."""
    queries = (
        f"from {results.of('performance', model)} where is_headline order by horizon_days"
        for model in models
    )
    by_model = [
        {(row["metric"], row["horizon_days"]): row for row in results.rows(query)}
        for query in queries
    ]

    def cells(metric: str, horizon: int | None) -> list[str]:
        rows = (by_measure.get((metric, horizon)) for by_measure in by_model)
        return [
            _figure(row, 2 + (metric == "brier")) if row else "gives no such risk" for row in rows
        ]

    rows = [
        [name + (f" at {horizon:,} days" if horizon else ""), *cells(metric, horizon)]
        for metric, name in CALIBRATION.items()
        for key, horizon in dict.fromkeys(key for by_measure in by_model for key in by_measure)
        if key == metric
    ]
    caption = (
        "On held-out patients, with 95% intervals. A lower Brier score is better; a slope of 1 "
        "and an intercept of 0 are ideal."
    )
    if (threshold := models[0]["threshold"]) is not None:
        rows += [[name, *cells(metric, None)] for metric, name in MEASURES.items()]
        shown = "the share with the event" if isnan(threshold) else percent(threshold)
        caption += f" A patient is classed as positive at a risk of {shown} or more."
    caption += _why_not(
        [
            row
            for by_measure in by_model
            for row in by_measure.values()
            if row["metric"] in CALIBRATION | MEASURES
        ]
    )
    return Table(caption, ["Measure", *(capital(model["name"]) for model in models)], rows)
