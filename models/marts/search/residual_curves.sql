{{ wardhouse.unpacked_mart(ref('fit_model_search'), 'residual_curves') }}
