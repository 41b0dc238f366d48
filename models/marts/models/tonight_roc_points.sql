-- Those of a survey or a trial. `predictions.weight` may also allow for the calendar, which no ranking does.
with weights as (
    select study, patient_id, coalesce(weight, 1) * coalesce(trial_weight, 1) as stands_for
    from {{ ref('int_cohort') }}
    where part in ('train', 'later') and coalesce(weight, trial_weight) is not null
),

predicted as (
    select
        predictions.*,
        coalesce(weights.stands_for, 1) as stands_for,
        -- A large cohort's curve is found at every 0.00001 of risk, which saves sorting it all.
        coalesce(
            if(models.n_patients > 100000, floor(predictions.risk * 1e5) / 1e5, predictions.risk),
            predictions.points
        ) as threshold
    from {{ wardhouse.written_by(ref('fit'), 'predictions') }} as predictions
    inner join {{ wardhouse.written_by(ref('fit'), 'fitted_models') }} as models using (study, analysis, model)
    left join weights using (study, patient_id)
    where predictions.horizon_days is null
),

by_risk as (
    select
        study,
        analysis,
        model,
        validation,
        is_headline,
        risk is null as is_points,
        threshold,
        sum(stands_for * observed) as n_events,
        sum(stands_for * (1 - observed)) as n_others
    from predicted
    group by all
),

-- The curve ends where nobody is positive.
closed as (
    select * from by_risk
    union all
    select study, analysis, model, validation, is_headline, is_points, if(is_points, max(threshold) + 1, 1), 0, 0
    from by_risk
    group by study, analysis, model, validation, is_headline, is_points
    having is_points or max(threshold) < 1
),

-- A patient is positive at or above the threshold.
cumulated as (
    select
        *,
        round(sum(n_events) over downwards / nullif(sum(n_events) over curve, 0), 14) as sensitivity,
        round(1 - sum(n_others) over downwards / nullif(sum(n_others) over curve, 0), 14) + 0 as specificity,
        row_number() over downwards - 1 as step,
        count(*) over curve - 1 as n_steps
    from closed
    window
        curve as (partition by study, analysis, model, validation),
        downwards as (
            partition by study, analysis, model, validation order by threshold desc rows unbounded preceding
        )
)

select
    study,
    {{ wardhouse.run_id() }},
    analysis,
    model,
    validation,
    threshold,
    sensitivity,
    specificity,
    is_headline
from cumulated
-- Every point of a curve of up to 5,000, and an even thinning of a longer one.
where step % greatest(1, ceil(n_steps / 5000)) = 0 or step = n_steps
order by study, analysis, model, validation, threshold
