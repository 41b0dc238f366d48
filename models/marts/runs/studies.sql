-- Here, as this build alone would leave it. Publishing fills the mart from the history.
select
    study,
    run_id,
    if(status = 'failed', 'failed', 'published') as status,
    false as is_stale,
    reason,
    n_patients,
    n_events,
    n_scored,
    finished_at as published_at,
    finished_at as fitted_at,
    finished_at as data_changed_at,
    finished_at as last_attempt_at,
    description,
    settings
from {{ ref('runs') }}
