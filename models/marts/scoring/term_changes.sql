-- The search is compared by the model it selected, whichever that was.
{% set scorer = "if(analysis = 'model_search', analysis, model) as scorer" %}
{% set is_in_use = "(analysis <> 'model_search' or is_selected) and term <> 'intercept'" %}

with previous as (
    select *, {{ scorer }} from {{ ref('int_previous_terms') }}
),

tonight as (
    select *, {{ scorer }} from {{ ref('coefficients') }}
),

in_both_runs as (
    select distinct study, analysis, scorer, model
    from tonight
    semi join previous using (study, analysis, scorer)
    where analysis <> 'model_search' or is_selected
),

paired as (
    select study, analysis, scorer, term, old.estimate as previous_estimate, new.estimate
    from (
        select * from previous
        where {{ is_in_use }}
    ) as old
    full join (
        select * from tonight
        where {{ is_in_use }}
    ) as new
        using (study, analysis, scorer, term)
)

select
    study,
    {{ wardhouse.run_id() }},
    analysis,
    in_both_runs.model,
    paired.term,
    case
        when paired.previous_estimate is null then 'entered'
        when paired.estimate is null then 'left'
        else 'changed_sign'
    end as change,
    paired.previous_estimate,
    paired.estimate
from paired
inner join in_both_runs using (study, analysis, scorer)
where coalesce(paired.previous_estimate * paired.estimate < 0, true)
order by all
