"""Phase 1: all possible models."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

from wardhouse.modelling.design import Coding, Factor, Term


@dataclass(frozen=True)
class Candidate:
    name: str
    numerics: tuple[int, ...]
    order: int  # 0: no products; 1: two-way; 2: three-way too
    terms: tuple[Term, ...]  # lowest order first


def count(n_numerics: int, max_order: int | None) -> int:
    n_orders = n_numerics if max_order is None else max_order + 1
    return max(1, sum(comb(n_numerics, j) * min(j, n_orders) for j in range(1, n_numerics + 1)))


def all_possible(
    coding: Coding, centres: dict[int, float], max_order: int | None
) -> list[Candidate]:
    """Numbered by order, then subset size, then position. `centres` has the searched numerics."""
    main = coding.main_terms()
    dummies = [term for term in main if term[0].level is not None]
    fixed = [term for term in main if term[0].level is None and term[0].variable not in centres]
    shapes = [
        (order, subset)
        for order in range(len(centres) if max_order is None else max_order + 1)
        for size in range(order + 1, len(centres) + 1)
        for subset in combinations(centres, size)
    ]
    candidates = []
    for number, (order, subset) in enumerate(shapes or [(0, ())], 1):
        factors = [Factor(variable, None, centres[variable]) for variable in subset]
        terms: list[Term] = [*((Factor(variable),) for variable in subset), *fixed, *dummies]
        if order:
            terms += combinations(factors, 2)
            terms += [(factor, *dummy) for factor in factors for dummy in dummies]
        for size in range(3, order + 2):
            terms += combinations(factors, size)
        candidates.append(Candidate(f"M{number}", subset, order, tuple(terms)))
    return candidates


def contains(terms: list[Term]) -> list[set[int]]:
    """For each term, the higher-order terms that have all of its factors."""
    factors = [{(factor.variable, factor.level) for factor in term} for term in terms]
    return [{j for j, other in enumerate(factors) if own < other} for own in factors]
