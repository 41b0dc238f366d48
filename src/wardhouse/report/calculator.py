"""The data of a page's calculator, which `templates/page.js` runs. Its rules for a value are those of scoring."""

from dataclasses import dataclass
from typing import Any

from wardhouse.data.encoder import Feature, Variable
from wardhouse.data.imputation import rounded_outwards
from wardhouse.modelling import results as test_results
from wardhouse.modelling.formula import WeightedTerm
from wardhouse.report.results import Results
from wardhouse.report.text import capital
from wardhouse.report.written import Written
from wardhouse.spec import words
from wardhouse.spec.features import FeatureKey
from wardhouse.spec.predictor import numbers_among

MAX_FIELDS, MAX_PARTS = 60, 1_000  # codes are no fields until they are searched for
Tests = dict[tuple[str, str], list[Feature]]


@dataclass(frozen=True)
class Calculator:
    models: list[dict[str, Any]]
    kind = "calculator"


def blocks(results: Results) -> list[Any]:
    """Every model that can be written out, the one in service first."""
    first, calculators = results.lead, {}
    for row in [first, *results.leaders, *results.models]:
        if row["model"] not in calculators and (written := Written.of(results, row)):
            calculators[row["model"]] = _of(written)
    models = list(filter(None, calculators.values()))
    note = None
    if first["withheld"] and first["stored"].formula():
        note = f"The {first['name']} model's calculator is withheld, as {first['withheld']}."
    elif models and not calculators.get(first["model"]):
        note = f"The {first['name']} model has no formula that can go on a page."
    others = (
        note and models and " These are the study's other models, whose risks differ from its own."
    )
    return [note and note + (others or ""), models and Calculator(models)]


def _of(written: Written) -> dict[str, Any] | None:
    model, row, encoder = written.model, written.row, written.encoder
    used = [encoder.variables[index] for index in _by_importance(written)]
    tests, inputs = test_results.tests_in(encoder, model.variables()), dict[str, dict[str, Any]]()
    for variable in [*used, *(idle for idle in encoder.idle if idle.unlike)]:
        field = _input(written.results, variable, tests)
        field = inputs.setdefault(field["name"], field)
        if variable.feature and "statistics" in field:
            field["statistics"][FeatureKey.of(variable.feature.key).statistic] = variable.name
    n_fields = sum(not field.get("isSearched") for field in inputs.values())
    if written.n_parts > MAX_PARTS or n_fields > MAX_FIELDS:
        return None
    gaps = set(map(encoder.gap_term, model.variables()))  # it takes no blank
    state = ", in service" if row is written.results.served else ""
    return {
        "model": row["model"],
        "label": f"{capital(row['name'])}, version {row['model_version']}{state}",
        "verdict": row["verdict"],
        "inputs": list(inputs.values()),
        "scores": [
            score._asdict()
            | {"parts": [_part(written, p) for p in score.parts if p.term not in gaps]}
            for score in written.formula.scores
        ],
        "ends": written.formula.ends,
        "horizons": model.horizons,
    }


def _by_importance(written: Written) -> list[int]:
    """Its variables, by how far each moves the risk."""
    results = written.results
    spans = results.rows(
        f"""select variable, max(risk) - min(risk) as span from {results.of("effect_curves", written.row)}
        group by all"""
    )
    span_of = {row["variable"]: row["span"] for row in spans}
    variables = written.encoder.variables
    return sorted(written.model.variables(), key=lambda k: -span_of.get(variables[k].name, 0))


def _input(results: Results, variable: Variable, tests: Tests) -> dict[str, Any]:
    about = {"name": variable.name, "label": capital(results.variable_name(variable.name))}
    if variable.feature:
        return about | _of_feature(results, variable, variable.feature, tests)
    if variable.levels:
        levels = [[level, words.level(level)] for level in variable.levels]
        return about | {"levels": levels, "refusesOthers": variable.other is None}
    rules = {"range": variable.seen, "limits": variable.limits(), "missing": variable.missing_codes}
    return about | rules | {"unit": results.unit_of(variable.name)}


def _of_feature(
    results: Results, variable: Variable, feature: Feature, tests: Tests
) -> dict[str, Any]:
    """A count or a value. A test's statistics share one field, for its results, so that they cannot disagree."""
    key = FeatureKey.of(feature.key)
    about = {"set": feature.predictor, "code": key.code, "days": key.days}
    if key.is_total or not feature.is_measure:
        counts = {"range": [0, variable.high], "limits": [0, 1e20], "ifBlank": "none"}
        return about | counts | {"isTotal": key.is_total, "isSearched": not key.is_total}
    lasts = tests.get((feature.predictor, key.code), [])
    about |= {"limits": test_results.limits_of(lasts), "ifBlank": "not measured"}
    about["missing"] = numbers_among(results.settings.predictors[feature.predictor].missing)
    if key.needs_times:
        about |= {"limits": [-1e20, 1e20], "missing": []}
    if not key.statistic or key.needs_times:
        return about | {
            "range": [variable.low, variable.high],
            "unit": results.unit_of(variable.name),
        }
    name = f"{feature.predictor}[{key._replace(statistic=None)}]"
    label = capital(words.variable(results.settings, name, feature.label))
    unit = next((last.unit for last in lasts), feature.unit)
    usual = (
        [min(last.usual[0] for last in lasts), max(last.usual[1] for last in lasts)]
        if lasts
        else None
    )
    return about | {
        "name": name,
        "label": label,
        "unit": unit,
        "statistics": {},
        "range": _rounded(usual),
    }


def _rounded(usual: list[float] | None) -> tuple[float, float]:
    """Half its width beyond the middle 98% of a test's results, where a model has seen few."""
    if not usual:
        return -1e20, 1e20
    low, high = usual
    return rounded_outwards(max(low - (high - low) / 2, min(low, 0)), high + (high - low) / 2)


def _part(written: Written, part: WeightedTerm) -> dict[str, Any]:
    factors = []
    for factor in written.encoder.terms[part.term].factors:
        variable = written.encoder.variables[factor.variable]
        level = (
            None
            if factor.level is None
            else bool(variable.feature) or variable.levels[factor.level]
        )
        factors.append(
            {
                "input": variable.name,
                "level": level,
                "centre": factor.centre * variable.unit,
                "within": [variable.low, variable.high] if variable.feature else None,
                "bend": factor.bend,
                "knots": [knot * variable.unit for knot in variable.knots.get(factor.n_knots, ())],
            }
        )
    return written.scaled(part)._asdict() | {"factors": factors}
