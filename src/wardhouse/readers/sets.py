"""SQL for a `codes` or `measures` predictor: each row's list of features, as a key and a value."""

import re

from wardhouse.errors import StudyError
from wardhouse.readers.columns import NUMBER_TYPES, as_text
from wardhouse.spec.predictor import Predictor
from wardhouse.sql import literal

ENTRIES = "struct(key varchar, value double)[]"


def entries(value: str, kind: str, predictor: Predictor, place: str) -> str:
    """Of a map, a list, or text that lists codes. Only a map that is null is missing."""
    if match := re.fullmatch(r"MAP\(.*?, (.*)\)", kind):
        if not any(number_type in match[1] for number_type in (*NUMBER_TYPES, "BOOLEAN", "NULL")):
            raise StudyError(f"{place} is a map whose values are not numbers.")
        return _of_map(f"map_entries({value})::{ENTRIES}", predictor)
    if predictor.type == "measures" or kind.startswith("STRUCT"):
        raise StudyError(
            f"{place} must be a map from names to numbers, such as `wardhouse.look_back` makes, or "
            "`expression: map {'sodium': na, 'potassium': k}`."
        )
    if kind.endswith("]"):
        element = as_text("listed_code", kind.rpartition("[")[0])
        return _of_codes(f"list_transform({value}, lambda listed_code: {element})", predictor)
    # An array that was exported as text keeps its brackets and quotes.
    text = f"translate({as_text(value, kind)}, '[]{{}}' || chr(34), '')"
    parts = f"regexp_split_to_array({text}, '[,;|]')"
    return _of_codes(
        f"list_transform({parts}, lambda listed_code: trim(listed_code, ' ' || chr(39)))", predictor
    )


def _of_codes(texts: str, predictor: Predictor) -> str:
    """From a list of texts to how often each code is in it."""
    named = f"list_transform({texts}, lambda listed_code: wardhouse_text.code_name(listed_code))"
    is_absent = f"wardhouse_text.is_blank(listed_code) or {_is_missing('listed_code', predictor)}"
    kept = f"list_filter({named}, lambda listed_code: not ({is_absent}))"
    return f"coalesce(map_entries(list_histogram({kept}))::{ENTRIES}, [])"


def _is_missing(code: str, predictor: Predictor) -> str:
    listed = (
        f"wardhouse_text.code_name({literal(str(missing_code))})"
        for missing_code in predictor.missing
    )
    return f"list_contains([{', '.join(listed)}]::varchar[], {code})"


def _of_map(listed: str, predictor: Predictor) -> str:
    """A value that is null, or no finite number, is absent. So is a count of 0."""
    numbers = [float(code) for code in predictor.missing] if predictor.type == "measures" else [0.0]
    kept = [
        "abs(entry.value) <= 1e20",
        *(f"entry.value <> {literal(number)}" for number in numbers),
    ]
    if predictor.type == "codes" and predictor.missing:
        kept.append(f"not {_is_missing('wardhouse_text.code_name(entry.key)', predictor)}")
    return f"list_filter({listed}, lambda entry: {' and '.join(kept)})"
