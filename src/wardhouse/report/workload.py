"""Whom a team would reach with a model's list, overall and in each site and subgroup."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from wardhouse.names import folded
from wardhouse.report.blocks import INDENT, Table
from wardhouse.report.disclosure import HIDDEN, Count, Rough, blur, is_small
from wardhouse.report.performance import metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, interval, number, percent
from wardhouse.spec import words
from wardhouse.sql import literal

USUAL_CAPACITY = 0.1
MAX_GROUPS = 30


def _at_horizon(results: Results, model: Row) -> str:
    own = f"horizon_days is not distinct from {literal(results.horizon_of(model))}"
    return f"(from {results.of('capacity_decisions', model)} where {own})"


def _cells(row: Row) -> np.ndarray:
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


def _rules(results: Results, model: Row) -> list[Row]:
    """The main one first: the study's own threshold or, without one, the capacity nearest to a tenth.

    If a cell is small, or its difference from that of another rule, it has a `rough` count of the events reached.
    """
    found = results.rows(
        f"""from {_at_horizon(results, model)} where variable is null and n_flagged between 1 and n_patients - 1
        order by (rule = 'threshold') != {results.settings.threshold is not None}, abs(capacity - {USUAL_CAPACITY})"""
    )
    shown: list[Row] = []
    for row in [] if model["has_few"] else found:
        if any(row["n_flagged"] == other["n_flagged"] for other in shown):
            continue
        cells = _cells(row)
        gaps = [np.abs(cells - _cells(other)) for other in shown if not other["rough"]]
        fewest = max(0, row["n_flagged"] - (row["n_patients"] - row["n_events"]))
        if not is_small(results.limit, *np.concatenate([cells, *gaps])):
            shown += [row | {"rough": None}] * bool(cells[0])
        elif rough := Rough.of(
            cells[0], fewest, min(row["n_flagged"], row["n_events"]), results.limit
        ):
            shown.append(row | {"rough": rough})
    return shown


def _figures(row: Row) -> tuple[str, str, str]:
    """The share of events that are reached, that of the flagged who have one, and patients per event."""
    if not (rough := row["rough"]):
        return percent(row["sensitivity"]), percent(row["ppv"]), number(1 / row["ppv"], 2)
    # Under censoring, an event that was seen stands for more than one.
    n_flagged = row["n_events"] * row["share_flagged"] / row["observed_risk"]
    how = {"over": "under", "under": "over"}.get(rough.how, rough.how)
    per_event = f"{how} {number(max(1, n_flagged / rough.value), 2)}"
    return rough.share_of(row["n_events"]), rough.share_of(n_flagged), per_event


def _cutoff(model: Row, row: Row) -> str:
    is_points = model["stored"].gives_points
    return f"{row['cutoff']:.3g} points" if is_points else f"a risk of {row['cutoff']:.1%}"


def _when(row: Row) -> str:
    return f" within {row['horizon_days']:,} days" if row["horizon_days"] else ""


def in_words(results: Results, model: Row) -> str:
    if not (rules := _rules(results, model)):
        return "That cannot be said: no cut-off parts the held-out patients into groups that are large enough to show."
    row, (sensitivity, ppv, _) = rules[0], _figures(rules[0])
    return (
        f"Acting on the {percent(row['share_flagged'])} of patients with {_cutoff(model, row)} or more would reach "
        f"{sensitivity} of those who have the event{_when(row)}. Of the patients acted on, "
        f"{ppv} would have it, against {percent(row['observed_risk'])} of all."
    )


def blocks(results: Results, model: Row) -> list[Any]:
    rules = _rules(results, model)
    rows = [
        [f"{capital(_cutoff(model, row))} or more", percent(row["share_flagged"]), *_figures(row)]
        for row in sorted(rules, key=itemgetter("n_flagged"))
    ]
    header = [
        "Act on",
        "Patients flagged",
        "Events reached",
        "Flagged who have the event",
        "Patients per event",
    ]
    caption = f"What each cut-off of the {model['name']} model gives among held-out patients"
    caption += f", for the event{_when(rules[0])}." if rules and _when(rules[0]) else "."
    return [
        Table(f"{caption} Any that concerns too few patients is left out.", header, rows),
        *([] if model["is_hidden"] else _groups(results, model, rules[0] if rules else None)),
    ]


def _groups(results: Results, model: Row, rule: Row | None) -> list[Table]:
    chosen = (
        f"(rule, capacity) is not distinct from ({literal(rule['rule'])}, {literal(rule['capacity'])})"
        if rule
        else "capacity = 0.1"
    )
    found = results.rows(
        f"""select own.*, estimate, ci_lower, ci_upper, ranking.n_events as n_ever
        from {_at_horizon(results, model)} as own
        left join (from {results.of("group_performance", model)} where metric = '{model["metric"]}') as ranking
            using (variable, level)
        where {chosen} order by variable nulls first, level"""
    )
    risks, flags = [], []
    for variable, each in groupby(found[1:], itemgetter("variable")):
        own, title = list(each), capital(results.variable_name(variable))
        risks += [[title, *[""] * 5], *_risks(results, model, found[0], own)][: MAX_GROUPS + 1]
        flags += [[title, "", ""], *_flags(results, own)][: MAX_GROUPS + 1]
    if not risks:
        return []
    header = [
        "Group",
        "Patients",
        "Events",
        "Predicted risk",
        "Observed risk",
        capital(metric_name(model)),
    ]
    caption = (
        f"Whether the {model['name']} model's risks{_when(found[0])} hold in each group of held-out patients. "
        "Predicted and observed should agree."
    )
    if results.settings.site and model["validation"] != "external":
        caption += f" A site's {metric_name(model)} is from a model that never saw that site."
    tables = [Table(caption, header, risks)]
    if rule:
        caption = (
            f"Who is flagged at {_cutoff(model, rule)} or more. A group with few of its events reached is served "
            "less well by one cut-off for all."
        )
        tables.append(Table(caption, ["Group", "Patients flagged", "Events reached"], flags))
    return tables


def _name(results: Results, row: Row) -> str:
    return INDENT + (
        "a small group" if is_small(results.limit, row["n_patients"]) else words.level(row["level"])
    )


def _is_masked(results: Results, variable: str) -> bool:
    """In Table 1, under any name. Then a second set of counts could undo the first's blurring."""
    predictors = results.settings.predictors
    return any(
        folded(variable) in (folded(own), folded(predictors[own].column or ""))
        for own in results.counts.masked
    )


