"""Restricted cubic splines, as Harrell's `rcs` has them."""

import numpy as np

MIN_KNOTS, MAX_KNOTS = 3, 7
HEAP = 0.05  # the share of values at an end from which that end is set apart


def bends(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The non-linear columns, two fewer than the knots. They are in the units of `x`."""
    span, gap, inner = knots[-1] - knots[0], knots[-1] - knots[-2], knots[:-2]
    beyond = np.maximum((x - knots[:, None]) / span, 0).T
    cubes = span * beyond * beyond * beyond
    return (
        cubes[:, :-2]
        - cubes[:, [-2]] * (knots[-1] - inner) / gap
        + cubes[:, [-1]] * (knots[-2] - inner) / gap
    )


def knots_of(x: np.ndarray, n_knots: int) -> np.ndarray:
    """At Harrell's quantiles. Ties may leave fewer, and under three make no spline.

    Where many values lie at an end, as at 0, a knot goes next to it and the rest among the others.
    """
    values, counts = np.unique(x, return_counts=True)
    if len(values) - 2 <= n_knots:
        return values[1:-1]
    outer = 0.1 if n_knots == 3 else 0.05 if n_knots < 7 else 0.025
    is_heaped = counts >= HEAP * len(x)
    first = values[1:2] if is_heaped[0] and not is_heaped[1:-1].any() else values[:0]
    last = values[-2:-1] if is_heaped[-1] and not is_heaped[1:-1].any() else values[:0]
    rest = np.sort(x[(x > first.max(initial=-np.inf)) & (x < last.min(initial=np.inf))])
    n_left = n_knots - len(first) - len(last)
    knots = np.quantile(rest, np.linspace(0.5 if n_left <= 2 else outer, 1 - outer, n_left))
    if len(np.unique(knots)) < min(n_left, MIN_KNOTS):
        knots = np.quantile(rest, np.linspace(outer, 1 - outer, 2 * n_left))
    if n_left > 1 and 5 <= len(rest) < 100:  # the fifth from each end
        knots[0], knots[-1] = (
            knots[0] if len(first) else rest[4],
            knots[-1] if len(last) else rest[-5],
        )
    return np.unique(np.concatenate([first, knots, last]))


def knots_for(x: np.ndarray, n_events: float) -> np.ndarray:
    """For a check or a drawing: four, or three when events are few. Ties may leave fewer."""
    shares = [0.05, 0.35, 0.65, 0.95] if n_events >= 100 else [0.1, 0.5, 0.9]
    return np.unique(np.quantile(x, shares))
