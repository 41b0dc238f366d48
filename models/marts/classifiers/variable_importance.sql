{{ wardhouse.unpacked_mart(ref('fit_classifiers'), 'variable_importance') }}
