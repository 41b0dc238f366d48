-- Pearson's r as sums of products. Each term's values are gathered in lists of 1,024 patients, whose
-- dot products are quick however many terms there are. Lists cannot spill to disk, so a statement
-- takes a few million values at a time.
{{ config(materialized='per_study') }}
{% set design, terms = ref('int_design'), ref('int_terms') %}

create table {{ this }} ({{ wardhouse.contract_columns() }});

{% call(study) wardhouse.for_each_study(ref('int_training')) %}
{% set name = wardhouse.sql_text(study.study) %}
{% set kept = wardhouse.rows_of(terms, 'study = ' ~ name ~ ' and is_kept and is_candidate order by term_order') %}
{% set columns = kept | map(attribute='column_name') | list + [':outcome'] %}
{% set numbers = 'unnest(range(' ~ columns | length ~ '))' %}
create temp view training as
select
    ":source_row"
{%- for column in columns %},
    {{ wardhouse.sql_name(column) }}::double as t{{ loop.index }}
{%- endfor %}
from {{ wardhouse.wide(design, study) }}
where ":part" = 'train';

-- Centred and scaled first, so that sums lose no digits. A gap, or a constant, then adds nothing to any.
{% call wardhouse.set_variable('scales') %}
    select list([mean, span] order by term)
    from (
        select term, avg(x) as mean, nullif(max(x) - min(x), 0) as span
        from (select {{ numbers }} as term, unnest(list_value(*columns('^t'))) as x from training)
        group by all
    )
{% endcall %}

create temp table sums (
    a integer, b integer, products double, n double, sum_a double, sum_b double, squares_a double, squares_b double
);

{% set step = 1024 * ([1, 8000 // columns | length] | max) %}
{% for first in range(0, study.n_staged + 1, step) %}
insert into sums by name
with blocks as (
    select
        {%- if study.is_imputed %}
        [
            {%- for _ in columns %}
            list((t{{ loop.index }} is not null)::double){{ ',' if not loop.last }}
            {%- endfor %}
        ] as known,
        {%- endif %}
        [
            {%- for _ in columns %}
            {%- set scale = "list_extract(getvariable('scales'), " ~ loop.index ~ ')' %}
            list(coalesce((t{{ loop.index }} - {{ scale }}[1]) / {{ scale }}[2], 0)){{ ',' if not loop.last }}
            {%- endfor %}
        ] as x
    from training
    where ":source_row" between {{ first }} and {{ first + step - 1 }}
    group by ":source_row" // 1024
),

{%- set parts = ['x'] + ['known', 'squared', 'n_known', 'sum_all', 'squares_all'] * study.is_imputed %}
{% if study.is_imputed %}
with_totals as (
    select
        *,
        list_transform(x, lambda block: list_transform(block, lambda v: v * v)) as squared,
        list_transform(known, lambda block: list_sum(block)) as n_known,
        list_transform(x, lambda block: list_sum(block)) as sum_all,
        list_transform(x, lambda block: list_dot_product(block, block)) as squares_all
    from blocks
),
{% endif %}

{% set by_block = 'with_totals' if study.is_imputed else 'blocks' %}
{% for step, side, rows in [('firsts', 'a', by_block), ('pairs', 'b', 'firsts')] %}
{{ step }} as (
    select
        *,
        {%- for part in parts %}
        unnest({{ part }}) as {{ part }}_{{ side }},
        {%- endfor %}
        {{ numbers }} as {{ side }}
    from {{ rows }}
){{ ',' if not loop.last }}
{% endfor %}

select
    a,
    b,
    {%- if study.is_imputed %}
    -- Among the patients who have both values. Where one term has no gap, those are the other's totals.
    sum(if(
        greatest(n_known_a, n_known_b) = len(x_a), least(n_known_a, n_known_b), list_dot_product(known_a, known_b)
    )) as n,
    {%- for side, other in [('a', 'b'), ('b', 'a')] %}
    {%- set is_whole = 'n_known_' ~ other ~ ' = len(x_a)' %}
    sum(if({{ is_whole }}, sum_all_{{ side }}, list_dot_product(x_{{ side }}, known_{{ other }}))) as sum_{{ side }},
    sum(if({{ is_whole }}, squares_all_{{ side }}, list_dot_product(squared_{{ side }}, known_{{ other }})))
        as squares_{{ side }},
    {%- endfor %}
    {%- else %}
    sum(len(x_a)) as n,
{%- endif %}
    sum(list_dot_product(x_a, x_b)) as products
from pairs
where a <= b
group by all;
{% endfor %}

insert into {{ this }}
with totals as (
    select a, b, sum(columns(* exclude (a, b))) from sums
    group by all
),

terms as (
    select
        {{ numbers }} as number,
        unnest({{ wardhouse.sql_texts(kept | map(attribute='term')) }} || ['outcome']) as term
),

-- Without gaps, centred values add up to 0 and a term's squares are its products with itself.
spreads as (
    select
        totals.*,
        totals.products - coalesce(totals.sum_a * totals.sum_b / totals.n, 0) as covariation,
        coalesce(totals.squares_a - totals.sum_a ^ 2 / totals.n, diagonal_a.products) as spread_a,
        coalesce(totals.squares_b - totals.sum_b ^ 2 / totals.n, diagonal_b.products) as spread_b
    from totals
    inner join totals as diagonal_a on totals.a = diagonal_a.a and diagonal_a.a = diagonal_a.b
    inner join totals as diagonal_b on totals.b = diagonal_b.a and diagonal_b.a = diagonal_b.b
    where totals.a < totals.b and totals.n > 1
)

select
    {{ name }},
    {{ wardhouse.run_id() }},
    term_a.term as earlier,
    term_b.term as later,
    greatest(-1, least(1, covariation / sqrt(spread_a) / sqrt(spread_b))),
    n
from spreads
inner join terms as term_a on spreads.a = term_a.number
inner join terms as term_b on spreads.b = term_b.number
where spread_a > 1e-12 * coalesce(squares_a, 0) and spread_b > 1e-12 * coalesce(squares_b, 0)
order by a, b;
{% endcall %}
