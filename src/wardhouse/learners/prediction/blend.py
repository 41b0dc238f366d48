"""The mean of three families' scores. Their errors differ, so it usually beats each of them."""

from contextlib import suppress

import numpy as np

from wardhouse.learners.prediction.target import Learnt, Target
from wardhouse.learners.scores import Blend

SHARES = {"ridge": 0.25, "additive": 0.25, "boosted": 0.5}
MAX_ADDITIVE_TERMS = 1_500  # it inverts a matrix of terms by terms, many times


def can_be_additive(target: Target) -> bool:
    terms = target.data.encoder.main_terms() if target.variables is None else target.terms
    return len(terms) <= MAX_ADDITIVE_TERMS


def blend(target: Target) -> Learnt:
    """A member that is too large, or that fails, is left out."""
    members = {}
    for name in SHARES:
        if name != "additive" or can_be_additive(target):
            with suppress(np.linalg.LinAlgError, FloatingPointError):
                if (member := target.learnt(name)).is_converged:
                    members[name] = member
    weights = np.array([SHARES[name] for name in members])
    weights /= weights.sum()
    held_out = [
        target.scores(member) if member.held_out is None else member.held_out
        for member in members.values()
    ]
    apparent = weights @ [target.scores(member) for member in members.values()]
    score = Blend.of_scores([member.score for member in members.values()], weights.tolist())
    return Learnt(score, held_out=weights @ held_out, apparent=apparent)
