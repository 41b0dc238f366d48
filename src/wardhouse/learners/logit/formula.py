"""Model formulas. They are parsed and never evaluated."""

from typing import TYPE_CHECKING

from wardhouse.spec.analysis import Part, Product

if TYPE_CHECKING:
    from wardhouse.data.encoder import Encoder
    from wardhouse.spec.study import Study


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


def products(formula: str, study: "Study") -> list[Product]:
    """As in R, `age:sex` without `age` gives each sex its slope, the reference included."""
    parsed = parse(formula)
    present = {frozenset(names) for names in [(), *parsed]}

    def part(name: str, names: tuple[str, ...]) -> Part:
        is_categorical = study.predictors[name].type == "categorical"
        return Part(name, has_reference=is_categorical and frozenset(names) - {name} not in present)

    return [Product(tuple(part(name, names) for name in names)) for names in parsed]


def terms(formula: str, study: "Study", encoder: "Encoder") -> list[int]:
    """The columns of a model. Variables that the frequency filter dropped give none."""
    return [term for own in products(formula, study) for term in encoder.terms_of(*own.parts)]
