"""One existing score, with the patients for whom it can be worked out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wardhouse import environment
from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError, name_rows
from wardhouse.learners.existing import imports
from wardhouse.learners.existing.models import GivenModel
from wardhouse.learners.existing.settings import ExistingScore
from wardhouse.modelling.model import Model
from wardhouse.modelling.validation import Split
from wardhouse.service.exchange import ModelFile
from wardhouse.spec.analysis import GIVEN
from wardhouse.stats import discrimination

MIN_EVENTS = 10
BACKWARDS = 0.4  # an AUC or concordance whose interval lies below this is no mere failure to rank
MAX_UNSCORED = 0.05  # of patients, before it is a caution


@dataclass
class Entry:
    name: str
    model: Model
    file: ModelFile | None
    whole: Cohort
    clean: pd.DataFrame  # of every labelled patient

    @classmethod
    def of(cls, name: str, settings: ExistingScore, cohort: Cohort) -> "Entry":
        file = None
        try:
            if settings.file:
                file = ModelFile.read(environment.project() / settings.file, settings.file)
                imports.check_block(file, cohort.study)
                model = file.model
            else:
                horizons: tuple[int, ...] = ()
                if cohort.study.outcome.time:
                    choose = (
                        cohort.horizons.reached if settings.risk else cohort.horizons.with_shared
                    )
                    horizons = choose([settings.horizon] if settings.horizon else None)
                model = GivenModel.of(GIVEN + name, horizons, is_risk=bool(settings.risk))
            entry = cls(name, model, file, cohort, cohort.clean_values(model))
            if file:
                imports.check_values(file, entry.clean, settings.same_scale)
            entry._check()
        except StudyError as error:
            raise StudyError(f"`{name}`: {error}") from None
        return entry

    @cached_property
    def rows(self) -> np.ndarray:
        """Of the labelled patients, those whom it can score."""
        is_complete = self.clean[sorted(self.model.inputs())].notna().all(axis=1) | bool(
            self.model.encoder.imputer
        )
        return np.flatnonzero(is_complete & self.model.refusals(self.clean).isna())

    @cached_property
    def cohort(self) -> Cohort:
        """Those patients, as its model codes them. Nothing is imputed but by that model itself."""
        recoded = Dataset.of(self.model.encoder, self.clean)
        labelled = replace(
            self.whole.labelled,
            encoder=recoded.encoder,
            design=None,
            coded=recoded.coded,
            members=recoded.members,
        )
        return replace(
            self.whole,
            study=self.whole.study.model_copy(update={"missing": "drop"}),
            labelled=labelled.take(self.rows),
            is_later=self.whole.is_later[self.rows],
        )

    def within(self, splits: list[Split]) -> list[Split]:
        """The study's own splits, so that every model is tested in the same folds."""
        training = self.rows[self.cohort.training_rows]
        narrowed = (
            split._replace(
                held_out=np.flatnonzero(np.isin(training, self.whole.training_rows[split.held_out]))
            )
            for split in splits
        )
        return [split for split in narrowed if 0 < len(split.held_out) < len(training)]

    def _check(self) -> None:
        if not self.file and len(
            outside := self.clean[":source_row"][self.model.refusals(self.clean).notna()]
        ):
            raise StudyError(
                f"its `risk` is outside 0 to 1 in {name_rows(sorted(outside)[:5], len(outside))}. Divide a "
                "percentage by 100 or, if it only ranks patients, make it a `score`."
            )
        if self.cohort.raw_training.n_telling(is_timed=bool(self.model.horizons)) < MIN_EVENTS:
            raise StudyError(
                f"it can be worked out for under {MIN_EVENTS} patients with one of the outcomes. Check what it needs."
            )
        if self._ranking.interval()[1] < BACKWARDS:
            raise StudyError(self._runs_backwards)

    @cached_property
    def _ranking(self) -> discrimination.Estimate:
        data = self.cohort.labelled
        pairs = discrimination.Pairs.of(
            data.event, self.model.predict(data)[:, -1], None, data.days, data.weight, data.entry
        )
        return pairs.estimate(data.clusters)

    @property
    def _runs_backwards(self) -> str:
        remedy = "Higher must be worse: negate a `score`, or take a `risk` from 1"
        remedy = "Check the outcome's codes" if self.file else remedy
        return f"it runs backwards, and ranks only {self._ranking.value:.0%} of pairs rightly. {remedy}."

    def cautions(self) -> dict[str, str]:
        cautions = imports.cautions(self.file, self.whole.study, self.clean) if self.file else {}
        if self._ranking.interval()[1] < 0.5:
            cautions["direction"] = f"Here {self._runs_backwards}"
        if len(self.clean) - len(self.rows) > MAX_UNSCORED * len(self.clean):
            cautions["unscored_patients"] = (
                f"It cannot be worked out for over {MAX_UNSCORED:.0%} of patients, so its figures and comparisons "
                "are of the others. `performance.n_patients` counts them."
            )
        return cautions
