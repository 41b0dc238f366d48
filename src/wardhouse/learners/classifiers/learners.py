"""The three classifiers, each with its own way of choosing variables."""

from dataclasses import dataclass, replace

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.learners.classifiers import machines, selection
from wardhouse.learners.logistic import describe, regress
from wardhouse.modelling.learner import Fitted, Learner
from wardhouse.modelling.model import Model

# Choosing an SVM's variables takes dozens of fits, so there the approximation starts sooner.
MAX_EXACT_IN_SELECTION = 1_000


@dataclass(frozen=True)
class Logistic(Learner):
    select: bool

    def _eliminate(self, data: Dataset) -> tuple[list[int], dict[int, float]]:
        """The terms that stay, and each variable that left with its p-value."""
        removed = dict(selection.eliminate(data)) if self.select else {}
        kept = [index for index in range(len(data.encoder.variables)) if index not in removed]
        return data.encoder.main_terms(kept), removed

    def fit(self, data: Dataset) -> Model:
        return regress(data, self._eliminate(data)[0]).model

    def describe(self, data: Dataset) -> Fitted:
        (terms, removed), everything = self._eliminate(data), data.encoder.main_terms()
        regression = regress(data, regress(data, terms).model.terms)
        fitted = describe(
            self.name,
            data,
            regression,
            n_candidates=len(everything),
            is_after_selection=self.select,
        )
        importance = selection.sensitivity(regress(data, everything).model, data)
        fitted.tables["variable_importance"] = selection.importance_rows(data.encoder, importance)
        fitted.details = {
            data.encoder.variables[index].name: {"removal_step": step, "p_value": p_value}
            for step, (index, p_value) in enumerate(removed.items(), 1)
        }
        return fitted


@dataclass(frozen=True)
class MachineLearner(Learner):
    select: bool
    machine: machines.Machine

    def _learn(self, data: Dataset) -> tuple[Model, np.ndarray]:
        """The model, and each variable's importance in the one that has them all."""
        everything = list(range(len(data.encoder.variables)))
        if not self.select:
            model = machines.fit(self.machine, data, everything)
            return model, selection.sensitivity(model, data)
        few, quick = selection.subsample(data), self.machine
        if isinstance(quick, machines.Svm) and len(few) > MAX_EXACT_IN_SELECTION:
            quick = replace(quick, is_approximate=True)
        importance = selection.sensitivity(machines.fit(quick, few, everything), data)
        kept = selection.best_prefix(quick, few, selection.ranking(importance))
        return machines.fit(self.machine, data, kept), importance

    def fit(self, data: Dataset) -> Model:
        return self._learn(data)[0]

    def describe(self, data: Dataset) -> Fitted:
        model, importance = self._learn(data)
        return Fitted(
            name=self.name,
            method=self.machine.method,
            model=model,
            n_candidates=len(data.encoder.main_terms()),
            is_penalised=isinstance(self.machine, machines.Svm),
            tables={"variable_importance": selection.importance_rows(data.encoder, importance)},
        )
