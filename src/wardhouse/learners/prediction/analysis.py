"""The best model that the data honestly support, of families that are each tuned inside the folds."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from wardhouse import log
from wardhouse.errors import StudyError
from wardhouse.evaluation.analysis import Analysis, Selection
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.learners.prediction import path
from wardhouse.learners.prediction.blend import MAX_ADDITIVE_TERMS
from wardhouse.learners.prediction.learner import Tuned
from wardhouse.learners.prediction.settings import GIVING_WAY, USUAL, Prediction
from wardhouse.modelling import validation
from wardhouse.modelling.learner import Fitted, Row, Tables

MAX_WORK = 2e10  # values in the design times fits, which would take a day on two cores
MIN_EVENTS = 10
NEAR_TIE = 0.5  # standard errors of the difference in likelihood
N_RESAMPLES = 500


class BestModel(Analysis[Prediction]):
    barring = ("convergence", "beats_chance", "leak", "sample_size", "calibration")

    @cached_property
    def n_terms(self) -> int:
        return len(self.cohort.labelled.encoder.main_terms())

    @property
    def why_not_additive(self) -> str | None:
        if self.n_terms <= MAX_ADDITIVE_TERMS or self.settings.max_predictors:
            return None
        return (
            f"`additive` takes at most {MAX_ADDITIVE_TERMS:,} terms, and there are {self.n_terms:,}. "
            "The other models take them all."
        )

    @property
    def left_out(self) -> dict[str, str]:
        """Each family that cannot be fitted, and why."""
        reasons = {}
        if self.why_not_additive and not self.settings.models:
            reasons["additive"] = self.why_not_additive
        for name in (name for name in GIVING_WAY if name in (self.settings.models or USUAL)):
            if name not in self.settings.model_names() and name in self.cohort.study.model_names():
                reasons[name] = (
                    f"`prediction` leaves out its `{name}`, since a model of yours has that name."
                )
        return reasons

    def learners(self) -> Sequence[Tuned]:
        study, until = self.cohort.study, None
        horizons: tuple[int, ...] = ()
        if study.outcome.time:
            horizons = self.cohort.horizons.with_shared(self.settings.horizons)
            until = self.cohort.horizons.until
        families = (name for name in self.settings.models or USUAL if name not in self.left_out)
        return [
            Tuned(name, horizons, until, study.seed, self.settings.most_for(name))
            for name in families
        ]

    def fit(self) -> list[validation.Fit]:
        """The path is fitted beside the short models, whose choice of predictors it shares."""
        learners = self.learners()
        if not (short := next((learner for learner in learners if learner.most), None)):
            return super().fit()
        nested = path.Path("path", short)
        models = [*self.describe(), nested.describe(self.cohort.training)]
        *fits, of_path = validation.refit(self.cohort, [*learners, nested], models, self.splits)
        fits[0].fitted.details["path"] = list(path.rows(self.cohort, nested, of_path, self.splits))
        return fits

    def tables(self, fits: Sequence[validation.Fit]) -> Tables:
        yield "predictor_path", fits[0].fitted.details.get("path", [])

    def describe(self) -> list[Fitted]:
        """One after another, so that the blend finds its members fitted."""
        self._refuse_if_too_large()
        cohort, cautions = self.cohort, {}
        if cohort.study.outcome.time:
            cautions, until = (
                cohort.horizons.cautions(self.settings.horizons),
                cohort.horizons.until,
            )
            if cohort.raw_training.until(until).event.sum() < MIN_EVENTS:
                raise StudyError(
                    f"under {MIN_EVENTS} patients had the event by day {until}, the last of `horizons`, "
                    "where follow-up ends. Add a later horizon, or use more patients."
                )
        notes = list(self.left_out.values())
        for note in notes:
            log.info(f"{cohort.name}: {note}")
        models = [learner.describe(cohort.training) for learner in self.learners()]
        for fitted in models:
            fitted.cautions |= cautions
            fitted.note = " ".join(filter(None, [fitted.note, *notes])) or None
        return models

    def _refuse_if_too_large(self) -> None:
        if self.why_not_additive and "additive" in (self.settings.models or ()):
            raise StudyError(self.why_not_additive)
        n_patients, n_fits = (
            len(self.cohort.raw_training),
            len(self.learners()) * (1 + len(self.splits)),
        )
        if self.cohort.raw_training.n_bytes / 8 * n_fits > MAX_WORK:
            raise StudyError(
                f"{n_fits:,} tuned fits of {n_patients:,} patients by {self.n_terms:,} terms are too many; "
                f"fits times values may be {MAX_WORK:,.0f}. Name fewer `models`, or use fewer sites, "
                "predictors or patients."
            )

    def select(self, evaluations: Sequence[Evaluation], comparisons: list[Row]) -> Selection:
        """By held-out likelihood. `evaluations` are in order of simplicity."""
        # Trees alone are no easier to read than the blend, and vary more.
        evaluations = sorted(evaluations, key=lambda evaluation: evaluation.name == "boosted")
        names = [evaluation.name for evaluation in evaluations]
        likelihoods, rankings = np.array(
            [self._by_fold(evaluation) for evaluation in evaluations]
        ).transpose(1, 0, 2)
        chosen, best = _simplest_near_the_best(likelihoods), int(likelihoods.mean(axis=1).argmax())
        reasons = dict.fromkeys(
            names, f"Not selected: its held-out likelihood is below that of {names[best]}."
        )
        if chosen == best:
            reasons[names[best]] = "Selected: it has the highest held-out likelihood."
        else:
            how = "steadier" if names[chosen] == "blend" else "simpler"
            reasons[names[best]] = f"Not selected: {names[chosen]} is {how}, and nearly as good."
            reasons[names[chosen]] = (
                f"Selected: it is {how} than {names[best]}, and its held-out likelihood is nearly as high."
            )
        return Selection(names[chosen], reasons, _optimism(likelihoods, rankings))

    def _by_fold(self, evaluation: Evaluation) -> tuple[list[float], list[float]]:
        """Its log-likelihood at the lead horizon, and its AUC or concordance."""
        tested = evaluation.tested["cross_validation"]
        fold, by_patient = tested.predictions.fold, tested.leading.log_likelihoods
        folds = [fold == number for number in np.unique(np.asarray(fold))]
        return [by_patient[rows].sum() for rows in folds], [
            tested.take(rows).ranking.value for rows in folds
        ]


def _simplest_near_the_best(likelihoods: np.ndarray) -> int:
    """`likelihoods` is models by folds."""
    gaps = likelihoods[likelihoods.mean(axis=1).argmax()] - likelihoods
    errors = gaps.std(axis=1, ddof=1) / np.sqrt(gaps.shape[1])
    return int(np.argmax(gaps.mean(axis=1) <= NEAR_TIE * errors + 1e-9))


def _optimism(likelihoods: np.ndarray, rankings: np.ndarray) -> float:
    """How much better the chosen model ranks in the folds that chose it than in all: a bootstrap of the folds."""
    n_folds = likelihoods.shape[1]
    if len(likelihoods) == 1:
        return 0
    # What all the models share in a fold is no part of the choice between them.
    luck = np.nan_to_num(rankings - rankings.mean(axis=0))
    luck -= luck.mean(axis=1, keepdims=True)
    draws = np.random.default_rng(0).integers(n_folds, size=(N_RESAMPLES, n_folds))
    gains = [luck[_simplest_near_the_best(likelihoods[:, folds]), folds].mean() for folds in draws]
    return round(max(0.0, float(np.mean(gains))), 4)
