unit_tests:
  - name: a_dummy_goes_only_under_one_percent_and_under_fifty
    model: int_levels
    given:
      - input: ref('int_settings')
        rows: [{study: s, min_frequency: 0.01}]
      - input: ref('int_variables')
        format: sql
        rows: |
          select 's' as study, 'predictor' as role, 'categorical' as type, 'v' as variable, position,
            []::varchar[] as bands, null::varchar as blank_level, []::varchar[] as reference_codes,
            if(position = 1, [{'code': 'z', 'level': 'never'}], []) as codes
          from range(1, 5) as positions (position)
      - input: ref('int_summaries')
        format: sql
        rows: |
          select 's' as study, 'predictor' as role, true as is_training, 0 as outcome, * from (values
            (1, 'common', 981), (1, 'one percent', 10), (1, 'just under', 9),
            (2, 'most', 9901), (2, 'fifty', 50), (2, 'forty-nine', 49),
            (3, 'Yes', 900), (3, 'No', 100),
            (4, 'only', 1000)
          ) as counts (position, level, n_patients)
    expect:
      rows:
        - {level: common, is_reference: true, drop_reason: null}
        - {level: one percent, is_reference: false, drop_reason: null}
        - {level: just under, is_reference: false, drop_reason: too few patients}
        - {level: never, is_reference: false, drop_reason: no patients}
        - {level: most, is_reference: true, drop_reason: null}
        - {level: fifty, is_reference: false, drop_reason: null}
        - {level: forty-nine, is_reference: false, drop_reason: too few patients}
        - {level: "Yes", is_reference: false, drop_reason: null}
        - {level: "No", is_reference: true, drop_reason: null}
        - {level: only, is_reference: true, drop_reason: constant}

  - name: a_search_gets_products_of_numbers_but_never_of_two_dummies
    model: int_terms
    given:
      - input: ref('int_passed_studies')
        rows: [{study: s}]
      - input: ref('int_settings')
        rows: [{study: s, is_centred: true}]
      - input: ref('int_variables')
        rows:
          - {study: s, position: 2, variable: a, role: predictor, type: numeric, is_searched: true}
          - {study: s, position: 3, variable: b, role: predictor, type: numeric, is_searched: true}
          - {study: s, position: 4, variable: flat, role: predictor, type: numeric, is_searched: true}
      - input: ref('int_summaries')
        rows:
          - {study: s, position: 2, is_training: true, n_patients: 9, mean: 5, low: 0, high: 9}
          - {study: s, position: 3, is_training: true, n_patients: 9, mean: 5, low: 0, high: 9}
          - {study: s, position: 4, is_training: true, n_patients: 9, mean: 5, low: 5, high: 5}
      - input: ref('int_levels')
        rows:
          - {study: s, position: 5, variable: c, level: base, is_reference: true, level_order: 1}
          - {study: s, position: 5, variable: c, level: x, is_reference: false, level_order: 2}
          - {study: s, position: 5, variable: c, level: rare, is_reference: false, level_order: 3, drop_reason: too few patients}
    expect:
      rows:
        - {term: a, reason: null}
        - {term: b, reason: null}
        - {term: flat, reason: constant}
        - {term: "c[x]", reason: null}
        - {term: "c[rare]", reason: too few patients}
        - {term: "a:b", reason: null}
        - {term: "a:c[x]", reason: null}
        - {term: "b:c[x]", reason: null}

  - name: dummies_and_centred_products_keep_row_order_and_gaps
    model: int_design
    given:
      - input: ref('int_passed_studies')
        rows: [{study: s}]
      - input: ref('int_cohort')
        rows:
          - {study: s, source_row: 1022, is_training: true, outcome: 1}
          - {study: s, source_row: 1023, is_training: true, outcome: 0}
          - {study: s, source_row: 1024, is_training: true, outcome: 1}
          - {study: s, source_row: 1025, is_training: false, outcome: 1}
      - input: ref('int_terms')
        rows:
          - {study: s, term: "c[x]", is_kept: true, factors: "[{position: 3, level: x, centre: 0}]"}
          - study: s
            term: "a:c[x]"
            is_kept: true
            factors: "[{position: 2, level: NULL, centre: 10}, {position: 3, level: x, centre: 0}]"
      - input: ref('int_values')
        rows:
          - {study: s, source_row: 1023, position: 2, number: 20}
          - {study: s, source_row: 1022, position: 2, number: 13}
          - {study: s, source_row: 1024, position: 2, number: 5}
          - {study: s, source_row: 1022, position: 3, level: x}
          - {study: s, source_row: 1023, position: 3, level: base}
          - {study: s, source_row: 1024, position: 3, issue: blank}
          - {study: s, source_row: 1025, position: 3, level: x}
    expect:
      rows:
        - {term: "c[x]", block: 0, entries: "[1, 0]"}
        - {term: "c[x]", block: 1, entries: "[NULL]"}
        - {term: "a:c[x]", block: 0, entries: "[3, 0]"}
        - {term: "a:c[x]", block: 1, entries: "[NULL]"}
        - {term: outcome, block: 0, entries: "[1, 0]"}
        - {term: outcome, block: 1, entries: "[1]"}

  - name: correlations_skip_constants_and_gaps
    model: int_correlations
    given:
      - input: ref('int_terms')
        rows:
          - {study: s, term: a, term_order: 1}
          - {study: s, term: b, term_order: 2}
          - {study: s, term: flat, term_order: 3}
      - input: ref('int_design')
        rows:
          - {study: s, term: a, block: 0, entries: "[0, 0, 4]"}
          - {study: s, term: a, block: 1, entries: "[4, 12]"}
          - {study: s, term: b, block: 0, entries: "[5, 5, 1]"}
          - {study: s, term: b, block: 1, entries: "[1, NULL]"}
          - {study: s, term: flat, block: 0, entries: "[7, 7, 7]"}
          - {study: s, term: flat, block: 1, entries: "[7, 7]"}
    expect:
      rows: [{term_a: a, term_b: b, correlation: -1, n_patients: 4}]
