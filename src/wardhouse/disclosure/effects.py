"""Which of a model's effects would give a small count away."""

from functools import cached_property

import numpy as np
from scipy.special import logit

from wardhouse.data.encoder import Variable
from wardhouse.disclosure.counts import is_small
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.disclosure.predictors import Level, Predictors
from wardhouse.modelling.model import Model
from wardhouse.spec.features import FeatureKey
from wardhouse.sql import literal

SHRUNK = ("l1_penalised", "l2_penalised", "penalised_curves", "boosted_trees", "blend")
STRONG = np.log(2)
WHOLE: list[Level] = [None]


class Effects:
    def __init__(self, evidence: Evidence, predictors: Predictors, row: Row):
        self.evidence, self.predictors, self.row = evidence, predictors, row
        model: Model = row["stored"]
        self.variables = {index: model.encoder.variables[index] for index in model.variables()}
        self.terms = [model.encoder.terms[term].factors for term in model.linear_terms() or ()]

    @cached_property
    def is_a_table(self) -> bool:
        """A model of levels alone is a table of counts in another form, and so are its figures."""
        used = list(self.variables.values())
        if len(used) == 1:
            return bool(self.predictors.thin(used[0]) or self.predictors.rare(used[0]))
        is_of_levels = 1 < len(used) <= 3 and all(variable.levels for variable in used)
        return is_of_levels and any(":" in term["variable"] for term in self._wide_terms)

    def telling(self) -> dict[str, list[Level]]:
        """By variable, the levels that tell, or None if it does as a whole. A product's other factors come last."""
        by_index = {
            index: WHOLE if self.is_a_table else self._of_variable(index, variable)
            for index, variable in self.variables.items()
        }
        telling = {index: levels for index, levels in by_index.items() if levels}
        # No factor of a product can be read without the others.
        products = [{factor.variable for factor in term} for term in self.terms if len(term) > 1]
        while spread := [product for product in products if product & telling.keys()]:
            telling |= dict.fromkeys(sorted(set().union(*spread)), WHOLE)
            products = [product for product in products if product not in spread]
        return {self.variables[index].name: levels for index, levels in telling.items()}

    def _of_variable(self, index: int, variable: Variable) -> list[Level]:
        name = variable.name
        # Table 1 has no codes, no products and no split. There, standard errors show which cells are small.
        if feature := variable.feature:
            is_count = not feature.is_measure or FeatureKey.of(feature.key).is_count
            terms = {f"{name} measured", *[name] * is_count}
            return WHOLE * any(term["term"] in terms for term in self._wide_terms)
        is_centred = any(
            factor.variable == index and factor.centre for term in self.terms for factor in term
        )
        # An exact mean of whole numbers tells how many it is the mean of.
        has_few_gaps = is_small(self.evidence.limit, self.predictors.n_gaps(name))
        if name in self._in_thin_products or (is_centred and has_few_gaps):
            return WHOLE
        levels = [*self.predictors.rare(variable), *self._little_shrunk(variable)]
        if variable.levels and self.evidence.settings.train_where:
            levels += [term["level"] for term in self._wide_terms if term["variable"] == name]
        # Every other level is set against the reference.
        return WHOLE if {None, *variable.levels[:1]} & {*levels} else list(dict.fromkeys(levels))

    def _little_shrunk(self, variable: Variable) -> list[Level]:
        """Of its thin levels. A tuned penalty draws a weak effect to what anyone would guess, but not a strong one."""
        if self.row["stored"].card():  # its effects are shrunk, and then rounded to whole points
            return []
        thin = self.predictors.thin(variable)
        penalty = getattr(self.evidence.settings.possible[self.row["analysis"]], "penalty", "tuned")
        if not (thin and self.row["method"] in SHRUNK and isinstance(penalty, str)):
            return thin
        curve = self.evidence.frame(
            f"""from {self.evidence.of("effect_curves", self.row)} where variable = {literal(variable.name)}
            qualify horizon_days is not distinct from min(horizon_days) over ()"""
        )
        if curve.empty:
            return thin
        log_odds, usual = (
            logit(curve.set_index("level")["risk"]),
            self.predictors.commonest(variable),
        )
        if usual in thin or usual not in log_odds:
            return thin * bool(np.ptp(log_odds) >= STRONG)
        return [
            level
            for level in thin
            if not abs(log_odds.get(level, np.nan) - log_odds[usual]) < STRONG
        ]

    @cached_property
    def _wide_terms(self) -> list[Row]:
        """Of an indicator, the square of a standard error is about the sum of one over each of its cells."""
        return self.evidence.rows(
            f"""select term, variable, level from {self.evidence.of("coefficients", self.row)}
            where std_error ^ 2 >= 1 / {self.evidence.limit} and variable is not null"""
        )

    @cached_property
    def _in_thin_products(self) -> set[str]:
        if all(len(term) == 1 for term in self.terms):
            return set()
        variance = "(ln(ratio_upper / nullif(ratio_lower, 0)) / 3.92) ^ 2"
        ratios = self.evidence.rows(
            f"""select variable from {self.evidence.of("conditional_ratios", self.row)}
            where level is not null and given_level is not null and {variance} >= 1 / {self.evidence.limit}"""
        )
        return {ratio["variable"] for ratio in ratios}
