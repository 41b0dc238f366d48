"""A version's record in service. A night renews them alone, so they need nothing else of its evidence."""

from collections import defaultdict
from typing import Any

from wardhouse.disclosure.counts import Count, is_small

Row = dict[str, Any]
SHOWN = ("metric", "horizon_days", "estimate", "ci_lower", "ci_upper", "n_patients", "note")
OF_A_MONTH = ("month", "variable", "level", "metric", "horizon_days", "note")
FIGURES = ("estimate", "ci_lower", "ci_upper")


def of_served(figures: list[Row], service: Row, limit: int) -> list[Row]:
    """From a study's rows of `prospective_performance` and `service`."""
    return [
        {key: row[key] for key in SHOWN}
        for row in _served(figures, service)
        if not is_small(limit, row["n_events"], row["n_patients"] - row["n_events"])
    ]


def _served(rows: list[Row], service: Row) -> list[Row]:
    served = service["analysis"], service["model"], service["version"]
    with_figures = (row for row in rows if row["estimate"] is not None)
    return [
        row
        for row in with_figures
        if (row["analysis"], row["model"], row["model_version"]) == served
    ]


def by_month(monitoring: list[Row], service: Row, limit: int) -> list[Row]:
    """Counts are given to their ten, and only for all patients. A figure needs enough of each outcome, on each
    side of the cut-off if it has one, and never has its count beside it."""
    rows, shown = _served(monitoring, service), []
    at_cut_off: dict[Any, Row] = defaultdict(dict)
    for row in (row for row in rows if row["variable"] is None):
        at_cut_off[row["month"]][row["metric"]] = row["estimate"]
    for row in rows:
        about = {key: row[key] for key in OF_A_MONTH}
        if row["n_patients"] is None:
            count = Count.of(round(row["estimate"]), limit).roughly(limit)
            shown += [about | {"count": count}] * (row["variable"] is None)
            continue
        cells = [row["n_events"], row["n_patients"] - row["n_events"]]
        if row["metric"] in ("sensitivity", "ppv"):
            month = at_cut_off[row["month"]]
            found = row["n_events"] * month.get("sensitivity", 0)
            cells += [found, row["n_events"] - found, found / (month.get("ppv") or 1) - found]
        if row["variable"] is None or row["metric"] == "observed_to_expected":
            places = 2 if row["variable"] else 3
            figures = {key: row[key] and round(row[key], places) for key in FIGURES}
            shown += [about | figures] * (not is_small(limit, *cells))
    return shown


def effect(row: Row, limit: int) -> Row:
    """Of `intervention_effects`. With a small count in either arm, there is only its conclusion."""
    counts = [row[f"n_events_{arm}"] or 0 for arm in ("listed", "controls")]
    counts += [
        (row[f"n_{arm}"] or 0) - n for arm, n in zip(("listed", "controls"), counts, strict=True)
    ]
    shown = (
        "horizon_days",
        "n_listed",
        "n_controls",
        "risk_listed",
        "risk_controls",
        "risk_difference",
        *FIGURES[1:],
    )
    has_figures = row["risk_difference"] is not None and not is_small(limit, *counts)
    return {key: row[key] for key in ("conclusion", *shown * has_figures)}
