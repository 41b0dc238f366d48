{{ wardhouse.unpacked_mart(ref('fit_classifiers'), 'model_comparisons') }}
