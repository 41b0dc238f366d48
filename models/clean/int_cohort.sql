-- One row per extract row: its outcome, its `part` in the study, and the first `rule` that kept it
-- from being fitted or tested. A row that is fitted may be scored too. The last columns carry
-- forward what earlier nights knew of its id.
{{ config(materialized='per_study') }}
{% set rows, values, issues = ref('stg_rows'), ref('int_values'), ref('int_issues') %}

create table {{ this }} (
    study varchar, source_row bigint, patient_id varchar, person varchar, site varchar,
    outcome integer, has_competing_event boolean, days double, part varchar, rule varchar,
    is_from_score_extract boolean, is_eligible boolean, is_due boolean, is_scored boolean,
    days_followed double, was_seen boolean, was_scored boolean, had_outcome boolean,
    first_seen_at timestamp, first_version integer
);

{% call(study) wardhouse.for_each_study(ref('int_studies')) %}
{% set roles = study.recipe.variables | map(attribute='role') | list %}
insert into {{ this }} by name
with clean as (
    select
        ":source_row" as source_row,
        ":outcome" as outcome_level,
        {{ '":time"' if 'time' in roles else 'null' }}::double
        * {{ wardhouse.sql_number(study.recipe.days_per_time_unit) }} as time_in_days,
        {{ '":site"' if 'site' in roles else 'null' }} as site
    from {{ wardhouse.wide(values, study) }}
),

-- A set is never imputed.
gaps as (
    select source_row, min(position) as first_gap
    from {{ issues }}
    where
        study = {{ wardhouse.sql_text(study.study) }}
        and (role = 'set' or (role = 'predictor' and not {{ study.is_imputed }}))
    group by all
),

earlier as (
    select
        patient_id,
        bool_or(is_scored) as was_scored,
        bool_or(outcome is not null) as had_outcome,
        min(first_seen_at) as first_seen_at,
        -- Format 1 did not say, so any version may have seen them.
        min(coalesce(first_version, if(is_training, 1, null))) as first_version
    from ({{ wardhouse.previous([study], 'patients', {
        'patient_id': 'varchar', 'outcome': 'integer', 'is_eligible': 'boolean', 'is_scored': 'boolean',
        'is_training': 'boolean', 'first_seen_at': 'timestamp', 'first_version': 'integer'
    }) }})
    where (is_eligible or is_scored or first_version is not null) and {{ study.has_same_ids }}
    group by all
),

judged as (
    select
        *,
        not is_from_score_extract and failed_condition is null as is_eligible,
        is_eligible and is_known as is_due,
        case
            when not is_due then null
            when outcome_level = 'event' then 'event'
            when is_competing then 'competing'
            else outcome_level
        end as ending,
        case
            when failed_condition is not null
                then 'condition ' || failed_condition || if(is_condition_unknown, ' unknown', ' false')
            when not is_due then 'outcome not due'
            when ending is null then 'outcome missing'
            when {{ study.has_time }} and time_in_days is null then 'time missing'
            else 'predictor ' || first_gap || ' missing'
        end as rule,
        is_added_to_score or coalesce(rule in ('outcome not due', 'outcome missing', 'time missing'), false)
            as is_scored
    from (select columns('^[^:]*$') from {{ wardhouse.wide(rows, study) }})
    left join clean using (source_row)
    left join gaps using (source_row)
)

select
    {{ wardhouse.sql_text(study.study) }} as study,
    source_row,
    judged.patient_id,
    person,
    site,
    (ending = 'event')::integer as outcome,
    ending = 'competing' as has_competing_event,
    case
        when ending is null then null
        -- A same-day event counts as half a day.
        when ending <> 'no_event' and time_in_days >= 0 then greatest(time_in_days, 0.5)
        else time_in_days
    end as days,
    case
        when rule is null then if(is_later, 'later', 'train')
        when is_scored then 'score'
        else 'excluded'
    end as part,
    rule,
    is_from_score_extract,
    is_eligible,
    is_due,
    is_scored,
    time_in_days as days_followed,
    earlier.patient_id is not null as was_seen,
    coalesce(earlier.was_scored, false) as was_scored,
    coalesce(earlier.had_outcome, false) as had_outcome,
    if(was_seen, earlier.first_seen_at, if(is_eligible or is_scored, {{ wardhouse.tonight() }}, null)) as first_seen_at,
    coalesce(earlier.first_version, if(part = 'train', {{ study.unseen_version }}, null)) as first_version
from judged
left join earlier using (patient_id);
{% endcall %}
