"""A study's variables, values and conditions in a reader's words, for reports and the worklist."""

import re

from wardhouse.names import folded
from wardhouse.spec.analysis import GIVEN
from wardhouse.spec.features import FeatureKey
from wardhouse.spec.study import Study

STATISTICS = {
    "count": "number of {} results",
    "change": "change in {}",
    "trend": "hourly trend in {}",
    "hours since": "hours since the last {}",
    None: "{}",
}
PROPER_NAMES = {"cox": "Cox", "naive_bayes": "naive Bayes", "svm": "SVM"}
COMPARISONS = {
    ">=": "is at least",
    "<=": "is at most",
    "<>": "is not",
    "!=": "is not",
    ">": "is over",
    "<": "is under",
    "=": "is",
}
COLUMN = r"(?P<column>\w+|\"[^\"]+\")"


def variable(study: Study, name: str, label: str | None = None) -> str:
    """Such as `body mass index`, or `labs: lowest sodium in 7 days`. A `label` stands for a feature's code."""
    set_name, _, feature = name.partition("[")
    if feature and set_name in study.sets:
        key, _, rest = feature.rpartition("]")
        parts, key = FeatureKey.of(key), label or key
        if parts.days:
            wording = STATISTICS.get(parts.statistic, f"{parts.statistic} {{}}")
            what = wording.format("total" if parts.is_total else label or parts.code)
            key = f"{what} in {window(parts.days)}"
        return f"{variable(study, set_name)}: {key}{rest and f',{rest}'}"
    predictor = study.predictors.get(name)
    return (predictor and predictor.label) or name.removeprefix(GIVEN).replace("_", " ")


def window(days: float) -> str:
    """In the largest unit of which it is a whole number, such as `6 hours`."""
    for unit, in_a_day in {"days": 1, "hours": 24}.items():
        if (n := round(days * in_a_day)) and abs(days * in_a_day - n) < 0.002:
            return amount(n, unit)
    return amount(round(days * 24 * 60), "minutes") if days < 1 / 6 else amount(days * 24, "hours")


def model(name: str) -> str:
    """Its name in the marts, as a sentence has it."""
    return PROPER_NAMES.get(name) or name.replace("_", " ")


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.02 or 0.98 < share < 1 else f"{share:.0%}"


def two_units(test: str) -> str:
    return (
        f"The results of {test} are in two units, so they were left out. Convert them to one, or put "
        "the unit in their `code`. If they are in one, name the column that says so as `unit`."
    )


def is_a_code(study: Study, name: str) -> bool:
    set_name = name.partition("[")[0]
    return (
        set_name != name and set_name in study.sets and study.predictors[set_name].type == "codes"
    )


def level(text: str) -> str:
    """A bare number is a code that nobody has named, and must not pass for a quantity."""
    if re.fullmatch(r"-?\d+", text):
        return f"code {text}"
    return {"true": "yes", "false": "no"}.get(text.lower(), text)


def value(study: Study, name: str, shown: str | float, unit: str | None = None) -> str:
    """A level, or a number with its unit."""
    if isinstance(shown, str):
        return level(shown)
    if is_a_code(study, name):
        return "none" if shown == 0 else "once" if shown == 1 else f"{shown:g} times"
    return amount(shown, unit or (name in study.predictors and study.predictors[name].unit) or "")


def amount(number: float, unit: str) -> str:
    """Such as `1 day`, `10 years` or `4.5 x 1000/µL`."""
    if number == 1:
        unit = re.sub(r"^(year|month|week|day|hour|minute|unit|point|beat|breath)s\b", r"\1", unit)
    times = "\N{MULTIPLICATION SIGN} " * unit[:1].isdigit()
    return f"{float(f'{number:.4g}'):g} {times}{unit}".strip()


def condition(study: Study, sql: str) -> str | None:
    """The comment at its end or, if it is simple, a translation."""
    if comment := re.fullmatch(r"(?:[^'-]|'[^']*'|-(?!-))*--\s*([^\n]+?)\s*", sql):
        return comment[1]
    if match := re.fullmatch(rf"(?i)\s*(?P<no>not\s+)?{COLUMN}\s*", sql):
        return f"{'not: ' * bool(match['no'])}{_column(study, match['column'])}"
    if match := re.fullmatch(rf"(?i)\s*{COLUMN}\s+is\s+not\s+null\s*", sql):
        return f"{_column(study, match['column'])} is known"
    signs = "|".join(COMPARISONS)
    if match := re.fullmatch(
        rf"\s*{COLUMN}\s*(?P<sign>{signs})\s*(?P<to>-?[\d.]+|'[^']*')\s*", sql
    ):
        bound = match["to"].strip("'")
        return f"{_column(study, match['column'])} {COMPARISONS[match['sign']]} {bound}"
    return None


def _column(study: Study, name: str) -> str:
    name = name.strip('"')
    for predictor_name, predictor in study.predictors.items():
        if not predictor.expression and folded(predictor.column or predictor_name) == folded(name):
            return variable(study, predictor_name)
    return name.replace("_", " ")
