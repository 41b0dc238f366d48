"""`wardhouse show`: the published results as readable tables."""

import textwrap
from collections.abc import Iterator
from typing import Any

import duckdb

from wardhouse import environment
from wardhouse.cli import project
from wardhouse.errors import StudyError, nearest
from wardhouse.report import status
from wardhouse.sql import literal, rows_of
from wardhouse.store.marts import open_marts

Row = dict[str, Any]
WIDTH = 100
INTERVAL = "printf('%{0}', {1}) || coalesce(printf(' (%{0} to %{0})', {2}, {3}), '')"
IN_A_HUNDRED = [f"100 * {column}" for column in ("risk_difference", "ci_lower", "ci_upper")]
LATEST_ATTEMPT = "qualify is_published = min(is_published) over ()"
HEADLINE = "('auc', 'concordance', 'brier', 'calibration_slope')"
STUDIES = """
    select study, status || case when is_stale then ' (older results stand)'
            when failed_step = 'training' and run_id is not null then ' (the list is current)'
            else '' end as status,
        n_patients as rows, n_events as events,
        strftime(published_at, '%Y-%m-%d %H:%M') as "published (UTC)", reason as message
    from studies"""
# The model that the decision is about: the one in service, or else the best that an analysis selected.
LEAD = """
    select model, version as model_version, verdict from service where study = $study and model is not null
    union all by name
    (select model, model_version, verdict from leaderboard where study = $study order by not is_selected, rank limit 1)
    limit 1"""
OF_LEAD = f"semi join ({LEAD}) using (model, model_version) where study = $study"
# Each with the most lines that it may take. With the rest, they come to 50.
DECISION = {
    "In service": (
        5,
        """select coalesce(model, 'none') as model, version, approved_by as "approved by", reason as message
        from service where study = $study""",
    ),
    "Effect of the list": (
        2,
        f"""select concat_ws(' ', conclusion, 'In each 100: ' || {INTERVAL.format("+.1f", *IN_A_HUNDRED)}) as message
        from intervention_effects where study = $study""",
    ),
    "Concerns": (
        6,
        f"""select message from model_checks {OF_LEAD} and status in ('failed', 'caution') and is_in_verdict
        order by status desc, check_name, variable""",
    ),
    "Against what is in use (95% interval)": (
        4,
        f"""select model_a as model, model_b as score, metric,
            {INTERVAL.format("+.3f", "difference", "ci_lower", "ci_upper")} as "difference, on the same patients"
        from model_comparisons where study = $study and is_against_existing order by all""",
    ),
    "Workload": (
        2,
        f"""select printf('%.0f%%', 100 * share_flagged) as flagging, counted as "of", horizon_days as "within days",
            printf('%.3g', 7 * share_flagged * patients_a_day) as "a week",
            printf('%.0f%%', 100 * sensitivity) as "events reached", printf('%.0f%%', 100 * ppv) as "flagged with event"
        from (from capacity_decisions {OF_LEAD} and variable is null)
        join (select model, horizon_days as lead from leaderboard where study = $study) using (model)
        join (select run_id, if(json_exists(settings, 'stay'), 'stays', null) as counted,
                if(counted is null and json_type(settings, 'sampling') is distinct from 'OBJECT', patients_a_day, null)
                    as patients_a_day
            from runs where study = $study) using (run_id)
        where horizon_days is not distinct from lead
        order by abs(capacity - 0.1) limit 1""",
    ),
    "Leaderboard (* selected)": (
        8,
        f"""select analysis, model || if(is_selected, ' *', '') as model, metric,
            {INTERVAL.format(".3f", "estimate", "ci_lower", "ci_upper")} as "held out (95% interval)", verdict
        from leaderboard where study = $study order by not is_in_service, metric desc, rank""",
    ),
}
DETAILS = {
    "Attrition": f"""
        select reason, n_removed as removed, n_remaining as remaining from attrition
        where study = $study {LATEST_ATTEMPT} order by step""",
    "Quality checks": f"""
        select status, count(*) as checks, string_agg(message, ' ') as message
        from (from quality_checks where study = $study {LATEST_ATTEMPT})
        group by status, message order by status = 'passed', status""",
    "Headline performance (95% interval)": f"""
        select model, model_version as version, validation,
            metric || coalesce(' at ' || horizon_days || ' days', '') as metric,
            {INTERVAL.format(".3f", "estimate", "ci_lower", "ci_upper")} as estimate
        from performance where study = $study and is_headline and metric in {HEADLINE}
        order by model_version desc, analysis, model, list_position([{HEADLINE[1:-1]}], performance.metric),
            horizon_days""",
    "Concerns about the selected models": """
        select model, model_checks.status, message from model_checks
        join fitted_models using (study, analysis, model)
        where study = $study and model_checks.model_version is not distinct from fitted_models.model_version
            and is_selected and model_checks.status in ('failed', 'caution')
        order by analysis, model, model_checks.status desc""",
    "Coefficients (95% interval)": f"""
        select model, term, printf('%.4g', estimate) as estimate,
            {INTERVAL.format(".3g", "ratio", "ratio_lower", "ratio_upper")} as ratio,
            if(per <> 1, printf('%g', per), null) as per,
            printf('%.2g', p_value) || if(is_after_selection, ' (after selection)', '') as p
        from coefficients where study = $study and (is_selected or not is_after_selection)
        order by analysis, model, position""",
}


