"""A model written out over a reader's own values. The calculator and the printed formula both come from this."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wardhouse.data.encoder import Encoder, Factor, Variable
from wardhouse.data.imputation import rounded_outwards
from wardhouse.modelling.formula import Formula, WeightedTerm
from wardhouse.modelling.model import Model
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital
from wardhouse.spec import words

MAX_INPUTS, MAX_PARTS = 60, 150


@dataclass(frozen=True)
class Written:
    results: Results
    row: Row
    model: Model
    formula: Formula

    @classmethod
    def of(cls, results: Results, row: Row) -> "Written | None":
        """None unless it has a formula of manageable size that may be shown."""
        model = row["stored"]
        if (
            row["is_hidden"]
            or len(model.variables()) > MAX_INPUTS
            or not (formula := model.formula())
        ):
            return None
        is_small = sum(len(score.parts) for score in formula.scores) <= MAX_PARTS
        return cls(results, row, model, formula) if is_small else None

    @property
    def encoder(self) -> Encoder:
        return self.model.encoder

    def example(self) -> np.ndarray:
        """A made-up patient, as a row of every variable: round numbers near the means, and second levels."""

        def value(variable: Variable) -> float:
            if variable.feature:
                return variable.mean if variable.feature.share >= 0.5 else np.nan
            if variable.levels:
                return 1 if variable.other != 1 else 0
            step = 10 ** np.floor(np.log10((variable.high - variable.low) * variable.unit or 1) - 1)
            step = (
                max(step, 1)
                if variable.low % 1 == variable.high % 1 == 0 and variable.high - variable.low > 1
                else step
            )
            return (
                float(f"{round(variable.mean * variable.unit / step) * step:.10g}") / variable.unit
            )

        return np.array([[value(variable) for variable in self.encoder.variables]])

    def name(self, part: WeightedTerm) -> str:
        """Such as `age (years) x sex is female`."""
        return " \N{MULTIPLICATION SIGN} ".join(
            map(self._factor_name, self.encoder.terms[part.term].factors)
        )

    def _factor_name(self, factor: Factor) -> str:
        variable = self.encoder.variables[factor.variable]
        name, unit = self.results.variable_name(variable.name), self._unit(variable)
        if factor.level is not None:
            return f"{name} is {words.level(variable.level_name(factor.level))}"
        name += f" ({unit})" * bool(unit)
        if factor.bend:
            return f"{name}, bend {factor.bend}"
        return (
            f"({name} \N{MINUS SIGN} {factor.centre * variable.unit:.7g})"
            if factor.centre
            else name
        )

    def _unit(self, variable: Variable) -> str:
        predictor = self.results.settings.predictors.get(variable.name)
        return (predictor and predictor.unit) or ""

    def scaled(self, part: WeightedTerm) -> WeightedTerm:
        """In the units of the clean values."""
        unit = self.encoder.unit_of(part.term)
        if part.x:
            return part._replace(x=tuple(position * unit for position in part.x))
        limits = part.limits and (part.limits[0] * unit, part.limits[1] * unit)
        return part._replace(weight=part.weight / unit, limits=limits)

    def for_calculator(self) -> dict[str, Any]:
        [example] = self.example()
        gaps = set(map(self.encoder.gap_term, self.model.variables()))  # it takes no blank
        scores = [
            score._asdict() | {"parts": [self._part(p) for p in score.parts if p.term not in gaps]}
            for score in self.formula.scores
        ]
        return {
            "inputs": [self._input(index, example[index]) for index in self.model.variables()],
            "scores": scores,
            "ends": self.formula.ends,
            "horizons": self.model.horizons,
        }

    def _input(self, index: int, example: float) -> dict[str, Any]:
        variable = self.encoder.variables[index]
        about: dict[str, Any] = {
            "name": variable.name,
            "label": capital(self.results.variable_name(variable.name)),
        }
        if variable.levels:
            return about | {
                "levels": [[level, words.level(level)] for level in variable.levels],
                "example": variable.levels[int(example)],
            }
        # Rounded, as its true ends are two patients' values.
        low, high = (
            (variable.low, variable.high)
            if variable.feature
            else rounded_outwards(variable.low * variable.unit, variable.high * variable.unit)
        )
        rounded = variable.model_copy(update={"low": low, "high": high, "unit": 1})
        return about | {
            "unit": self._unit(variable),
            "example": None if np.isnan(example) else example * variable.unit,
            "range": [low, high],
            "limits": None if variable.feature else rounded.limits(),
            "ifBlank": variable.feature
            and ("not measured" if variable.feature.is_measure else "none"),
        }

    def _part(self, part: WeightedTerm) -> dict[str, Any]:
        factors = []
        for factor in self.encoder.terms[part.term].factors:
            variable = self.encoder.variables[factor.variable]
            factors.append(
                {
                    "input": variable.name,
                    "level": None
                    if factor.level is None
                    else bool(variable.feature) or variable.levels[factor.level],
                    "centre": factor.centre * variable.unit,
                    "within": [variable.low, variable.high] if variable.feature else None,
                    "bend": factor.bend,
                    "knots": [
                        knot * variable.unit for knot in variable.knots.get(factor.n_knots, ())
                    ],
                }
            )
        return self.scaled(part)._asdict() | {"factors": factors}


def calculator(results: Results) -> list[dict[str, Any]]:
    """Every model that can be written out, the one in service first."""
    rows = [results.lead, *results.leaders, *results.models]
    calculators = {}
    for row in rows:
        key = row["analysis"], row["model"], row["model_version"]
        if key not in calculators and (written := Written.of(results, row)):
            state = ", in service" if row is results.served else ""
            version = f", version {row['model_version']}" if row["model_version"] else ""
            about = {
                "model": row["model"],
                "label": capital(row["name"]) + version + state,
                "verdict": row["verdict"],
            }
            calculators[key] = about | written.for_calculator()
    return list(calculators.values())
