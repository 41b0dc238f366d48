-- The `studies` mart, from `runs`. The variable `states` has the run that the marts hold of each
-- study, and why a newer one could not be loaded.
with states as (
    select unnest(
        getvariable('states')::json::struct(study varchar, run_id varchar, damage varchar)[],
        max_depth := 2
    )
),

-- Runs are added in order.
latest as (
    select *, status = 'failed' or is_withdrawn as is_bad from runs
    qualify row_number() over (partition by study order by rowid desc) = 1
),

changes as (
    select study, finished_at, rowid as place from runs
    where data_fingerprint is not null
    qualify data_fingerprint is distinct from lag(data_fingerprint) over (partition by study order by rowid)
),

last_changes as (
    select study, arg_max(finished_at, place) as data_changed_at from changes
    group by all
)

select
    states.study,
    states.run_id,
    if(latest.is_bad or states.damage is not null, 'failed', 'published') as status,
    states.run_id is not null and (latest.is_bad or states.damage is not null) as is_stale,
    coalesce(latest.reason, states.damage, if(latest.is_withdrawn, 'Its latest run was withdrawn.', null)) as reason,
    shown.n_patients,
    shown.n_events,
    shown.n_scored,
    shown.finished_at as published_at,
    fitted.finished_at as fitted_at,
    last_changes.data_changed_at,
    latest.finished_at as last_attempt_at,
    if(shown.run_id is null, latest.description, shown.description) as description,
    if(shown.run_id is null, latest.settings, shown.settings) as settings
from states
inner join latest on states.study = latest.study
left join runs as shown on states.study = shown.study and states.run_id = shown.run_id
left join runs as fitted on shown.study = fitted.study and shown.fit_run_id = fitted.run_id
left join last_changes on states.study = last_changes.study
order by states.study
