{# How `look_back` sums up a table of events that it has read and checked. #}

{# `… known` has the events that any row can see. #}
{% macro events_in_windows(name, table) -%}
{%- set windows = wardhouse.windows_of(table) -%}
{%- set statistics = wardhouse.statistics_of(table) -%}
{%- set totals, suffixes = [], [] -%}
{%- for days in windows -%}
    {%- set window = ' %gh' % (24 * days) if 'hours' in table else ' %gd' % days -%}
    {%- do totals.append('(all)' ~ window) -%}
    {%- for statistic in statistics %}{% do suffixes.append(' ' ~ statistic ~ window) %}{% else %}{% do suffixes.append(window) %}{% endfor -%}
{%- endfor -%}

-- `start` is that of the longest window.
"{{ name }}: windows" as materialized (
    select
        row_id,
        person,
        {%- for days in windows %}
        moment.time - to_microseconds({{ (days * 86400000000) | round | int }}) as {{ 'start' if loop.last else 'start_' ~ loop.index }},
        {%- endfor %}
        moment.time as finish
    from "look_back: moments"
),

-- Dropping repeated rows is dear, so the events that no row can see go first.
"{{ name }}: distinct" as not materialized (
    select distinct person, code_id, known_at, contents{{ ', number, is_mixed' if table.get('value') }}
    from (
        select events.*, {{ wardhouse.known_at(name) }} as known_at{{ ', mixed.code_id is not null as is_mixed' if table.get('value') }}
        from "{{ name }}: events" as events
        {%- if table.get('value') %}
        left join "{{ name }}: mixed" as mixed on events.code_id = mixed.code_id
            {{- ' and events.raw_unit is not distinct from mixed.raw_unit' if table.get('unit') }}
        {%- endif %}
    )
    inner join (select person, min(start) as start, max(finish) as finish from "{{ name }}: windows" group by person) using (person)
    where known_at between start and finish and (select is_sound from "{{ name }}: checks")
),

-- Every round goes through this, so it is narrow.
"{{ name }}: known" as materialized (
    select * exclude (contents) from "{{ name }}: distinct"{{ ' where number is not null' if table.get('value') }}
),

-- About the most features that the average row can have.
"{{ name }}: size" as (
    select least(count(*) / (select count(*) from "look_back: people"), coalesce(max(code_id), 1)) * {{ suffixes | length }}
    from "{{ name }}: known"
),

-- An event whose time cannot be read may lie in any of its patient's windows.
"{{ name }}: doubts" as materialized (
    select row_id, count(*) as n_unreadable
    from (
        select events.*
        from "{{ name }}: events" as events
        -- As a rule there is none, and this spares a pass through the events.
        inner join (select distinct is_doubtful from "{{ name }}: tallies" where is_doubtful) on is_doubtful = {{ wardhouse.is_doubtful(table) }}
    )
    inner join "{{ name }}: windows" using (person)
    where is_unreadable or {{ wardhouse.known_at(name) }} between start and finish
    group by row_id
),

-- Features are numbered until the last step, since names take far more room. The totals come first.
"{{ name }}: names" as materialized (
    select {{ totals }} || coalesce(list(code || suffix order by code_id, slot), []) as names
    from (select distinct code_id, code from "{{ name }}: codes" where code is not null)
    cross join unnest({{ suffixes }}) with ordinality as suffixes (suffix, slot)
)
{%- endmacro %}


{# `… features` has a map for each row of this turn that has any event within its longest window. #}
{% macro features_of_events(name, table) -%}
{%- set windows, statistics = wardhouse.windows_of(table), wardhouse.statistics_of(table) -%}


"{{ name }}: turn" as materialized (
    from "{{ name }}: windows of round" semi join "look_back: turn" on row_id between first_row and last_row
),

-- For each row: its `totals`, the places of its `features` among the names, in order, and their `numbers`.
"{{ name }}: lists" as (
    {{ wardhouse.lists_of_measures(name, windows, statistics) if table.get('value') else wardhouse.lists_of_codes(name, windows) }}
),

"{{ name }}: features" as (
    -- Only the shortest windows can lack a total.
    select row_id, map(
        list_select(names, list_concat(generate_series({{ windows | length + 1 }} - len(totals), {{ windows | length }}), features)),
        list_concat(totals, numbers)
    ) as features
    from "{{ name }}: lists"
    cross join "{{ name }}: names"
)
{%- endmacro %}


{% macro lists_of_codes(name, windows) -%}
    select
        row_id,
        totals,
        list_transform(packed, lambda both_halves: both_halves >> 32) as features,
        list_transform(packed, lambda both_halves: (both_halves & 4294967295)::double) as numbers
    from (
        select
            row_id,
            list_filter([{% for _ in windows %}sum(n_{{ loop.index }}){{ ', ' if not loop.last }}{% endfor %}]::double[], lambda total: total > 0) as totals,
            -- A place and its count are the two halves of one integer, which sorts far quicker than a pair.
            list_sort(list_concat(
            {%- for _ in windows %}
                list(((code_id::bigint * {{ windows | length }} + {{ loop.index }}) << 32) + n_{{ loop.index }})
                    filter (where n_{{ loop.index }} > 0 and code_id is not null){{ ',' if not loop.last }}
            {%- endfor %}
            )) as packed
        from (
            select
                row_id,
                code_id
                {%- for _ in windows %},
                count(*) {{ wardhouse.within(loop.index) if not loop.last }} as n_{{ loop.index }}
                {%- endfor %}
            from "{{ name }}: known of round"
            {{ wardhouse.by_row_and_code(name) }}
        )
        group by row_id
    )
{%- endmacro %}


{% macro lists_of_measures(name, windows, statistics) -%}
    {%- set n_statistics = statistics | length -%}
    {%- set n_slots = windows | length * n_statistics -%}
    with instants as (
        select
            person,
            code_id,
            known_at,
            count(*) as n,
            bool_or(is_mixed) as is_mixed,
            min(number) as lowest,
            max(number) as highest,
            -- A sum of doubles would vary with their order.
            sum(number::decimal(38, 15)) as total,
            total::double / n as mean
        from "{{ name }}: known of round"
        semi join "{{ name }}: turn" using (person)
        group by all
    ),

    statistics as (
        select
            row_id,
            code_id,
            list_concat(
            {%- for _ in windows %}
                {%- set within = wardhouse.within(loop.index) if not loop.last else '' %}
                if(bool_or(is_mixed) {{ within }}, [sum(n) {{ within }}, null, null, null, null, null, 1{{ ', null' * (n_statistics - 7) }}]::double[], [
                sum(n) {{ within }},
                -- Of results with one time, the lowest counts as the first and the highest as the last.
                arg_max(highest, known_at) {{ within }},
                min(lowest) {{ within }},
                max(highest) {{ within }},
                (sum(total) {{ within }})::double / sum(n) {{ within }},
                case when min(known_at) {{ within }} < max(known_at) {{ within }}
                    then arg_max(highest, known_at) {{ within }} - arg_min(lowest, known_at) {{ within }}
                end,
                null
                {%- if 'trend' in statistics %},
                -- By least squares, for each hour. Its last digits would vary with the order of the sums, and
                -- so would the rounding of an exact half.
                case when min(known_at) {{ within }} < max(known_at) {{ within }}
                    then round(regr_slope(mean, epoch(known_at - finish) / 3600) {{ within }} + pi() * 1e-11, 7) + 0
                end,
                {{ 'min(epoch(finish - known_at)) / 3600' if loop.last else 'null' }}
                {%- endif %}
                ]::double[]){{ ',' if not loop.last }}
            {%- endfor %}
            ) as numbers
        from instants
        {{ wardhouse.by_row_and_code(name) }}
    ),

    unordered as (
        select
            row_id,
            list_filter([
            {%- for _ in windows %}
                sum(number) filter (where slot = {{ loop.index0 * n_statistics + 1 }}){{ ',' if not loop.last }}
            {%- endfor %}
            ], lambda total: total is not null) as totals,
            list((code_id - 1) * {{ n_slots }} + slot + {{ windows | length }}) filter (where code_id is not null) as features,
            list(number) filter (where code_id is not null) as numbers,
            list_grade_up(features) as in_order
        from (select row_id, code_id, unnest({{ range(1, n_slots + 1) | list }}) as slot, unnest(numbers) as number from statistics)
        where number is not null
        group by row_id
    )

    select row_id, totals, list_select(features, in_order) as features, list_select(numbers, in_order) as numbers
    from unordered
{%- endmacro %}


{# Groups the events in a row's longest window. #}
{% macro by_row_and_code(name) -%}
    inner join "{{ name }}: turn" using (person)
    where known_at between start and finish
    group by row_id, code_id
{%- endmacro %}


{# Keeps, of those, the events in a shorter window. #}
{% macro within(nth) -%}
    filter (where known_at >= start_{{ nth }})
{%- endmacro %}
