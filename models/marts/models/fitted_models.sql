{{ wardhouse.unpacked_mart(ref('int_fits'), 'fitted_models') }}
