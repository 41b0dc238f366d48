"""Early warning: the events that are warned of against the alerts that it takes, and how long before."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wardhouse.report import drawing
from wardhouse.report.blocks import Table
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, number
from wardhouse.spec.words import percent

A_DAY = "Alerts a day, for each 100 beds"
MAX_CUT_OFFS = 8


def blocks(results: Results) -> list[Any]:
    if not results.settings.stay:
        return []
    in_use = [
        model
        for model in results.models
        if model["validation"] == "external" and model is not results.lead
    ]
    models = [results.lead, *in_use][: len(drawing.COLOURS)]
    return [
        f"An alert is a moment at or above the cut-off, {results.settings.quiet_hours:g} hours or more after that "
        "stay's last. An event is warned of if an alert falls in the window before it.",
        events_warned(results, models),
        lead_time(results, models),
        *(_at_its_workload(results, score) for score in in_use),
    ]


def in_words(results: Results, model: Row, cut_off: float) -> str:
    """What one cut-off costs, as a sentence with a leading space, or nothing."""
    rows = results.disclosed.alerts(model)
    for row in rows[rows["cut_off"] == cut_off][:1].itertuples():
        lead = f", and a median of {number(row.median_lead_hours, 2)} hours' warning" * pd.notna(
            row.median_lead_hours
        )
        return (
            f" That is {number(row.alerts_per_100_days, 2)} alerts a day for each 100 beds{lead}."
        )
    return ""


def _curves(results: Results, models: list[Row], column: str, label: str) -> Figure | None:
    lines = [
        (model["name"], results.disclosed.alerts(model).dropna(subset=column)) for model in models
    ]
    if not (lines := [(name, rows) for name, rows in lines if len(rows) > 1]):
        return None
    figure, axes = drawing.panel(3.2)
    for k, (name, rows) in enumerate(lines):
        axes.plot(
            rows["alerts_per_100_days"],
            rows[column],
            label=drawing.wrapped(name, 24),
            **drawing.line(k),
        )
    reach = 1.02 * lines[0][1]["alerts_per_100_days"].max()
    axes.set(xlabel=A_DAY, ylabel=label, xlim=(0, reach), ylim=(0, None))
    axes.legend(loc="lower right")
    return figure


@drawing.picture
def events_warned(results: Results, models: list[Row]) -> tuple[Figure, str] | None:
    if not (figure := _curves(results, models, "share_of_events_warned", "Events warned of")):
        return None
    drawing.in_percent(figure.axes[0].yaxis)
    return (
        figure,
        "Events warned of against the alerts that it takes, in held-out stays. Higher is better. It is smoothed.",
    )


@drawing.picture
def lead_time(results: Results, models: list[Row]) -> tuple[Figure, str] | None:
    figure = _curves(results, models, "median_lead_hours", "Median hours of warning")
    return (figure, "The time from the first timely alert to the event.") if figure else None


def _at_its_workload(results: Results, score: Row) -> Table | None:
    if results.lead["validation"] == "external":
        return None
    theirs, ours = (results.disclosed.alerts(model) for model in (score, results.lead))
    pairs = theirs.merge(
        ours[ours["matched_model"] == score["model"]],
        left_on="cut_off",
        right_on="matched_cut_off",
        suffixes=("", "_ours"),
    )
    shown = pairs.iloc[
        np.unique(np.linspace(0, len(pairs) - 1, min(MAX_CUT_OFFS, len(pairs))).round())
    ]
    rows = [
        [
            f"{row.cut_off:.3g} or more",
            number(row.alerts_per_100_days, 2),
            *(
                f"about {percent(share)}"
                for share in (row.share_of_events_warned, row.share_of_events_warned_ours)
            ),
        ]
        for row in shown.itertuples()
    ]
    names = [model["name"] for model in (score, results.lead)]
    header = [capital(names[0]), A_DAY, *(f"Events warned of by {name}" for name in names)]
    return Table(
        f"The {names[1]} model against {names[0]}, at the same number of alerts.", header, rows
    )
