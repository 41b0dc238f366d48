"""How a report tells of the scores that were not fitted here."""

from typing import Any

from wardhouse.report import curves, equation, performance
from wardhouse.report.blocks import Table
from wardhouse.report.presenter import Presenter, in_tables
from wardhouse.report.results import Row
from wardhouse.report.text import number


class ExistingPresenter(Presenter):
    def name(self, model: Row) -> str:
        return f"“{super().name(model)}”"

    def effects(self, leader: Row) -> list[Any]:
        return super().effects(leader) if leader["label"] else []

    def search(self, leader: Row) -> list[Any]:
        parts: list[Any] = []
        for name, settings in self.settings.entries.items():
            kind = (
                "a model that was fitted elsewhere"
                if settings.file
                else "a points score"
                if settings.score
                else "an equation"
            )
            where = "" if settings.file else ", given in “Definitions”"
            parts += [
                f"{self.name({'model': name})} is {kind}{where}.",
                settings.file and self._differences(name),
            ]
        return parts

    def equations(self, leader: Row) -> list[Any]:
        """A score or an equation is among the definitions."""
        return equation.blocks(self.results, leader) if leader["label"] else []

    def _differences(self, name: str) -> Table | None:
        differences = self.results.rows(
            f"from {self.results.of('population_differences', {'model': name})}"
        )
        rows = [
            [
                self.results.variable_name(row["variable"])
                + (f": {row['level']}" if row["level"] else ""),
                *(
                    f"{row[key]:.0%}" if row["level"] else number(row[key])
                    for key in ("original_mean", "mean")
                ),
                f"{row['standardised_difference']:+.2f}",
            ]
            for row in differences
            if row["standardised_difference"] is not None
        ]
        caption = f"How these patients differ from those that {name} was fitted on, in standard deviations."
        return (
            Table(caption, ["Mean or share", "There", "Here", "Difference"], rows) if rows else None
        )

    def performance(self, leader: Row) -> list[Any]:
        results, models = self.results, self.models
        blocks: list[Any] = [
            performance.discrimination(results, some) for some in in_tables(models)
        ]
        if leader["has_few"]:
            return blocks
        with_risks = [model for model in models if not model["stored"].gives_points]
        as_given = [model for model in with_risks if model["validation"] == "external"]
        return [
            *blocks,
            *(performance.accuracy(results, some) for some in in_tables(with_risks)),
            *(curves.calibration(results, model) for model in as_given or [leader]),
            *(curves.decision(results, model) for model in as_given or [leader]),
        ]

    def methods(self) -> str:
        return (
            "Existing scores were judged as they stand on every patient with an outcome, and again with an "
            "intercept and slope fitted inside the folds. Pairs of models were compared on the patients that both had."
        )


class InServicePresenter(Presenter):
    def kind(self, model: Row) -> str | None:
        return f"{model['label']}, with a new intercept and slope"

    def effects(self, leader: Row) -> list[Any]:
        return [f"Each predictor acts as in {leader['label']}, whose own report shows how."]

    def methods(self) -> str:
        return (
            "The version in service had drifted, so an intercept and a slope were fitted to the scores that it had "
            "given in advance, since the last clear change. They were tested in the folds of those patients."
        )
