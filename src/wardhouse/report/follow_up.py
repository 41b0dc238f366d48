"""For a timed outcome: how long patients were followed, and their risk by each horizon."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from wardhouse.report import curves
from wardhouse.report.blocks import Table
from wardhouse.report.disclosure import Count, blur
from wardhouse.report.results import Results, Row
from wardhouse.report.text import number, percent

THIRDS = {"low": "Lowest third", "middle": "Middle third", "high": "Highest third"}


def blocks(results: Results) -> list[Any]:
    timed = [model for model in results.leaders if model["stored"].horizons]
    if not results.settings.outcome.time:
        return []
    [own] = results.rows(
        f"""select quantile_cont(days, [0.25, 0.5, 0.75]) as quartiles, sum(days) / 365.25 as years,
            count_if(has_competing_event)::integer as n_competing
        from {results.of("patients")} where is_training or is_later"""
    )
    low, median, high = (number(days, 2) for days in own["quartiles"])
    n, n_events = results.study["n_patients"], results.study["n_events"]
    competing, _ = blur([own["n_competing"], n - n_events - own["n_competing"]], results.limit)
    has_competing = (
        own["n_competing"] and competing.kind != "hidden" and results.counts.sizes["event"].is_exact
    )
    return [
        f"Patients were followed for a median of {median} days (quartiles {low} to {high}), and for "
        f"{number(own['years'])} years in all."
        + f" Follow-up ended in the competing event for {competing}."
        * bool(has_competing),
        *(_risks(results, timed[0]) if timed and not timed[0]["has_few"] else ()),
    ]


def _risks(results: Results, model: Row) -> list[Any]:
    horizons = list(model["stored"].horizons)
    found = results.rows(
        f"from {results.of('cumulative_incidence', model)} where days in {horizons} order by days"
    )
    groups = {
        name: [row for row in found if row["risk_group"] == name] for name in ("all", *THIRDS)
    }
    observed = {name: _observed(own, results.limit) for name, own in groups.items() if own}
    is_rough = any(not cell[0].isdigit() for own in observed.values() for cell in own)
    rows = []
    for k, row in enumerate(groups["all"]):
        # Rounded, as the difference of two would give the few who left between them.
        at_risk = Count.of(row["n_at_risk"], results.limit).roughly()
        predicted = (
            "gives no risks" if row["predicted_risk"] is None else percent(row["predicted_risk"])
        )
        thirds = (observed[name][k] for name in THIRDS if name in observed)
        thirds = (f"about {own}" if is_rough and own[0].isdigit() else own for own in thirds)
        rows.append([f"Day {row['days']:,}", str(at_risk), observed["all"][k], predicted, *thirds])
    header = [
        "By",
        "Still at risk",
        "Observed",
        "Predicted",
        *(THIRDS[own] for own in THIRDS if own in observed),
    ]
    caption = (
        f"The risk of {results.event} among held-out patients: as observed, allowing for those followed only "
        f"briefly; as the {model['name']} model predicts it; and as observed in each third of predicted risk."
    )
    return [Table(caption, header, rows), curves.incidence(results, model)]


def _observed(rows: list[Row], limit: int) -> list[str]:
    """The incidence at each horizon, from stand-ins wherever a few had the event in between."""
    n = rows[0]["n_patients"]
    steps, cells = np.diff([0, *(row["n_events"] for row in rows), n]).tolist(), []
    blurred = [Count.of(step, limit) for step in steps]
    for k, row in enumerate(rows, 1):
        so_far = reduce(add, blurred[:k])
        if row["incidence"] is None:
            cells.append("not followed so long")
        elif so_far.kind == "small" or n < 2 * limit:
            cells.append(so_far.share_of(Count(n)) if so_far.kind == "small" else "too few to show")
        elif not Count.of(n - row["n_events"], limit).is_exact:
            cells.append("nearly all")
        elif so_far.is_exact:
            cells.append(percent(row["incidence"]))
        else:
            cells.append(
                f"about {percent(min(1, row['incidence'] * so_far.value / row['n_events']))}"
            )
    return cells
