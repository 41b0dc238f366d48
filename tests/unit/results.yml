unit_tests:
  - name: fisher_takes_over_below_an_expected_count_of_five
    model: int_baseline_levels
    given:
      - input: ref('int_summaries')
        format: sql
        rows: |
          select 's' as study, 'predictor' as role, true as is_labelled, * from (values
            (1, 'a', 1, 5), (1, 'a', 0, 5), (1, 'b', 1, 5), (1, 'b', 0, 5), (1, null, 1, 7),
            (2, 'a', 1, 4), (2, 'a', 0, 4), (2, 'b', 1, 4), (2, 'b', 0, 4)
          ) as counts (position, level, outcome, n_patients)
    expect:
      rows:
        - {position: 1, share: 0.5, test: chi_square}
        - {position: 1, share: 0.5, test: chi_square}
        - {position: 1, share: 0.5, test: chi_square}
        - {position: 1, share: 0.5, test: chi_square}
        - {position: 2, share: 0.5, test: fisher_exact}
        - {position: 2, share: 0.5, test: fisher_exact}
        - {position: 2, share: 0.5, test: fisher_exact}
        - {position: 2, share: 0.5, test: fisher_exact}

  - name: quartiles_are_interpolated
    model: int_baseline_numbers
    given:
      - input: ref('int_summaries')
        rows:
          - {study: s, position: 2, role: predictor, is_labelled: true, outcome: 1, n_patients: 4, mean: 4, squares: 54, low: 1, high: 10}
      - input: ref('int_cohort')
        format: sql
        rows: select 's' as study, range as source_row, 1 as outcome, true as is_labelled from range(4)
      - input: ref('int_values')
        format: sql
        rows: select 's' as study, 2 as position, unnest(range(4)) as source_row, unnest([10, 1, 4, 1])::double as number
    expect:
      rows: [{lower_quartile: 1, median: 2.5, upper_quartile: 5.5, test: null}]

  - name: a_risk_at_the_threshold_is_positive
    model: confusion_counts
    given:
      - input: ref('fitted_models')
        rows: [{study: s, analysis: a, model: m, threshold: 0.5}]
      - input: ref('int_predictions')
        format: sql
        rows: |
          select 's' as study, 'a' as analysis, 'm' as model, 'holdout' as validation, true as is_headline,
            null::integer as horizon_days, *
          from (values (0.5, 1), (0.4999, 1), (0.5, 0), (0.9, 0), (0.1, 0)) as patients (risk, observed)
    expect:
      rows: [{n_true_positive: 1, n_false_negative: 1, n_false_positive: 2, n_true_negative: 1}]
