{# What `look_back` tells the studies that rest on it of each table of events: see runtime/events.py. #}

{% macro survey_events(name, table, rows, patient, at) %}
    {% if execute and flags.WHICH in ('build', 'run', 'retry') %}
        {% set readers = {} %}
        {% for node in graph.nodes.values() if node.resource_type == 'model' and node.package_name == model.package_name %}
            {% do readers.update({node.unique_id: node.raw_code} if name in node.raw_code else {}) %}
        {% endfor %}
        {% set request = {
            'model': model.unique_id, 'run_id': invocation_id, 'name': name, 'query': wardhouse.survey_of(table),
            'readers': readers, 'events_query': wardhouse.days_of_events(table, patient),
            'rows_query': wardhouse.hours_of_rows(rows, at),
        } %}
        {% do adapter.store_relation('wardhouse', none, [], '', 'events', tojson(request)) %}
    {% endif %}
{% endmacro %}


{# How many events have no time or cannot be read, and the days on which there were any. #}
{% macro survey_of(table) -%}
    select *
    from (
        select
            coalesce(sum(n), 0),
            coalesce(sum(n) filter (where last is null and not is_unreadable), 0),
            coalesce(sum(n) filter (where is_unreadable), 0),
            coalesce(list(last order by last) filter (where last is not null), [])
        from (
            select moment.is_unreadable, count(*) as n, max(moment.time) as last
            from (select {{ wardhouse.moment_of('raw_time') }} as moment from (select ({{ table.known_at }}) as raw_time from {{ table['from'] }}))
            group by moment.is_unreadable, moment.time::date
        )
    )
    cross join (
    {%- if table.get('value') %}
        select coalesce(sum(n_texts), 0), arg_max({{ wardhouse.code_in_words() }}, (n_texts, code))
        from (
            select code, sum(n) as n_events, coalesce(sum(n) filter (where reading.is_text), 0) as n_texts
            from (
                select raw_code::varchar as code, n, {{ wardhouse.reading_of('raw_value', table.get('missing', []), table.get('at_limit')) }} as reading
                from (
                    select ({{ table.code }}) as raw_code, ({{ table.value }}) as raw_value, count(*) as n
                    from {{ table['from'] }}
                    where not regexp_matches(typeof(({{ table.value }})), '^(DOUBLE|DECIMAL)|INT(EGER)?$')
                    group by all
                )
            )
            group by code
        )
    {%- else %}
        select 0, null
    {%- endif %}
    )
{%- endmacro %}


{# For the watch: the events after the variable `since` and up to `until`, counted by how many days they
   lie before `edge`, by code and by value. A repeat differs from another event only in some other column. #}
{% macro days_of_events(table, patient) -%}
    select
        days_back,
        {{ wardhouse.code_of('raw_code', table) }} as code,
        printf('%.3e', ({{ wardhouse.reading_of('raw_value', table.get('missing', []), table.get('at_limit')) }}).number)::double as number,
        sum(n)::bigint as n,
        sum(n_repeats)::bigint as n_repeats
    from (
        select
            floor(epoch(getvariable('edge') - time) / 86400)::integer as days_back,
            raw_code,
            raw_value,
            count(distinct contents) as n,
            n - count(distinct hash(wardhouse_text.digest(raw_id), time)) as n_repeats
        from (select *, ({{ wardhouse.moment_of('raw_time') }}).time as time from ({{ wardhouse.raw_events(table, patient) }}))
        where time > getvariable('since') and time <= getvariable('until')
        group by all
    )
    group by all
{%- endmacro %}


{# For the watch: the number of rows in each hour, and the latest of them. #}
{% macro hours_of_rows(rows, at) -%}
    select max(moment.time) as time, count(*) as n, bool_or(moment.has_zone) as has_zone
    from (select {{ wardhouse.moment_of('raw_time') }} as moment from (select ({{ at }}) as raw_time from {{ rows }}))
    where moment.time is not null
    group by date_trunc('hour', moment.time)
    order by time
{%- endmacro %}