def _risks(results: Results, model: Row, everyone: Row, rows: list[Row]) -> list[list[str]]:
    def blurred(counts: list[int], total: int) -> list[Count]:
        return blur([*counts, total - sum(counts)], results.limit)[:-1]

    events = blurred([row["n_events"] for row in rows], everyone["n_events"])
    others = blurred(
        [row["n_patients"] - row["n_events"] for row in rows],
        everyone["n_patients"] - everyone["n_events"],
    )
    is_masked = _is_masked(results, rows[0]["variable"]) or model["has_few"]
    is_masked |= results.is_too_few(everyone["n_patients"], everyone["n_events"])
    table = []
    for row, n_events, n_others in zip(rows, events, others, strict=True):
        n = (
            Count.of(row["n_patients"], results.limit)
            if is_small(results.limit, row["n_patients"])
            else n_events + n_others
        )
        observed = (
            "not followed so long"
            if row["observed_risk"] is None
            else percent(row["observed_risk"])
        )
        observed = observed if n.is_exact else n_events.share_of(n)
        predicted = "gives no risks" if row["mean_risk"] is None else percent(row["mean_risk"])
        is_few = results.is_too_few(row["n_patients"], row["n_ever"] or 0)
        ranking = (
            HIDDEN
            if is_few
            else interval(row)
            if row["estimate"] is not None
            else "one outcome only"
        )
        counts = [HIDDEN] * 2 if is_masked else [str(n), str(n_events)]
        risks = [HIDDEN if n.kind == "small" else predicted, HIDDEN if is_masked else observed]
        table.append([_name(results, row), *counts, *risks, ranking])
    return table


def _flags(results: Results, rows: list[Row]) -> list[list[str]]:
    def share(part: int, whole: int, is_rough: bool) -> str:
        if not whole:
            return "no events"
        if not is_rough:
            return percent(part / whole)
        rough = Rough.of(part, 0, whole, results.limit)
        return rough.share_of(whole) if rough else "too few to show"

    # One group's small cell could be worked out from the others' exact shares.
    is_rough = any(is_small(results.limit, *_cells(row)) for row in rows) or _is_masked(
        results, rows[0]["variable"]
    )
    return [
        [
            _name(results, row),
            share(row["n_flagged"], row["n_patients"], is_rough),
            share(_cells(row)[0], row["n_events"], is_rough),
        ]
        for row in rows
    ]
