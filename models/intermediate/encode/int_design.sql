-- The design matrix: one row per kept term (and the outcome) and block of 1,024 extract rows, with
-- the training patients' values in a list. A missing value is null.
with training as (
    select * from {{ ref('int_cohort') }}
    semi join {{ ref('int_passed_studies') }} using (study)
    where is_training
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

blocks as (
    select
        study,
        position,
        source_row // 1024 as block,
        list({ 'row': source_row, 'number': number, 'level': level }) as cells
    from {{ ref('int_values') }}
    semi join training using (study, source_row)
    group by all
),

encoded as (
    select
        factors.study,
        factors.term,
        factors.n_factors,
        blocks.block,
        list_transform(
            list_select(blocks.cells, list_grade_up(list_transform(blocks.cells, lambda cell: cell.row))),
            lambda cell: if(
                factors.level is null, cell.number - factors.centre, (cell.level = factors.level)::double
            )
        ) as entries
    from factors
    inner join blocks using (study, position)
)

select study, term, block, entries
from encoded
where n_factors = 1
union all
select
    study,
    term,
    block,
    list_reduce(
        list(entries), lambda a, b: list_transform(list_zip(a, b), lambda pair: pair[1] * pair[2])
    ) as entries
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
