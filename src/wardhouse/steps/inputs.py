"""From one study's tables in the build database to the arrays that learners take."""

from dataclasses import dataclass

import duckdb
import numpy as np
import pandas as pd

from wardhouse import environment
from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder, Factor, Term, Variable
from wardhouse.errors import StudyError
from wardhouse.spec.study import Study
from wardhouse.spec.variables import rules_of
from wardhouse.sql import identifier, literal, rows_of

NOT_CLEANING = {"label", "unit", "per", "max_missing"}


@dataclass
class Inputs:
    """One study's share of the models that a Python model refers to."""

    cursor: duckdb.DuckDBPyConnection
    name: str
    study: Study
    refs: dict[str, duckdb.DuckDBPyRelation]

    def rows(self, ref: str) -> str:
        """A subquery for its rows of a table that all studies share."""
        return f"(from ({self.refs[ref].sql_query()}) where study = {literal(self.name)})"

    def wide(self, ref: str) -> str:
        """The name of its own table, of a model that makes one for each study."""
        return self.cursor.execute(f"select relation from {self.rows(ref)}").fetchall()[0][0]

    def frame(self, query: str) -> pd.DataFrame:
        return self.cursor.sql(query).to_arrow_table().to_pandas()


def read_cohort(inputs: Inputs) -> Cohort:
    study = inputs.study
    levels = inputs.frame(f"from {inputs.rows('levels')} order by not is_reference, level_order")
    encoder = _read_encoder(inputs, levels)
    patients = inputs.frame(
        f"""select source_row, patient_id, person, site, part = 'later' as is_later, outcome,
            has_competing_event, days
        from {inputs.rows("cohort")} where part in ('train', 'later')"""
    )
    design = _read_design(inputs, patients["source_row"].to_numpy(), len(encoder.terms))
    order, person = _order(study, patients, Dataset(encoder, design))
    patients = patients.iloc[order].reset_index(drop=True)
    for column in design.T:
        column[:] = column[order]
    has_time = study.outcome.time is not None
    return Cohort(
        name=inputs.name,
        study=study,
        labelled=Dataset(
            encoder,
            design,
            event=patients["outcome"].to_numpy() == 1,
            days=patients["days"].to_numpy() if has_time else None,
            competing=patients["has_competing_event"].to_numpy(dtype=bool) if has_time else None,
            person=person,
        ),
        is_later=patients["is_later"].to_numpy(dtype=bool),
        patient_id=patients["patient_id"],
        site=pd.Categorical(patients["site"]) if study.site else None,
        subgroups=_read_subgroups(inputs, patients["source_row"]),
        rare_levels=levels[levels["drop_reason"] == "too few patients"].merge(
            levels[levels["is_reference"]], on="variable", suffixes=("", "_reference")
        ),
        correlations=lambda: inputs.frame(f"from {inputs.rows('correlations')}"),
    )


def _read_encoder(inputs: Inputs, levels: pd.DataFrame) -> Encoder:
    terms = rows_of(inputs.cursor, f"from {inputs.rows('terms')} where is_kept order by term_order")
    if not terms:
        raise StudyError(
            "every predictor is constant, or has only rare levels, among the patients to fit. "
            "Add a predictor that varies, or lower `min_frequency`."
        )
    kept, merged = (
        own.groupby("variable")["level"].agg(tuple).to_dict()
        for own in (levels[levels["drop_reason"].isna()], levels[levels["drop_reason"].notna()])
    )
    variables = {}
    for term in (term for term in terms if len(term["factors"]) == 1):
        name, predictor = term["variable"], inputs.study.predictors[term["variable"]]
        if predictor.type == "numeric":
            coding = {key: term[key] for key in ("mean", "low", "high")}
        else:
            coding = {"levels": kept[name], "merged": merged.get(name, ())}
        cleaning = predictor.model_dump(mode="json", exclude=NOT_CLEANING, exclude_defaults=True)
        variables[name] = Variable(name=name, cleaning=cleaning, **coding)
    index = {name: number for number, name in enumerate(variables)}

    def factor(variable: str, level: str | None, centre: float) -> Factor:
        code = None if level is None else variables[variable].levels.index(level)
        return Factor(index[variable], code, centre)

    return Encoder(
        variables=tuple(variables.values()),
        terms=tuple(
            Term(
                name=term["term"],
                factors=[factor(**own) for own in term["factors"]],
                sql=term["sql"],
            )
            for term in terms
        ),
    )


def _read_design(inputs: Inputs, source_rows: np.ndarray, n_terms: int) -> np.ndarray:
    """`int_design` for these rows, in their order."""
    environment.require_memory(len(source_rows), n_terms)
    row_of = np.empty(source_rows.max() + 1, dtype=int)
    row_of[source_rows] = np.arange(len(source_rows))
    design = np.empty((len(source_rows), n_terms), order="F")
    query = f'select * exclude (":part", ":outcome") from {inputs.wide("design")}'
    for batch in inputs.cursor.sql(query).to_arrow_reader(max(1, 2_000_000 // n_terms)):
        source_row, *columns = (array.to_numpy(zero_copy_only=False) for array in batch.columns)
        rows = row_of[source_row]
        for column, values in zip(design.T, columns, strict=True):
            column[rows] = values
    return design


def _order(
    study: Study, patients: pd.DataFrame, data: Dataset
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
        others = patients[["outcome", "days", "has_competing_event", "is_later"]]
        for column in (*data.values.T, *others.to_numpy(dtype=float).T):
            key = hashed(np.nan_to_num(column, nan=np.inf, posinf=np.inf) + 0.0, key)
    if not study.patient:
        return np.argsort(key, kind="stable"), None
    person = hashed(patients["person"].to_numpy(dtype=object))
    order = np.lexsort((key, person))
    return order, person[order]


def _read_subgroups(inputs: Inputs, source_rows: pd.Series) -> dict[str, pd.Categorical]:
    subgroups = {}
    for rules in (rules for rules in rules_of(inputs.study) if rules.is_subgroup):
        query = f'select ":source_row", {identifier(rules.column)} from {inputs.wide("values")}'
        level = inputs.frame(query).set_index(":source_row")[rules.column]
        subgroups[rules.variable] = pd.Categorical(level.reindex(source_rows))
    return subgroups
