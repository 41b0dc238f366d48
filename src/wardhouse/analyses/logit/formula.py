"""Model formulas. They are parsed and never evaluated."""

from itertools import product

from wardhouse.modelling.design import Coding, Factor, Term


def parse(formula: str) -> list[tuple[str, ...]]:
    """The products of predictor names that a formula stands for, lowest order first."""
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    syntax = "Join predictors with `+`, `:` and `*`, and put a name with spaces in backticks."
    try:
        parsed = Formula(formula)
    except (FormulaicError, SyntaxError):
        raise ValueError(f"cannot be read. {syntax}") from None
    if not isinstance(parsed, SimpleFormula):
        raise ValueError(f"must be the right-hand side alone, without `~` or `|`. {syntax}")
    terms = [term for term in parsed if str(term) != "1"]
    if len(terms) == len(parsed):
        raise ValueError("must keep the intercept.")
    for factor in (factor for term in terms for factor in term.factors):
        if factor.eval_method.value != "lookup":
            raise ValueError(f"has `{factor}`. Declare it as a predictor with an `expression`.")
    return [tuple(factor.expr for factor in term.factors) for term in terms]


def expand(products: list[tuple[str, ...]], coding: Coding) -> list[Term]:
    """The columns of a model. Variables that the frequency filter dropped give none."""
    index = {variable.name: i for i, variable in enumerate(coding.variables)}
    present = {frozenset(names) for names in [(), *products]}

    def factors(name: str, names: tuple[str, ...]) -> list[Factor]:
        if name not in index:
            return []
        own = [term[0] for term in coding.terms_of(index[name])]
        # As in R, `age:sex` without `age` gives each sex its slope, the reference included.
        if coding.variables[index[name]].levels and frozenset(names) - {name} not in present:
            return [Factor(index[name], 0), *own]
        return own

    return [
        term for names in products for term in product(*(factors(name, names) for name in names))
    ]
