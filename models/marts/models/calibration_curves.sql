-- Tenths of risk. Tied risks stay together, so there may be fewer.
with grouped as (
    select
        *,
        ceil(10 * cume_dist() over (
            partition by study, analysis, model, validation, horizon_days order by risk
        ) - 1e-9) as tenth
    from {{ wardhouse.written_by(ref('fit'), 'predictions') }}
    where validation <> 'apparent'
),

tenths as (
    select
        study,
        analysis,
        model,
        validation,
        horizon_days,
        is_headline,
        tenth::integer as point,
        count(*) as n_patients,
        coalesce(sum(observed), 0)::bigint as n_events,
        avg(risk) as predicted_risk,
        least(1, sum(weight * coalesce(observed, 0)) / sum(weight)) as share,
        -- Weights for censoring make a group count as fewer patients.
        sum(weight) ^ 2 / sum(weight * weight) as n_effective
    from grouped
    group by all
    having sum(weight) > 0
),

curves as (
    select
        * exclude (share, n_effective),
        'grouped' as curve,
        share as observed_risk,
        {{ wardhouse.wilson('(share * n_effective)', 'n_effective', -1) }} as ci_lower,
        {{ wardhouse.wilson('(share * n_effective)', 'n_effective', 1) }} as ci_upper
    from tenths
    union all by name
    select * from {{ wardhouse.written_by(ref('fit'), 'calibration_curves') }}  -- the smooth ones
)

select
    study,
    {{ wardhouse.run_id() }},
    analysis,
    model,
    validation,
    horizon_days,
    curve,
    point,
    n_patients,
    n_events,
    predicted_risk,
    observed_risk,
    ci_lower,
    ci_upper,
    is_headline
from curves
order by study, analysis, model, validation, horizon_days, curve, point
