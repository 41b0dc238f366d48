"""How a report tells of one analysis. This serves any; a learner's folder may add to it."""

from math import ceil
from typing import Any

from wardhouse.report import comparisons, curves, effects, equation, performance, ratios
from wardhouse.report.ratios import Wording
from wardhouse.report.results import Results, Row
from wardhouse.report.text import listing
from wardhouse.spec import words

MAX_COLUMNS = 3  # models side by side in a table


def in_tables(models: list[Row]) -> list[list[Row]]:
    """In as few tables as fit, of like widths."""
    width = ceil(len(models) / ceil(len(models) / MAX_COLUMNS)) if models else 1
    return [models[start : start + width] for start in range(0, len(models), width)]


class Presenter:
    """Its lists hold the `blocks` of a section."""

    def __init__(self, results: Results, analysis: str):
        self.results, self.analysis = results, analysis
        self.settings: Any = results.settings.possible[analysis]

    @property
    def models(self) -> list[Row]:
        return self.results.models_of(self.analysis)

    def name(self, model: Row) -> str:
        """As in `the ... model`. It is that of the marts, so that a reader can find it there."""
        return words.model(model["model"])

    def kind(self, model: Row) -> str | None:
        """As in `it is ...`, if its name does not say."""
        return None

    def wording(self, model: Row) -> Wording:
        return Wording()

    def beside(self, leader: Row) -> list[Row]:
        """Its other models that are given in full."""
        return []

    def effects(self, leader: Row) -> list[Any]:
        """How the predictors act."""
        results = self.results
        beside = (
            [
                *ratios.blocks(results, model, self.wording(model), has_plot=False),
                effects.hidden(results, model),
            ]
            for model in self.beside(leader)
        )
        return [
            effects.in_words(results, leader),
            effects.hidden(results, leader),
            *ratios.blocks(results, leader, self.wording(leader)),
            leader is results.lead and effects.effects(results, leader),
            *(block for blocks in beside for block in blocks),
        ]

    def search(self, leader: Row) -> list[Any]:
        """How the analysis came to its model, and whatever else is its own."""
        return []

    def card(self) -> list[Any]:
        """A score to work out by hand."""
        return []

    def equations(self, leader: Row) -> list[Any]:
        models = [leader, *self.beside(leader)]
        return [block for model in models for block in equation.blocks(self.results, model)]

    def performance(self, leader: Row) -> list[Any]:
        results, models = self.results, self.models
        blocks: list[Any] = [
            performance.discrimination(results, some) for some in in_tables(models)
        ]
        if leader["is_hidden"]:
            return [*blocks, "More would give away a small count."]
        return [
            comparisons.within(results, models),
            *blocks,
            *(performance.accuracy(results, some) for some in in_tables(models)),
            bool(results.settings.site) and performance.at_a_new_site(results, leader),
            leader["metric"] == "auc" and curves.roc(results, models),
            curves.calibration(results, leader),
            curves.decision(results, leader),
        ]

    def methods(self) -> str:
        return f"{self.settings.title} fitted {listing([model['name'] for model in self.models])}."
