"""Whom a team would reach with a model's list, at each cut-off."""

from operator import itemgetter

import numpy as np

from wardhouse.report.blocks import Table
from wardhouse.report.disclosure import Count, is_small
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, number, percent
from wardhouse.sql import literal

USUAL_CAPACITY = 0.1


def at_horizon(results: Results, model: Row) -> str:
    is_at_horizon = f"horizon_days is not distinct from {literal(results.horizon_of(model))}"
    return f"(from {results.of('capacity_decisions', model)} where {is_at_horizon})"


def cells(row: Row) -> np.ndarray:
    """Those with the event who are flagged, and who are not; then the others likewise."""
    n_caught = round((row["sensitivity"] or 0) * row["n_events"])
    n_false = max(0, row["n_flagged"] - n_caught)
    return np.array(
        [
            n_caught,
            row["n_events"] - n_caught,
            n_false,
            row["n_patients"] - row["n_events"] - n_false,
        ]
    )


def rules(results: Results, model: Row) -> list[Row]:
    """The main one first: the study's own threshold or, without one, the capacity nearest to a tenth.

    If a cell is small, or its difference from that of another rule, it has a `rough` count of the events reached.
    """
    decisions = results.rows(
        f"""from {at_horizon(results, model)} where variable is null and n_flagged between 1 and n_patients - 1
        order by (rule = 'threshold') != {results.settings.threshold is not None}, abs(capacity - {USUAL_CAPACITY})"""
    )
    shown: list[Row] = []
    for row in [] if model["has_few"] or _is_useless(model) else decisions:
        if any(row["n_flagged"] == other["n_flagged"] for other in shown):
            continue
        row_cells = cells(row)
        gaps = [np.abs(row_cells - cells(other)) for other in shown if not other["rough"]]
        if not is_small(results.limit, *np.concatenate([row_cells, *gaps])):
            if row_cells[0]:
                shown.append(row | {"rough": None})
            continue
        fewest = max(0, row["n_flagged"] - (row["n_patients"] - row["n_events"]))
        rough = Count.between(
            int(row_cells[0]), fewest, min(row["n_flagged"], row["n_events"]), results.limit
        )
        shown += [row | {"rough": rough}] * (not rough.is_hidden)
    return shown


def _is_useless(model: Row) -> bool:
    """Then its held-out risks differ more between folds than between patients."""
    return "no better than chance" in model["verdict"] or not model["stored"].variables()


def weight(row: Row) -> float:
    """How many events each one that was seen stands for."""
    return row["observed_risk"] * row["n_patients"] / row["n_events"] if row["n_events"] else 1


def _figures(row: Row) -> tuple[str, str, str]:
    """The share of events that are reached, that of the flagged who have one, and patients per event."""
    if not (rough := row["rough"]):
        return percent(row["sensitivity"]), percent(row["ppv"]), number(1 / row["ppv"], 2)
    n_flagged = row["share_flagged"] * row["n_patients"]  # as many as they stand for
    least, most = (
        number(max(1, n_flagged / weight(row) / max(1, n)), 2) for n in (rough.high, rough.low)
    )
    return (
        rough.share_of(Count.exactly(row["n_events"])),
        rough.share_of(Count.exactly(row["n_flagged"]), weight(row) * row["n_flagged"] / n_flagged),
        f"{least} or more" if rough.low <= 1 else f"{least} to {most}",
    )


def cutoff(model: Row, row: Row) -> str:
    is_points = model["stored"].gives_points
    return f"{row['cutoff']:.3g} points" if is_points else f"a risk of {row['cutoff']:.1%}"


def when(row: Row) -> str:
    return f" within {row['horizon_days']:,} days" if row["horizon_days"] else ""


def in_words(results: Results, model: Row) -> str:
    if _is_useless(model):
        return "No cut-off is given, since it is not shown to pick out patients better than chance."
    if not (cutoffs := rules(results, model)):
        return "That cannot be said: no cut-off parts the held-out patients into groups that are large enough to show."
    row, (sensitivity, ppv, _) = cutoffs[0], _figures(cutoffs[0])
    return (
        f"Acting on the {percent(row['share_flagged'])} of patients with {cutoff(model, row)} or more would reach "
        f"{sensitivity} of those who have the event{when(row)}. Of the patients acted on, "
        f"{ppv} would have it, against {percent(row['observed_risk'])} of all."
    )


def table(results: Results, model: Row) -> Table:
    cutoffs = rules(results, model)
    rows = [
        [f"{capital(cutoff(model, row))} or more", percent(row["share_flagged"]), *_figures(row)]
        for row in sorted(cutoffs, key=itemgetter("n_flagged"))
    ]
    header = [
        "Act on",
        "Patients flagged",
        "Events reached",
        "Flagged who have the event",
        "Patients per event",
    ]
    caption = f"What each cut-off of the {model['name']} model gives among held-out patients"
    caption += f", for the event{when(cutoffs[0])}." if cutoffs and when(cutoffs[0]) else "."
    return Table(f"{caption} Any that concerns too few patients is left out.", header, rows)
