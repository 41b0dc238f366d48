"""The step that faces users' nodes: validate each block, stage its rows, see what changed."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import duckdb
import pyarrow as pa
import yaml

from wardhouse import environment, fingerprints, log
from wardhouse.errors import StudyError, nearest
from wardhouse.extracts import files, rows
from wardhouse.extracts.columns import Table
from wardhouse.extracts.load import PROBLEM
from wardhouse.extracts.variables import RULES_TYPE, Rules, rules_of
from wardhouse.spec.extract import Extract
from wardhouse.spec.study import MAX_LEVEL_LENGTH, MAX_LEVELS, MAX_TERMS, Study
from wardhouse.sql import identifier, literal
from wardhouse.store.history import History, Run, check_name

COLUMNS = f"""struct(
    study varchar, description varchar, defined_in varchar, started_at timestamptz, action varchar,
    problem varchar, problem_check varchar, problem_variable varchar, settings varchar,
    data_fingerprint varchar, training_fingerprint varchar, settings_fingerprint varchar,
    checks_fingerprint varchar, code_fingerprint varchar, versions varchar,
    previous_run_id varchar, previous_fit_run_id varchar, previous_n_rows bigint,
    previous_n_eligible bigint, has_same_outcome boolean, variables {RULES_TYPE}[]
)"""


@dataclass
class Attempt:
    """A row of `int_studies`."""

    study: str
    description: str | None
    defined_in: str
    started_at: str
    action: str = "fail"  # or fit, score (the model stands; other rows changed), keep
    problem: str | None = None
    problem_check: str | None = None
    problem_variable: str | None = None
    settings: str | None = None
    data_fingerprint: str | None = None
    training_fingerprint: str | None = None
    settings_fingerprint: str | None = None
    checks_fingerprint: str | None = None
    code_fingerprint: str = field(default_factory=fingerprints.code)
    versions: str = field(default_factory=fingerprints.versions)
    previous_run_id: str | None = None
    previous_fit_run_id: str | None = None
    previous_n_rows: int | None = None
    previous_n_eligible: int | None = None
    has_same_outcome: bool = False
    variables: list[Rules] = field(default_factory=list)


def stage(
    session: duckdb.DuckDBPyConnection, listed: duckdb.DuckDBPyRelation, this: Any
) -> pa.Table:
    """A row per study. Their extracts go to `staged_rows`, beside `this`, which `int_rows` shows.

    A dbt model has one result, and reading each extract twice would double the slowest step.
    """
    nodes = listed.to_arrow_table().to_pylist()
    staged = ".".join(map(identifier, (this.database, this.schema, "staged_rows")))
    with session.cursor() as cursor:
        cursor.execute(f"create or replace table {staged} ({rows.COLUMNS})")
    attempts = []
    for node in nodes:
        now = datetime.now(UTC).isoformat()
        attempt = Attempt(node["study"], node["description"], node["defined_in"], now)
        # An error aborts a transaction, so users' SQL runs on a cursor of its own.
        with session.cursor() as cursor:
            cursor.execute("set TimeZone = 'UTC'")
            try:
                _stage_study(cursor, staged, node, attempt)
            except StudyError as error:
                attempt.action, attempt.problem = "fail", str(error)
                attempt.problem_check, attempt.problem_variable = error.check, error.variable
            except Exception as error:
                attempt.action, attempt.problem = "fail", f"reading it {log.surprise(error)}"
                attempt.problem_check = "file_is_readable"
            if attempt.action in ("fail", "keep"):
                attempt.variables = []
                cursor.execute(f"delete from {staged} where study = ?", [attempt.study])
        attempts.append(asdict(attempt))
    typed = f"select unnest(attempt) from unnest(?::json::{COLUMNS}[]) as attempts (attempt)"
    return session.sql(typed, params=[json.dumps(attempts)]).to_arrow_table()


def _stage_study(
    cursor: duckdb.DuckDBPyConnection, staged: str, node: dict[str, Any], attempt: Attempt
) -> None:
    check_name(attempt.study)
    if node["problem"]:
        raise StudyError(node["problem"])
    meta = yaml.safe_load(node["meta"])
    if "study" not in meta:
        hint = nearest("study", map(str, meta)).replace("Did you mean", "Is it misspelt as")
        raise StudyError(f"it is listed in `studies`, but has no `study` block in its meta.{hint}")
    study = Study.parse(meta["study"], "study")
    attempt.settings, attempt.variables = study.to_json(), rules_of(study)
    main = _open(cursor, node["relation"], meta)
    rows.insert(staged, attempt.study, study, attempt.variables, main)
    if study.score.extract:
        try:
            extra = _open(cursor, node["score_relation"], yaml.safe_load(node["score_meta"]))
            extra.main = main
            rows.insert(staged, attempt.study, study, attempt.variables, extra)
        except StudyError as error:
            message = f"in `{study.score.extract}`, the extract to score, {error}"
            raise StudyError(message, check=error.check, variable=error.variable) from None
    own = f"(from {staged} where study = {literal(attempt.study)})"
    _check_size(cursor, own, attempt.variables)
    attempt.data_fingerprint, attempt.training_fingerprint = fingerprints.data(cursor, own)
    attempt.settings_fingerprint = fingerprints.text(attempt.settings + repr(attempt.variables))
    attempt.checks_fingerprint = fingerprints.suites(attempt.study)
    previous = History(environment.warehouse()).last_good(attempt.study)
    attempt.action = "fit"
    if previous:
        _compare(attempt, study, previous, node)


def _open(cursor: duckdb.DuckDBPyConnection, relation: str, meta: dict[str, Any]) -> Table:
    settings = Extract.of(meta)
    if settings.path:
        paths = files.find(settings.path, environment.project())
        query = files.select(cursor, paths, settings)
    else:
        query = f"from {relation}"
    try:
        table = Table(cursor, query, settings)
        if not _is_base_table(cursor, query):
            # A view, a file or another database is read once, in one order.
            copy = identifier(f"copy of {relation}")
            cursor.execute(f"create temp table {copy} as {query}")
            table = Table(cursor, f"from {copy}", settings)
    except duckdb.CatalogException:
        raise StudyError(
            f"the table {relation} does not exist. Build it, or give a file's `extract.path`.",
            check="file_is_readable",
        ) from None
    except duckdb.Error as error:
        # Only a refusal that the user's model or our macros raise on purpose is safe to repeat.
        _, _, refusal = str(error).partition("wardhouse: ")
        cause = (
            refusal.splitlines()[0] if refusal else f"Query it to see the {type(error).__name__}."
        )
        raise StudyError(f"its extract cannot be read. {cause}", check="file_is_readable") from None
    if PROBLEM in table.columns:
        raise StudyError(table.one(identifier(PROBLEM))[0], check="file_is_readable")
    if not table.one("count(*)")[0]:
        raise StudyError("its extract has no rows. Export it again.", check="file_is_readable")
    return table


def _is_base_table(cursor: duckdb.DuckDBPyConnection, query: str) -> bool:
    known = 'select format(\'from "{}"."{}"."{}"\', database_name, schema_name, table_name)'
    return (query,) in cursor.sql(f"{known} from duckdb_tables()").fetchall()


def _check_size(cursor: duckdb.DuckDBPyConnection, staged: str, variables: list[Rules]) -> None:
    """Refuse ids and free text before the SQL layer makes a term of every value."""
    open_ended = {
        v.position: v for v in variables if not v.has_closed_levels and v.type != "numeric"
    }
    found = cursor.execute(
        f"""
        select position, count(distinct lower(text)), max(length(text))
        from (
            select distinct position, texts[position] as text
            from {staged}, unnest(?::integer[]) as positions (position)
            where may_be_fitted
        )
        group by position order by position
        """,
        [list(open_ended)],
    ).fetchall()
    for position, n_levels, longest in found:
        name = open_ended[position].variable
        if n_levels > MAX_LEVELS or longest > MAX_LEVEL_LENGTH:
            raise StudyError(
                f"{name} has {n_levels:,} levels, the longest of {longest:,} characters; the limits "
                f"are {MAX_LEVELS} and {MAX_LEVEL_LENGTH}. It looks like an id, free text or a "
                "number. Leave it out, make it numeric, or group it with an `expression`.",
                check="levels_are_few",
                variable=name,
            )
    n_terms = len(variables) + sum(max(0, n_levels - 2) for _, n_levels, _ in found)
    if n_terms > MAX_TERMS:
        raise StudyError(
            f"its predictors make about {n_terms:,} terms; the limit is {MAX_TERMS:,}. "
            "Use fewer predictors, or group their levels.",
            check="levels_are_few",
        )


def _compare(attempt: Attempt, study: Study, previous: Run, node: dict[str, Any]) -> None:
    """Choose the least work that brings the last good run up to date."""
    attempt.previous_run_id, attempt.previous_fit_run_id = previous.data_run_id, previous.fit_run_id
    now, then = json.loads(study.to_json()), json.loads(previous.settings or "{}")
    for settings in now, then:
        settings["outcome"].pop("label", None)
    attempt.has_same_outcome = all(now.get(key) == then.get(key) for key in ("id", "outcome"))
    if not node["is_shrinkage_accepted"]:
        attempt.previous_n_rows = previous.n_rows
        attempt.previous_n_eligible = previous.n_eligible if now["where"] == then["where"] else None

    def same(*kinds: str) -> bool:
        names = [f"{kind}_fingerprint" for kind in kinds]
        return all(getattr(attempt, name) == getattr(previous, name) for name in names)

    if same("training", "settings", "code") and not node["is_full_refresh"]:
        attempt.action = "keep" if same("data", "checks") else "score"
        kept = "nothing changed" if attempt.action == "keep" else "its training rows did not change"
        log.info(f"{attempt.study}: {kept}, so it is not refitted")
