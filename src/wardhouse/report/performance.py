"""The report's tables of performance."""

from itertools import groupby
from operator import itemgetter

import numpy as np

from wardhouse.names import folded
from wardhouse.report.disclosure import HIDDEN, count, is_small, to_hide
from wardhouse.report.results import VALIDATIONS, Results, Row
from wardhouse.report.text import ABSENT, Table, interval, percent

MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
}


def metric_name(model: Row) -> str:
    return "AUC" if model["metric"] == "auc" else "Concordance"


def is_too_few(results: Results, n_patients: int, n_events: int) -> bool:
    return is_small(results.limit, n_events, n_patients - n_events)


def discrimination(results: Results, models: list[Row]) -> Table:
    found = [
        {
            row["validation"]: row
            for row in results.rows(
                f"from {results.of('performance', model)} where metric = '{model['metric']}'"
            )
        }
        for model in models
    ]
    validations = [name for name in VALIDATIONS if any(name in own for own in found)]

    def cell(row: Row | None) -> str:
        # The whole cohort's figure tells no count; that of a few later patients may.
        is_few = (
            row
            and row["n_patients"] < models[0]["n_patients"]
            and is_too_few(results, row["n_patients"], row["n_events"])
        )
        return HIDDEN if is_few else interval(row, places=3)

    return Table(
        f"{metric_name(models[0])} with its 95% interval: 0.5 is chance and 1 is perfect. "
        "Quote the row in bold.",
        ["Tested on", *(model["name"] for model in models)],
        [
            [VALIDATIONS[name].capitalize(), *(cell(own.get(name)) for own in found)]
            for name in validations
        ],
        emphasised=[validations.index(model["validation"]) for model in models],
    )


def accuracy(results: Results, models: list[Row]) -> Table:
    """Calibration and, for a yes/no outcome, the measures at the threshold."""
    found = [
        {
            (r["metric"], r["horizon_days"]): r
            for r in results.rows(
                f"from {results.of('performance', m)} where is_headline order by horizon_days"
            )
        }
        for m in models
    ]
    names = {
        "brier": "Brier score",
        "calibration_slope": "Calibration slope",
        "calibration_intercept": "Calibration intercept",
    }
    rows = [
        [
            name + f" at {horizon} days" * bool(horizon),
            *(
                interval(own.get((metric, horizon)), places=3 if metric == "brier" else 2)
                for own in found
            ),
        ]
        for metric, name in names.items()
        for key, horizon in dict.fromkeys(key for own in found for key in own)
        if key == metric
    ]
    caption = (
        "On held-out patients, with 95% intervals. A lower Brier score is better; a slope of 1 "
        "and an intercept of 0 are ideal."
    )
    if models[0]["threshold"] is not None:
        counts = [
            results.rows(
                f"select columns('^n_') from {results.of('confusion_counts', m)} where is_headline"
            )[0]
            for m in models
        ]
        for metric, name in MEASURES.items():
            cells = (
                HIDDEN
                if is_small(results.limit, *n.values())
                else interval(own.get((metric, None)))
                for own, n in zip(found, counts, strict=True)
            )
            rows.append([name, *cells])
        is_telling = results.settings.threshold is None and is_too_few(
            results, models[0]["n_patients"], models[0]["n_events"]
        )
        threshold = "the share with the event" if is_telling else percent(models[0]["threshold"])
        caption += f" A patient is classed as positive at a risk of {threshold} or more."
    return Table(caption, ["Measure", *(model["name"] for model in models)], rows)


def groups(results: Results, model: Row) -> Table | None:
    found = results.rows(
        f"from {results.of('group_performance', model)} where metric = '{model['metric']}' "
        "order by validation, variable, level"
    )
    rows = []
    for (validation, variable), each in groupby(found, itemgetter("validation", "variable")):
        own = list(each)
        sizes, events = ([row[key] for row in own] for key in ("n_patients", "n_events"))
        hidden_sizes = to_hide(sizes, results.limit)
        hidden = (
            hidden_sizes
            | to_hide(events, results.limit)
            | to_hide(np.subtract(sizes, events).tolist(), results.limit)
        )
        # Table 1 may show one outcome of a level, which with its size would give the other away.
        if any(
            folded(variable) in (folded(name), folded(p.column or ""))
            for name, p in results.settings.predictors.items()
        ):
            hidden_sizes = hidden
        rows.append(
            [
                results.variable_name(variable)
                + " (each held out in turn)" * (validation == "by_site"),
                "",
                "",
                "",
            ]
        )
        for i, row in enumerate(own[:30]):
            name = "a small group" if is_small(results.limit, row["n_patients"]) else row["level"]
            is_few = is_too_few(results, row["n_patients"], row["n_events"])
            figure = (
                HIDDEN
                if is_few
                else interval(row)
                if row["estimate"] is not None
                else f"{ABSENT} (one outcome only)"
            )
            rows.append(
                [
                    f"\N{EM SPACE}{name}",
                    count(sizes[i], i in hidden_sizes),
                    count(events[i], i in hidden),
                    figure,
                ]
            )
    header = ["Group", "Patients", "Events", f"{metric_name(model)} (95% interval)"]
    return (
        Table(f"Held-out performance of the {model['name']} model, by group.", header, rows)
        if rows
        else None
    )
