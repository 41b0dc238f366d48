with n_scalar_terms as (
    select study, max(term_order) as n_before from {{ ref('int_terms') }}
    group by all
),

together as (
    select study, variable, level, reference_level, term, term_order, n_patients, is_kept, reason, knots
    from {{ ref('int_terms') }}
    where is_candidate or is_gap or knots is not null
    union all by name
    select
        study,
        variable,
        feature as level,
        term,
        term_order + coalesce(n_before, 0) as term_order,
        n_patients,
        is_kept,
        reason,
        if(is_measure and not is_indicator, centre, null) as centre,
        if(is_indicator, null, n_impossible) as n_impossible,
        label,
        unit
    from {{ ref('int_set_terms') }}
    left join n_scalar_terms using (study)
)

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
    knots,
    centre,
    n_impossible,
    label,
    unit
from together
order by study, term_order
