-- Tenths of risk. Tied risks stay together, so there may be fewer.
with held_out as not materialized (
    select *, coalesce(horizon_days, 0) as horizon from {{ wardhouse.written_by(ref('fit'), 'predictions') }}
    where validation <> 'apparent' and risk is not null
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

people as (
    select study, patient_id, coalesce(concat(stratum, ' ') || cluster_id, person) as person
    from {{ ref('int_cohort') }}
    where coalesce(cluster_id, person) is not null and part in ('train', 'later')
),

-- Without `patient`, each tenth is one row here.
by_person as (
    select
        study,
        analysis,
        model,
        validation,
        horizon_days,
        is_headline,
        tenth::integer as point,
        person,
        count(*) as n_rows,
        coalesce(sum(observed), 0) as n_observed,
        sum(weight * risk) as risks,
        sum(weight * coalesce(observed, 0)) as hits,
        sum(weight) as weights,
        sum(weight * weight) as squared_weights
    from grouped
    left join people using (study, patient_id)
    group by all
),

tenths as (
    select
        study,
        analysis,
        model,
        validation,
        horizon_days,
        is_headline,
        point,
        sum(n_rows)::bigint as n_patients,
        sum(n_observed)::bigint as n_events,
        sum(risks) / sum(weights) as predicted_risk,
        least(1, sum(hits) / sum(weights)) as share,
        sum(hits ^ 2) - 2 * share * sum(hits * weights) + share ^ 2 * sum(weights ^ 2) as spread,
        -- Weights, and several rows of one person, make a group count as fewer patients.
        sum(weights) ^ 2 / greatest(
            sum(squared_weights), if(count(person) > 0, spread / nullif(share * (1 - share), 0), 0)
        ) as n_effective
    from by_person
    group by study, analysis, model, validation, horizon_days, is_headline, point
    having sum(weights) > 0
),

curves as (
    select
        * exclude (share, spread, n_effective),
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
