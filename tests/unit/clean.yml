unit_tests:
  - name: spellings_merge_and_a_stray_outcome_is_no_non_event
    model: int_codes
    given:
      - input: ref('int_variables')
        rows:
          - {study: s, position: 1, role: outcome, codes: "[{code: pos, level: event, listed_as: x}]"}
          - {study: s, position: 2, role: predictor, codes: "[]"}
          - {study: s, position: 3, role: predictor, codes: "[]"}
          - {study: s, position: 4, role: predictor, codes: "[]"}
      - input: ref('int_texts')
        format: sql
        rows: |
          select 's' as study, *, count(*) as n_training, count(*) as n_labelled, count(*) as n_due from (values
            (1, 'POS'), (1, 'neg'), (1, 'neg'), (1, 'unknown'), (1, 'N/A'),
            (2, 'Male'), (2, 'Male'), (2, 'MALE'), (2, '1'), (2, '1.0'), (2, '250.1'), (2, '250.10'),
            (2, '010'), (2, '10'), (2, 'None'), (3, '1,000'), (3, '2.00'),
            (4, 'Yes'), (4, 'Yes'), (4, 'y'), (4, 'N'), (4, 'false'), (4, 'unknown'), (2, 'male.')
          ) as cells (position, text)
          group by study, position, text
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
        - {text: unknown, level: unknown, issue: null}
        - {text: male., level: Male, issue: null}
