"""A model as history keeps it: JSON that scores again, and a macro that needs no Python."""

import json
from dataclasses import dataclass

from wardhouse.analyses.classifiers.models import KernelModel, NaiveBayesModel
from wardhouse.analyses.time_to_event.models import ReturnModel
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.design import Coding
from wardhouse.modelling.findings import Fitted, Row
from wardhouse.modelling.imputation import Imputer
from wardhouse.modelling.models import LogisticModel, RiskModel
from wardhouse.sql import identifier, literal

KINDS: dict[str, type[RiskModel]] = {
    kind.model_fields["kind"].default: kind
    for kind in (LogisticModel, NaiveBayesModel, KernelModel, ReturnModel)
}


@dataclass(frozen=True)
class Stored:
    coding: Coding
    imputer: Imputer | None
    model: RiskModel

    def to_json(self) -> str:
        return json.dumps({name: part and part.model_dump() for name, part in vars(self).items()})

    @classmethod
    def from_json(cls, definition: str) -> "Stored":
        parts = json.loads(definition)
        imputer = parts["imputer"] and Imputer(**parts["imputer"])
        return cls(
            Coding(**parts["coding"]), imputer, KINDS[parts["model"]["kind"]](**parts["model"])
        )


def row(analysis: str, cohort: Cohort, fitted: Fitted) -> Row:
    """A row of `stored_models`."""
    assert fitted.model is not None
    stored = Stored(cohort.coding, cohort.imputer, fitted.model)
    # The search's choice may change overnight, and queries must not have to.
    name = "risk_" + (analysis if analysis == "model_search" else fitted.name)
    macro = _macro(cohort, name, fitted.model)
    return {
        "is_selected": fitted.is_selected,
        "definition": stored.to_json(),
        "macro_name": macro and f"{cohort.name}.{name}",
        "macro_sql": macro,
    }


def _macro(cohort: Cohort, name: str, model: RiskModel) -> str | None:
    """It takes every predictor by name, used or not, so that a call outlives a refit."""
    risk = model.sql(cohort.coding)
    if risk is None:
        return None
    guards = []
    for index in model.variables():
        variable = cohort.coding.variables[index]
        if variable.levels:
            known = [*variable.levels, *variable.merged]
            refusal = f"Unknown level of {variable.name}. It is one of: {', '.join(known)}."
            guards.append(
                f"when {identifier(variable.name)}::varchar not in ({', '.join(map(literal, known))}) "
                f"then error({literal(refusal)})"
            )
    if model.horizons:
        last = model.horizons[-1]
        refusal = f"horizon_days must be from 0 to {last}; risks are not extrapolated."
        guards.append(f"when horizon_days not between 0 and {last} then error({literal(refusal)})")
    parameters = [f"{identifier(predictor)} := null" for predictor in cohort.study.predictors]
    parameters += ["horizon_days := null"] if model.horizons else []
    body = f"case {' '.join(guards)} else {risk} end" if guards else risk
    return (
        f"create macro {identifier(cohort.name)}.{identifier(name)}({', '.join(parameters)}) as "
        f"{body}"
    )
