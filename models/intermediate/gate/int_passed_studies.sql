-- One row per study that is being refreshed and has passed the gate.
with failures as (
    select * from {{ ref('int_gate') }}
    where status = 'failed'
)

select
    study,
    action,
    settings,
    previous_fit_run_id
from {{ ref('int_studies') }}
anti join failures using (study)
where action in ('fit', 'score')
