select
    cleaned.study,
    {{ wardhouse.run_id() }},
    cohort.patient_id,
    cleaned.source_row,
    variables.variable,
    cleaned.number,
    cleaned.level,
    cleaned.issue as missing_reason,
    cleaned.issue is not null and cohort.is_labelled and variables.role = 'predictor' as is_imputed
from {{ ref('int_values') }} as cleaned
inner join {{ ref('int_cohort') }} as cohort using (study, source_row)
inner join {{ ref('int_variables') }} as variables using (study, position)
where variables.role in ('predictor', 'subgroup')
