"""For a timed outcome: how long patients were followed, and their risk by each horizon."""

from typing import Any

from wardhouse.report import curves
from wardhouse.report.blocks import Table
from wardhouse.report.results import Results, Row
from wardhouse.report.text import number

THIRDS = {"low": "Lowest third", "middle": "Middle third", "high": "Highest third"}


def blocks(results: Results) -> list[Any]:
    if not results.settings.outcome.time:
        return []
    timed = [model for model in results.leaders if model["stored"].horizons]
    risks = _risks(results, timed[0]) if timed and not timed[0]["has_few"] else []
    if not (follow_up := results.disclosed.patients.follow_up()):
        return risks
    low, median, high = (number(days, 2) for days in follow_up["quartiles"])
    competing = f" Follow-up ended in the competing event for {follow_up['competing']}."
    return [
        f"Patients were followed for a median of {median} days (quartiles {low} to {high}), and for "
        f"{number(follow_up['years'])} years in all.{competing * bool(follow_up['competing'])}",
        *risks,
    ]


def _risks(results: Results, model: Row) -> list[Any]:
    risks = results.disclosed.events.risks(model)
    rows = [
        [
            f"Day {risk.day:,}",
            str(risk.at_risk),
            risk.observed,
            risk.predicted,
            *risk.by_third.values(),
        ]
        for risk in risks
    ]
    thirds = [THIRDS[third] for risk in risks[:1] for third in risk.by_third]
    by = "its points" if model["stored"].gives_points else "predicted risk"
    caption = (
        f"The risk of {results.event} among held-out patients: as observed, allowing for those followed only "
        f"briefly; as the {model['name']} model predicts it; and as observed in each third of {by}."
    )
    header = ["By", "Still at risk", "Observed", "Predicted", *thirds]
    return [Table(caption, header, rows), curves.incidence(results, model)]
