-- All models of a study are fitted on the same patients, and `patients` names them.
with training as (
    select
        study,
        count(*) as n_patients,
        sum(outcome) as n_events
    from {{ ref('patients') }}
    where is_training
    group by all
)

select study, model from {{ wardhouse.written_by(ref('fit'), 'fitted_models') }}
anti join training using (study, n_patients, n_events)
