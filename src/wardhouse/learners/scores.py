"""A score: what a model adds to its baseline, in log-odds or log hazard, for each patient."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field
from scipy.sparse import csr_matrix

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder, balanced_sum
from wardhouse.modelling.formula import WeightedTerm, WrittenScore
from wardhouse.sql import literal
from wardhouse.stats import sparse
from wardhouse.stats.sparse import Design

if TYPE_CHECKING:
    import xgboost


class Curve(BaseModel, frozen=True):
    """Straight between its points, and flat beyond them."""

    term: int
    x: tuple[float, ...]
    y: tuple[float, ...]

    def sql(self, encoder: Encoder) -> str:
        value, unit = encoder.terms[self.term].sql, encoder.unit_of(self.term)
        points = [(x * unit, y) for x, y in zip(self.x, self.y, strict=True)]
        cases = [f"when {value} <= {literal(points[0][0])} then {literal(self.y[0])}"]
        for (x, y), (next_x, next_y) in pairwise(points):
            line = (
                f"{literal(y)} + {literal((next_y - y) / (next_x - x))} * ({value} - {literal(x)})"
            )
            cases.append(f"when {value} <= {literal(next_x)} then {line}")
        return f"case {' '.join(cases)} when {value} is not null then {literal(self.y[-1])} end"


class Sum(BaseModel, frozen=True):
    """A weight times each of some terms, and a curve of each of some others."""

    form: Literal["sum"] = "sum"
    constant: float = 0
    lines: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    limits: tuple[tuple[float, float], ...] = ()  # for every line, or for none
    curves: tuple[Curve, ...] = ()

    @property
    def terms(self) -> list[int]:
        return sorted([*self.lines, *(curve.term for curve in self.curves)])

    @property
    def is_straight(self) -> bool:
        """Within any limits of its numbers."""
        return all(len(curve.x) == 2 for curve in self.curves)

    def _on_lines(self, data: Dataset) -> Design:
        design = data.compact(self.lines)
        return sparse.clipped(design, *np.array(self.limits).T) if self.limits else design

    def _along_curves(self, data: Dataset) -> list[np.ndarray]:
        columns = data.matrix([curve.term for curve in self.curves]).T
        return [
            np.interp(x, curve.x, curve.y) for x, curve in zip(columns, self.curves, strict=True)
        ]

    def of(self, data: Dataset) -> np.ndarray:
        straight = self.constant + self._on_lines(data) @ np.array(self.weights)
        return sum(self._along_curves(data), straight)

    def parts(self, data: Dataset) -> np.ndarray:
        """Patients by `terms`. With a constant, they add up to the score."""
        straight = sparse.dense(self._on_lines(data)) * self.weights
        parts = np.column_stack([straight, *self._along_curves(data)])
        return parts[:, np.argsort([*self.lines, *(curve.term for curve in self.curves)])]

    def times(self, factor: float) -> Self:
        curves = (c.model_copy(update={"y": tuple(factor * y for y in c.y)}) for c in self.curves)
        weights = tuple(factor * weight for weight in self.weights)
        changes = {"constant": factor * self.constant, "weights": weights, "curves": tuple(curves)}
        return self.model_copy(update=changes)

    def for_export(self, limit: int) -> Self:
        return self

    def written(self) -> WrittenScore | None:
        """A curve of two points is a weight, within limits."""
        parts = list(
            map(WeightedTerm, self.lines, self.weights, self.limits or [None] * len(self.lines))
        )
        constant = self.constant
        for term, x, y in ((curve.term, curve.x, curve.y) for curve in self.curves):
            if len(x) > 2:
                parts.append(WeightedTerm(term, 1, x=x, y=y))
            else:
                parts.append(WeightedTerm(term, (y[1] - y[0]) / (x[1] - x[0]), (x[0], x[1])))
                constant += y[0] - parts[-1].weight * x[0]
        return WrittenScore(constant, tuple(sorted(parts)))

    def sql(self, encoder: Encoder) -> str | None:
        straight = encoder.sql(self.lines, self.weights, self.constant, self.limits)
        return balanced_sum([straight, *(curve.sql(encoder) for curve in self.curves)])


class Trees(BaseModel, frozen=True):
    """Boosted trees over some terms, as XGBoost's JSON, which its later releases read."""

    form: Literal["trees"] = "trees"
    inputs: tuple[int, ...]
    used: tuple[int, ...]  # the positions there of those that some tree splits on
    booster: str

    @property
    def terms(self) -> list[int]:
        return [self.inputs[position] for position in self.used]

    @property
    def is_straight(self) -> bool:
        return False

    def of(self, data: Dataset) -> np.ndarray:
        if not len(data):
            return np.empty(0)
        margins = _booster(self.booster).inplace_predict(self._columns(data), predict_type="margin")
        return margins.astype(float)

    def parts(self, data: Dataset) -> np.ndarray:
        """Their Shapley values."""
        import xgboost

        patients = xgboost.DMatrix(self._columns(data), nthread=1)
        return (
            _booster(self.booster).predict(patients, pred_contribs=True)[:, self.used].astype(float)
        )

    def _columns(self, data: Dataset) -> Design:
        return for_trees(data, self.inputs)

    def times(self, factor: float) -> "Blend":
        return Blend(members=(self,), weights=(factor,))

    def for_export(self, limit: int) -> Self:
        """A node's weight and gain tell how many patients it has. No risk needs them, and `parts` only roughly."""
        definition = json.loads(self.booster)
        for tree in definition["learner"]["gradient_booster"]["model"]["trees"]:
            sizes = [float(limit * max(1, round(size / limit))) for size in tree["sum_hessian"]]
            children = list(
                enumerate(zip(tree["left_children"], tree["right_children"], strict=True))
            )
            for node, (left, right) in reversed(children):
                sizes[node] = sizes[node] if left < 0 else sizes[left] + sizes[right]
            blank = [0.0] * len(sizes)
            tree |= {"sum_hessian": sizes, "base_weights": blank, "loss_changes": blank}
        return self.model_copy(update={"booster": json.dumps(definition, separators=(",", ":"))})

    def written(self) -> WrittenScore | None:
        return None

    def sql(self, encoder: Encoder) -> str | None:
        return None


