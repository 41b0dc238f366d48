seeds:
  - name: varices
    description: >-
      Varices in patients with hepatitis: a cohort too small for the search that is run on it.
      Data: Gong, Hepatitis, UCI Machine Learning Repository, doi:10.24432/C5Q59J, CC BY 4.0.
    config:
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
      meta:
        study:
          # The source lists its codes as "no, yes", but death rates show that 1 means present for
          # varices and ascites. The other codes are therefore kept as codes.
          outcome: {column: varices, event: ["1"], label: varices}
          predictors:
            age: {type: numeric, unit: years, per: 10}
            bilirubin: {type: numeric, unit: mg/dL}
            albumin: {type: numeric, unit: g/dL}
            sex: categorical
            steroid: categorical
            antivirals: categorical
            fatigue: categorical
            malaise: categorical
            anorexia: categorical
            liver_big: categorical
            liver_firm: categorical
            spleen_palpable: categorical
            spiders: categorical
            ascites: categorical
            histology: categorical
          analyses:
            logit: {}
            model_search: {centre: false}  # raw products, as in the paper
