seeds:
  - name: angiography
    description: >-
      Coronary disease at angiography, in four hospitals. Data: Janosi, Steinbrunn, Pfisterer and
      Detrano, Heart Disease, UCI Machine Learning Repository, doi:10.24432/C52P4X, CC BY 4.0.
    config:
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
      meta:
        study:
          id: id
          outcome: {expression: num > 0, label: coronary disease}
          # `ca` is read from the angiogram itself, so it is no predictor.
          predictors:
            age: {type: numeric, unit: years, per: 10}
            trestbps: {type: numeric, missing: [0], label: resting blood pressure, unit: mmHg, per: 10}
            thalch: {type: numeric, label: highest heart rate, unit: beats/min, per: 10}
            oldpeak: {type: numeric, label: ST depression on exercise, unit: mm}
            sex: categorical
            cp: {type: categorical, label: chest pain}
            fbs: {type: categorical, label: fasting glucose over 120 mg/dL}
            restecg: {type: categorical, label: resting ECG}
            exang: {type: categorical, label: angina on exercise}
          site: dataset
          subgroups: [sex]
          analyses:
            prediction: {}
            model_search: {}
            classifiers: {select: false}
            existing:
              # A tally of four signs, made up for this example. It is no published score.
              four_signs:
                score: (age >= 55)::int + (sex = 'Male')::int + (exang = 'true')::int + (oldpeak >= 1)::int
