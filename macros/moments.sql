{# Public: each row again at every step after `start` and before `end`, up to and including `as_of`.
   docs/early-warning.md gives the rules.

       wardhouse.moments(ref('stays'), id='stay', start='admitted', end='coalesce(onset, left_unit)', every_hours=4) #}
{% macro moments(stays, id, start, end, every_hours) %}
{%- set max_moments = 100000000 -%}
{%- if not (stays and id and start and end and every_hours is number and 0.01 <= every_hours < 1e6) -%}
    {{ exceptions.raise_compiler_error("wardhouse.moments needs stays, `id`, `start`, `end` and a number from 0.01 as "
        ~ "`every_hours`. Call it as moments(ref('stays'), id='stay', start='admitted', end='discharged', every_hours=4).") }}
{%- endif -%}
{%- set step = (every_hours * 3600000000) | round | int -%}
{%- set spans = wardhouse.spans_of_stays(stays, id, start, end) -%}
{%- if execute and flags.WHICH in ('build', 'run', 'retry') -%}
    {%- set request = {'model': model.name, 'query': wardhouse.faulty_stays(spans)} -%}
    {%- do adapter.store_relation('wardhouse', none, [], '', 'stays', tojson(request)) -%}
{%- endif %}

with "moments: stays" as materialized (
    select
        *,
        case when not ":is_faulty" then greatest(0, (
            epoch_us(least(":end" - interval 1 microsecond, {{ wardhouse.as_of() }})) - epoch_us(":start")
        ) // {{ step }}) end as ":n_moments"
    from ({{ spans }})
),

"moments: checks" as materialized (
    select case
        when sum(":n_moments") > {{ max_moments }} then error(format(
            'wardhouse: moments would make {:,} rows; the limit is {:,}. Raise `every_hours`, use fewer stays, or give an `end` to old stays that lack one.',
            sum(":n_moments")::bigint, {{ max_moments }}
        ))
        when {{ wardhouse.are_many('count_if(":is_faulty")', 'count(*)') }} then error(format(
            'wardhouse: in moments, {:,} of {:,} stays end before they start, or have no id, no start or a time that cannot be read. Mend them, or set their format as `dates` under `extract`.',
            count_if(":is_faulty")::bigint, count(*)
        ))
        else true
    end as is_sound
    from "moments: stays"
)

select
    * exclude (":row", ":id", ":start", ":end", ":is_faulty", ":n_moments", ":step"),
    ":start" + to_microseconds(":step" * {{ step }}) as moment,
    ":id" || ' ' || (":start" + to_microseconds(":step" * {{ step }}))::varchar as moment_id,
    ":step" * {{ wardhouse.sql_number(every_hours) }} as hours_since_start,
    coalesce(":end" > {{ wardhouse.as_of() }}, true) as is_stay_open
from (
    select *, unnest(range(1, 1 + if((select is_sound from "moments: checks"), ":n_moments", 0))) as ":step"
    from "moments: stays"
)
order by ":row", ":step"
{% endmacro %}


{% macro spans_of_stays(stays, id, start, end) -%}
    select
        * replace ({{ wardhouse.local_time('":start"') }} as ":start", {{ wardhouse.local_time('":end"') }} as ":end"),
        ":id" is null or ":start".time is null or ":end".is_unreadable
            -- A date as its end may be the day on which it started.
            or coalesce(":end".time < if(":end".has_time_of_day, ":start".time, ":start".time::date), false) as ":is_faulty"
    from (
        select * replace ({{ wardhouse.moment_of('":start"') }} as ":start", {{ wardhouse.moment_of('":end"') }} as ":end")
        from (
            select *, row_number() over () as ":row", {{ wardhouse.id_text(id) }} as ":id", ({{ start }}) as ":start", ({{ end }}) as ":end"
            from {{ stays }}
        )
    )
{%- endmacro %}


{# For the build's warning: each fault, with the number of stays that have it and the first of their rows. #}
{% macro faulty_stays(spans) -%}
    select fault, count(*), min(":row", 5)
    from (
        select ":row", case
            when ":is_faulty" and ":end" < ":start" then 'end before they start, and have no moments'
            when ":is_faulty" then 'have no id, no start or a time that cannot be read, and have no moments'
            when ":start" < max(coalesce(":end", 'infinity')) over (
                partition by ":id" order by ":start", ":row" rows between unbounded preceding and 1 preceding
            ) then 'overlap another with the same id'
        end as fault
        from ({{ spans }})
    )
    where fault is not null
    group by fault
    order by fault
{%- endmacro %}


{# The time of what `moment_of` gives, on the clock of `as_of`. #}
{% macro local_time(moment) -%}
    if({{ moment }}.has_zone, timezone({{ wardhouse.sql_text(var('time_zone', none) or 'UTC') }}, timezone('UTC', {{ moment }}.time)), {{ moment }}.time)
{%- endmacro %}
