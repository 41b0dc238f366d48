{{ wardhouse.unpacked_mart(ref('fit_model_search'), 'term_stability') }}
