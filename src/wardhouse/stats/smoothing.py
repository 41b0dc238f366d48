"""A quantity that may change over time, from a rough estimate of it at each of a few times."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

# How far it may move over the whole time: steadily, and by a random walk.
DRIFTS, WANDERS = (0, 0.25, 0.5, 1, 2, 4), (0, 0.125, 0.25, 0.5, 1, 2)
LEVEL = 10  # the standard deviation of its level, of which nothing is assumed


class Smoothed(NamedTuple):
    values: np.ndarray  # the posterior mean, given that it changes
    evidence: float  # the log of the Bayes factor for a change, against none


def smoothed(times: np.ndarray, estimates: np.ndarray, information: np.ndarray) -> Smoothed:
    """`information` is the inverse of the estimates' covariance. It may say nothing of their level."""
    place, pull = (times - times[0]) / (times[-1] - times[0]), information @ estimates
    line, walk = np.outer(place - 0.5, place - 0.5), np.minimum.outer(place, place)
    means, fits = [], []
    for drift, wander in product(DRIFTS, WANDERS):
        prior = LEVEL**2 + drift**2 * line + wander**2 * walk
        system = np.eye(len(times)) + information @ prior
        means.append(prior @ np.linalg.solve(system, pull))
        fits.append((pull @ means[-1] - np.linalg.slogdet(system)[1]) / 2)
    constant, *changing = fits
    evidence = logsumexp(changing) - np.log(len(changing)) - constant
    return Smoothed(softmax(changing) @ np.array(means[1:]), float(evidence))
