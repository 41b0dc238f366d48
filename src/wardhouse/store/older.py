"""The tables of runs in history formats 1 and 2, as today's. Each is a query over their own files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wardhouse.spec.variables import Rules, rules_of
from wardhouse.sql import identifier, literal, read_parquet
from wardhouse.store import contracts
from wardhouse.store.history import StudyHistory
from wardhouse.store.runs import Run

# A verdict's words for each failed check, as those formats stored them.
FAILURES = {
    "did not converge": "convergence",
    "too small to rely on": "sample_size",
    "no better than chance": "beats_chance",
    "poorly calibrated": "calibration",
    "poorly calibrated at some sites": "site_calibration",
    "poorly calibrated in some subgroups": "subgroup_calibration",
    "biased by the patients left out": "dropped_patients",
}
OF_SERVICE = r" ?(It is in service\.|In service instead is |The latest fit has no model ).*"


def query(history: StudyHistory, run: Run, table: str) -> str | None:
    older = OlderRun(history, run)
    return CONVERSIONS[table](older) if table in CONVERSIONS else older.stored(table)


@dataclass(frozen=True)
class OlderRun:
    history: StudyHistory
    run: Run

    def stored(self, table: str, run_id: str | None = None) -> str | None:
        file = self.history.file(run_id or self.run.run_id, table)
        return f"from {read_parquet([file])}" if file else None

    def typed(self, table: str, run_id: str | None = None) -> str | None:
        """With the columns that were added since, as nulls."""
        rows = self.stored(table, run_id)
        return rows and f"({contracts.tables()[table].no_rows} union all by name {rows})"

    def judged(self, table: str) -> str | None:
        """The service was settled, and stored, where the models were judged."""
        return self.typed(table, self.run.evaluation_run_id)

    def of_its_version(self, table: str) -> str | None:
        """Without the rows of an earlier version that was in service."""
        rows, version = self.typed(table), self.run.version
        return rows and (
            f"select * replace ({version} as model_version) from {rows} "
            f"where coalesce(model_version, {version}) = {version}"
        )

    @property
    def variables(self) -> list[Rules]:
        roles = ("predictor", "set", "subgroup", "existing")
        return [rules for rules in rules_of(self.run.block) if rules.role in roles]


def _leaderboard(older: OlderRun) -> str | None:
    rows, reason = older.stored("leaderboard"), f"regexp_replace(reason, '{OF_SERVICE}', '')"
    return rows and f"select * replace ({reason} as reason) {rows}"


def _merits(older: OlderRun) -> str | None:
    """The model that was chosen then is the best, so that it is chosen again."""
    tables = [older.of_its_version(t) for t in ("stored_models", "fitted_models", "performance")]
    if not all(tables):
        return None
    models, summaries, figures = tables
    codes = f"map({list(FAILURES)}, {list(FAILURES.values())})"
    return f"""
        select study, analysis, model, model_version, stored.is_selected,
            list_filter([{codes}[words] for words in split(fitted.verdict, '; ')], lambda code: code is not null)
                as failures,
            coalesce(nullif(regexp_replace(fitted.verdict, '(; )?failed on new patients', ''), ''), 'use with caution')
                as verdict,
            coalesce(figures.ci_lower > 0.5, false) and not list_has_any(failures, ['convergence', 'beats_chance'])
                or coalesce(stored.is_in_service and not {bool(older.run.block.approved_version)}, false) as is_usable,
            figures.metric = 'concordance' as is_timed,
            figures.estimate as headline,
            coalesce(stored.is_in_service::double, 0) + coalesce(figures.estimate, 0) as log_likelihood
        from ({models}) as stored
        inner join ({summaries}) as fitted using (study, analysis, model, model_version)
        inner join ({figures}) as figures using (study, analysis, model, model_version)
        where figures.is_headline and figures.metric in ('auc', 'concordance')"""


def _model_checks(older: OlderRun) -> str | None:
    """Every check counted in the verdict."""
    rows = older.of_its_version("model_checks")
    return rows and f"select * replace (true as is_in_verdict) from ({rows})"


def _prospective_checks(older: OlderRun) -> str | None:
    rows = older.judged("model_checks") if older.run.format > 1 else None
    return rows and (
        f"select * exclude (variable, horizon_days, is_in_verdict) from {rows} "
        "where check_name = 'prospective'"
    )


def _patients(older: OlderRun) -> str | None:
    """Format 1 did not say which version first saw a patient, so any may have."""
    rows, first = older.typed("patients"), "coalesce(first_version, if(is_training, 1, null))"
    return rows and f"select * replace ({first} as first_version) from {rows}"


def _patient_values(older: OlderRun) -> str | None:
    rows = older.stored("patient_values")
    return rows and f"{rows} where number is null and level is null"


def _cohort(older: OlderRun) -> str | None:
    """Format 1 kept its values long."""
    if older.run.format > 1:
        return older.stored("cohort")
    if not ((cells := older.stored("patient_values")) and (patients := older.typed("patients"))):
        return None
    columns = (
        f"any_value({'number' if rules.type == 'numeric' else 'level'}) "
        f"filter (variable = {literal(rules.variable)}) as {identifier(rules.column)}"
        for rules in older.variables
    )
    timed = ', days as ":days", has_competing_event as ":has_competing_event"'
    return f"""
        from (
            select patient_id as ":patient_id", source_row as ":source_row",
                case when is_training then 'train' when is_later then 'later' when is_scored then 'score'
                    else 'excluded' end as ":part",
                outcome as ":outcome" {timed if older.run.block.outcome.time else ""}
            from {patients}
        )
        inner join (select source_row as ":source_row", {", ".join(columns)} {cells} group by 1)
            using (":source_row")"""


def _first_scores(older: OlderRun) -> str | None:
    """Neither format said which had made a list. Those of the last one's model are taken to have."""
    rows, service = _with_their_runs(older), older.judged("service")
    served = f"(select (analysis, model, version) from {service})" if service else "(null)"
    return rows and (
        f"select * replace ((analysis, model, model_version) in {served} as was_in_service, "
        f"scored_at as predicted_at) from ({rows})"
    )


