"""The step of a lasso: the least of a quadratic, where no weight may cross zero."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

# Curvature is added, so that a step is finite where the loss is flat, as with more terms than patients:
# a share of the way still to go, which keeps Newton's speed, and a share of the largest, for rounding.
DAMPING, LEAST_DAMPING = 1e-3, 1e-11


def signs_of(weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """A weight keeps its sign, and one that is 0 may only go downhill."""
    return np.copysign(1, np.where(weights == 0, -gradient, weights))


def slack(weights: np.ndarray, gradient: np.ndarray, penalty: np.ndarray | float) -> np.ndarray:
    """How far each weight is from the conditions of a solution. It is negative for a 0 that has room."""
    return np.where(
        weights == 0, np.abs(gradient) - penalty, np.abs(gradient + penalty * np.sign(weights))
    )


class Quadratic:
    """`slope @ step + step @ hessian @ step / 2`, from `weights`. One whose sign is 0 is free."""

    def __init__(
        self,
        hessian: np.ndarray,
        slope: np.ndarray,
        weights: np.ndarray,
        signs: np.ndarray,
        most_slack: float,
    ):
        damping = DAMPING * most_slack + LEAST_DAMPING * hessian.diagonal().max()
        self.root, failed = dpotrf(hessian + damping * np.eye(len(slope)), lower=1)
        if failed:
            raise np.linalg.LinAlgError("The curvature is not positive.")
        self.free_step = -dpotrs(self.root, slope, lower=1)[0]
        self.weights, self.signs = weights, signs

    def step(
        self, rows: np.ndarray | None = None, room: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Also with `rows @ step >= -room`. Returns it, and each row's multiplier.

        It is the point of a polytope that is nearest the free step, which is a problem of
        non-negative least squares (Lawson and Hanson, chapter 23).
        """
        if rows is None or room is None:
            rows, room = np.empty((0, len(self.signs))), np.empty(0)
        signed = np.flatnonzero(self.signs)
        crossing = -(self.signs * (self.weights + self.free_step))[signed]
        excess = np.concatenate([crossing, -room - rows @ self.free_step])
        if not (excess > 0).any():
            return self.free_step, np.zeros(len(room))
        from scipy.optimize import nnls  # a night that only serves does without this import

        inverse = dtrtri(self.root, lower=1)[0]
        normals = np.hstack([inverse[:, signed] * self.signs[signed], inverse @ rows.T])
        lengths = np.sqrt(np.einsum("ij,ij->j", normals, normals))
        farthest = (excess / lengths).max()
        system = np.vstack([normals, excess / farthest]) / lengths
        shares, distance = nnls(system, np.eye(1, len(system), len(system) - 1)[0])
        multipliers = shares * farthest / (distance**2 * lengths)
        step = self.free_step + normals @ multipliers @ inverse
        is_stopped = self.signs * (self.weights + step) < 0
        is_stopped[signed[multipliers[: len(signed)] > 0]] = True
        return np.where(is_stopped, -self.weights, step), multipliers[len(signed) :]
