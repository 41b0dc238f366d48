seeds:
  - name: rehospitalisation
    description: >-
      Time to first hospitalisation with heart failure, by exercise training. Data: a subset of the
      HF-ACTION trial (O'Connor et al., JAMA 2009), as slightly modified in the R package mets by
      Holst and Scheike, Apache-2.0.
    config:
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
      meta:
        study:
          id: id
          where: entry = 0 -- the patient's first row
          outcome:
            column: status
            event: ["1"]
            competing: ["2"]  # death
            time: time
            time_unit: years
            label: hospitalisation
          predictors:
            treatment:
              type: categorical
              column: trt
              levels: {"0": usual care, "1": exercise}
              reference: usual care
          analyses:
            time_to_event:
              models: [log_rate, piecewise_rate, linear_rate, cox]
              penalty: 0
              horizons: [30, 90, 365]
