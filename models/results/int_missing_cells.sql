-- The rows of `patient_values` that have no value. The marts make the others from the wide values.
{{ config(materialized='view') }}

select
    study,
    {{ wardhouse.run_id() }},
    cohort.patient_id,
    source_row,
    issues.variable,
    null::double as number,
    null::varchar as level,
    issues.issue as missing_reason,
    cohort.part in ('train', 'later') and issues.role = 'predictor' as is_imputed
from {{ ref('int_issues') }} as issues
inner join {{ ref('int_cohort') }} as cohort using (study, source_row)
where issues.role in ('predictor', 'set', 'subgroup', 'existing')
