"""The parts of a page that change every night. They are drawn without the rest, which takes seconds."""

from typing import Any

from wardhouse.report.blocks import Table
from wardhouse.report.text import interval, listing
from wardhouse.spec import words
from wardhouse.spec.study import Study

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


def record(figures: list[dict[str, Any]]) -> Table | str:
    """From `disclosure.record`."""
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
    return Table(caption, ["Measure", "Value (95% interval)"], rows)
