-- The tables that every analysis returns, still packed. `unpack` gives the rows of one.
{{ config(materialized='view') }}

{% for analysis in ['logit', 'model_search', 'time_to_event', 'classifiers'] %}
    select
        study,
        analysis,
        attempts,
        fitted_models,
        coefficients,
        performance,
        predictions,
        smooth_calibration,
        group_performance,
        model_checks,
        stored_models,
        imputed_values
    from {{ ref('fit_' ~ analysis) }}
    {{ 'union all' if not loop.last }}
{% endfor %}
