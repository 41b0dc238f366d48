"""A model written out over a reader's own values. The calculator and the printed formula both come from this."""

from dataclasses import dataclass

import numpy as np

from wardhouse.data.encoder import Encoder, Factor, Variable
from wardhouse.modelling.formula import Formula, WeightedTerm
from wardhouse.modelling.model import Model
from wardhouse.report.results import Results, Row
from wardhouse.spec import words


@dataclass(frozen=True)
class Written:
    results: Results
    row: Row
    model: Model
    formula: Formula

    @classmethod
    def of(cls, results: Results, row: Row) -> "Written | None":
        """None unless it has a formula that may be shown."""
        formula = None if row["withheld"] else row["stored"].formula()
        return formula and cls(results, row, row["stored"], formula)

    @property
    def n_parts(self) -> int:
        return sum(len(score.parts) for score in self.formula.scores)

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
        name, unit = self.results.variable_name(variable.name), self.results.unit_of(variable.name)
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

    def scaled(self, part: WeightedTerm) -> WeightedTerm:
        """In the units of the clean values."""
        unit = self.encoder.unit_of(part.term)
        if part.x:
            return part._replace(x=tuple(position * unit for position in part.x))
        limits = part.limits and (part.limits[0] * unit, part.limits[1] * unit)
        return part._replace(weight=part.weight / unit, limits=limits)
