{{ wardhouse.unpacked_mart(ref('fit_model_search'), 'goodness_of_fit') }}
