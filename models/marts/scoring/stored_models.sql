{{ wardhouse.unpacked_mart(ref('int_fits'), 'stored_models') }}
