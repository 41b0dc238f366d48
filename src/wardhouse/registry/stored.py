"""A model as the history keeps it: JSON that scores again, and a macro that needs no Python."""

import json
from typing import Any

from wardhouse.modelling.learner import Row
from wardhouse.modelling.model import Model, from_data
from wardhouse.spec.study import Study
from wardhouse.sql import identifier, literal


def row(name: str, study: Study, learner: str, model: Model) -> Row:
    """Columns of `stored_models`. The macro is named for the learner, so queries outlive a search."""
    macro = _macro(f"{identifier(name)}.{identifier(f'risk_{learner}')}", study, model)
    return {
        "definition": model.model_dump_json(),
        "macro_name": macro and f"{name}.risk_{learner}",
        "macro_sql": macro,
    }


def load(definition: str) -> Model:
    data = json.loads(definition)
    return from_data(data if "format" in data else _from_format_1(data))


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It kept the coding beside the model, and spelt out a term's factors wherever it was used."""
    variables = stored["coding"]["variables"]
    terms: dict[str, tuple[int, Row]] = {}

    def number(factors: list[list[Any]]) -> int:
        name = ":".join(
            variables[v]["name"] + ("" if level is None else f"[{variables[v]['levels'][level]}]")
            for v, level, _ in factors
        )
        return terms.setdefault(repr(factors), (len(terms), {"name": name, "factors": factors}))[0]

    def numbered(part: Any) -> Any:
        if isinstance(part, dict):
            return {
                k: list(map(number, v)) if k == "terms" else numbered(v) for k, v in part.items()
            }
        return list(map(numbered, part)) if isinstance(part, list) else part

    model, imputer = numbered(stored["model"]), numbered(stored["imputer"])
    encoder = {"variables": variables, "terms": [term for _, term in terms.values()]}
    return model | {"encoder": encoder | {"imputer": imputer}}


def _macro(name: str, study: Study, model: Model) -> str | None:
    """It takes every predictor by name, used or not, so that a call outlives a refit."""
    risk = model.sql()
    if risk is None:
        return None
    guards = []
    for index in model.variables():
        variable = model.encoder.variables[index]
        if variable.levels:
            known = [*variable.levels, *variable.merged]
            refusal = f"Unknown level of {variable.name}. It is one of: {', '.join(known)}."
            guards.append(
                f"when {identifier(variable.name)}::varchar not in ({', '.join(map(literal, known))}) "
                f"then error({literal(refusal)})"
            )
    parameters = [f"{identifier(predictor)} := null" for predictor in study.predictors]
    if model.horizons:
        last = model.horizons[-1]
        refusal = f"horizon_days must be from 0 to {last}; risks are not extrapolated."
        guards.append(f"when horizon_days not between 0 and {last} then error({literal(refusal)})")
        parameters.append("horizon_days := null")
    body = f"case {' '.join(guards)} else {risk} end" if guards else risk
    return f"create macro {name}({', '.join(parameters)}) as {body}"
