{{ wardhouse.unpacked_mart(ref('fit_model_search'), 'search_steps') }}
