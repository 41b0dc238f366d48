-- One row per term: each number, each dummy, and the gaps, splines and products that an analysis asks for.
-- This is the only definition of such a term. Its `sql` makes the design, the analysts' view of it and the risk
-- macros; its `factors` say the same for values that Python imputes.
with recursive variables as (
    select *, '"' || replace(variable, '"', '""') || '"' as quoted
    from {{ ref('int_variables') }}
    semi join {{ ref('int_training') }} using (study)
    where role = 'predictor'
),

moments as (
    select
        study,
        position,
        sum(n_patients)::bigint as n_patients,
        -- A parallel sum varies in its last digits, and a model must not.
        printf('%.12g', weighted_avg(mean, n_patients))::double as mean,
        min(low) as low,
        max(high) as high
    from {{ ref('int_summaries') }}
    where part = 'train' and mean is not null
    group by study, position
),

numbers as (
    select
        study,
        position,
        variable,
        variable as term,
        quoted || '::double' as sql,
        coalesce(n_patients, 0) as n_patients,
        mean,
        low,
        high,
        case when low is null then 'no patients' when low = high then 'constant' end as reason
    from variables
    left join moments using (study, position)
    where type = 'numeric'
),

levels as (
    select *, '''' || replace(level, '''', '''''') || '''' as quoted_level
    from {{ ref('int_levels') }}
),

-- A level without a term counts as `other` or, where there is none, as the reference. That one is
-- therefore whatever no other kept level is.
indicators as (
    select
        study,
        position,
        variables.variable,
        level,
        level_order,
        n_patients,
        is_reference,
        drop_reason as reason,
        variables.variable || '[' || level || ']' as term,
        any_value(level) filter (where is_reference) over per_variable as reference_level,
        is_pool or (is_reference and not bool_or(is_pool) over per_variable) as takes_the_rest,
        string_agg(quoted_level, ', ' order by level_order) filter (where drop_reason is null) over (
            partition by study, position rows between unbounded preceding and unbounded following exclude current row
        ) as other_levels,
        '(' || quoted || '::varchar '
        || if(takes_the_rest, 'not in (' || other_levels || ')', '= ' || quoted_level) || ')::double' as sql
    from levels
    inner join variables using (study, position)
    window per_variable as (partition by study, position)
),

singles as (
    select * from numbers
    union all by name
    select * exclude (takes_the_rest, other_levels) from indicators
),

may_have_gap_terms as (
    select study, position from singles
    inner join {{ ref('int_training') }} using (study)
    where reason is null and is_reference is not true and (recipe ->> 'has_gap_terms')::boolean
),

-- That a value is missing may say as much as the value would.
gaps as (
    select
        study,
        position,
        variables.variable,
        variables.variable || '[missing value]' as term,
        '(' || quoted || ' is null)::double' as sql,
        sum(n_patients) filter (where issue is not null)::bigint as n_missing
    from {{ ref('int_summaries') }}
    inner join variables using (study, position)
    semi join may_have_gap_terms using (study, position)
    where part = 'train'
    group by all
    having n_missing >= least(10, 0.01 * sum(n_patients))
),

-- A restricted cubic spline is the number itself, and a bend at each knot but the last two.
bends as (
    select
        numbers.* exclude (term, sql),
        splines.n_knots,
        knots,
        bend::integer as bend,
        format('rcs({}, {})[{}]', variable, splines.n_knots, bend) as term,
        knots[-1] - knots[1] as span,
        list_transform([knots[bend], knots[-2], knots[-1]], lambda knot: format(
            'pow(greatest(({} - ({:.16e})) / {:.16e}, 0), 3)', numbers.sql, knot, span
        )) as cubes,
        -- `greatest` would turn a missing value into 0.
        format(
            '(0 * {} + {:.16e} * ({} - {} * {:.16e} + {} * {:.16e}))', numbers.sql, span, cubes[1],
            cubes[2], (knots[-1] - knots[bend]) / (knots[-1] - knots[-2]),
            cubes[3], (knots[-2] - knots[bend]) / (knots[-1] - knots[-2])
        ) as sql
    from numbers
    inner join {{ ref('int_knots') }} as splines using (study, variable)
    cross join unnest(range(1, len(knots) - 1)) as steps (bend)
),

bases as (
    select *, 0 as n_knots, 0 as bend from singles
    union all by name
    select * exclude (span, cubes) from bends
),

-- What can stand in each place of a product.
choices as (
    select
        parts.study,
        parts.product,
        parts.place,
        parts.n_parts,
        parts.is_candidate,
        bases.* exclude (study, sql),
        if(parts.is_centred, bases.mean, 0) as centre,
        if(centre = 0, bases.sql, format('({} - ({:.16e}))', bases.sql, centre)) as sql
    from {{ ref('int_products') }} as parts
    inner join bases using (study, variable)
    where
        bases.reason is null and bases.sql is not null and (parts.has_reference or is_reference is not true)
        and if(bases.bend = 0, parts.n_parts > 1, bases.n_knots = parts.n_knots)
),

products as (
    select
        study,
        product,
        n_parts,
        is_candidate,
        [choices] as parts
    from choices
    where place = 1
    union all
    select study, product, products.n_parts, products.is_candidate, list_append(products.parts, choices)
    from products
    inner join choices using (study, product)
    where choices.place = len(products.parts) + 1
),

together as (
    select
        * exclude (position, level_order, is_reference),
        true as is_candidate,
        [{
            'variable': variable, 'level': level, 'centre': 0::double, 'n_knots': 0, 'bend': 0, 'knots': null::double[]
        }] as factors,
        [[position], [level_order]] as place
    from singles
    where is_reference is not true or reason is not null
    union all by name
    select
        * exclude (position, n_missing),
        n_missing as n_patients,
        false as is_candidate,
        true as is_gap,
        [{
            'variable': variable, 'level': null, 'centre': 0::double, 'n_knots': 0, 'bend': 0, 'knots': null::double[]
        }] as factors,
        [[position], [-1]] as place
    from gaps
    union all by name
    select
        study,
        is_candidate,
        {% for key in ['term', 'variable', 'level', 'reference_level', 'sql'] %}
        {% set glue = ' * ' if key == 'sql' else ':' %}
        list_aggregate(list_transform(parts, lambda part: part.{{ key }}), 'string_agg', '{{ glue }}') as {{ key }},
        {% endfor %}
        if(parts[-1].level is null, null, parts[-1].n_patients) as n_patients,
        if(n_parts = 1, parts[1].knots, null) as knots,
        list_transform(parts, lambda part: {
            'variable': part.variable, 'level': part.level, 'centre': part.centre,
            'n_knots': part.n_knots, 'bend': part.bend, 'knots': part.knots
        }) as factors,
        [
            list_transform(parts, lambda part: part.position),
            list_transform(parts, lambda part: coalesce(part.level_order, 10 * part.n_knots + part.bend))
        ] as place
    from products
    where len(parts) = n_parts
    qualify row_number() over (partition by study, factors order by is_candidate desc) = 1
),

ordered as (
    select
        * exclude (place),
        reason is null as is_kept,
        row_number() over (partition by study order by not is_candidate, len(factors), place)::integer as term_order
    from together
)

select
    *,
    -- A formula's product may share its name with a search's centred one, and SQL ignores case.
    term || coalesce(' (' || nullif(row_number() over (
        partition by study, is_kept, lower(term) order by term_order
    ), 1) || ')', '') as column_name
from ordered
