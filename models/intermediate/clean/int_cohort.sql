-- One row per extract row: its outcome, its part in the study, and the first rule that left it out.
with extract_rows as (
    select * exclude (numbers, texts) from {{ ref('int_rows') }}
),

settings as (
    select * from {{ ref('int_settings') }}
),

variables as (
    select * from {{ ref('int_variables') }}
),

per_row as (
    select
        cleaned.study,
        cleaned.source_row,
        any_value(cleaned.level) filter (where variables.role = 'outcome') as outcome_level,
        any_value(cleaned.number) filter (where variables.role = 'time') as time_in_days,
        any_value(cleaned.level) filter (where variables.role = 'site') as site,
        min(cleaned.position) filter (where variables.role = 'predictor') as first_gap
    from {{ ref('int_values') }} as cleaned
    inner join variables using (study, position)
    where variables.role <> 'predictor' or cleaned.issue is not null
    group by all
),

judged as (
    select
        extract_rows.*,
        per_row.site,
        per_row.time_in_days,
        extract_rows.source_row > 0 and extract_rows.failed_condition is null as is_eligible,
        is_eligible and extract_rows.is_known as is_candidate,
        case
            when not is_candidate then null
            when per_row.outcome_level = 'event' then 'event'
            when extract_rows.is_competing then 'competing'
            else per_row.outcome_level
        end as ending,
        case
            when extract_rows.failed_condition is not null
                then 2 * extract_rows.failed_condition + extract_rows.is_condition_unknown::integer
            when not is_candidate then 1000
            when ending is null then 1001
            when settings.has_time and per_row.time_in_days is null then 1002
            when not settings.is_imputed then 1002 + per_row.first_gap
        end as rule
    from extract_rows
    inner join settings using (study)
    left join per_row using (study, source_row)
)

select
    study,
    source_row,
    patient_id,
    person,
    site,
    rule::integer as rule,
    is_eligible,
    is_candidate,
    is_later,
    (ending = 'event')::integer as outcome,
    ending = 'competing' as is_competing,
    case
        when ending is null then null
        -- A same-day event counts as half a day.
        when ending <> 'no_event' and time_in_days >= 0 then greatest(time_in_days, 0.5)
        else time_in_days
    end as days,
    rule is null as is_labelled,
    rule is null and not is_later as is_training,
    is_added_to_score or source_row < 0 or coalesce(rule between 1000 and 1002, false) as is_scored
from judged
