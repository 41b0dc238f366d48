"""How a report tells of one analysis. This serves any; a learner's folder may add to it."""

from math import ceil
from typing import Any

from wardhouse.report import curves, performance
from wardhouse.report.models import Wording, comparisons, equation, forest
from wardhouse.report.results import Results, Row
from wardhouse.report.text import listing

MAX_COLUMNS = 3  # models side by side in a table


def in_tables(models: list[Row]) -> list[list[Row]]:
    """In as few tables as fit, of like widths."""
    width = ceil(len(models) / ceil(len(models) / MAX_COLUMNS))
    return [models[start : start + width] for start in range(0, len(models), width)]


class Presenter:
    """Its lists hold sentences, tables and pictures. None stands for one with nothing to show."""

    def __init__(self, results: Results, analysis: str):
        self.results, self.analysis = results, analysis
        self.settings: Any = results.settings.chosen[analysis]

    @property
    def models(self) -> list[Row]:
        return self.results.models_of(self.analysis)

    def name(self, model: Row) -> str:
        """A model's name for readers."""
        return model["model"].replace("_", " ")

    def wording(self, model: Row) -> Wording:
        return Wording()

    def equation(self, model: Row, masked: set[str]) -> list[Any]:
        arguments = self.results, model, masked, self.wording(model)
        return [equation(*arguments), forest(*arguments)]

    def model(self, leader: Row, masked: set[str]) -> list[Any]:
        """What the analysis fitted. `masked` has the variables with hidden counts."""
        return self.equation(leader, masked)

    def ranking(self, leader: Row) -> Any:
        """The picture of how well patients are ranked."""
        if leader["metric"] == "concordance":
            return curves.incidence(self.results, leader)
        return curves.roc(self.results, self.models)

    def performance(self, leader: Row) -> list[Any]:
        results, own = self.results, self.models
        sets = in_tables(own)
        blocks: list[Any] = [performance.discrimination(results, some) for some in sets]
        counts = leader["n_tested"], leader["n_tested_events"]
        if leader["validation"] == "later" and performance.is_too_few(results, *counts):
            return [*blocks, "Too few later patients have each outcome to show more."]
        return [
            *blocks,
            *(performance.accuracy(results, some) for some in sets),
            len(own) <= MAX_COLUMNS and comparisons(results, own),
            self.ranking(leader),
            curves.calibration(results, leader),
            curves.decision(results, leader),
            performance.groups(results, leader),
        ]

    def methods(self) -> str:
        return f"{self.settings.title} fitted {listing([model['name'] for model in self.models])}."
