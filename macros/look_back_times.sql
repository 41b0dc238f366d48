{# What `look_back` makes of a table's times: dates that pose as times, and the span that it covers. #}

{# `… clocks` has one row, which says whether midnight stands for no time, and counts the events at a clock
   time that may be some other zone's midnight. #}
{% macro clocks_of_events(name, table) -%}
-- One pass through the events serves all the checks of their times.
"{{ name }}: tallies" as materialized (
    select
        time::date as day,
        if(is_midnight, -1, if(epoch_us(time) % 900000000 = 0, hour(time) * 60 + minute(time), null)) as minutes,
        has_time_of_day,
        has_zone,
        is_unreadable,
        {{ wardhouse.is_doubtful(table) }} as is_doubtful,
        count(*) as n_events
    from "{{ name }}: events"
    group by all
),

"{{ name }}: quarter hours" as materialized (
    select minutes, has_zone, sum(n_events) as n, weighted_avg(abs(month(day) - 7), n_events) as months_from_july
    from "{{ name }}: tallies"
    where has_time_of_day and day is not null
    group by all
),

"{{ name }}: clocks" as materialized (
    with spikes as (
        select *, greatest(minutes, 0) as clock, row_number() over (order by n desc, minutes asc) as place
        from "{{ name }}: quarter hours"
        where minutes is not null
    ),

    -- Where the clocks change, one local time is two of another zone's: one in summer and one in winter.
    seasons as (
        select top.n + other.n as n
        from spikes as top
        inner join spikes as other on top.place = 1 and other.place = 2 and abs(top.clock - other.clock) in (60, 1380)
        where other.n >= 10 and abs(top.months_from_july - other.months_from_july) > 1.5
    ),

    counts as (
        select
            (select sum(n) from "{{ name }}: quarter hours") as n_timed,
            coalesce(sum(n) filter (where minutes = -1), 0) as n_midnights,
            coalesce(max(n) filter (where minutes >= 0), 0) as n_at_next,
            coalesce((select n from seasons), any_value(n) filter (where place = 1 and has_zone and minutes >= 0)) as n_at_top,
            coalesce(max(n) filter (where place > 1 + (select count(*) from seasons)), 0) as n_at_other
        from spikes
    )

    select
        n_midnights > 3 * n_at_next and n_midnights >= least(greatest(20, 0.01 * n_timed), greatest(5, n_timed)) as has_dates,
        case
            when n_at_top >= greatest(50, 0.2 * n_timed, 5 * n_at_other) then n_at_top
            when n_midnights >= greatest(50, 0.2 * n_timed) and not has_dates then n_midnights
        end as n_in_doubt
    from counts
)
{%- endmacro %}


{% macro is_doubtful(table) -%}
    (is_unreadable{{ ' or is_text' if table.get('value') }})
{%- endmacro %}


{# A day alone means its end. #}
{% macro known_at(name) -%}
    if(has_time_of_day and not (is_midnight and (select has_dates from "{{ name }}: clocks")), time, time + interval '23:59:59.999999')
{%- endmacro %}


{# `… uncovered` has the rows for which over a tenth of a window falls in a hole: a stretch, before the table's
   first event or after its last or between two, in which many rows would have had some. #}
{% macro coverage_of_events(name, table) -%}
"{{ name }}: holes" as materialized (
    with days as (
        select day, sum(n_events) as n_events, sum(n_rows) as n_rows
        from (
            select epoch(day) // 86400 as day, n_events, 0 as n_rows from "{{ name }}: tallies"
            union all
            select epoch(moment.time::date) // 86400, 0, count(*) from "look_back: moments" group by 1
        )
        where day is not null
        group by day
    ),

    gaps as (
        select day as first_day, lead(day) over (order by day) as last_day
        from (select day from days where n_events > 0 union all values (-1e7), (1e7))
    ),

    -- A table that comes once a month has long gaps, and they are no holes.
    usual as (
        select greatest(7, 2 * quantile_disc(last_day - first_day, 0.9)) as margin
        from gaps
        where last_day - first_day < 1e6
    )

    select first_day + 1 as first_day, last_day
    from gaps
    cross join usual
    inner join days on day between first_day - 30 and last_day + 30
    where last_day - first_day > 2 * margin and last_day - first_day < 2e7 and {{ not table.get('complete') }}
    group by all
    having sum(n_rows) filter (where day > first_day + margin and day < last_day - margin)
        * least(1, sum(n_events) / greatest(1, sum(n_rows) filter (where day not between first_day + 1 and last_day - 1))) >= 15
),

"{{ name }}: uncovered" as materialized (
    select row_id, max(n_days) as n_days
    from (
        select row_id, days, sum(least(finish, last_day) - greatest(finish - days, first_day)) as n_days
        from (select row_id, epoch(moment.time) / 86400 as finish from "look_back: moments")
        cross join unnest({{ wardhouse.windows_of(table) }}::double[]) as windows (days)
        inner join "{{ name }}: holes" on finish > first_day and finish - days < last_day
        group by all
    )
    where n_days > 0.1 * days
    group by row_id
)
{%- endmacro %}
