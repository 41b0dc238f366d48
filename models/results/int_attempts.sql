-- One row per listed study: what each line made of it tonight, and the message if one failed.
with faults as (
    select
        study,
        if(bool_and(stops = 'training'), 'training', 'scoring') as failed_step,
        bool_or(stops <> 'scoring') as has_stopped_training,
        -- Of what stops the list, the first is the cause. A fault of training alone is another one.
        coalesce(
            arg_min(message, rowid) filter (where stops = 'both'),
            concat_ws(
                ' ',
                arg_min(message, rowid) filter (where stops = 'scoring'),
                arg_min(message, rowid) filter (where stops = 'training')
            )
        ) as fault
    from wardhouse_work.problems
    group by all
),

served as (
    select
        study,
        any_value(version) filter (where is_in_service) as served_version,
        any_value(alarm) filter (where is_in_service) as alarm,
        any_value(alarm) filter (where not is_in_service) as parting_alarm
    from {{ ref('serve') }}
    group by all
),

evaluated as (
    select
        study,
        nullif(count(distinct person) filter (where part in ('train', 'later')), 0) as n_people,
        count(predicted_at) as n_dated,
        -- The later half of the patients, but for the last few, whose dates may be mistyped.
        quantile_cont(epoch(predicted_at) / 86400, [0.5, 0.95]) as days
    from {{ ref('int_cohort') }}
    where is_eligible and study in (select fits.study from {{ ref('fit') }} as fits)
    group by all
),

scored as (
    select study, count(distinct patient_id) as n_scored
    from {{ ref('tonight_scores') }}
    where reason is null
    group by all
)

select
    study,
    faults.fault,
    faults.failed_step,
    studies.is_unchanged,
    coalesce(watched.is_accepted, false) as is_accepted,
    fits.study is not null and faults.has_stopped_training is not true as is_judged,
    is_judged and fits.is_refitted as is_refitted,
    lists.study is not null as is_served,
    coalesce(nights.has_tonights_patients, false) as has_tonights_patients,
    fits.version,
    fits.fit_fingerprint,
    fits.fit_seconds,
    measures.n_patients,
    measures.n_patients_with_event as n_events,
    evaluated.n_people,
    case
        when evaluated.days[2] - evaluated.days[1] >= 14
            then 0.45 * evaluated.n_dated / (evaluated.days[2] - evaluated.days[1])
    end as patients_a_day,
    measures.n_rows,
    measures.n_eligible,
    studies.data_fingerprint,
    studies.training_fingerprint,
    studies.pulses,
    served.served_version,
    coalesce(scored.n_scored, 0) as n_scored,
    served.alarm,
    served.parting_alarm
from {{ ref('int_studies') }} as studies
left join faults using (study)
left join {{ ref('int_study_measures') }} as measures using (study)
left join {{ ref('int_watched') }} as watched using (study)
left join {{ ref('fit') }} as fits using (study)
left join {{ ref('int_serving') }} as nights using (study)
left join {{ ref('predict') }} as lists using (study)
left join evaluated using (study)
left join served using (study)
left join scored using (study)
