"""Whom a team would reach with a model's list: at each cut-off, and in each site and subgroup."""

from typing import Any

import numpy as np

from wardhouse.disclosure.decisions import Rule
from wardhouse.report import alerts
from wardhouse.report.blocks import INDENT, Table
from wardhouse.report.performance import metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, interval, number
from wardhouse.spec import words
from wardhouse.spec.words import percent

MAX_GROUPS = 30
PERIODS = {"day": 1, "week": 7, "month": 365.25 / 12}


def blocks(results: Results) -> list[Any]:
    return [
        _cutoffs(results, results.lead),
        *alerts.blocks(results),
        *_groups(results, results.lead),
    ]


def in_words(results: Results, model: Row) -> str:
    if _is_useless(model):
        return "No cut-off is given, since it is not shown to pick out patients better than chance."
    if any(check["check_name"] == "moments" for check in results.disclosed.concerns(model)):
        return "That cannot be said until the study names its `stay`."
    if not (rules := _rules(results, model)):
        return "That cannot be said: no cut-off parts the held-out patients into groups that are large enough to show."
    rule, pace = rules[0], ""
    if results.settings.stay:
        return (
            f"Alerting at {_cutoff(model, rule)} or more would alert {percent(rule.share_flagged)} of stays, and warn "
            f"of {rule.reached} of the events in time.{alerts.in_words(results, model, rule.cutoff)} Of the stays "
            f"alerted, {rule.with_event} would have an event that was warned of."
        )
    if period := _period(results, rule):
        pace = f" That is about {_flagged_in(results, rule, period)} patients a {period}."
    return (
        f"Acting on the {percent(rule.share_flagged)} of patients with {_cutoff(model, rule)} or more would reach "
        f"{rule.reached} of those who have the event{_when(results, model)}.{pace} Of the patients acted on, "
        f"{rule.with_event} would have it, against {percent(rule.observed_risk)} of all."
    )


def _is_useless(model: Row) -> bool:
    """Then its held-out risks differ more between folds than between patients."""
    return "no better than chance" in model["verdict"] or not model["stored"].variables()


def _rules(results: Results, model: Row) -> list[Rule]:
    return [] if _is_useless(model) else results.disclosed.decisions(model).rules


def _period(results: Results, rule: Rule) -> str | None:
    """The shortest in which it flags a patient or more."""
    if not (a_day := results.disclosed.patients.a_day):
        return None
    return next(
        (name for name, days in PERIODS.items() if a_day * days * rule.share_flagged >= 1), "month"
    )


def _flagged_in(results: Results, rule: Rule, period: str) -> str:
    return number((results.disclosed.patients.a_day or 0) * PERIODS[period] * rule.share_flagged, 2)


def _cutoff(model: Row, rule: Rule) -> str:
    return (
        f"{rule.cutoff:.3g} points"
        if model["stored"].gives_points
        else f"a risk of {rule.cutoff:.1%}"
    )


def _when(results: Results, model: Row) -> str:
    horizon = results.horizon_of(model)
    return f" within {words.window(horizon)}" if horizon else ""


def _per_event(rule: Rule) -> str:
    fewest, most = rule.per_event
    if np.isinf(most):
        return f"{number(fewest, 2)} or more"
    return " to ".join(dict.fromkeys(number(n, 2) for n in (fewest, most)))


def _cutoffs(results: Results, model: Row) -> Table:
    rules = _rules(results, model)
    periods = [period] if rules and (period := _period(results, rules[0])) else []
    rows = [
        [
            f"{capital(_cutoff(model, rule))} or more",
            percent(rule.share_flagged),
            *(_flagged_in(results, rule, period) for period in periods),
            rule.reached,
            rule.with_event,
            _per_event(rule),
        ]
        for rule in sorted(rules, key=lambda rule: rule.share_flagged)
    ]
    header = [
        "Act on",
        "Patients flagged",
        *(f"Flagged a {period}" for period in periods),
        "Events reached",
        "Flagged who have the event",
        "Patients per event",
    ]
    if results.settings.stay:
        header = [
            "Alert at",
            "Stays alerted",
            "Events warned of",
            "Alerted stays with such an event",
            "Stays per event",
        ]
    when = _when(results, model)
    caption = f"What each cut-off of the {model['name']} model gives among held-out patients"
    caption += f", for the event{when}." if when else "."
    return Table(f"{caption} Any that concerns too few patients is left out.", header, rows)


def _groups(results: Results, model: Row) -> list[Any]:
    rule = next(iter(_rules(results, model)), None)
    risks, flags = [], []
    for variable, groups in results.disclosed.decisions(model).groups(rule).items():
        title = capital(results.variable_name(variable))
        risks.append([title, *[""] * 5])
        flags.append([title, "", ""])
        for group in groups[:MAX_GROUPS]:
            ranking = group.ranking if isinstance(group.ranking, str) else interval(group.ranking)
            counts = [str(group.n_patients), str(group.n_events)]
            risks.append([INDENT + group.name, *counts, group.predicted, group.observed, ranking])
            flags.append([INDENT + group.name, group.flagged, group.reached])
    header = ["Group", capital(results.counted), "Events", "Predicted risk", "Observed risk"]
    caption = (
        f"Whether the {model['name']} model's risks{_when(results, model)} hold in each group of held-out "
        "patients. Predicted and observed should agree."
    )
    if results.settings.site and model["validation"] != "external":
        caption += f" A site's {metric_name(model)} is from a model that never saw that site."
    tables = [Table(caption, [*header, capital(metric_name(model))], risks)]
    if results.settings.stay:  # a moment's risk is not its stay's
        rows = [[*row[:3], row[-1]] for row in risks]
        header = ["Group", "Stays", "Events", f"{capital(metric_name(model))} of their moments"]
        tables = [
            Table(
                f"How the {model['name']} model does in each group of held-out stays.", header, rows
            )
        ]
    if rule:
        caption = (
            f"Who is flagged at {_cutoff(model, rule)} or more. A group with few of its events reached is "
            "served less well by one cut-off for all."
        )
        tables.append(
            Table(
                caption,
                [
                    "Group",
                    "Stays alerted" if results.settings.stay else "Patients flagged",
                    "Events reached",
                ],
                flags,
            )
        )
    return tables
