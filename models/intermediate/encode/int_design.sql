-- The design matrix: one row per kept term (and the outcome) and block of 1,024 extract rows, with
-- the training patients' values in a list. A missing value is null.
{{ config(materialized='table_in_slices') }}

with training as (
    select * from {{ ref('int_cohort') }}
    semi join {{ ref('int_passed_studies') }} using (study)
    where is_training and {{ wardhouse.is_in_slice() }}
),

terms as (
    select * from {{ ref('int_terms') }}
    where is_kept
),

factors as (
    select
        study,
        term,
        len(factors) as n_factors,
        unnest(factors, max_depth := 2)
    from terms
),

numeric_factors as (
    select * from factors
    where level is null
),

dummies as (
    select * from factors
    where level is not null
),

cells as not materialized (
    select *, source_row // 1024 as block from {{ ref('int_values') }}
    semi join training using (study, source_row)
    where {{ wardhouse.is_in_slice() }}
),

-- Each list is put in row order afterwards, which is far quicker than an ordered aggregate.
numbers as (
    select study, position, block, list_select(list(number), list_grade_up(list(source_row))) as numbers
    from cells
    semi join numeric_factors using (study, position)
    group by all
),

levels as (
    select study, position, block, list_select(list(level), list_grade_up(list(source_row))) as levels
    from cells
    semi join dummies using (study, position)
    group by all
),

encoded as (
    select study, term, n_factors, block, list_transform(numbers, lambda x: x - centre) as entries
    from factors
    inner join numbers using (study, position)
    union all
    select study, term, n_factors, block, list_transform(levels, lambda x: (x = level)::double) as entries
    from factors
    inner join levels using (study, position)
)

select study, term, block, entries
from encoded
where n_factors = 1
union all
select
    study,
    term,
    block,
    -- sqlfluff cannot parse a lambda of two arguments.
    list_reduce(  -- noqa: disable=PRS
        list(entries), lambda a, b: list_transform(list_zip(a, b), lambda pair: pair[1] * pair[2])
    ) as entries  -- noqa: enable=PRS
from encoded
where n_factors > 1
group by all
union all
select
    study,
    'outcome' as term,
    source_row // 1024 as block,
    list(outcome::double order by source_row) as entries
from training
group by all
