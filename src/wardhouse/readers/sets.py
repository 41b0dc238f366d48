"""SQL for a `codes` or `measures` predictor: each row's list of features, as a key and a value."""

import re

from wardhouse.errors import StudyError
from wardhouse.readers.columns import NUMBER_TYPES, as_text
from wardhouse.spec.study import Predictor
from wardhouse.sql import literal

ENTRIES = "struct(key varchar, value double)[]"


def entries(value: str, kind: str, predictor: Predictor, place: str) -> str:
    """Of a map, a list, or text that lists codes. Only a map that is null is missing."""
    if found := re.fullmatch(r"MAP\(.*?, (.*)\)", kind):
        if not any(own in found[1] for own in (*NUMBER_TYPES, "BOOLEAN", "NULL")):
            raise StudyError(f"{place} is a map whose values are not numbers.")
        return _of_map(f"map_entries({value})::{ENTRIES}", predictor)
    if predictor.type == "measures" or kind.startswith("STRUCT"):
        raise StudyError(
            f"{place} must be a map from names to numbers, such as `wardhouse.look_back` makes, or "
            "`expression: map {'sodium': na, 'potassium': k}`."
        )
    if kind.endswith("]"):
        element = as_text("own", kind.rpartition("[")[0])
        return _of_codes(f"list_transform({value}, lambda own: {element})", predictor)
    # An array that was exported as text keeps its brackets and quotes.
    text = f"translate({as_text(value, kind)}, '[]{{}}' || chr(34), '')"
    parts = f"regexp_split_to_array({text}, '[,;|]')"
    return _of_codes(f"list_transform({parts}, lambda own: trim(own, ' ' || chr(39)))", predictor)


def _of_codes(texts: str, predictor: Predictor) -> str:
    """From a list of texts to how often each code is in it."""
    named = f"list_transform({texts}, lambda own: wardhouse_text.code_name(own))"
    is_absent = f"wardhouse_text.is_blank(own) or {_is_missing('own', predictor)}"
    kept = f"list_filter({named}, lambda own: not ({is_absent}))"
    return f"coalesce(map_entries(list_histogram({kept}))::{ENTRIES}, [])"


def _is_missing(code: str, predictor: Predictor) -> str:
    listed = (f"wardhouse_text.code_name({literal(str(own))})" for own in predictor.missing)
    return f"list_contains([{', '.join(listed)}]::varchar[], {code})"


def _of_map(listed: str, predictor: Predictor) -> str:
    """A value that is null, or no finite number, is absent. So is a count of 0."""
    numbers = [float(own) for own in predictor.missing] if predictor.type == "measures" else [0.0]
    kept = ["abs(entry.value) <= 1e20", *(f"entry.value <> {literal(own)}" for own in numbers)]
    if predictor.type == "codes" and predictor.missing:
        kept.append(f"not {_is_missing('wardhouse_text.code_name(entry.key)', predictor)}")
    return f"list_filter({listed}, lambda entry: {' and '.join(kept)})"
