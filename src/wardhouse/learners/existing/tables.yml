models:
  - name: population_differences
    description: >-
      How this study's patients differ from those that an imported model was fitted on. One row per imported model
      and number or level that it uses, and one for the outcome.
    config: {meta: {stored: evaluation, grain: [model, variable, level]}}
    columns:
      - {name: study, data_type: varchar, description: "{{ doc('study') }}"}
      - {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
      - {name: model, data_type: varchar, description: "{{ doc('model') }}"}
      - {name: variable, data_type: varchar, description: "The predictor, or `outcome`."}
      - {name: level, data_type: varchar, description: "{{ doc('level') }}"}
      - {name: original_mean, data_type: double, description: "Where it was fitted: the mean, or the level's share."}
      - {name: original_sd, data_type: double, description: "The standard deviation there."}
      - {name: mean, data_type: double, description: "The mean or share here."}
      - {name: sd, data_type: double, description: "The standard deviation here."}
      - {name: standardised_difference, data_type: double, description: "Here less there, in pooled standard deviations. Beyond 0.2 is worth a look."}
