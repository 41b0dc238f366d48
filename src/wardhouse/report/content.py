"""What a study's page holds: the decision first, and then its evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from wardhouse.report import (
    baseline,
    comparisons,
    decision,
    equation,
    flow,
    follow_up,
    groups,
    limits,
    methods,
    service,
    workload,
    written,
)
from wardhouse.report.blocks import Heading, Section
from wardhouse.report.presenter import Presenter
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital

OF_THE_LATEST_FIT = (
    "workload",
    "follow_up",
    "model",
    "choice",
    "performance",
    "limits",
    "patients",
    "methods",
)


@dataclass(frozen=True)
class Calculator:
    models: list[dict[str, Any]]
    kind = "calculator"


def title(results: Results) -> str:
    return capital(results.study["study"].replace("_", " "))


def key_to_counts(results: Results) -> str | None:
    if results.limit == 1:
        return None
    return (
        f"To protect patients, counts from 1 to {results.limit - 1} are given as “under {results.limit}”. A number "
        "that would give one away is given as a range that holds it, or else is “hidden”."
    )


def sections(results: Results) -> list[Section]:
    def by_analysis(blocks: Callable[[Presenter, Row], list[Any]]) -> Iterator[Any]:
        for leader in results.leaders:
            presenter = results.presenters[leader["analysis"]]
            if own := Section("", "", blocks(presenter, leader)).blocks:
                yield from [Heading(presenter.settings.title)] * (len(results.leaders) > 1) + own

    found = [
        Section("answer", "The decision", decision.blocks(results), is_open=True),
        Section(
            "workload",
            "Whom it would flag",
            [workload.table(results, results.lead), *groups.blocks(results, results.lead)],
        ),
        Section("follow_up", "Risk over time", follow_up.blocks(results)),
        Section(
            "model", "What raises the risk", [*by_analysis(lambda own, leader: own.effects(leader))]
        ),
        Section("calculator", "Risk calculator", _calculator(results)),
        Section("service", "In service", service.blocks(results)),
        Section(
            "choice",
            "How the model was chosen",
            [
                comparisons.leaderboard(results),
                *by_analysis(lambda own, leader: [_why(leader), *own.search(leader)]),
            ],
        ),
        Section(
            "performance",
            "Performance",
            [*by_analysis(lambda own, leader: own.performance(leader))],
        ),
        Section("limits", "Limits", [*limits.blocks(results)]),
        Section("flow", "Patient flow", [flow.flow(results)]),
        Section("missing", "Missing data", flow.missing(results)),
        Section("patients", "The patients", baseline.blocks(results)),
        Section(
            "formula", "The formula", [*by_analysis(lambda own, leader: own.equations(leader))]
        ),
        Section("methods", "Methods", [*methods.blocks(results)]),
        Section("definitions", "Definitions", [methods.definitions(results)]),
    ]
    return _beside_earlier_version(results, [section for section in found if section.blocks])


def _beside_earlier_version(results: Results, found: list[Section]) -> list[Section]:
    """If one is in service, it gets its formula, and no section of the latest fit can pass for its own."""
    served = results.served
    if results.subject or not served or served is results.lead:
        return found
    latest = f"the latest fit, version {results.lead['model_version']}"
    for section in found:
        if section.id in OF_THE_LATEST_FIT:
            section.blocks.insert(
                0, f"This is of {latest}, and not of the version that is in service."
            )
        elif section.id == "formula":
            ours = [
                Heading(f"In service: version {served['model_version']}"),
                *equation.blocks(results, served),
            ]
            section.blocks[:0] = [*ours, Heading(f"Not in service: {latest}")]
    return found


def _calculator(results: Results) -> list[Any]:
    models, first = written.calculator(results), results.served or results.lead
    lacks = not written.Written.of(results, first)
    note = f"The {first['name']} model has no formula that can go on a page. These are the study's other models."
    return [lacks and note, Calculator(models)] if models else []


def _why(model: Row) -> str | None:
    """The model's note, as a sentence that stands alone."""
    note = model["note"] or ""
    for start, how in {"Selected:": "was selected", "Not selected:": "was not selected"}.items():
        if note.startswith(start):
            return f"The {model['name']} model {how} in this analysis:{note.removeprefix(start)}"
    return note
