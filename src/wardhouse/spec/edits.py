"""Which edits of a study block change what a patient's clean values mean."""

import re
from typing import Any

from wardhouse.spec.study import Predictor, Study

# These keys of a predictor change no patient's clean value.
NOT_CLEANING = {"label", "unit", "per", "max_missing", "reference"}
# Another predictor's `expression` sees a column through these.
SEEN_IN_SQL = {"missing", "range", "decimal", "at_limit"}


def cleaning(name: str, predictor: Predictor) -> dict[str, Any]:
    keys = predictor.model_dump(mode="json", exclude=NOT_CLEANING, exclude_defaults=True)
    return keys if predictor.expression else {"column": name} | keys


def _rules(study: Study, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its own, and those of each number whose column is in its `expression`."""
    predictor, others = study.inputs[name], {}
    for other, own in study.predictors.items() if predictor.expression else ():
        column = re.escape(own.column or other)
        is_used = re.search(rf"(?i)(?<!\w){column}(?!\w)", predictor.expression or "")
        keys = own.model_dump(mode="json", include=SEEN_IN_SQL, exclude_defaults=True)
        if is_used and keys and own.reads_numbers and not own.expression:
            others[column.lower()] = keys
    return cleaning(name, predictor), others


def edited_predictors(then: Study, now: Study) -> set[str]:
    """Those that were added or removed, or are cleaned differently."""
    before, after = then.inputs.keys(), now.inputs.keys()
    return (before | after) - {
        name for name in before & after if _rules(then, name) == _rules(now, name)
    }


def has_same_outcome(then: Study, now: Study) -> bool:
    """When it falls due, and how its absence is spelt, are no part of what it is."""
    ignored = {"label", "known_when", "missing", "no_event"}
    return then.outcome.model_dump(exclude=ignored) == now.outcome.model_dump(exclude=ignored)


def has_edited_outcome(then: Study, now: Study) -> bool:
    """Whether any patient's outcome may be read differently."""
    return then.outcome.model_dump(exclude={"label"}) != now.outcome.model_dump(exclude={"label"})
