{{ wardhouse.unpacked_mart(ref('int_fits'), 'model_checks') }}
