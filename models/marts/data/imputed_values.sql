{{ wardhouse.unpacked_mart(ref('int_fits'), 'imputed_values', patients=ref('int_cohort')) }}
