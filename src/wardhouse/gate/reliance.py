"""What the version in service takes from a table of events, and whether a change there moves its scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.feeds.baseline import FeedBaseline
from wardhouse.feeds.changes import Change
from wardhouse.modelling.model import Model
from wardhouse.names import folded
from wardhouse.runtime import cohort, sets
from wardhouse.runtime.events import EventTable
from wardhouse.runtime.nodes import Inputs
from wardhouse.spec.features import FeatureKey, keys_in, plain

MIN_HARM = 0.05  # in log-odds, on average over the patients who have that code
N_PATIENTS = 1000


def _code(key: FeatureKey) -> str:
    return plain(key.code, is_folded=True)


@dataclass
class Reliance:
    inputs: Inputs
    table: EventTable

    @property
    def model(self) -> Model | None:
        return self.inputs.in_service

    @cached_property
    def _sets(self) -> list[str]:
        """The predictors that are this table's column."""
        return [
            name
            for name in self.inputs.study.sets
            if not (predictor := self.inputs.study.predictors[name]).expression
            and folded(predictor.column or name) == folded(self.table.name)
        ]

    @cached_property
    def features(self) -> dict[str, set[str]]:
        if not self.model:
            return {}
        used = [self.model.encoder.variables[index].feature for index in self.model.variables()]
        return {name: {f.key for f in used if f and f.predictor == name} for name in self._sets}

    @cached_property
    def _looked_up(self) -> list[FeatureKey | None]:
        """By SQL: in the expressions that the version uses, and in the models that the extract is made of."""
        plan, served = self.inputs.plan, self.inputs.served_inputs
        if not self.model:
            return []
        texts = [
            each.expression or "" for name, each in plan.block.inputs.items() if name in served
        ]
        texts += [
            sql for node, sql in self.table.readers.items() if node in (plan.listing.lineage or ())
        ]
        return [key for text in texts for key in keys_in(text, self.table.name)]

    @cached_property
    def _keys(self) -> list[FeatureKey]:
        of_sets = (FeatureKey.of(key) for keys in self.features.values() for key in keys)
        return [*of_sets, *filter(None, self._looked_up)]

    @property
    def codes(self) -> set[str]:
        return {_code(key) for key in self._keys if not key.is_total}

    @property
    def has_totals(self) -> bool:
        """Also if SQL takes the whole set, as an index of comorbidity does."""
        return None in self._looked_up or any(key.is_total for key in self._keys)

    def is_harmed(self, change: Change, usual: FeedBaseline) -> bool:
        """By making that change to some patients' features. What SQL makes of a feature is not known."""
        if change.kind == "fewer" and len(change.codes) != 1:
            return True
        if any(key and self._is_changed(key, change) for key in self._looked_up):
            return True
        assert self.model
        columns = [
            column
            for name in self._sets
            for key, column in self.model.encoder.sets.keys.get(name, {}).items()
            if self._is_changed(FeatureKey.of(key), change)
        ]
        if not {self.model.encoder.n_scalars + c for c in columns} & {*self.model.variables()}:
            return False
        if change.kind == "repeats":  # every count is wrong
            return True
        assert self._patients.members is not None
        cells = self._patients.members.tocoo(copy=True)
        is_changed = np.isin(cells.col, columns)
        if not (rows := np.unique(cells.row[is_changed])).size:
            return True  # it is gone from all of them already
        if change.kind == "fewer":
            cells = type(cells)(
                (cells.data[~is_changed], (cells.row[~is_changed], cells.col[~is_changed])),
                cells.shape,
            )
        else:
            values = usual.values[change.codes[0]]
            then, now = values.number(0), values.number(change.observed)
            cells.data[is_changed] += (now - then) * (
                cells.data[is_changed] / then if values.low > 0 else 1
            )
        changed = replace(self._patients, members=cells.tocsr())
        moves = self.model.log_odds(changed.take(rows)) - self.model.log_odds(
            self._patients.take(rows)
        )
        return not np.abs(moves[np.isfinite(moves)]).mean() < MIN_HARM

    @staticmethod
    def _is_changed(key: FeatureKey, change: Change) -> bool:
        is_count = key.is_count or key.statistic is None
        if change.kind == "repeats":
            return is_count
        is_value = not is_count and key.statistic != "change"
        return _code(key) in change.codes and (change.kind == "fewer" or is_value)

    @cached_property
    def _patients(self) -> Dataset:
        assert self.model
        inputs, encoder = self.inputs, self.model.encoder
        rows = f"""select source_row from {inputs.rows("cohort")} where has_members
            order by part = 'train' desc, hash(source_row) limit {N_PATIENTS}"""
        clean = inputs.frame(f'from {inputs.wide("values")} where ":source_row" in ({rows})')
        empty: dict[str, Any] = {name: [{}] * len(clean) for name in encoder.sets.keys}
        patients = Dataset.of(
            encoder, cohort.as_it_takes(inputs, self.model, clean).assign(**empty)
        )
        members = sets.read_members(inputs, encoder, clean[":source_row"].to_numpy())
        return encoder.transform(replace(patients, members=members))
