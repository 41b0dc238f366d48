-- One row per pair of terms, or term and outcome: Pearson's r among the patients who have both.
with design as not materialized (
    select * from {{ ref('int_design') }}
),

means as (
    select
        study,
        term,
        sum(list_sum(entries)) / sum(list_count(entries)) as mean,
        bool_or(list_count(entries) < len(entries)) as has_gaps,
        -- The correlation of a constant is NaN, which DuckDB ranks above every number.
        min(list_min(entries)) < max(list_max(entries)) as is_varying
    from design
    group by all
),

-- Centred first, so that sums of products lose no digits. A gap then adds nothing to any sum.
centred as (
    select
        design.study,
        design.block,
        means.has_gaps,
        coalesce(terms.term_order, 2147483647) as term_order,
        list_transform(design.entries, lambda x: coalesce(x - means.mean, 0)) as x,
        if(means.has_gaps, list_transform(design.entries, lambda x: (x is not null)::double), null)
            as is_present,
        len(design.entries) as n_rows
    from design
    inner join means using (study, term)
    left join {{ ref('int_terms') }} as terms using (study, term)
    where means.is_varying
),

with_totals as materialized (
    select
        *,
        list_sum(x) as total,
        list_dot_product(x, x) as squares
    from centred
),

sums as (
    select
        a.study,
        a.term_order as order_a,
        b.term_order as order_b,
        sum(list_dot_product(a.x, b.x)) as products,
        sum(case
            when a.has_gaps and b.has_gaps then list_dot_product(a.is_present, b.is_present)
            when a.has_gaps then list_sum(a.is_present)
            when b.has_gaps then list_sum(b.is_present)
            else a.n_rows
        end) as n_patients,
    {% for own, other in [('a', 'b'), ('b', 'a')] %}
        sum(if({{ other }}.has_gaps, list_dot_product({{ own }}.x, {{ other }}.is_present), {{ own }}.total))
            as total_{{ own }},
        sum(if(
            {{ other }}.has_gaps,
            list_dot_product(list_transform({{ own }}.x, lambda v: v * v), {{ other }}.is_present),
            {{ own }}.squares
            )) as squares_{{ own }}{{ ',' if not loop.last }}
    {% endfor %}
    from with_totals as a
    inner join with_totals as b on a.study = b.study and a.block = b.block and a.term_order < b.term_order
    group by all
),

spreads as (
    select
        *,
        squares_a - total_a * total_a / n_patients as spread_a,
        squares_b - total_b * total_b / n_patients as spread_b
    from sums
    where n_patients > 1
)

select
    spreads.study,
    term_a.term as term_a,
    coalesce(term_b.term, 'outcome') as term_b,
    spreads.order_a,
    spreads.order_b,
    spreads.n_patients::bigint as n_patients,
    greatest(-1, least(
        1,
        (spreads.products - spreads.total_a * spreads.total_b / spreads.n_patients)
        / sqrt(spreads.spread_a) / sqrt(spreads.spread_b)
    )) as correlation
from spreads
inner join {{ ref('int_terms') }} as term_a
    on spreads.study = term_a.study and spreads.order_a = term_a.term_order
left join {{ ref('int_terms') }} as term_b
    on spreads.study = term_b.study and spreads.order_b = term_b.term_order
where spreads.spread_a > 1e-12 * spreads.squares_a and spreads.spread_b > 1e-12 * spreads.squares_b
