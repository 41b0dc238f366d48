-- One row per level of a categorical predictor: the reference, and what the frequency filter keeps.
-- Levels that are too rare are pooled as `other`, if together they pass the same filter.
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
),

-- A share that the user sets yields only to 50 patients. By default 1% is enough, and so are 10.
filtered as (
    select
        ranked.*,
        least(
            coalesce(settings.min_frequency, 0.01) * ranked.n_known - 1e-9,
            if(settings.min_frequency is null, 10, 50)
        ) as n_needed,
        case
            when ranked.n_patients = ranked.n_known then 'constant'
            when ranked.is_reference then null
            when ranked.n_patients = 0 then 'no patients'
            when ranked.n_patients < n_needed then 'too few patients'
        end as drop_reason
    from ranked
    inner join {{ ref('int_studies') }} as settings using (study)
),

pools as (
    select
        study,
        position,
        variable,
        -- The data may have an `other` of its own.
        if(bool_or(lower(filtered.level) = 'other'), 'other (pooled)', 'other') as level,
        sum(filtered.n_patients) filter (where drop_reason = 'too few patients')::bigint as n_patients,
        sum(filtered.n_events) filter (where drop_reason = 'too few patients')::bigint as n_events
    from filtered
    group by study, position, variable
    having sum(filtered.n_patients) filter (where drop_reason = 'too few patients') >= max(n_needed)
),

together as (
    select *, false as is_pool from filtered
    union all by name
    select *, true as is_pool, false as is_reference from pools
)

select
    study,
    position,
    variable,
    level,
    n_patients,
    n_events,
    is_reference,
    is_pool,
    has_declared_reference and not is_declared_reference as is_other_than_declared,
    row_number() over (
        partition by study, position order by is_pool, declared_order, try_cast(level as double), level
    ) as level_order,
    drop_reason
from together
