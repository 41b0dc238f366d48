"""Tonight's patients and the last good run's, side by side as arrays."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wardhouse.sql import identifier, literal, read_parquet
from wardhouse.steps.inputs import Inputs

MAX_CELLS = 3_000_000  # in each sample. A feed that is broken shows in far fewer


class Measure(NamedTuple):
    check: str
    variable: str | None
    observed: float
    limit: float
    what: str  # in words, with no patient's value


def worst(measures: list[Measure]) -> list[Measure]:
    """The one that comes nearest to its limit, or goes furthest past it."""
    return sorted(measures, key=lambda own: own.observed / own.limit)[-1:]


@dataclass
class Patients:
    inputs: Inputs
    plan: dict[str, Any]

    @cached_property
    def edits(self) -> dict[str, Any]:
        return json.loads(self.plan["edits"] or "{}")

    @property
    def has_ids(self) -> bool:
        return bool(self.plan["has_same_ids"])

    @cached_property
    def predictors(self) -> list[str]:
        """Those that are cleaned as they were."""
        return [n for n in self.inputs.study.inputs if n not in self.edits.get("predictors", ())]

    def is_level(self, name: str) -> bool:
        return self.inputs.study.inputs[name].type == "categorical"

    @cached_property
    def now(self) -> str:
        """A subquery for tonight's eligible and scored rows, with each clean predictor."""
        return f"""(
            select clean.* exclude (":outcome"), cohort.patient_id as ":id", cohort.outcome as ":outcome",
                cohort.days as ":days", cohort.has_competing_event as ":competing",
                cohort.was_seen as ":was_seen", cohort.had_outcome as ":had_outcome"
            from {self.inputs.wide("values")} as clean
            inner join {self.inputs.rows("cohort")} as cohort on ":source_row" = cohort.source_row
            where cohort.outcome is not null or cohort.is_scored
        )"""

    @cached_property
    def then(self) -> str | None:
        """The same for the last good run, if there is one."""
        files = self.plan["previous_files"] or {}
        if "patients" not in files or not files.keys() & {"cohort", "patient_values"}:
            return None
        first_seen = "own.first_seen_at"
        if "cohort" in files:
            wide = read_parquet([files["cohort"]])
            values = f"(select columns('^[^:]|^:source_row$') from {wide})"
        else:  # format 1 kept its values long
            cells = (
                f"any_value({'level' if self.is_level(name) else 'number'}) "
                f"filter (variable = {literal(name)}) as {identifier(name)}, "
                for name in self.predictors
            )
            long, first_seen = read_parquet([files["patient_values"]]), "null::timestamp"
            values = (
                f'(select {"".join(cells)} source_row as ":source_row" from {long} group by all)'
            )
        return f"""(
            select clean.*, own.patient_id as ":id", own.outcome as ":outcome", own.days as ":days",
                own.has_competing_event as ":competing", {first_seen} as ":first_seen_at"
            from {values} as clean
            inner join {read_parquet([files["patients"]])} as own on ":source_row" = own.source_row
            where own.outcome is not null or own.is_scored
        )"""

    def sample(self, rows: str, condition: str = "true") -> pd.DataFrame:
        """The same ids on any night, as far as there is room."""
        size = max(2_000, MAX_CELLS // max(1, len(self.inputs.study.inputs)))
        query = f"from {rows} where {condition}"
        [(n_rows,)] = self.inputs.cursor.execute(f"select count(*) {query}").fetchall()
        step = 1 << (n_rows // size).bit_length()
        return self.inputs.frame(f'from ({query}) where hash(":id") % {step} = 0')

    def arrays(self, name: str, *frames: pd.DataFrame) -> list[np.ndarray]:
        """A predictor's numbers or, for its levels, codes that ignore how each night spelt them."""
        if not self.is_level(name):
            return [frame[name].to_numpy(dtype=float, na_value=np.nan) for frame in frames]
        codes, levels = pd.factorize(pd.concat([frame[name] for frame in frames]))
        keys = self.inputs.cursor.execute(
            "select wardhouse_text.answer(wardhouse_text.code(level, false), true) "
            "from unnest(?::varchar[]) with ordinality as levels (level, place) order by place",
            [list(levels)],
        ).fetchall()
        numbers = np.append(pd.factorize(pd.Series(keys, dtype=object))[0], np.nan)[codes]
        return np.split(numbers, np.cumsum([len(frame) for frame in frames])[:-1])
