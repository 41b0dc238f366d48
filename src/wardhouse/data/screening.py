"""A small, dense design of any patients, for the rough models that checks and metrics rest on."""

import numpy as np
from scipy.sparse import csr_array

from wardhouse.data.dataset import Dataset

MAX_TERMS, N_SAMPLED = 40, 20_000
MAX_DEVIATIONS = 4


def strongest(data: Dataset, target: np.ndarray) -> np.ndarray:
    """The terms that go most with `target`, each standardised. A gap counts as the mean."""
    terms = np.array(data.encoder.telling_terms, dtype=int)
    if len(terms) > MAX_TERMS:
        # Rows are in the order of a hash, so the first are a random sample.
        some = slice(N_SAMPLED)
        x = csr_array(data.take(some).compact(terms.tolist()))
        factors = (data.encoder.terms[term].factors[0] for term in terms)
        means = np.array([data.encoder.variables[factor.variable].mean for factor in factors])
        x.data = np.where(np.isnan(x.data), means[x.indices], x.data)
        spread = np.sqrt((x.power(2).sum(axis=0) - x.sum(axis=0) ** 2 / x.shape[0]).clip(1e-12))
        strength = np.abs((target[some] - target[some].mean()) @ x) / spread
        terms = np.sort(terms[np.argsort(-strength.round(9), kind="stable")[:MAX_TERMS]])
    z = data.matrix(terms.tolist()).copy(order="F")
    for column in z.T:
        known = column[~np.isnan(column)]
        is_varied = len(known) and np.ptp(known) > 0
        column[:] = np.nan_to_num((column - known.mean()) / known.std()) if is_varied else 0
    return z.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS, out=z)
