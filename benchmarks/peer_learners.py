"""The strongest learners for tables, each with its own defaults, on one core."""

import warnings

from catboost import CatBoostClassifier
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer


def spline_ridge(numbers, texts):
    splines = make_pipeline(SimpleImputer(), SplineTransformer(knots="quantile"))
    columns = make_column_transformer(
        (splines, numbers),
        (MissingIndicator(error_on_new=False), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
    )
    settings = {"scoring": "neg_log_loss", "use_legacy_attributes": False, "max_iter": 500}
    return make_pipeline(columns, LogisticRegressionCV(l1_ratios=[0], **settings))


PEERS = {
    "ebm": lambda numbers, texts: ExplainableBoostingClassifier(n_jobs=1),
    "catboost": lambda numbers, texts: CatBoostClassifier(
        cat_features=texts, thread_count=1, verbose=False, allow_writing_files=False
    ),
    "spline ridge": spline_ridge,
}


def risks(peer, frame, y, is_test):
    """For the test rows, from a fit to the others."""
    numbers = list(frame.select_dtypes("number"))
    texts = [name for name in frame if name not in numbers]
    frame = frame.assign(**{name: frame[name].fillna("missing").astype(object) for name in texts})
    with warnings.catch_warnings(action="ignore"):
        model = PEERS[peer](numbers, texts).fit(frame[~is_test], y[~is_test])
        return model.predict_proba(frame[is_test])[:, 1]
