{{ config(materialized='view') }}

with cohort as (
    select
        cohort.*,
        coalesce(cohort.first_version = studies.next_version, false) and not attempts.is_refitted as is_yet_to_fit
    from {{ ref('int_cohort') }} as cohort
    inner join {{ ref('int_studies') }} as studies using (study)
    inner join {{ ref('int_attempts') }} as attempts using (study)
)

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
    cohort.part = 'train' and not is_yet_to_fit as is_training,
    cohort.part = 'later' as is_later,
    cohort.is_scored,
    cohort.first_seen_at,
    if(is_yet_to_fit, null, cohort.first_version) as first_version,
    cohort.is_treated,
    cohort.trial_weight,
    cohort.is_confounded
from cohort
left join {{ ref('int_rules') }} as rules using (study, rule)
