"""The rehospitalisation paper's own solver, as its text describes it. Tests use it too."""

import numpy as np


def objective(x, days, point, penalty):
    """For patients who all had the event. `point` is the baseline and then the weights."""
    rate = point[0] + x @ point[1:]
    if rate.min() <= 0:
        return -np.inf
    return np.log(rate).sum() - rate @ days - penalty * np.abs(point[1:]).sum()


def climb(x, days, penalty, random):
    """Up the gradient from a random start, until a step gains next to nothing."""
    point = np.append(1, random.uniform(-1, 1, x.shape[1]) / x.shape[1]) / days.mean()
    value, length = objective(x, days, point, penalty), 1e-9
    for _ in range(20_000):
        pull = 1 / (point[0] + x @ point[1:]) - days
        gradient = np.append(pull.sum(), pull @ x - penalty * np.sign(point[1:]))
        length *= 2
        while (reached := objective(x, days, point + length * gradient, penalty)) < value:
            length /= 2
        point, gain, value = point + length * gradient, reached - value, reached
        if gain < 1e-6:
            break
    return value


def best_of(n_climbs, x, days, penalty):
    random = np.random.default_rng(0)
    return max(climb(x, days, penalty, random) for _ in range(n_climbs))
