-- Table 1 of a survey: one row per predictor, level and outcome. A group's weights are scaled to its size,
-- so that equal ones give the usual figures.
{{ config(materialized='per_study') }}
{% set patients, cohort = ref('int_patients'), ref('int_cohort') %}

create table {{ this }} (
    study varchar, position integer, level varchar, outcome integer, total_weight double, n_off_median bigint,
    share double, mean double, sd double, lower_quartile double, median double, upper_quartile double,
    mean_z_score double, standardised_difference double
);

{% call(study) wardhouse.for_each_study(ref('int_training'), 'has_weight') %}
{% set name = wardhouse.sql_text(study.study) %}
{% set predictors = study.recipe.variables | selectattr('role', 'eq', 'predictor') | list %}
{% for kind, some in predictors | groupby('type') %}
insert into {{ this }} by name
with cells as (
    select
        ":outcome" as outcome,
        cohort.weight,
        {{ wardhouse.positions(some) }} as position,
        {{ wardhouse.stacked(some, wardhouse.value_of) }} as cell
    from {{ wardhouse.wide(patients, study) }}
    inner join {{ cohort }} as cohort on ":source_row" = cohort.source_row and cohort.study = {{ name }}
    where ":part" in ('train', 'later')
),

tallies as (
    select position, outcome, cell, count(*) as n, sum(weight) as weight from cells
    where cell is not null
    group by all
),

{% if kind == 'numeric' %}
ranked as (
    select
        *,
        sum(n) over whole as n_all,
        weight / sum(weight) over whole as part,
        n_all * sum(weight) over upwards / sum(weight) over whole - 1e-9 as reached,
        sum(n) over upwards >= n_all / 2 as is_past_half,
        sum(weight * cell) over whole / sum(weight) over whole as centre
    from tallies
    window whole as (partition by position, outcome), upwards as (partition by position, outcome order by cell)
),

moments as (
    select
        position,
        null::varchar as level,
        outcome,
        sum(weight) as total_weight,
        any_value(n_all) as n_patients,
        n_patients - arg_min(n, cell) filter (where is_past_half) as n_off_median,
        {% for quartile in ['lower_quartile', 'median', 'upper_quartile'] %}
        {% set place, nth = '(n_all - 1) * ' ~ loop.index / 4, loop.index %}
        min(cell) filter (where reached > floor({{ place }})) as below_{{ nth }},
        coalesce(min(cell) filter (where reached > ceil({{ place }})), max(cell)) as above_{{ nth }},
        below_{{ nth }} + (above_{{ nth }} - below_{{ nth }}) * (any_value({{ place }}) % 1) as {{ quartile }},
        {% endfor %}
        any_value(centre) as level_or_mean,
        sum(part * (cell - centre) ^ 2) as spread,
        spread * n_patients / nullif(n_patients - 1, 0) as variance,
        level_or_mean as mean,
        sqrt(variance) as sd
    from ranked
    group by position, outcome
),
{% else %}
moments as (
    select
        position,
        levels.cell as level,
        outcome,
        sum(tallies.weight) as total_weight,
        sum(tallies.n) as n_patients,
        sum(if(tallies.cell = levels.cell, tallies.weight, 0)) / total_weight as share,
        share as level_or_mean,
        share * (1 - share) as spread,
        spread as variance
    from tallies
    inner join (select distinct position, cell from tallies) as levels using (position)
    group by position, levels.cell, outcome
),
{% endif %}

overall as (
    select
        *,
        sum(n_patients) over pair as n_both,
        total_weight / sum(total_weight) over pair as group_share,
        {% for outcome, group in [(1, 'case'), (0, 'other')] %}
        max(if(outcome = {{ outcome }}, level_or_mean, null)) over pair as {{ group }}_mean,
        max(if(outcome = {{ outcome }}, variance, null)) over pair as {{ group }}_variance,
        {% endfor %}
        sum(total_weight * level_or_mean) over pair / sum(total_weight) over pair as overall_mean
    from moments
    window pair as (partition by position, level)
)

select
    {{ name }} as study,
    columns('^(position|level|outcome|total_weight|n_off_median|share|mean|sd|.*_quartile|median)$'),
    (level_or_mean - overall_mean) / nullif(sqrt(
        sum(group_share * (spread + (level_or_mean - overall_mean) ^ 2)) over (partition by position, level)
        * n_both / greatest(n_both - 1, 1)
    ), 0) as mean_z_score,
    {{ wardhouse.standardised_difference('case_mean', 'case_variance', 'other_mean', 'other_variance') }}
        as standardised_difference
from overall;
{% endfor %}
{% endcall %}
