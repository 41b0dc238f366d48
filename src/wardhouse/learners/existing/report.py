"""How a report tells of the scores that were not fitted here."""

from typing import Any

from wardhouse.report import cohort, curves, performance
from wardhouse.report.presenter import Presenter, in_tables
from wardhouse.report.results import Row
from wardhouse.report.text import Table, number


class ExistingPresenter(Presenter):
    def model(self, leader: Row, masked: set[str]) -> list[Any]:
        parts: list[Any] = []
        for name, own in self.settings.entries.items():
            if own.file:
                parts += [
                    f"{name} is a model that was fitted elsewhere.",
                    self._differences(name, masked),
                ]
            else:
                sql = cohort.without_ids(self.results, own.score or own.risk).replace("`", "'")
                parts.append(f"{name} is {'a points score' if own.score else 'a risk'}: `{sql}`.")
        return parts

    def _differences(self, name: str, masked: set[str]) -> Table | None:
        found = self.results.rows(
            f"from {self.results.of('population_differences', {'model': name})}"
        )
        study = self.results.study
        masked = masked | (
            {"outcome"}
            if performance.is_too_few(self.results, study["n_patients"], study["n_events"])
            else set()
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
            for row in found
            if row["variable"] not in masked and row["standardised_difference"] is not None
        ]
        caption = f"How these patients differ from those that {name} was fitted on, in standard deviations."
        return (
            Table(caption, ["Mean or share", "There", "Here", "Difference"], rows) if rows else None
        )

    def performance(self, leader: Row) -> list[Any]:
        results, own = self.results, self.models
        counts = leader["n_tested"], leader["n_tested_events"]
        blocks: list[Any] = [performance.discrimination(results, some) for some in in_tables(own)]
        if performance.is_too_few(results, *counts):
            return blocks
        with_risks = [model for model in own if not self._gives_points(model)]
        as_given = [model for model in with_risks if model["validation"] == "external"]
        return [
            *blocks,
            *(performance.accuracy(results, some) for some in in_tables(with_risks)),
            *(curves.calibration(results, model) for model in as_given or [leader]),
            *(curves.decision(results, model) for model in as_given or [leader]),
            performance.groups(results, leader),
        ]

    def _gives_points(self, model: Row) -> bool:
        entry = self.settings.entries.get(model["model"])
        return bool(entry and entry.score)

    def methods(self) -> str:
        return (
            "Existing scores were judged as they stand on every patient with an outcome, and again with an "
            "intercept and slope fitted inside the folds. Pairs of models were compared on the patients that both had."
        )
