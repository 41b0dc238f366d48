"""From the SQL layer's long tables to the arrays that an analysis takes."""

from dataclasses import dataclass

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from wardhouse.errors import StudyError
from wardhouse.extracts.variables import rules_of
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.design import Coding, Sample, Variable, require_memory
from wardhouse.spec.study import Study
from wardhouse.sql import literal

# What `read_values` gives for a level without a term of its own. Both count as the reference.
RARE, UNSEEN = -1, -2


@dataclass
class Inputs:
    """One study's rows of the models that a Python model refers to."""

    session: duckdb.DuckDBPyConnection
    name: str
    study: Study

    @staticmethod
    def register(
        session: duckdb.DuckDBPyConnection, refs: dict[str, duckdb.DuckDBPyRelation]
    ) -> None:
        for name, relation in refs.items():
            session.register(f"ref_{name}", relation)

    def of(self, ref: str) -> str:
        return f"(from ref_{ref} where study = {literal(self.name)})"

    def frame(self, query: str) -> pd.DataFrame:
        return self.session.sql(query).to_arrow_table().to_pandas()

    @property
    def positions(self) -> dict[str, int]:
        return {r.variable: r.position for r in rules_of(self.study) if r.role == "predictor"}

    def read_values(self, coding: Coding, source_rows: np.ndarray) -> np.ndarray:
        """Rows by variables: a number, a level's index, RARE or UNSEEN; NaN where missing."""
        require_memory(len(source_rows), len(coding.variables))
        positions = self.positions
        column_of = np.full(max(positions.values()) + 1, -1)
        levels = [{"position": 0, "level": "", "code": 0}]
        for column, variable in enumerate(coding.variables):
            position = positions[variable.name]
            column_of[position] = column
            codes = dict.fromkeys(variable.merged, RARE) | {
                v: i for i, v in enumerate(variable.levels)
            }
            levels += [{"position": position, "level": v, "code": i} for v, i in codes.items()]
        self.session.register("level_codes", pa.Table.from_pylist(levels))
        first, last = source_rows.min(), source_rows.max()
        row_of = np.full(last - first + 1, -1)
        row_of[source_rows - first] = np.arange(len(source_rows))
        values = np.full((len(source_rows), len(coding.variables)), np.nan, order="F")
        cells = self.session.sql(
            f"select source_row, position, coalesce(number, code, {UNSEEN}) "
            f"from {self.of('values')} left join level_codes using (position, level) "
            f"where issue is null and source_row between {first} and {last} "
            f"and position < {len(column_of)}"
        )
        for batch in cells.to_arrow_reader(1_000_000):
            source_row, position, value = (array.to_numpy() for array in batch.columns)
            rows, columns = row_of[source_row - first], column_of[position]
            is_wanted = (rows >= 0) & (columns >= 0)
            values[rows[is_wanted], columns[is_wanted]] = value[is_wanted]
        return values


def as_reference(values: np.ndarray, coding: Coding) -> np.ndarray:
    """Put rare and unseen levels with the reference, in place."""
    for column, variable in zip(values.T, coding.variables, strict=True):
        if variable.levels:
            np.maximum(column, 0, out=column)
    return values


def read_cohort(inputs: Inputs, *, with_correlations: bool) -> Cohort:
    study = inputs.study
    levels = inputs.frame(f"from {inputs.of('levels')} order by not is_reference, level_order")
    coding = _read_coding(inputs, levels)
    patients = inputs.frame(
        "select source_row, patient_id, person, site, is_later, outcome, is_competing, days "
        f"from {inputs.of('cohort')} where is_labelled"
    )
    values = as_reference(inputs.read_values(coding, patients["source_row"].to_numpy()), coding)
    order, person = _order(study, patients, values)
    patients = patients.iloc[order]
    for column in values.T:
        column[:] = column[order]
    has_time = study.outcome.time is not None
    source_row = patients["source_row"].to_numpy()
    return Cohort(
        name=inputs.name,
        study=study,
        coding=coding,
        labelled=Sample(
            values,
            patients["outcome"].to_numpy() == 1,
            patients["days"].to_numpy() if has_time else None,
            patients["is_competing"].to_numpy(dtype=bool) if has_time else None,
            person,
        ),
        is_later=patients["is_later"].to_numpy(dtype=bool),
        source_row=source_row,
        site=pd.Categorical(patients["site"]) if study.site else None,
        subgroups=_read_subgroups(inputs, source_row),
        correlations=_read_correlations(inputs) if with_correlations else None,
        rare_levels=levels[levels["drop_reason"] == "too few patients"].merge(
            levels[levels["is_reference"]], on="variable", suffixes=("", "_reference")
        ),
    )


def _read_coding(inputs: Inputs, levels: pd.DataFrame) -> Coding:
    terms = inputs.frame(
        f"from {inputs.of('terms')} where is_kept and len(factors) = 1 order by term_order"
    ).drop_duplicates("variable")
    if terms.empty:
        raise StudyError(
            "every predictor is constant, or has only rare levels, among the patients to fit. "
            "Add a predictor that varies, or lower `min_frequency`."
        )
    variables = []
    for term in terms.to_dict("records"):
        name, predictor = term["variable"], inputs.study.predictors[term["variable"]]
        if predictor.type == "numeric":
            numbers = {key: term[key] for key in ("low", "high")}
            # A parallel sum varies in its last digits; a model must not.
            mean = float(f"{term['mean']:.12g}")
            variables.append(Variable(name=name, per=predictor.per, mean=mean, **numbers))
        else:
            own = levels[levels["variable"] == name]
            is_kept = own["drop_reason"].isna()
            kept, merged = tuple(own["level"][is_kept]), tuple(own["level"][~is_kept])
            variables.append(Variable(name=name, levels=kept, merged=merged))
    return Coding(variables=tuple(variables))


def _order(
    study: Study, patients: pd.DataFrame, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows by a hash of seed and id or, without an id, of their contents; and each one's person."""

    def hashed(column: np.ndarray, into: np.ndarray | None = None) -> np.ndarray:
        own = pd.util.hash_array(column, categorize=False)
        return pd.util.hash_array(
            own + np.uint64(31) * (np.full_like(own, study.seed) if into is None else into)
        )

    if study.id:
        key = hashed(patients["patient_id"].to_numpy(dtype=object))
    else:
        key = hashed(patients["site"].fillna("").to_numpy(dtype=object))
        others = patients[["outcome", "days", "is_competing", "is_later"]].to_numpy(dtype=float)
        for column in (*values.T, *others.T):
            key = hashed(np.nan_to_num(column, nan=np.inf, posinf=np.inf) + 0.0, key)
    if not study.patient:
        return np.argsort(key, kind="stable"), None
    person = hashed(patients["person"].to_numpy(dtype=object))
    order = np.lexsort((key, person))
    return order, person[order]


def _read_subgroups(inputs: Inputs, source_rows: np.ndarray) -> dict[str, pd.Categorical]:
    subgroups = {}
    for rules in rules_of(inputs.study):
        if rules.is_subgroup:
            query = (
                f"select source_row, level from {inputs.of('values')} where position = "
                f"{rules.position}"
            )
            level = inputs.frame(query).set_index("source_row")["level"]
            subgroups[rules.variable] = pd.Categorical(level.reindex(source_rows))
    return subgroups


def _read_correlations(inputs: Inputs) -> pd.DataFrame:
    pairs = inputs.frame(f"select term_a, term_b, correlation from {inputs.of('correlations')}")
    half = pairs.pivot(index="term_a", columns="term_b", values="correlation")
    return half.combine_first(half.T)
