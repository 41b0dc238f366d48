"""A study block as rows of cleaning rules, one per variable, for the SQL layer to apply."""

from dataclasses import dataclass, field
from typing import Literal

from wardhouse.names import folded
from wardhouse.spec.predictor import Predictor, is_number
from wardhouse.spec.study import Study

YES_NO = {True: ["true", "t", "yes", "y", "1"], False: ["false", "f", "no", "n", "0"]}


@dataclass
class Code:
    code: str
    level: str | None  # None: the code means missing
    listed_as: str  # where the block lists it, for the report of codes that match nothing


@dataclass
class Rules:
    variable: str
    role: Literal["predictor", "outcome", "time", "site", "subgroup", "existing", "set"]
    type: Literal["numeric", "categorical"]
    source: str | None  # the column of the extract
    expression: str | None = None
    decimal_mark: str | None = None
    reads_numbers: bool = False
    at_limit: bool = False
    low: float | None = None
    high: float | None = None
    missing_numbers: list[float] = field(default_factory=list)
    cuts: list[float] = field(default_factory=list)
    bands: list[str] = field(default_factory=list)
    codes: list[Code] = field(default_factory=list)
    has_closed_levels: bool = False  # any code that is not listed is refused
    blank_number: float | None = None
    blank_level: str | None = None
    blank_codes: list[str] = field(default_factory=list)  # spellings of that level in the data
    reference_codes: list[str] = field(default_factory=list)
    max_missing: float | None = None
    is_subgroup: bool = False
    # Of a set, whose own value is its number of features: whether those are measures, or codes.
    is_measure: bool = False
    label: str | None = None
    unit: str | None = None
    position: int = 0

    @property
    def column(self) -> str:
        """Its column in the wide tables. No predictor's name has a colon, so none can clash."""
        if self.role in ("predictor", "existing", "set"):
            return self.variable
        if self.role == "subgroup":
            return f":subgroup {self.position}: {self.variable}"
        return f":{self.role}"


def rules_of(study: Study) -> list[Rules]:
    """The outcome first, then the predictors in order, then whatever else is read."""
    rules = [_outcome(study), *(_predictor(study, *item) for item in study.predictors.items())]
    if study.outcome.time:
        rules.append(Rules("time", "time", "numeric", None, study.outcome.time, reads_numbers=True))
    if study.site:
        rules.append(_grouping(study, study.site, "site"))
    for name in dict.fromkeys(study.subgroups):
        if name not in study.predictors:
            rules.append(_grouping(study, name, "subgroup"))
    for name, given in study.inputs.items():
        if name not in study.predictors:
            rules.append(
                Rules(name, "existing", "numeric", None, given.expression, reads_numbers=True)
            )
    for position, variable in enumerate(rules, 1):
        variable.position = position
    return rules


def _spellings(code: bool | str) -> list[str]:
    return YES_NO[code] if isinstance(code, bool) else [code]


def _as_typed(code: bool | str) -> str:
    return ("yes" if code else "no") if isinstance(code, bool) else code


def _codes(listed: list[bool | str], level: str | None, key: str) -> list[Code]:
    return [
        Code(spelling, level, f"`{_as_typed(code)}` in `{key}`")
        for code in listed
        for spelling in _spellings(code)
    ]


def _outcome(study: Study) -> Rules:
    outcome = study.outcome
    if outcome.expression:
        codes = [Code("true", "event", ""), Code("false", "no_event", "")]
    else:
        codes = [
            *_codes(outcome.event, "event", "event"),
            *_codes(outcome.competing_codes, "competing", "competing"),
            *_codes(
                [code for code in outcome.no_event if code is not None], "no_event", "no_event"
            ),
            *_codes(outcome.missing, None, "missing"),
        ]
    return Rules(
        "outcome",
        "outcome",
        "categorical",
        outcome.column,
        outcome.expression,
        codes=codes,
        has_closed_levels=bool(outcome.no_event),
        blank_level="no_event" if None in outcome.no_event else None,
        label=outcome.label,
    )


def _predictor(study: Study, name: str, predictor: Predictor) -> Rules:
    max_missing = study.max_missing if predictor.max_missing is None else predictor.max_missing
    column = None if predictor.expression else predictor.column or name
    if predictor.is_set:
        rules = Rules(name, "set", "numeric", column, predictor.expression, reads_numbers=True)
        rules.is_measure, rules.max_missing = predictor.type == "measures", max_missing
        return rules
    low, high = predictor.range or (None, None)
    numbers = [code for code in predictor.missing if predictor.reads_numbers and is_number(code)]
    rules = Rules(
        name,
        "predictor",
        "numeric" if predictor.type == "numeric" else "categorical",
        column,
        predictor.expression,
        decimal_mark=predictor.decimal,
        reads_numbers=predictor.reads_numbers,
        at_limit=predictor.at_limit,
        low=low,
        high=high,
        missing_numbers=[float(code) for code in numbers],
        cuts=predictor.cuts or [],
        bands=predictor.bands,
        codes=_codes([code for code in predictor.missing if code not in numbers], None, "missing"),
        has_closed_levels=predictor.reads_numbers or bool(predictor.levels),
        max_missing=max_missing,
        is_subgroup=name in study.subgroups,
        label=predictor.label,
        unit=predictor.unit,
    )
    for code, label in (predictor.levels or {}).items():
        rules.codes += _codes([code], label, "levels")
    if predictor.reference is not None:
        level = _declared_level(rules, predictor.reference)
        rules.reference_codes = [level] if level else _spellings(predictor.reference)
    if (blank := predictor.if_missing) is not None:
        level = _declared_level(rules, blank)
        if predictor.reads_numbers and is_number(blank) and not level:
            rules.blank_number = float(blank)
        else:
            rules.blank_level = level or _as_typed(blank)
            rules.blank_codes = [] if rules.has_closed_levels else _spellings(blank)
    return rules


def _declared_level(rules: Rules, name: bool | str) -> str | None:
    """The declared level that `name` means, by its label or else by one of its codes."""
    levels = {folded(code.code): code.level for code in rules.codes if code.level}
    levels |= {folded(level): level for level in [*rules.bands, *levels.values()]}
    return next((levels[key] for key in map(folded, _spellings(name)) if key in levels), None)


def _grouping(study: Study, name: str, role: Literal["site", "subgroup"]) -> Rules:
    """A site or subgroup is a categorical predictor, coded as it is there, or else a column."""
    predictor = study.predictors.get(name)
    if predictor is None or predictor.type == "numeric":
        return Rules(name, role, "categorical", name, is_subgroup=role == "subgroup")
    rules = _predictor(study, name, predictor)
    rules.role, rules.max_missing, rules.is_subgroup = role, None, False
    return rules
