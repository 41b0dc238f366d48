{{ wardhouse.unpacked_mart(ref('fit_classifiers'), 'selected_variables') }}
