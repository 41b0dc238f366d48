select
    study,
    {{ wardhouse.run_id() }},
    variable,
    level,
    reference_level,
    term,
    term_order as position,
    n_patients,
    is_kept,
    reason,
    knots
from {{ ref('int_terms') }}
where is_candidate or knots is not null
order by study, term_order
