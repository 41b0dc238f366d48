-- All models of a study are fitted on the same patients, and `patients` names them.
with training as (
    select
        study,
        count(*) filter (where is_training) as n_patients,
        sum(outcome) filter (where is_training) as n_events,
        -- Their follow-up ends where a test period begins, so a model may not see every event.
        bool_or(is_later and days is not null) as may_be_cut_short
    from {{ ref('tonight_patients') }}
    group by all
),

judged as (
    select study from {{ ref('int_attempts') }}
    where is_judged
)

select models.study, models.model from {{ wardhouse.written_by(ref('fit'), 'fitted_models') }} as models
semi join judged using (study)
anti join training
    on
        models.study = training.study and models.n_patients = training.n_patients
        and models.n_events between if(training.may_be_cut_short, 0, training.n_events) and training.n_events