def _with_their_runs(older: OlderRun) -> str | None:
    """Format 1 kept only a score's time, which tells its run, and whether that was the first."""
    if not (rows := older.typed("first_scores")) or older.run.format > 1:
        return rows and f"from {rows}"
    runs = [run for run in older.history.readable_runs() if run.status in ("fitted", "scored")]
    listed = ", ".join(
        f"({literal(run.run_id)}, timestamp '{run.finished_at}', {run.version}, {run is not runs[-1]})"
        for run in runs
    )
    return f"""
        select stored.* replace (
            runs.version as model_version, runs.id as scored_by, coalesce(runs.is_later, false) as is_prospective
        )
        from {rows} as stored
        asof left join (values {listed}) as runs (id, finished_at, version, is_later)
            on stored.scored_at <= runs.finished_at"""


def _show(older: OlderRun) -> str:
    names = older.run.block.score.show
    keys, values = (", ".join(map(quoted, names)) for quoted in (literal, identifier))
    return f"map([{keys}]::varchar[], [{values}]::varchar[])"


def _worklists(older: OlderRun) -> str | None:
    """Format 2 had a column for each of `score.show`, and a colon before each of ours."""
    rows, about = older.stored("worklist"), f"{literal(older.run.study)} as study, null as run_id"
    return (
        rows and f"""select {about}, {_show(older)} as "show", columns('^:(.*)') as '\\1' {rows}"""
    )


def _to_score(older: OlderRun) -> str | None:
    """Their sets were not stored, so a model that needs one can give these patients no risk."""
    cohort, patients, cells = _cohort(older), older.typed("patients"), _patient_values(older)
    if not (cohort and patients):
        return None
    listed = older.stored("worklist")
    shown = (
        f'select ":patient_id", {_show(older)} as ":show" {listed}'
        if listed
        else ('select null::varchar as ":patient_id", null::map(varchar, varchar) as ":show"')
    )
    values = (
        f"null::map(varchar, double) as {identifier(rules.column)}"
        if rules.role == "set"
        else identifier(rules.column)
        for rules in older.variables
    )
    return f"""
        select ":patient_id", ":source_row", ":first_version", ":refusal", ":show", ":issues", {", ".join(values)},
            ":patient_id" as ":person", false as ":is_only_for_the_record", null::varchar as ":previous_id"
        from ({cohort})
        inner join (
            select source_row as ":source_row", first_version as ":first_version",
                case when source_row < 0 and patient_id in (
                    select patient_id from ({older.typed("scores") or contracts.tables()["scores"].no_rows})
                    where starts_with(reason, 'does not meet')
                ) then {{'code': 'not_eligible', 'variable': null::varchar}} end as ":refusal"
            from {patients} where is_scored
            qualify row_number() over (partition by patient_id order by source_row > 0, is_eligible) = 1
        ) using (":source_row")
        left join (
            select source_row as ":source_row", list({{'code': missing_reason, 'variable': variable}}) as ":issues"
            from ({cells or contracts.tables()["patient_values"].no_rows}) group by all
        ) using (":source_row")
        left join ({shown}) using (":patient_id")"""


def model(stored: dict[str, Any]) -> dict[str, Any]:
    """A model's JSON. Format 1 kept the coding beside it, and spelt out a term's factors wherever used."""
    if "format" in stored:
        return stored
    variables = stored["coding"]["variables"]
    terms: dict[str, tuple[int, dict[str, Any]]] = {}

    def number(factors: list[list[Any]]) -> int:
        name = ":".join(
            variables[v]["name"] + ("" if level is None else f"[{variables[v]['levels'][level]}]")
            for v, level, _ in factors
        )
        return terms.setdefault(repr(factors), (len(terms), {"name": name, "factors": factors}))[0]

    def numbered(part: Any) -> Any:
        if isinstance(part, dict):
            return {
                k: list(map(number, v)) if k == "terms" else numbered(v) for k, v in part.items()
            }
        return list(map(numbered, part)) if isinstance(part, list) else part

    fitted, imputer = numbered(stored["model"]), numbered(stored["imputer"])
    encoder = {"variables": variables, "terms": [term for _, term in terms.values()]}
    return fitted | {"encoder": encoder | {"imputer": imputer}}


CONVERSIONS: dict[str, Callable[[OlderRun], str | None]] = {
    "stored_models": lambda older: older.of_its_version("stored_models"),
    "fitted_models": lambda older: older.of_its_version("fitted_models"),
    "performance": lambda older: older.of_its_version("performance"),
    "model_checks": _model_checks,
    "service": lambda older: older.judged("service"),
    "prospective_performance": lambda older: older.judged("prospective_performance"),
    "prospective_checks": _prospective_checks,
    "leaderboard": _leaderboard,
    "merits": _merits,
    "patients": _patients,
    "patient_values": _patient_values,
    "cohort": _cohort,
    "first_scores": _first_scores,
    "worklists": _worklists,
    "to_score": _to_score,
}
