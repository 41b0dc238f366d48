seeds:
  - name: hypertension
    description: >-
      High systolic blood pressure in adults. Data: NHANES 2017-2018, CDC National Center for Health
      Statistics (US public-use data). Survey weights are not used, so results describe the sample;
      docs/sampling.md has a weighted twin.
    config:
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
      meta:
        study:
          id: SEQN
          where: RIDAGEYR >= 18
          outcome: {expression: "nullif(BPXSY1, 0) >= 140", label: systolic pressure of 140 mmHg or more}
          predictors:
            age: {type: numeric, column: RIDAGEYR, unit: years, per: 10}
            sex: {type: categorical, column: RIAGENDR, levels: {"1": male, "2": female}, reference: male}
            ethnicity:
              type: categorical
              column: RIDRETH1
              levels: {"1": mexican american, "2": other hispanic, "3": white, "4": black, "5": other}
              reference: white
            bmi: {type: numeric, column: BMXBMI, missing: [0], label: body mass index, unit: kg/m²}
            weight: {type: numeric, column: BMXWT, missing: [0], unit: kg, per: 10}
            height: {type: numeric, column: BMXHT, missing: [0], unit: cm, per: 10}
          subgroups: [sex, ethnicity]
          analyses:
            logit:
              models:
                size_and_sex: height + weight + age + sex
                size: height + weight + age
                interaction: age * sex + ethnicity + bmi
