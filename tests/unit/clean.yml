unit_tests:
  - name: range_is_inclusive_and_a_cut_opens_a_band
    model: int_values
    given:
      - input: ref('int_variables')
        rows:
          - {study: s, position: 1, low: 18, high: 110, missing_numbers: "[99]"}
          - {study: s, position: 2, cuts: "[100, 126]", bands: "[normal, raised, high]", blank_number: 100}
      - input: ref('int_codes')
        rows: [{study: s, position: 2, text: NA, is_blank: true}]
      - input: ref('int_cells')
        rows:
          - {study: s, source_row: 1, position: 1, number: 17.99}
          - {study: s, source_row: 2, position: 1, number: 18}
          - {study: s, source_row: 3, position: 1, number: 110}
          - {study: s, source_row: 4, position: 1, number: 110.01}
          - {study: s, source_row: 5, position: 1, number: 99}
          - {study: s, source_row: 6, position: 2, number: 99.99}
          - {study: s, source_row: 7, position: 2, number: 100}
          - {study: s, source_row: 8, position: 2, number: 126}
          - {study: s, source_row: 9, position: 2, text: NA}
          - {study: s, source_row: 10, position: 2, number: "8.988e307"}
    expect:
      rows:
        - {source_row: 1, number: null, level: null, issue: out_of_range}
        - {source_row: 2, number: 18, level: null, issue: null}
        - {source_row: 3, number: 110, level: null, issue: null}
        - {source_row: 4, number: null, level: null, issue: out_of_range}
        - {source_row: 5, number: null, level: null, issue: missing_code}
        - {source_row: 6, number: null, level: normal, issue: null}
        - {source_row: 7, number: null, level: raised, issue: null}
        - {source_row: 8, number: null, level: high, issue: null}
        - {source_row: 9, number: null, level: raised, issue: null}
        - {source_row: 10, number: null, level: null, issue: out_of_range}

  - name: spellings_merge_and_a_stray_outcome_is_no_non_event
    model: int_codes
    given:
      - input: ref('int_variables')
        rows:
          - {study: s, position: 1, role: outcome, codes: "[{code: pos, level: event, listed_as: x}]"}
          - {study: s, position: 2, role: predictor, codes: "[]"}
          - {study: s, position: 3, role: predictor, codes: "[]"}
          - {study: s, position: 4, role: predictor, codes: "[]"}
      - input: ref('int_cells')
        format: sql
        rows: |
          select 's' as study, true as may_be_fitted, false as is_later, * from (values
            (1, 'POS'), (1, 'neg'), (1, 'neg'), (1, 'unknown'), (1, 'N/A'),
            (2, 'Male'), (2, 'Male'), (2, 'MALE'), (2, '1'), (2, '1.0'), (2, '250.1'), (2, '250.10'),
            (2, '010'), (2, '10'), (2, 'None'), (3, '1,000'), (3, '2.00'),
            (4, 'Yes'), (4, 'Yes'), (4, 'y'), (4, 'N'), (4, 'false')
          ) as cells (position, text)
    expect:
      rows:
        - {text: POS, level: event, issue: null}
        - {text: neg, level: no_event, issue: null}
        - {text: unknown, level: null, issue: undeclared}
        - {text: N/A, level: null, issue: blank}
        - {text: Male, level: Male, issue: null}
        - {text: MALE, level: Male, issue: null}
        - {text: "1", level: "1", issue: null}
        - {text: "1.0", level: "1", issue: null}
        - {text: "250.1", level: "250.1", issue: null}
        - {text: "250.10", level: "250.10", issue: null}
        - {text: "010", level: "010", issue: null}
        - {text: "10", level: "10", issue: null}
        - {text: None, level: None, issue: null}
        - {text: "1,000", level: "1,000", issue: null}
        - {text: "2.00", level: "2", issue: null}
        - {text: "Yes", level: "Yes", issue: null}
        - {text: "y", level: "Yes", issue: null}
        - {text: "N", level: "N", issue: null}
        - {text: "false", level: "N", issue: null}

  - name: a_row_counts_under_its_first_rule
    model: int_cohort
    given:
      - input: ref('int_settings')
        rows: [{study: s, has_time: true, is_imputed: false}]
      - input: ref('int_variables')
        rows:
          - {study: s, position: 1, role: outcome}
          - {study: s, position: 2, role: predictor}
          - {study: s, position: 3, role: time}
      - input: ref('int_rows')
        format: sql
        rows: |
          select 's' as study, 'id' as patient_id, null as person, false as is_later,
            false as is_added_to_score, false as is_competing, [] as numbers, [] as texts, *
          from (values
            (1, 1, false, true), (2, 1, true, true), (3, null, false, false), (4, null, false, true),
            (5, null, false, true), (6, null, false, true), (7, null, false, true)
          ) as extract_rows (source_row, failed_condition, is_condition_unknown, is_known)
      - input: ref('int_values')
        rows:
          - {study: s, source_row: 3, position: 1, level: event}
          - {study: s, source_row: 4, position: 1, issue: blank}
          - {study: s, source_row: 4, position: 2, issue: blank}
          - {study: s, source_row: 5, position: 1, level: event}
          - {study: s, source_row: 5, position: 2, issue: blank}
          - {study: s, source_row: 5, position: 3, number: 4}
          - {study: s, source_row: 6, position: 1, level: event}
          - {study: s, source_row: 6, position: 3, number: 0}
          - {study: s, source_row: 7, position: 1, level: no_event}
          - {study: s, source_row: 7, position: 3, number: 0}
    expect:
      rows:
        - {source_row: 1, rule: 2, outcome: null, days: null, is_training: false, is_scored: false}
        - {source_row: 2, rule: 3, outcome: null, days: null, is_training: false, is_scored: false}
        - {source_row: 3, rule: 1000, outcome: null, days: null, is_training: false, is_scored: true}
        - {source_row: 4, rule: 1001, outcome: null, days: null, is_training: false, is_scored: true}
        - {source_row: 5, rule: 1004, outcome: 1, days: 4, is_training: false, is_scored: false}
        - {source_row: 6, rule: null, outcome: 1, days: 0.5, is_training: true, is_scored: false}
        - {source_row: 7, rule: null, outcome: 0, days: 0, is_training: true, is_scored: false}
