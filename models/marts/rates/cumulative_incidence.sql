{{ wardhouse.unpacked_mart(ref('fit_time_to_event'), 'cumulative_incidence') }}
