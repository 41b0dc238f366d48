{{ config(materialized='view') }}

select
    cohort.study,
    {{ wardhouse.run_id() }},
    cohort.patient_id,
    cohort.source_row,
    cohort.outcome,
    cohort.has_competing_event,
    cohort.days,
    cohort.site,
    if(cohort.is_from_score_extract, 'in the extract to score', rules.reason) as exclusion_reason,
    cohort.is_eligible,
    cohort.part = 'train' as is_training,
    cohort.part = 'later' as is_later,
    cohort.is_scored,
    cohort.first_seen_at,
    cohort.first_version
from {{ ref('int_cohort') }} as cohort
left join {{ ref('int_rules') }} as rules using (study, rule)
