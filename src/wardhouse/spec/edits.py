"""What the user has edited in a study block, so that what follows is not taken for a change in the data."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from wardhouse.spec.predictor import Predictor
from wardhouse.spec.study import Study

# These keys of a predictor change no patient's clean value.
NOT_CLEANING = {"label", "unit", "per", "max_missing", "reference", "dictionary"}
# Another predictor's `expression` sees a column through these.
SEEN_IN_SQL = {"missing", "range", "decimal", "at_limit"}
# These keys of a study choose its patients, or say how its models are fitted.
OF_THE_FIT = {
    "id",
    "stay",
    "patient",
    "at",
    "sampling",
    "where",
    "train_where",
    "site",
    "analyses",
    "missing",
    "min_frequency",
    "seed",
}
# These bear on neither a fit nor its evidence.
OF_SERVICE = {"score", "serve", "refit"}
SQL_KEYS = {
    "where",
    "train_where",
    "list_where",
    "known_when",
    "treated",
    "expression",
    "time",
    "entry",
    "weight",
    "at",
    "score",
    "risk",
}

Templates = dict[str, str]  # a block's SQL as dbt rendered it, by the Jinja that the user wrote


@dataclass(frozen=True)
class Edits:
    predictors: frozenset[str] = frozenset()  # added, removed or cleaned differently
    id: bool = False
    outcome: bool = False  # some patient's may be read differently
    meaning: bool = False  # it is another outcome
    where: bool = False
    rows: bool = False  # other rows may be eligible, or scored
    fit: bool = False
    evidence: bool = False  # such as a threshold or a subgroup, or any of the above


def cleaning(name: str, predictor: Predictor) -> dict[str, Any]:
    keys = predictor.model_dump(mode="json", exclude=NOT_CLEANING, exclude_defaults=True)
    return keys if predictor.expression else {"column": name} | keys


def _rules(study: Study, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its own, and those of each number whose column is in its `expression`."""
    predictor, others = study.inputs[name], {}
    for other, other_predictor in study.predictors.items() if predictor.expression else ():
        column = re.escape(other_predictor.column or other)
        is_used = re.search(rf"(?i)(?<!\w){column}(?!\w)", predictor.expression or "")
        keys = other_predictor.model_dump(mode="json", include=SEEN_IN_SQL, exclude_defaults=True)
        if is_used and keys and other_predictor.reads_numbers and not other_predictor.expression:
            others[column.lower()] = keys
    return cleaning(name, predictor), others


def between(then: Study, now: Study) -> Edits:
    before, after = then.inputs.keys(), now.inputs.keys()
    same = {name for name in before & after if _rules(then, name) == _rules(now, name)}

    def differ(**keys: Any) -> bool:
        return then.model_dump(**keys, warnings=False) != now.model_dump(**keys, warnings=False)

    def outcomes_differ(*ignored: str) -> bool:
        a, b = (study.outcome.model_dump(exclude={*ignored}) for study in (then, now))
        return a != b

    predictors, outcome = (
        frozenset((before | after) - same),
        outcomes_differ("label", "treated", "at", "entry"),
    )
    has_new_reference = any(then.inputs[n].reference != now.inputs[n].reference for n in same)
    return Edits(
        predictors=predictors,
        id=then.id != now.id,
        outcome=outcome,
        # When it falls due, and how its absence is spelt, are no part of what it is.
        meaning=outcomes_differ(
            "label", "treated", "at", "entry", "known_when", "missing", "no_event"
        ),
        where=then.where != now.where,
        rows=differ(include={"where": True, "score": {"where", "extract"}}),
        fit=bool(predictors)
        or outcomes_differ("label")
        or has_new_reference
        or differ(include=OF_THE_FIT),
        evidence=differ(exclude=OF_SERVICE) or then.quiet_hours != now.quiet_hours,
    )


def templates(rendered: Any, written: Any, source: str) -> Templates:
    """`written` is the block before dbt rendered it or, if that is not to be had, None. Then any of its
    SQL may hold a var, and stays the same while `source` does."""
    sql = dict(_sql_in(rendered))
    if written is None:
        return {f"{source} {place}": text for place, text in sql.items()}
    pairs = ((text, sql.get(place)) for place, text in _sql_in(written))
    return {text: now for text, now in pairs if now is not None and now != text}


def _sql_in(block: Any, place: tuple[Any, ...] = (), key: Any = None) -> Iterator[tuple[Any, str]]:
    if isinstance(block, dict):
        for name, value in block.items():
            yield from _sql_in(value, (*place, name), name)
    elif isinstance(block, list):
        for number, value in enumerate(block):
            yield from _sql_in(value, (*place, number), key)
    elif isinstance(block, str) and key in SQL_KEYS:
        yield place, block


def rendered_again(settings: str, then: Templates, now: Templates) -> Study:
    """An earlier block with tonight's vars in its SQL. A run date that has moved on is no edit."""
    tonights = {then[written]: now[written] for written in then.keys() & now.keys()}
    block = json.loads(settings)
    for (*path, last), text in list(_sql_in(block)) if tonights else ():
        reduce(getitem, path, block)[last] = tonights.get(text, text)
    return Study.model_validate(block)
