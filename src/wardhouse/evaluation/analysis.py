"""An analysis is a preset: some learners, and a rule that puts one of their models forward."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.evaluation.checks.verdict import FAILURES
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.modelling import parallel, validation
from wardhouse.modelling.learner import Fitted, Learner, Predictions, Row, Tables
from wardhouse.spec.analysis import AnalysisSettings
from wardhouse.spec.study import MAX_TERMS

Settings = TypeVar("Settings", bound=AnalysisSettings)


@dataclass(frozen=True)
class Selection:
    name: str | None
    reasons: dict[str, str] = field(default_factory=dict)  # by model: why it was or was not
    allowance: float = 0  # by which the choice flatters its cross-validated AUC or concordance

    def reason_for(self, name: str) -> str:
        if name in self.reasons:
            return self.reasons[name]
        if name == self.name:
            return "Selected: it is the model that its analysis puts forward."
        why = self.reasons.get(self.name or "", "").removeprefix("Selected: it").partition(". ")[0]
        return (
            f"Not selected: {self.name}{why.rstrip('.') or ' was'}."
            if self.name
            else "Not selected."
        )


@dataclass
class Analysis(Generic[Settings]):
    """Only `learners` must be written."""

    settings: Settings
    cohort: Cohort
    has_holdout: ClassVar[bool] = False
    # A model that fails one of these is never put forward over one that passes. The gravest is first.
    barring: ClassVar[tuple[str, ...]] = ("convergence", "beats_chance", "calibration")

    def learners(self) -> Sequence[Learner]:
        raise NotImplementedError

    @cached_property
    def splits(self) -> list[validation.Split]:
        is_timed = self.settings.is_timed(self.cohort.study)
        return list(validation.splits(self.cohort, is_timed=is_timed, has_holdout=self.has_holdout))

    def describe(self) -> list[Fitted]:
        """Each learner's model of all the training rows."""
        training, doing = self.cohort.training, f"{self.cohort.name}: models"
        return parallel.run(
            _describe, training, self.learners(), doing=doing, n_bytes=training.n_bytes
        )

    def fit(self) -> list[validation.Fit]:
        """Those models, and one for each split."""
        return validation.refit(self.cohort, self.learners(), self.describe(), self.splits)

    def predict(self, learner: Learner, fit: validation.Fit) -> list[Predictions]:
        """Each validation's risks."""
        shared = list(validation.predict(self.cohort, fit, self.splits))
        return learner.validate(self.cohort, fit.fitted, shared)

    def fingerprint(self) -> str:
        """Of whatever its fits depend on beyond its settings and the training patients' design."""
        return ""

    def choose(self, evaluations: Sequence[Evaluation], comparisons: list[Row]) -> Selection:
        """What `select` makes of the soundest models."""
        failures = {
            evaluation.name: [evaluation.fails(name) for name in self.barring]
            for evaluation in evaluations
        }
        least = min(failures.values())
        selection = self.select([e for e in evaluations if failures[e.name] == least], comparisons)
        reasons = dict(selection.reasons)
        for name, failed in failures.items():
            if failed != least:
                check = next(
                    c for c, a, b in zip(self.barring, failed, least, strict=True) if a > b
                )
                reasons[name] = (
                    f"Not selected: it fails a check that another passes ({FAILURES[check]})."
                )
        if selection.name in reasons and any(failed != least for failed in failures.values()):
            reasons[selection.name or ""] += " Models that failed a check were set aside first."
        return replace(selection, reasons=reasons)

    def select(self, evaluations: Sequence[Evaluation], comparisons: list[Row]) -> Selection:
        """Its own rule. Always by cross-validation, so that later patients stay an honest test."""
        ranks = {e.name: round(e.metric("auc", "concordance")["estimate"], 12) for e in evaluations}
        name = max(ranks, key=ranks.__getitem__)
        reason = "Selected: it ranks held-out patients best."
        return Selection(name, {name: reason} if len(ranks) > 1 else {})

    def tables(self, fits: Sequence[validation.Fit]) -> Tables:
        """Rows of its own marts that span its learners or their folds."""
        yield from ()


def _describe(data: Dataset, learner: Learner) -> Fitted:
    return learner.describe(data)


def require_few_terms(cohort: Cohort, n_terms: int) -> None:
    """For a learner that needs a dense design. Only sets can make more terms than that takes."""
    if cohort.study.sets and n_terms > MAX_TERMS:
        raise StudyError(
            f"it takes at most {MAX_TERMS:,} terms, and there are {n_terms:,}. The `lasso`, `ridge` and "
            "`boosted` models of `prediction` take them all. Or cut the codes to a `prefix`, or raise "
            "`min_frequency`."
        )
