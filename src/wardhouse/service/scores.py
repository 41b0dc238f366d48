"""One model's scores for patients without a known outcome, with a reason wherever it gives none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import RARE, UNSEEN
from wardhouse.modelling.model import Model
from wardhouse.modelling.refusals import GAPS, Refusal
from wardhouse.service import contributions
from wardhouse.spec.analysis import GIVEN


@dataclass(frozen=True)
class Scored:
    """Each is indexed by patient."""

    scores: pd.DataFrame  # rows of that mart, one for each horizon
    contributions: pd.DataFrame | None  # rows of `score_contributions`
    refusals: pd.Series


def score(model: Model, clean: pd.DataFrame, issues: pd.DataFrame, barred: pd.Series) -> Scored:
    """`clean` has a column per predictor. `issues` has the `row`, `variable` and `code` of each value
    that is null there, and `barred` a `Refusal` for each patient whom no model may score."""
    coded = model.encoder.code(clean)
    used = [index for index in model.variables() if index < model.encoder.n_scalars]
    variables = [model.encoder.variables[index] for index in used]
    is_level = np.array([bool(variable.levels) for variable in variables], dtype=bool)
    low, high = (np.array([getattr(v, end) for v in variables]) for end in ("low", "high"))
    values = coded[:, used]
    refusals = barred.astype(object).fillna(_of_cells(model, issues)).fillna(model.refusals(clean))
    flags = pd.DataFrame(
        {
            "reason": refusals.map(lambda refusal: refusal.words, na_action="ignore"),
            "has_missing_value": np.isnan(values).any(axis=1),
            "has_unseen_level": (is_level & (values == UNSEEN)).any(axis=1),
            "has_rare_level": (is_level & (values == RARE)).any(axis=1),
            "is_out_of_range": (~is_level & ((values < low) | (values > high))).any(axis=1),
        }
    )
    for variable in model.encoder.idle:  # no model has a term for it, so none knows these levels
        level = clean[variable.name]
        flags["has_rare_level"] |= level.isin(variable.merged)
        flags["has_unseen_level"] |= level.notna() & ~level.isin(variable.levels + variable.merged)
    can_score = np.flatnonzero(refusals.isna())
    data = model.encoder.transform(Dataset.of(model.encoder, clean.iloc[can_score]))
    details, parts = model.times(data), None
    if model.card():
        details["points"] = model.totals(data)
    # Of an existing score, its own number is all there is to tell.
    if not any(variable.name.startswith(GIVEN) for variable in variables):
        parts = contributions.largest(model, data, np.isnan(coded[can_score]))
        details["main_terms"] = contributions.in_words(parts, len(data))
        parts = parts.set_axis(can_score[parts.index])
    column = "points" if model.gives_points else "risk"
    by_horizon = (
        flags.join(pd.DataFrame(details | {column: risk}, can_score)).assign(horizon_days=horizon)
        for horizon, risk in zip(model.horizons or (None,), model.risks(data).T, strict=True)
    )
    return Scored(pd.concat(by_horizon), parts, refusals)


def _of_cells(model: Model, issues: pd.DataFrame) -> pd.Series:
    """A value that the model does not use is no bar."""
    used = [model.encoder.variables[index].predictor for index in model.variables()]
    bars = issues[issues["variable"].isin(used)]
    if model.encoder.imputer:  # a value that is there, but wrong or extreme, is not a typical one
        bars = bars[~bars["code"].isin(GAPS)]
    bars = bars.drop_duplicates("row")
    return pd.Series(map(Refusal, bars["code"], bars["variable"]), bars["row"], dtype=object)
