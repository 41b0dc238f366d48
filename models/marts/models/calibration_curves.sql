-- Tenths of risk. Tied risks stay together, so there may be fewer.
with held_out as not materialized (
    select *, coalesce(horizon_days, 0) as horizon from {{ wardhouse.written_by(ref('fit'), 'predictions') }}
    where validation <> 'apparent'
),

ranked as (
    select study, analysis, model, validation, horizon, list_sort(list(risk)) as risks
    from held_out
    group by all
),

-- The risk that opens each tenth after the first.
edges as (
    select
        {% for k in range(1, 10) %}
        risks[len(risks) * {{ k }} // 10 + 1] as edge_{{ k }},
        {% endfor %}
        * exclude (risks)
    from ranked
),

grouped as (
    select
        *,
        1
        {%- for k in range(1, 10) %}
        + (risk >= edge_{{ k }})::integer
        {%- endfor %} as tenth
    from held_out
    inner join edges using (study, analysis, model, validation, horizon)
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