def show(study: str | None, is_in_full: bool) -> None:
    with open_marts(environment.warehouse(project.find())) as marts:
        studies = {row["study"]: row for row in rows_of(marts, f"{STUDIES} order by study")}
        if study is None:
            lines = _table(list(studies.values())) or [
                "No study has been built. Add one with `wardhouse add`."
            ]
        elif (name := study.split(".")[-1]) in studies:
            lines = list(_of_study(marts, studies[name], is_in_full))
        else:
            raise StudyError(f"no study `{name}` has been built.{nearest(name, studies)}")
    print("\n".join(lines))


def _of_study(marts: duckdb.DuckDBPyConnection, study: Row, is_in_full: bool) -> Iterator[str]:
    def rows(query: str) -> list[Row]:
        return rows_of(marts, query.replace("$study", literal(study["study"])))

    def cut(lines: list[str], most: int) -> list[str]:
        return lines if is_in_full or len(lines) <= most else [*lines[: most - 1], "  ..."]

    yield from cut(_table([study]), 6)
    for lead in rows(LEAD):
        advice = status.advice(lead["verdict"])[1]
        verdict = f"Verdict on {lead['model']}, version {lead['model_version']}: {lead['verdict']}. {advice}"
        yield from ["", *cut(textwrap.wrap(verdict, WIDTH), 2)]
    sections = DECISION | {title: (0, query) for title, query in DETAILS.items() if is_in_full}
    for title, (most, query) in sections.items():
        if lines := _table(rows(query)):
            yield from ["", title, *cut(lines, most)]
    if not is_in_full:
        yield from ["", f"For the rest: wardhouse show {study['study']} --all"]


def _table(rows: list[Row]) -> list[str]:
    """Aligned columns. A `message` goes under its row, wrapped."""
    columns = []
    for name in rows[0] if rows else ():
        values = [row[name] for row in rows]
        if name != "message" and any(value is not None for value in values):
            is_count = all(isinstance(value, int | None) for value in values)
            texts = (
                "" if v is None else f"{v:,}" if is_count else " ".join(str(v).split())
                for v in values
            )
            cells = [name, *texts]
            width = max(map(len, cells))
            columns.append([cell.rjust(width) if is_count else cell.ljust(width) for cell in cells])
    lines, indent = [], " " * (6 if columns else 4)
    for k, row in enumerate([{}, *rows] if rows else ()):
        lines += ["  " + "  ".join(column[k] for column in columns).rstrip()] * bool(columns)
        lines += textwrap.wrap(
            row.get("message") or "",
            WIDTH,
            initial_indent=indent if columns else "  - ",
            subsequent_indent=indent,
        )
    return lines
