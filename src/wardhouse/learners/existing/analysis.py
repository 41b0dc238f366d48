"""Scores, equations and models from elsewhere: each as it stands, with its recalibrated version beside it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from wardhouse.evaluation.analysis import Analysis, Selection
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.learners.existing import imports
from wardhouse.learners.existing.entries import Entry
from wardhouse.learners.existing.learners import AsItStands, Recalibration
from wardhouse.learners.existing.settings import RECALIBRATED, Existing
from wardhouse.modelling import effects, validation
from wardhouse.modelling.learner import Learner, Predictions, Row, Tables
from wardhouse.modelling.validation import Fit


class ExistingScores(Analysis[Existing]):
    @cached_property
    def entries(self) -> dict[str, Entry]:
        """By the name of each of its two models."""
        entries = [
            Entry.of(name, settings, self.cohort)
            for name, settings in self.settings.entries.items()
        ]
        return {entry.name + suffix: entry for entry in entries for suffix in ("", RECALIBRATED)}

    def learners(self) -> Sequence[Learner]:
        return [
            AsItStands(name, entry.model)
            if name == entry.name
            else Recalibration(name, entry.model)
            for name, entry in self.entries.items()
        ]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for entry in self.entries.values():
            digest.update(entry.model.model_dump_json().encode())
            for buffer in entry.cohort.raw_training.buffers():
                digest.update(buffer)
        return digest.hexdigest()

    def fit(self) -> list[Fit]:
        fits = []
        for learner in self.learners():
            entry = self.entries[learner.name]
            fitted = learner.describe(entry.cohort.raw_training)
            assert fitted.model is not None
            filled = entry.model.encoder.transform(entry.cohort.raw_training)
            fitted.tables["effect_curves"] = (
                effects.curves(fitted.model, filled) if entry.file else []
            )
            fitted.cautions = entry.cautions()
            fitted.label = self.settings.entries[entry.name].file
            splits = [] if learner.name == entry.name else entry.within(self.splits)
            refits = (
                validation.refit(entry.cohort, [learner], [fitted], splits)[0].refits
                if splits
                else []
            )
            fits.append(Fit(fitted=validation.finished(self.cohort, fitted), refits=refits))
        return fits

    def predict(self, learner: Learner, fit: Fit) -> list[Predictions]:
        entry = self.entries[learner.name]
        if learner.name == entry.name:
            risks = entry.model.predict(entry.cohort.labelled)
            return [Predictions("external", entry.rows, risks, are_points=entry.model.gives_points)]
        validations = validation.predict(entry.cohort, fit, entry.within(self.splits))
        # With a slope above 0 every fold ranks alike, so there is no noise of refitting to allow for.
        return [
            replace(predictions, rows=entry.rows[predictions.rows], made_by=(), fold_scores=None)
            for predictions in validations
        ]

    def choose(self, evaluations: Sequence[Evaluation], comparisons: list[Row]) -> Selection:
        """The score that ranks best: as it stands if its risks hold here, and otherwise recalibrated."""
        given = [evaluation for evaluation in evaluations if evaluation.headline == "external"]
        best = max(given, key=lambda evaluation: np.nan_to_num(evaluation.held_out.ranking.value))
        if best.held_out.predictions.are_points:
            why = "gives risks, which the points alone do not"
        elif any(
            check.check_name == "calibration" and check.status in ("caution", "failed")
            for check in best.checks
        ):
            why = "mends risks that are off here"
        else:
            return Selection(
                best.name,
                {best.name: "Selected: it holds as it stands, and no existing score ranks better."},
            )
        name = best.name + RECALIBRATED
        return Selection(name, {name: f"Selected: it {why}, and no existing score ranks better."})

    def tables(self, fits: Sequence[Fit]) -> Tables:
        for name, entry in self.entries.items():
            if name == entry.name and entry.file:
                rows = imports.differences(entry.file, entry.clean, self.cohort.labelled.event)
                yield "population_differences", [row | {"model": name} for row in rows]