class Blend(BaseModel, frozen=True):
    """The weighted mean of some other scores."""

    form: Literal["blend"] = "blend"
    members: tuple[Annotated[Sum | Trees, Field(discriminator="form")], ...]
    weights: tuple[float, ...]

    @classmethod
    def of_scores(cls, scores: Sequence["Score"], weights: Sequence[float]) -> "Blend":
        """One that is itself a blend gives its members."""
        blends = [s if isinstance(s, Blend) else cls(members=(s,), weights=(1,)) for s in scores]
        return cls(
            members=[member for blend in blends for member in blend.members],
            weights=[
                w
                for blend, by in zip(blends, weights, strict=True)
                for w in blend.times(by).weights
            ],
        )

    @property
    def terms(self) -> list[int]:
        return sorted({term for member in self.members for term in member.terms})

    @property
    def is_straight(self) -> bool:
        return False

    def of(self, data: Dataset) -> np.ndarray:
        return np.array(self.weights) @ [member.of(data) for member in self.members]

    def parts(self, data: Dataset) -> np.ndarray:
        terms = self.terms
        parts = np.zeros((len(data), len(terms)))
        for member, weight in zip(self.members, self.weights, strict=True):
            parts[:, np.searchsorted(terms, member.terms)] += weight * member.parts(data)
        return parts

    def times(self, factor: float) -> Self:
        return self.model_copy(
            update={"weights": tuple(factor * weight for weight in self.weights)}
        )

    def for_export(self, limit: int) -> Self:
        members = tuple(member.for_export(limit) for member in self.members)
        return self.model_copy(update={"members": members})

    def written(self) -> WrittenScore | None:
        return None

    def sql(self, encoder: Encoder) -> str | None:
        return None


class Band(NamedTuple):
    """A line of a card. These are columns of `score_cards`."""

    variable: str
    band: str
    low: float | None = None
    high: float | None = None
    points: int = 0


class Points(BaseModel, frozen=True):
    """A multiple of a card's total."""

    form: Literal["points"] = "points"
    total: Sum
    bands: tuple[Band, ...]  # the same, as it is read
    per_point: float = 0

    @property
    def terms(self) -> list[int]:
        return self.total.terms

    @property
    def is_straight(self) -> bool:
        return False

    def totals(self, data: Dataset) -> np.ndarray:
        return self.total.of(data).round() + 0.0

    def of(self, data: Dataset) -> np.ndarray:
        return self.per_point * self.totals(data)

    def parts(self, data: Dataset) -> np.ndarray:
        return self.per_point * self.total.parts(data)

    def for_export(self, limit: int) -> Self:
        return self

    def written(self) -> WrittenScore | None:
        return self.total.times(self.per_point).written()

    def sql(self, encoder: Encoder) -> str | None:
        return f"{literal(self.per_point)} * round({self.total.sql(encoder)})"


Score = Annotated[Sum | Trees | Blend | Points, Field(discriminator="form")]


def for_trees(data: Dataset, terms: Sequence[int]) -> Design:
    """A feature that a patient lacks goes its own way at each split."""
    x = data.compact(terms)
    return (
        x.astype(np.float32, order="C")
        if isinstance(x, np.ndarray)
        else csr_matrix(x, dtype=np.float32)
    )


@lru_cache(maxsize=32)
def _booster(definition: str) -> "xgboost.Booster":
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(definition, "ascii"))
    booster.set_param({"nthread": 1})
    return booster
