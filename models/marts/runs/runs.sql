-- Here, this build's attempts. Publishing stores each, and fills the mart from the history.
select
    study,
    {{ wardhouse.run_id() }},
    status,
    reason,
    started_at at time zone 'UTC' as started_at,
    now() at time zone 'UTC' as finished_at,
    null::double as duration_seconds,
    fit_seconds,
    case when status = 'unchanged' then previous_run_id when status <> 'failed' then run_id end
        as data_run_id,
    case when status = 'fitted' then run_id when status <> 'failed' then previous_fit_run_id end
        as fit_run_id,
    n_rows,
    n_eligible,
    n_patients,
    n_events,
    n_scored,
    description,
    settings,
    data_fingerprint,
    training_fingerprint,
    settings_fingerprint,
    checks_fingerprint,
    code_fingerprint,
    versions,
    false as is_pruned
from {{ ref('int_attempts') }}
