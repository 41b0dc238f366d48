select
    study,
    {{ wardhouse.run_id() }},
    term_a,
    term_b,
    correlation,
    n_patients
from {{ ref('int_correlations') }}
order by study, order_a, order_b
