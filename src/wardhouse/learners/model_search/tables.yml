anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &term {name: term, data_type: varchar, description: "{{ doc('term') }}"}
  - &is_selected {name: is_selected, data_type: boolean, description: "{{ doc('is_selected') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}

models:
  - name: search_models
    description: One row per candidate of the model search.
    config: {meta: {stored: evaluation, grain: [model]}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: model_number, data_type: integer, description: "The number in its name."}
      - {name: label, data_type: varchar, description: "Ma.b.c: the model, its collinearity removals, and its eliminations."}
      - {name: numerics, data_type: varchar, description: "The searched numeric predictors that it starts with."}
      - {name: interaction_order, data_type: integer, description: "0 for no products, 1 for two-way products, 2 for three-way too."}
      - {name: n_candidate_terms, data_type: integer, description: "Its terms before any removal."}
      - {name: n_collinear, data_type: integer, description: "Terms removed as collinear, constant or a linear combination."}
      - {name: n_eliminated, data_type: integer, description: "Terms removed as insignificant."}
      - {name: n_terms, data_type: integer, description: "Terms left."}
      - {name: deviance, data_type: double, description: "Of the model that is left."}
      - {name: n_votes, data_type: integer, description: "Criteria on which it is lowest, of those that `criterion` counts."}
      - *is_selected
      - {name: global_before_statistic, data_type: double, description: "The likelihood ratio against the intercept alone, before any removal."}
      - {name: global_before_df, data_type: integer, description: "Its degrees of freedom."}
      - {name: global_before_p_value, data_type: double, description: "Its p-value."}
      - {name: global_after_statistic, data_type: double, description: "The same after all removals."}
      - {name: global_after_df, data_type: integer, description: "Its degrees of freedom."}
      - {name: global_after_p_value, data_type: double, description: "Its p-value, which selection has made too small."}
      - {name: removals_statistic, data_type: double, description: "The likelihood ratio for all eliminated terms together."}
      - {name: removals_df, data_type: integer, description: "Its degrees of freedom."}
      - {name: removals_p_value, data_type: double, description: "Its p-value. A small one says that too much was removed."}

  - name: search_steps
    description: The ledger. One row per term removed from a candidate.
    config: {meta: {stored: evaluation, grain: [model, step]}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: step, data_type: integer, description: "The removal's place, from 1."}
      - {name: phase, data_type: varchar, description: "collinearity or elimination."}
      - {name: label, data_type: varchar, description: "The model's label after it."}
      - {name: term, data_type: varchar, description: "The term removed."}
      - {name: rule, data_type: varchar, description: "case_a, case_b, case_c, constant, linear_combination, wald or penalised_likelihood_ratio."}
      - {name: statistic, data_type: double, description: "Its correlation with the rival or, in elimination, its chi-square on 1 degree of freedom."}
      - {name: p_value, data_type: double, description: "Of that chi-square."}
      - {name: frequency, data_type: integer, description: "The other terms that it was collinear with."}
      - {name: outcome_correlation, data_type: double, description: "Its correlation with the outcome."}
      - {name: rival_term, data_type: varchar, description: "The term most correlated with it or, in elimination, the next weakest."}
      - {name: n_terms_left, data_type: integer, description: "Terms after it."}

  - name: search_criteria
    description: One row per fitted candidate and selection criterion.
    config: {meta: {stored: evaluation, grain: [model, criterion]}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: criterion, data_type: varchar, description: "aic, fpe, gcv, hq, rice, schwarz, sgmasq or shibata; or ordinary_aic or ordinary_bic."}
      - {name: value, data_type: double, description: "Lower is better. Null where rice is undefined, which ranks last."}
      - {name: is_lowest, data_type: boolean, description: "Whether no candidate is lower."}

  - name: search_centres
    description: One row per searched numeric predictor. Inside a product, it enters less its centre.
    config: {meta: {stored: evaluation, grain: [variable]}}
    columns:
      - *study
      - *run_id
      - *variable
      - {name: centre, data_type: double, description: "Its training mean, or 0 with `centre` off."}

  - name: term_stability
    description: One row per candidate term, with how often the search chose it in cross-validation.
    config: {meta: {stored: evaluation, grain: [term]}}
    columns:
      - *study
      - *run_id
      - *term
      - {name: n_folds, data_type: integer, description: "Times the whole search was repeated."}
      - {name: n_chosen, data_type: integer, description: "Times its winner had this term."}
      - {name: share_chosen, data_type: double, description: "n_chosen over n_folds."}
      - {name: is_in_selected_model, data_type: boolean, description: "Whether the published model has it."}

  - name: goodness_of_fit
    description: One row per test of the selected model's fit.
    config: {meta: {stored: evaluation, grain: [test]}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: test, data_type: varchar, description: "le_cessie_van_houwelingen, hosmer_lemeshow, or the paper's deviance and pearson, whose p-values do not hold for ungrouped data."}
      - {name: statistic, data_type: double, description: "A z for the first, and a chi-square for the others."}
      - {name: df, data_type: integer, description: "The chi-square's degrees of freedom."}
      - {name: p_value, data_type: double, description: "A small one says that the model does not fit."}
      - {name: critical_value, data_type: double, description: "The chi-square at `alpha`."}
      - {name: is_verdict, data_type: boolean, description: "Whether this is the test to go by."}
      - {name: is_rejected, data_type: boolean, description: "Whether p_value is under `alpha`."}

  - name: residuals
    description: One row per training patient, for the selected model at its reported coefficients.
    config: {meta: {stored: evaluation, grain: [patient_id]}}
    columns:
      - *study
      - *run_id
      - *model
      - *patient_id
      - {name: outcome, data_type: integer, description: "1 for the event."}
      - {name: risk, data_type: double, description: "The fitted probability."}
      - {name: ordinary, data_type: double, description: "Outcome less risk."}
      - {name: pearson, data_type: double, description: "That over its standard deviation."}
      - {name: deviance, data_type: double, description: "The signed root of the patient's part in the deviance."}

  - name: residual_curves
    description: LOWESS of each residual on the fitted risk. One row per residual, span and point.
    config: {meta: {stored: evaluation, grain: [residual, span, point]}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: residual, data_type: varchar, description: "ordinary, pearson or deviance."}
      - {name: span, data_type: double, description: "The share of patients in each window."}
      - {name: point, data_type: integer, description: "The point's place on the curve."}
      - {name: risk, data_type: double, description: "The fitted probability."}
      - {name: smoothed, data_type: double, description: "The smoothed residual."}
