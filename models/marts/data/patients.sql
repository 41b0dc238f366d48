select
    cohort.study,
    {{ wardhouse.run_id() }},
    cohort.patient_id,
    cohort.source_row,
    cohort.outcome,
    cohort.is_competing as has_competing_event,
    cohort.days,
    cohort.site,
    if(cohort.source_row < 0, 'in the extract to score', rules.reason) as exclusion_reason,
    cohort.is_eligible,
    cohort.is_training,
    cohort.is_labelled and cohort.is_later as is_later,
    cohort.is_scored
from {{ ref('int_cohort') }} as cohort
left join {{ ref('int_rules') }} as rules using (study, rule)
order by cohort.study, cohort.source_row
