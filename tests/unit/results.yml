unit_tests:
  - name: fisher_takes_over_below_an_expected_count_of_five
    model: int_baseline_levels
    given:
      - input: ref('int_summaries')
        format: sql
        rows: |
          select 's' as study, 'predictor' as role, 'train' as part, * from (values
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
