# The gate that every study passes before anything is fitted. These are ordinary Great Expectations.
# `meta.table` says what each runs on: `variables` (a row per variable, from int_variable_measures),
# `study` (one row, from int_study_measures), `changes` (against earlier nights) or, by default,
# `patients` (a row per eligible patient).
# `meta.stops: training` marks a fault that cannot make tonight's list wrong. Otherwise that goes by the
# variable: the list stops for a predictor that its model uses, and for a fault of the whole extract.
# If several fail, the build's message is the first one's. docs/quality-gate.md shows how to add yours.
name: every_study
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: share_invalid_stays, max_value: 0.05}
    meta:
      name: few_stays_are_invalid
      table: study
      message: >-
        {n_invalid_stays} of the {n_rows} stays have `is_invalid` (the limit is 5%): a patient or date is absent,
        or they end before they start or start after death. If a date such as 1970-01-01 stands for none,
        list it under the stays' `extract.missing`. Otherwise mend them, or leave them out before `readmissions`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_undated_events, max_value: 0}
    severity: warning
    meta:
      name: events_are_dated
      table: study
      message: "Some events have no `known_at`, so they count in no window: {undated_events}."

  - type: expect_column_values_to_be_between
    kwargs: {column: n_after_event, max_value: 0}
    severity: warning
    meta:
      name: moments_precede_events
      table: study
      message: "{n_after_event} moments are at or after their own event, and are left out: {after_event_rows}."

  - type: expect_column_values_to_be_between
    kwargs: {column: n_overlapping, max_value: 0}
    severity: warning
    meta:
      name: stays_do_not_overlap
      table: study
      message: >-
        {n_overlapping} stays overlap an earlier one of that `patient`, so those hours count twice. They start in
        {overlapping_rows}. Merge them, or leave one out.

  - type: expect_column_values_to_be_between
    kwargs: {column: share_new_doubtful, max_value: 0.25}
    meta:
      name: new_rows_are_readable
      table: study
      message: "{doubt} {n_new_doubtful} of the {n_new} new patients have such a value (the limit is 25%)."

  - type: expect_column_values_to_be_between
    kwargs: {column: n_doubtful, max_value: 0}
    meta:
      name: rows_are_readable
      table: study
      stops: training
      message: "{doubt} Until then, no model can learn from {doubtful_rows}."

  - type: expect_column_values_to_be_between
    kwargs: {column: n_eligible, min_value: 1}
    meta:
      name: some_patients_are_eligible
      table: study
      message: None of the {n_rows} rows passes `where`. The `attrition` mart shows which condition removed them.

  - type: expect_column_values_to_be_between
    kwargs: {column: share_shrunk, max_value: 0.2}
    meta:
      name: extract_has_not_shrunk
      table: study
      message: >-
        The extract has {share_shrunk} fewer patients than at its largest in the last month (the limit is 20%).
        If it is cut short, deliver it again. If that is right, build once with
        --vars '{{accept_shrinkage: [{study}]}}'.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_empty_id, max_value: 0}
    meta:
      name: ids_are_present
      table: study
      stops: training
      message: The `id` or `patient` column is empty in {empty_id_rows}. Fill it in, or leave such rows out with `where`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_repeated_id, max_value: 0}
    meta:
      name: ids_are_unique
      table: study
      stops: training
      message: >-
        An id is repeated in {repeated_id_rows}{repeated_id_place}. Keep one row each with `where`, or, if a person may
        have several rows, name that column as `patient` and not as `id`.
        See the ids with: select * from rejected_values where study = '{study}'

  - type: expect_column_values_to_be_between
    kwargs: {column: n_unreadable, max_value: 0}
    meta:
      name: values_are_readable
      table: variables
      stops: training
      message: >-
        {variable} is not a finite number in {unreadable_rows}. List such codes under `missing`,
        set `decimal`, set `at_limit: true` for results like <0.01, or convert them with an
        `expression`; there, divide by nullif(x, 0).
        See the values with: select * from rejected_values where study = '{study}'

  - type: expect_column_values_to_be_between
    kwargs: {column: n_undeclared, max_value: 0}
    meta:
      name: levels_are_declared
      table: variables
      stops: training
      message: >-
        {variable} has a value that the study does not list in {undeclared_rows}. Add it to
        {code_keys}. See the values with: select * from rejected_values where study = '{study}'

  - type: expect_column_values_to_be_between
    kwargs: {column: n_conflicting_codes, max_value: 0}
    meta:
      name: codes_have_one_meaning
      table: variables
      message: "{variable} lists one code with two meanings: {conflicting_codes}. Keep one."

  - type: expect_column_values_to_be_between
    kwargs: {column: n_negative_time, max_value: 0}
    meta:
      name: times_are_not_negative
      table: study
      stops: training
      message: The time is negative in {negative_time_rows}. Correct the dates, or leave such rows out with `where`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_endless_time, max_value: 0}
    meta:
      name: times_fit_a_life
      table: study
      stops: training
      message: >-
        The time is over 125 years in {endless_time_rows}. Set the outcome's `time_unit`, or correct
        the dates, which may be placeholders.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_bad_entry, max_value: 0}
    meta:
      name: entries_precede_ends
      table: study
      stops: training
      message: >-
        `outcome.entry` is missing, negative, or at or after the end of follow-up for {n_bad_entry} patients:
        {bad_entry_rows}. Correct it, on the scale of `time`, or leave such rows out with `where`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_bad_weight, max_value: 0}
    meta:
      name: weights_are_usable
      table: study
      stops: training
      message: >-
        `sampling.weight` is missing, negative or not a finite number for {n_bad_weight} patients: {bad_weight_rows}.
        Correct it, or leave such rows out with `where`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_unplaced, max_value: 0}
    meta:
      name: design_is_whole
      table: study
      stops: training
      message: >-
        `sampling.strata` or `cluster` is empty for {n_unplaced} patients: {unplaced_rows}. Fill it in, or leave
        such rows out with `where`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_lone_strata, max_value: 0}
    meta:
      name: strata_have_two_clusters
      table: study
      stops: training
      message: >-
        {n_lone_strata} of the strata have only one cluster, so no error can be worked out. They start in
        {lone_strata_rows}. Merge each with a like stratum or, if the extract is part of a survey, give all of the
        survey and choose the part with `where`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_withdrawn, max_value: 0}
    meta:
      name: data_was_not_withdrawn
      table: study
      message: >-
        The extract has the same data as a run that was withdrawn. Mend it or, if it is right after
        all, build once with --vars '{{accept_change: [{study}]}}'.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_unended, max_value: 0}
    meta:
      name: file_is_whole
      table: study
      message: >-
        The extract's file no longer ends in a line break, so it may be cut inside its last field.
        Deliver it again or, if it is whole, build once with --vars '{{accept_change: [{study}]}}'.

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_feed, column_B: feed, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: feeds_are_as_usual
      table: changes
      message: >-
        {what}. The `feed_measures` mart has each day. Mend the feed or, if that is right, build once
        with --vars '{{accept_change: [{study}]}}'.

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_id_change, column_B: id_change, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: ids_are_kept
      table: changes
      message: &changed >-
        {what}. Mend the extract or, if that is right, build once with --vars '{{accept_change: [{study}]}}'.

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_outcome_change, column_B: outcome_change, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: outcomes_are_kept
      table: changes
      message: *changed

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_value_change, column_B: value_change, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: values_are_kept
      table: changes
      message: *changed

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_shift, column_B: shift, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: new_patients_are_alike
      table: changes
      message: *changed

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_early_events, column_B: early_events, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: outcomes_arrive_together
      table: changes
      message: >-
        {what}. Events seem to be recorded sooner than their absence, which would raise every risk. Say
        when an outcome is due with the outcome's `known_when`, as in discharged::date + 30 <= current_date.

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_missing, column_B: share_missing, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: few_values_are_missing
      table: variables
      stops: training
      message: >-
        {variable} is missing for {n_missing} of {n_patients} patients ({share_missing}; the limit
        is {max_missing}). Drop the predictor, say what a blank means with `if_missing`, or raise
        its `max_missing`, with `missing: impute` to keep those patients.

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: max_rows_lost, column_B: share_lost, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: few_patients_are_lost
      table: study
      stops: training
      message: >-
        Missing values remove {n_lost} of {n_candidates} eligible patients ({share_lost}; the limit
        is {max_rows_lost}); the `attrition` mart shows which. Set `missing: impute` if predictors
        are missing, `known_when` if outcomes are still to come, or raise `max_rows_lost`.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_events, min_value: 10}
    meta:
      name: enough_events
      table: study
      stops: training
      message: >-
        Only {n_events} of the {n_training} patients to fit have the event, and a model needs 10.
        Check the outcome's codes, or use more patients.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_non_events, min_value: 10}
    meta:
      name: enough_non_events
      table: study
      stops: training
      message: >-
        Only {n_non_events} of the {n_training} patients to fit are without the event, and a model
        needs 10. Check the outcome's codes, or use more patients.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_in_reference, min_value: 1}
    meta:
      name: reference_has_patients
      table: variables
      stops: training
      message: >-
        No patient to fit is in the `reference` level of {variable}. Correct its spelling, quoting a
        code, or choose another.

  - type: expect_column_values_to_be_between
    kwargs: {column: n_unmatched_codes, max_value: 0}
    severity: warning
    meta:
      name: listed_codes_occur
      table: variables
      message: >-
        {variable} has no eligible value that matches {unmatched_codes}. If that is a surprise, quote the
        code: YAML reads 010 as 8 and 250.10 as 250.1.
