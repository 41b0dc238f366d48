"""The parts of a page that change every night. They are drawn without the rest, which takes seconds.

Their figures come from `disclosure.record`.
"""

from collections.abc import Iterator
from typing import Any

from wardhouse.report.blocks import Table
from wardhouse.report.charts import Chart, Point
from wardhouse.report.text import interval, listing
from wardhouse.spec import words
from wardhouse.spec.study import Study

Row = dict[str, Any]
MAX_LINES, MAX_MONTHS = 6, 12
COUNTS = {"patients": "Scored", "flagged": "Flagged", "not_scored": "Could not be scored"}
TOO_FEW = (
    "Too few of the patients whom it scored in advance have an outcome yet to say how it is doing."
)
NAMES = {
    "auc": "AUC",
    "concordance": "Concordance",
    "calibration_slope": "Calibration slope (1 is ideal)",
    "calibration_in_the_large": "Calibration in the large (0 is ideal)",
}


def drift(shifted: list[dict[str, Any]], study: Study) -> str:
    """From a study's rows of that mart which are shifted."""
    names = [words.variable(study, name) for name in sorted({row["variable"] for row in shifted})]
    return (
        f"The data changed since the run before, in {listing(names)}. Find out why."
        if names
        else ""
    )


def record(figures: list[Row]) -> Table | str:
    shown = sorted(
        (row for row in figures if row["metric"] in NAMES),
        key=lambda row: (row["horizon_days"] or 0, list(NAMES).index(row["metric"])),
    )
    if not shown:
        return TOO_FEW
    rows = [
        [
            NAMES[row["metric"]] + f" at {row['horizon_days']} days" * bool(row["horizon_days"]),
            interval(row),
        ]
        for row in shown
    ]
    caption = (
        f"How it has done on the {shown[0]['n_patients']:,} patients whom it scored in advance."
    )
    caption = " ".join(filter(None, [caption, shown[0]["note"]]))
    return Table(caption, ["Measure", "Value (95% interval)"], rows)


def effect(row: Row, study: Study) -> str:
    if "risk_difference" not in row:
        return row["conclusion"]
    gap, lower, upper = (
        f"{100 * row[key]:+.1f}" for key in ("risk_difference", "ci_lower", "ci_upper")
    )
    within = f" within {row['horizon_days']} days" * bool(row["horizon_days"])
    return (
        f"{row['conclusion']} Of {row['n_listed']:,} who were {'flagged and ' * bool(study.serve and study.serve.flag)}"
        f"listed, {row['risk_listed']:.1%} had {study.outcome.label or 'the event'}{within}, against "
        f"{row['risk_controls']:.1%} of {row['n_controls']:,} like controls: {gap} in each 100 (95% interval {lower} "
        f"to {upper}), by intention to treat."
    )


def months(rows: list[Row], study: Study) -> Iterator[Any]:
    def line(metric: str, variable: str | None = None, level: str | None = None) -> list[Point]:
        its = (
            row
            for row in rows
            if (row["metric"], row["variable"], row["level"]) == (metric, variable, level)
        )
        return sorted(
            Point(row["month"], row["estimate"], row["ci_lower"], row["ci_upper"]) for row in its
        )

    horizon = next((row["horizon_days"] for row in rows if row["horizon_days"]), None)
    risk = "Risk" + f" within {horizon} days" * bool(horizon)
    lines = {"Observed": line("observed_risk"), "Expected": line("expected_risk")}
    yield Chart("by_month_risk", f"{risk}, by month. Bars are 95% intervals.", lines)
    yield Chart(
        "by_month_auc",
        "How well it ranked each month's patients.",
        {"AUC": line("auc")},
        ".2f",
        (0.5, 0.8),
    )
    lines = {
        "Events that were flagged": line("sensitivity"),
        "Flagged who had the event": line("ppv"),
    }
    yield Chart("by_month_flags", "Sensitivity and predictive value of the flag.", lines)
    for variable in sorted({row["variable"] for row in rows} - {None}):
        levels = sorted({row["level"] for row in rows if row["variable"] == variable})
        for first in range(0, len(levels), MAX_LINES):
            lines = {
                words.level(level): line("observed_to_expected", variable, level)
                for level in levels[first : first + MAX_LINES]
            }
            caption = (
                f"Observed over expected events, by {words.variable(study, variable)}. 1 is ideal."
            )
            yield Chart("by_month_groups", caption, lines, ".3g", (0.5, 1.5))
    yield from dict.fromkeys(row["note"] for row in rows)
    counts = {(row["month"], row["metric"]): str(row["count"]) for row in rows if "count" in row}
    metrics = [metric for metric in COUNTS if any(key[1] == metric for key in counts)]
    yield Table(
        "Patients by month, controls included. The figures above leave out a month with too few outcomes.",
        ["Month", *map(COUNTS.__getitem__, metrics)],
        [
            [f"{month:%Y-%m}", *(counts.get((month, metric), "0") for metric in metrics)]
            for month in sorted({month for month, _ in counts})[-MAX_MONTHS:]
        ],
    )
