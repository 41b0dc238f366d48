"""One model's scores for patients without a known outcome, with a reason wherever it gives none."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import RARE, UNSEEN
from wardhouse.modelling.model import Model
from wardhouse.registry import contributions
from wardhouse.spec.analysis import GIVEN

ISSUES = {
    "blank": "is missing",
    "missing_code": "is missing",
    "out_of_range": "is outside its `range`",
    "unreadable": "is not a number",
    "undeclared": "is not one of its `levels`",
}


def score(
    model: Model, clean: pd.DataFrame, issues: pd.DataFrame, refusals: pd.Series
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Rows of `scores` for each horizon, and of `score_contributions`. Their index is that of `clean`,
    which has a column per predictor.

    `issues` has the `row`, `variable` and `issue` of each value that is null there. `refusals` has
    the reason for each patient whom no model may score.
    """
    coded = model.encoder.code(clean)
    used = [index for index in model.variables() if index < model.encoder.n_scalars]
    variables = [model.encoder.variables[index] for index in used]
    is_level = np.array([bool(variable.levels) for variable in variables], dtype=bool)
    low, high = (np.array([getattr(v, end) for v in variables]) for end in ("low", "high"))
    own = coded[:, used]
    flags = pd.DataFrame(
        {
            "reason": refusals.astype(object)
            .fillna(_reasons(model, issues))
            .fillna(model.refusals(clean)),
            "has_missing_value": np.isnan(own).any(axis=1),
            "has_unseen_level": (is_level & (own == UNSEEN)).any(axis=1),
            "has_rare_level": (is_level & (own == RARE)).any(axis=1),
            "is_out_of_range": (~is_level & ((own < low) | (own > high))).any(axis=1),
        }
    )
    for variable in model.encoder.idle:  # no model has a term for it, so none knows these levels
        level = clean[variable.name]
        flags["has_rare_level"] |= level.isin(variable.merged)
        flags["has_unseen_level"] |= level.notna() & ~level.isin(variable.levels + variable.merged)
    can_score = np.flatnonzero(flags["reason"].isna())
    data = model.encoder.transform(Dataset.of(model.encoder, clean.iloc[can_score]))
    risks = model.risks(data)
    details = model.times(data)
    if not any(
        own.name.startswith(GIVEN) for own in variables
    ):  # that number is all there is to tell
        parts = contributions.largest(model, data, np.isnan(coded[can_score]))
        details["main_terms"] = contributions.in_words(parts, len(data))
        yield "score_contributions", parts.set_axis(can_score[parts.index])
    for horizon, risk in zip(model.horizons or (None,), risks.T, strict=True):
        scored = pd.DataFrame(
            details | {"points" if model.gives_points else "risk": risk}, index=can_score
        )
        yield "scores", flags.join(scored).assign(horizon_days=horizon)


def _reasons(model: Model, issues: pd.DataFrame) -> pd.Series:
    """By row, why a patient cannot be scored. A value that the model does not use is no bar."""
    used = [model.encoder.variables[index].predictor for index in model.variables()]
    bars = issues[issues["variable"].isin(used)]
    if model.encoder.imputer:  # a value that is there, but wrong or extreme, is not a typical one
        bars = bars[~bars["issue"].isin(["blank", "missing_code"])]
    bars = bars.drop_duplicates("row").set_index("row").astype(object)
    return bars["variable"] + " " + bars["issue"].map(ISSUES).astype(object)
