with counts as (
    select
        *,
        n_true_positive + n_false_negative as n_events,
        n_events + n_false_positive + n_true_negative as n_patients
    from {{ ref('confusion_counts') }}
),

fractions as (
    select
        *,
        unnest([
            ('sensitivity', n_true_positive, n_events),
            ('specificity', n_true_negative, n_patients - n_events),
            ('ppv', n_true_positive, n_true_positive + n_false_positive),
            ('npv', n_true_negative, n_true_negative + n_false_negative),
            ('accuracy', n_true_positive + n_true_negative, n_patients)
        ]::struct(metric varchar, hits bigint, total bigint)[], recursive := true)
    from counts
),

metrics as (
    select * from {{ wardhouse.written_by(ref('fit'), 'performance') }}
    union all by name
    select
        study,
        analysis,
        model,
        validation,
        is_headline,
        metric,
        n_patients,
        n_events,
        hits / nullif(total, 0) as estimate,
        {{ wardhouse.wilson('hits', 'total', -1) }} as ci_lower,
        {{ wardhouse.wilson('hits', 'total', 1) }} as ci_upper,
        if(total = 0, 'No patient is in its denominator.', null) as note
    from fractions
)

select
    study,
    {{ wardhouse.run_id() }},
    analysis,
    model,
    validation,
    metric,
    horizon_days,
    estimate,
    ci_lower,
    ci_upper,
    is_headline,
    n_patients,
    n_events,
    note
from metrics
order by study, analysis, model, validation, metric, horizon_days
