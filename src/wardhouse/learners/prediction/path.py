"""What each further predictor buys: the models of one predictor, of two and so on, validated together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.evaluation.metrics import Tested
from wardhouse.learners.prediction.learner import Tuned
from wardhouse.learners.scores import Sum
from wardhouse.modelling import validation
from wardhouse.modelling.learner import Fitted, Learner, Row, of_validation
from wardhouse.modelling.model import Model


class Nested(Model, frozen=True):
    """It is never stored, and its `risks` only rank: a column for each length, and last for all the predictors."""

    kind: str = "nested"
    added: tuple[int, ...]
    scores: tuple[Sum, ...]
    full: Sum

    def risks(self, data: Dataset) -> np.ndarray:
        filled = data.simply_filled()
        return expit(
            np.column_stack([*(score.of(filled) for score in self.scores), self.full.of(data)])
        )

    def variables(self) -> list[int]:
        return sorted(self.added)


@dataclass(frozen=True)
class Path(Learner):
    short: Tuned

    def fit(self, data: Dataset) -> Nested:
        chosen = self.short.shortlist(data)
        # A fold may have fewer predictors that vary.
        scores = [Sum(), *chosen.scores]
        padded = [scores[min(n, len(scores) - 1)] for n in range(1, self.short.path_length + 1)]
        return Nested(encoder=data.encoder, added=chosen.variables, scores=padded, full=chosen.full)

    def describe(self, data: Dataset) -> Fitted:
        return Fitted(name=self.name, method=None, model=self.fit(data), n_candidates=0)


def rows(
    cohort: Cohort, path: Path, fit: validation.Fit, splits: Sequence[validation.Split]
) -> Iterator[Row]:
    """Of `predictor_path`."""
    whole, most = fit.fitted.model, path.short.most
    assert isinstance(whole, Nested)
    held_out = of_validation(list(validation.predict(cohort, fit, splits)), "cross_validation")
    folds = [model for model, _ in held_out.made_by if isinstance(model, Nested)]

    def ranking(column: int) -> Row:
        predictions = replace(held_out, risks=held_out.risks[:, [column]])
        tested = Tested(
            predictions, cohort.labelled, path.short.horizons[:1], until=path.short.until
        )
        lower, upper = tested.ranking.interval(0, 1)
        figures = {"estimate": tested.ranking.value, "ci_lower": lower, "ci_upper": upper}
        return figures | {"metric": tested.ranking_name.lower()}

    for n, index in enumerate(whole.added, 1):
        yield ranking(n - 1) | {
            "n_predictors": n,
            "variable": whole.encoder.variables[index].name,
            "share_of_folds": float(
                np.mean([index in fold.added[: max(n, most or n)] for fold in folds])
            ),
            "is_within_limit": n <= (most or n),
        }
    if len(whole.added) < (n_all := len(whole.encoder.variables)):
        yield ranking(-1) | {"n_predictors": n_all, "is_within_limit": False}
