"""What a study's page holds: the decision first, and then its evidence."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from wardhouse.report import (
    baseline,
    calculator,
    comparisons,
    decision,
    flow,
    follow_up,
    limits,
    methods,
    service,
    workload,
)
from wardhouse.report.blocks import Heading, Section
from wardhouse.report.presenter import Presenter
from wardhouse.report.results import Results, Row
from wardhouse.report.status import Failure
from wardhouse.report.text import capital

Blocks = Callable[[Results], Iterable[Any]]


def title(results: Results) -> str:
    return capital(results.study["study"].replace("_", " "))


def notice(results: Results) -> Failure | None:
    """What a reader must know before all else."""
    serving = (results.service or {}).get("version")
    if not results.study["failure"] and serving not in (None, results.study["version"]):
        return Failure("caution", "This is of the latest fit.", f"Version {serving} is in service.")
    return results.study["failure"]


def key_to_counts(results: Results) -> str | None:
    if (limit := results.settings.min_cell_count) == 1:
        return None
    return (
        f"To protect patients, counts of {results.counted} from 1 to {limit - 1} are given as “under {limit}”. "
        "A number that would give one away is given as a range that holds it, or else is “hidden”."
    )


def _by_analysis(blocks: Callable[[Presenter, Row], list[Any]]) -> Blocks:
    def of_each(results: Results) -> Iterator[Any]:
        for leader in results.leaders:
            presenter = results.presenters[leader["analysis"]]
            if kept_blocks := Section("", "", blocks(presenter, leader)).blocks:
                if len(results.leaders) > 1:
                    yield Heading(presenter.settings.title)
                yield from kept_blocks

    return of_each


def _choice(results: Results) -> Iterator[Any]:
    yield comparisons.leaderboard(results)
    yield from _by_analysis(lambda presenter, leader: [_why(leader), *presenter.search(leader)])(
        results
    )


def _why(model: Row) -> str | None:
    """The model's note, as a sentence that stands alone."""
    note = model["note"] or ""
    for start, how in {"Selected:": "was selected", "Not selected:": "was not selected"}.items():
        if note.startswith(start):
            return f"The {model['name']} model {how} in this analysis:{note.removeprefix(start)}"
    return note


SECTIONS: dict[str, tuple[str, Blocks]] = {
    "answer": ("The decision", decision.blocks),
    "workload": ("Whom it would flag", workload.blocks),
    "follow_up": ("Risk over time", follow_up.blocks),
    "model": (
        "What raises the risk",
        _by_analysis(lambda presenter, leader: presenter.effects(leader)),
    ),
    "card": (
        "Score card",
        lambda results: [b for each in results.presenters.values() for b in each.card()],
    ),
    "calculator": ("Risk calculator", calculator.blocks),
    "service": ("In service", service.blocks),
    "choice": ("How the model was chosen", _choice),
    "performance": (
        "Performance",
        _by_analysis(lambda presenter, leader: presenter.performance(leader)),
    ),
    "limits": ("Limits", limits.blocks),
    "flow": ("Patient flow", flow.flow),
    "missing": ("Missing data", flow.missing),
    "patients": ("The patients", baseline.blocks),
    "formula": ("The formula", _by_analysis(lambda presenter, leader: presenter.equations(leader))),
    "methods": ("Methods", methods.blocks),
    "definitions": ("Definitions", methods.definitions),
}


def sections(results: Results, names: Iterable[str] = SECTIONS) -> list[Section]:
    """Those of them that have anything to show."""
    drawn = (Section(name, SECTIONS[name][0], list(SECTIONS[name][1](results))) for name in names)
    return [section for section in drawn if section.blocks]
