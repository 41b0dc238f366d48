-- One row per candidate term: each number, each dummy, and the products that a model search tries.
with settings as (
    select * from {{ ref('int_settings') }}
    semi join {{ ref('int_passed_studies') }} using (study)
),

variables as (
    select * from {{ ref('int_variables') }}
    semi join settings using (study)
    where role = 'predictor'
),

moments as (
    select
        study,
        position,
        sum(n_patients)::bigint as n_patients,
        weighted_avg(mean, n_patients) as mean,
        min(low) as low,
        max(high) as high
    from {{ ref('int_summaries') }}
    where is_training and mean is not null
    group by study, position
),

numbers as (
    select
        variables.study,
        variables.position,
        variables.variable,
        variables.is_searched,
        variables.variable as term,
        coalesce(moments.n_patients, 0) as n_patients,
        moments.mean,
        moments.low,
        moments.high,
        case
            when moments.low is null then 'no patients'
            when moments.low = moments.high then 'constant'
        end as reason,
        [{ 'position': variables.position, 'level': null::varchar, 'centre': 0::double }] as factors
    from variables
    left join moments using (study, position)
    where variables.type = 'numeric'
),

levels as (
    select
        *,
        any_value(level) filter (where is_reference) over (partition by study, position)
            as reference_level
    from {{ ref('int_levels') }}
    semi join settings using (study)
),

dummies as (
    select
        study,
        position,
        variable,
        level,
        level_order,
        reference_level,
        n_patients,
        variable || '[' || level || ']' as term,
        drop_reason as reason,
        [{ 'position': position, 'level': level, 'centre': 0::double }] as factors
    from levels
    where not is_reference or drop_reason is not null
),

searched as (
    select
        numbers.study,
        numbers.variable,
        {
            'position': numbers.position, 'level': null::varchar,
            'centre': if(settings.is_centred, numbers.mean, 0)
        } as factor,
        settings.max_order,
        row_number() over (partition by numbers.study order by numbers.position) - 1 as bit,
        count(*) over (partition by numbers.study) as n_searched
    from numbers
    inner join settings using (study)
    where numbers.is_searched and numbers.reason is null and settings.max_order is distinct from 0
),

-- Each subset of the searched numbers is a pattern of bits.
number_products as (
    select
        searched.study,
        string_agg(searched.variable, ':' order by searched.bit) as term,
        term as variable,
        list(searched.factor order by searched.bit) as factors
    from searched, unnest(range(1 << searched.n_searched)) as subsets (bits)
    where
        (subsets.bits >> searched.bit) & 1 = 1
        and bit_count(subsets.bits) between 2 and coalesce(searched.max_order + 1, searched.n_searched)
    group by searched.study, subsets.bits
),

-- A model has products only if it has two searched numbers.
dummy_products as (
    select
        searched.study,
        dummies.level,
        dummies.level_order,
        dummies.reference_level,
        dummies.n_patients,
        searched.variable || ':' || dummies.term as term,
        searched.variable || ':' || dummies.variable as variable,
        [searched.factor] || dummies.factors as factors
    from searched
    inner join dummies using (study)
    where dummies.reason is null and searched.n_searched > 1
),

together as (
    select * exclude (is_searched) from numbers
    union all by name
    select * from dummies
    union all by name
    select * from number_products
    union all by name
    select * from dummy_products
)

select
    * exclude (level_order),
    reason is null as is_kept,
    row_number() over (
        partition by study
        order by len(factors), list_transform(factors, lambda factor: factor.position), level_order
    )::integer as term_order
from together
