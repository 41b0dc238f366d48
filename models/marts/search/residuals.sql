{{ wardhouse.unpacked_mart(ref('fit_model_search'), 'residuals', patients=ref('int_cohort')) }}
