-- One row per listed study: how this build's attempt ended, with one message if it failed.
with failed_checks as (
    select
        *,
        first(expectation) over (partition by study order by position) as first_rule,
        row_number() over (partition by study order by position) as number
    from {{ ref('int_gate') }}
    where status = 'failed'
),

-- One fault often breaks several rules, so the message is that of the first.
refusals as (
    select
        study,
        any_value(message) filter (where number = 1)
        || coalesce(' The same goes for ' || string_agg(variable, ', ' order by number) filter (
            where number between 2 and 20 and expectation = first_rule
        ) || '.', '') as message
    from failed_checks
    group by all
)

select
    study,
    run_id,
    description,
    settings,
    versions,
    previous,
    columns('^(input|data|training|settings|checks|code|fit)_fingerprint'),
    fits.fit_seconds,
    fits.version,
    fits.alarm,
    fits.parting_alarm,
    next_version,
    is_change_accepted,
    is_shrinkage_accepted,
    ends_in_line_break,
    measures.n_rows,
    measures.n_eligible,
    measures.n_patients,
    measures.n_patients_with_event as n_events,
    started_at at time zone 'UTC' as started_at,
    if(action = 'keep', null, coalesce(scored.n_scored, 0)) as n_scored,
    coalesce(problems.message, refusals.message)
    || ' Nothing was published for ' || study || ' (' || defined_in || ').' as reason,
    case
        when reason is not null then 'failed'
        when action = 'keep' then 'unchanged'
        when fits.is_refitted then 'fitted'
        else 'scored'
    end as status
from {{ ref('int_studies') }}
left join wardhouse_work.problems using (study)
left join refusals using (study)
left join {{ ref('fit') }} as fits using (study)
left join {{ ref('predict') }} as scored using (study)
left join {{ ref('int_study_measures') }} as measures using (study)
