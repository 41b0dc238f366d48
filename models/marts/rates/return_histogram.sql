{{ wardhouse.unpacked_mart(ref('fit_time_to_event'), 'return_histogram') }}
