-- One row per mart, with its contract. dbt skips this, and so publishing, if any mart's test fails.
{% for name in wardhouse.mart_names() %}
    -- depends_on: {{ ref(name) }}
{% endfor %}

select
    mart ->> 'relation' as relation,
    mart ->> 'contract' as contract
from
    unnest({{ wardhouse.sql_text(tojson(wardhouse.mart_nodes() if execute else [])) }}::json[])
        as marts (mart)
