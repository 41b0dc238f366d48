import numpy as np
import pandas as pd
import pytest

from wardhouse.report.curves import _coarse_roc
from wardhouse.report.disclosure import bins, to_hide


@pytest.mark.parametrize(
    ("counts", "hidden"),
    [
        ([11, 50, 0], set()),
        ([10, 90, 50, 0], {0, 2}),  # the total would give a lone hidden count away
        ([1, 1, 90, 50], {0, 1, 3}),  # and two that add up to 2 are both 1
        ([6, 7, 90], {0, 1}),
    ],
)
def test_small_counts_are_hidden_with_enough_others(counts, hidden):
    assert to_hide(counts, 11) == hidden


def test_bins_hold_enough_of_every_kind_and_the_rest_joins_the_last():
    assert bins(11, [20, 5, 6, 11, 3], [11, 20, 0, 11, 50]).tolist() == [0, 1, 1, 2, 2]


def test_no_step_of_a_roc_curve_is_a_few_patients():
    random = np.random.default_rng(0)
    y = random.random(1000) < np.linspace(0.7, 0.02, 1000)
    points = pd.DataFrame(
        {"sensitivity": y.cumsum() / y.sum(), "specificity": 1 - (~y).cumsum() / (~y).sum()}
    )
    x, height = _coarse_roc(points, y.sum(), (~y).sum(), 11)
    steps = np.concatenate([np.diff(x) * (~y).sum(), np.diff(height) * y.sum()]).round()
    assert len(x) > 10 and not ((steps > 0) & (steps < 11)).any()
