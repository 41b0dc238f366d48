"""Tonight's scores. Rows to score were cleaned by the same models as the training rows."""

from collections.abc import Iterator
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from wardhouse import environment, sql
from wardhouse.modelling import runner, tables
from wardhouse.modelling.inputs import RARE, UNSEEN, Inputs, as_reference
from wardhouse.scoring.stored import Stored
from wardhouse.spec.study import Study
from wardhouse.stats.calibration import log_odds
from wardhouse.store.history import History

TABLES = runner.ATTEMPTS | {
    "scores": """scored_by varchar, model varchar, is_selected boolean, source_row bigint,
        horizon_days integer, risk double, reason varchar, main_terms varchar,
        has_missing_value boolean, has_unseen_level boolean, has_rare_level boolean,
        is_out_of_range boolean, restricted_mean_days double, median_days double,
        is_rate_floored boolean"""
}
N_MAIN_TERMS = 3
ISSUES = {
    "blank": "is missing",
    "missing_code": "is missing",
    "out_of_range": "is outside its `range`",
    "unreadable": "is not a number",
    "undeclared": "is not one of its `levels`",
}


def run(
    session: duckdb.DuckDBPyConnection,
    *,
    studies: duckdb.DuckDBPyRelation,
    **refs: duckdb.DuckDBPyRelation,
) -> pa.Table:
    Inputs.register(session, refs)
    packed = [tables.schema(TABLES).empty_table()]
    listed = studies.select("study, settings, action, previous_fit_run_id").fetchall()
    for name, settings, action, previous in listed:
        inputs = Inputs(session, name, Study.model_validate_json(settings))
        work = partial(_score_study, inputs, previous if action == "score" else None)
        packed += runner.attempt(name, "scoring", work, TABLES)
    return pa.concat_tables(packed)


def _score_study(inputs: Inputs, stored_run: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
    # Of two rows with one id, the one added for scoring is the newer.
    to_score = f"""(
        from {inputs.of("cohort")} where is_scored
        qualify row_number() over (partition by patient_id order by source_row > 0, is_eligible) = 1
    )"""
    patients = inputs.frame(f"select source_row, rule from {to_score} order by source_row")
    if patients.empty:
        return
    source = inputs.of("models")
    if stored_run:
        file = History(environment.warehouse()).file(inputs.name, stored_run, "stored_models")
        source = sql.read_parquet([file] if file else [])
    issues = inputs.frame(
        f"select source_row, position, issue from {inputs.of('values')} "
        f"semi join {to_score} using (source_row) where issue is not null order by position"
    )
    rows, values = patients["source_row"].to_numpy(), None
    issues["row"] = np.searchsorted(rows, issues["source_row"])
    issues["variable"] = issues["position"].map({p: name for name, p in inputs.positions.items()})
    is_ineligible = (rows < 0) & (patients["rule"] < 1000).to_numpy()
    for model in inputs.frame(
        f"select analysis, model, is_selected, definition from {source}"
    ).itertuples():
        stored = Stored.from_json(str(model.definition))
        values = inputs.read_values(stored.coding, rows) if values is None else values
        reasons = _reasons(stored, issues, len(rows))
        reasons[is_ineligible] = "does not meet the study's `where`"
        for frame in score(stored, values, reasons):
            about = {
                "scored_by": model.analysis,
                "model": model.model,
                "is_selected": model.is_selected,
            }
            yield "scores", frame.assign(source_row=rows, **about)


def _reasons(stored: Stored, issues: pd.DataFrame, n_rows: int) -> np.ndarray:
    """Why each patient cannot be scored, or None. A value that the model does not use is no bar."""
    used = [stored.coding.variables[index].name for index in stored.model.variables()]
    bars = issues[issues["variable"].isin(used)]
    if stored.imputer:
        bars = bars[bars["issue"].isin(["unreadable", "undeclared"])]
    bars = bars.drop_duplicates("row")
    reasons = np.full(n_rows, None, dtype=object)
    reasons[bars["row"]] = [
        f"{v} {ISSUES[i]}" for v, i in zip(bars["variable"], bars["issue"], strict=True)
    ]
    return reasons


def score(stored: Stored, raw: np.ndarray, reasons: np.ndarray) -> Iterator[pd.DataFrame]:
    """A frame for each horizon, with a row for each row of `raw` (see `Inputs.read_values`)."""
    model, used = stored.model, stored.model.variables()
    variables = [stored.coding.variables[index] for index in used]
    is_level = np.array([bool(variable.levels) for variable in variables], dtype=bool)
    low, high = (np.array([getattr(v, end) for v in variables]) for end in ("low", "high"))
    own = raw[:, used]
    flags = pd.DataFrame(
        {
            "reason": reasons,
            "has_missing_value": np.isnan(own).any(axis=1),
            "has_unseen_level": (is_level & (own == UNSEEN)).any(axis=1),
            "has_rare_level": (is_level & (own == RARE)).any(axis=1),
            "is_out_of_range": (~is_level & ((own < low) | (own > high))).any(axis=1),
        }
    )
    can_score = np.flatnonzero(pd.isna(reasons))
    values = as_reference(raw[can_score], stored.coding)
    values = stored.imputer.fill(values) if stored.imputer else values
    risks = model.risks(values)
    details = {"main_terms": _main_terms(stored, values, risks[:, -1]), **model.times(values)}
    for horizon, risk in zip(model.horizons or (None,), risks.T, strict=True):
        scored = pd.DataFrame(details | {"risk": risk}, index=can_score)
        yield flags.join(scored).assign(horizon_days=horizon)


def _main_terms(stored: Stored, values: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """What moves each risk most, as `age raises, sex[female] lowers`.

    A variable's part is the change in log-odds when it alone is set to its mean or reference,
    which means the same for every kind of model.
    """
    used, own = stored.model.variables(), log_odds(risk)
    parts = np.zeros((len(values), len(used)))
    for column, index in enumerate(used):
        kept = values[:, index].copy()
        values[:, index] = stored.coding.variables[index].mean
        parts[:, column] = own - log_odds(stored.model.risks(values)[:, -1])
        values[:, index] = kept
    names: list[list[str]] = [[] for _ in values]
    for row, columns in enumerate(
        np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :N_MAIN_TERMS]
    ):
        for column in columns[np.abs(parts[row, columns]) > 1e-9]:
            variable = stored.coding.variables[used[column]]
            level = (
                f"[{variable.levels[int(values[row, used[column]])]}]" if variable.levels else ""
            )
            names[row].append(
                f"{variable.name}{level} {'raises' if parts[row, column] > 0 else 'lowers'}"
            )
    return np.array([", ".join(row) or None for row in names], dtype=object)
