"""One version's evidence as the history has it, with every count exact."""

from dataclasses import dataclass
from typing import Any

import duckdb
import pandas as pd

from wardhouse.disclosure.counts import is_small
from wardhouse.spec.study import Study
from wardhouse.sql import literal
from wardhouse.store.runs import Run

Row = dict[str, Any]


@dataclass
class Evidence:
    cursor: duckdb.DuckDBPyConnection  # from `store.evidence.of_run`
    run: Run
    settings: Study

    @property
    def limit(self) -> int:
        return self.settings.min_cell_count

    @property
    def n_patients(self) -> int:
        return self.run.n_patients or 0

    @property
    def n_events(self) -> int:
        return self.run.n_events or 0

    def of(self, mart: str, model: Row | None = None) -> str:
        """A subquery for this study's rows of a mart or, given one, that model's."""
        of_model = f" and model = {literal(model['model'])}" if model else ""
        return f"(from {mart} where study = {literal(self.run.study)}{of_model})"

    def rows(self, query: str) -> list[Row]:
        return self.cursor.sql(query).to_arrow_table().to_pylist()

    def frame(self, query: str) -> pd.DataFrame:
        return self.cursor.sql(query).to_arrow_table().to_pandas()

    def is_too_few(self, n_patients: int, n_events: int) -> bool:
        return is_small(self.limit, n_events, n_patients - n_events)
