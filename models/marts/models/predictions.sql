select
    predicted.study,
    {{ wardhouse.run_id() }},
    predicted.analysis,
    predicted.model,
    predicted.validation,
    cohort.patient_id,
    predicted.fold,
    predicted.horizon_days,
    predicted.observed,
    predicted.risk,
    predicted.weight,
    predicted.is_headline
from {{ ref('int_predictions') }} as predicted
inner join {{ ref('int_cohort') }} as cohort using (study, source_row)
