seeds:
  - name: varices
    description: >-
      Varices in patients with hepatitis: a cohort too small for the search that is run on it. The source
      lists codes 1 and 2 as "no, yes", but its death rates show that 1 means present for varices and
      ascites, so the other signs keep their codes.
      Data: Gong, Hepatitis, UCI Machine Learning Repository, doi:10.24432/C5Q59J, CC BY 4.0.
    config:
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
      meta:
        study:
          outcome: {column: varices, event: ["1"], label: varices}
          predictors:
            age: {type: numeric, unit: years, per: 10}
            bilirubin: {type: numeric, unit: mg/dL}
            albumin: {type: numeric, unit: g/dL}
            sex: {type: categorical, levels: {"1": male, "2": female}}
            steroid: categorical
            antivirals: categorical
            fatigue: categorical
            malaise: categorical
            anorexia: categorical
            liver_big: categorical
            liver_firm: categorical
            spleen_palpable: categorical
            spiders: categorical
            ascites: {type: categorical, levels: {"1": present, "2": absent}}
            histology: categorical
          analyses:
            logit: {}
            model_search: {centre: false}  # raw products, as in the paper
