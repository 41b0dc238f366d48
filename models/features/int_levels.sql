-- One row per level of a categorical predictor: the reference, and what the frequency filter keeps.
with variables as (
    select * from {{ ref('int_variables') }}
    where role = 'predictor' and type = 'categorical'
),

declared as (
    select
        study,
        position,
        unnest(bands || list_transform(codes, lambda listed: listed.level)) as level,
        unnest(range(len(bands) + len(codes))) as declared_order,
        unnest(list_transform(codes, lambda listed: listed.code)) as code
    from variables
),

candidates as (
    select
        study,
        position,
        level,
        n_patients,
        outcome * n_patients as n_events
    from {{ ref('int_summaries') }}
    where part = 'train' and role = 'predictor'
    union all by name
    select * from declared
),

counted as (
    select
        study,
        position,
        level,
        coalesce(sum(n_patients), 0)::bigint as n_patients,
        coalesce(sum(n_events), 0)::bigint as n_events,
        min(declared_order) as declared_order,
        -- Whether it says yes or no, by its name or else by its code.
        coalesce(
            try_cast(wardhouse_text.code(level, true) as boolean),
            any_value(try_cast(wardhouse_text.code(code, true) as boolean))
        ) as says_yes
    from candidates
    where level is not null
    group by study, position, level
),

described as (
    select
        counted.*,
        variables.variable,
        len(variables.reference_codes) > 0 as has_declared_reference,
        list_contains(
            list_transform(variables.reference_codes, lambda x: wardhouse_text.code(x, true)),
            wardhouse_text.code(counted.level, true)
        ) as is_declared_reference,
        sum(counted.n_patients) over per_variable as n_known,
        count(*) filter (where counted.says_yes) over per_variable > 0
        and count(*) filter (
            where counted.says_yes is null and counted.level is distinct from variables.blank_level
        ) over per_variable = 0 as is_yes_no
    from counted
    inner join variables using (study, position)
    window per_variable as (partition by counted.study, counted.position)
),

ranked as (
    select
        *,
        row_number() over (
            partition by study, position
            order by
                is_declared_reference desc,
                coalesce(is_yes_no and not says_yes and n_patients > 0, false) desc,
                n_patients desc,
                level asc
        ) = 1 as is_reference
    from described
)

select
    ranked.study,
    ranked.position,
    ranked.variable,
    ranked.level,
    ranked.n_patients,
    ranked.n_events,
    ranked.is_reference,
    ranked.has_declared_reference and not ranked.is_declared_reference as is_other_than_declared,
    row_number() over (
        partition by ranked.study, ranked.position
        order by ranked.declared_order, try_cast(ranked.level as double), ranked.level
    ) as level_order,
    case
        when ranked.n_patients = ranked.n_known then 'constant'
        when ranked.is_reference then null
        when ranked.n_patients = 0 then 'no patients'
        when ranked.n_patients / ranked.n_known < settings.min_frequency and ranked.n_patients < 50
            then 'too few patients'
    end as drop_reason
from ranked
inner join {{ ref('int_studies') }} as settings using (study)
