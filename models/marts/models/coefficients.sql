{{ wardhouse.unpacked_mart(ref('int_fits'), 'coefficients') }}
