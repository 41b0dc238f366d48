{{ wardhouse.unpacked_mart(ref('int_fits'), 'group_performance') }}
