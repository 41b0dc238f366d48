"""What the settings of an analysis tell the rest of Wardhouse."""

from typing import TYPE_CHECKING, ClassVar, NamedTuple

from wardhouse.spec.base import Block

if TYPE_CHECKING:
    from wardhouse.spec.study import Study


GIVEN = "existing: "  # no predictor's name has a colon
RECALIBRATION, RECALIBRATED_IN_SERVICE = (
    "recalibration",
    "recalibrated",
)  # an analysis, and its model


class Part(NamedTuple):
    """One predictor in a product of predictors."""

    variable: str
    is_centred: bool = False  # a number, less its training mean
    has_reference: bool = False  # a categorical, with an indicator for its reference level too
    n_knots: int = 0  # a number, as a restricted cubic spline


class Product(NamedTuple):
    """Asks `int_terms` for a term for each combination of these predictors' levels."""

    parts: tuple[Part, ...]
    is_candidate: bool = False  # on offer to a selection, so shown in `terms` and `correlations`


class AnalysisSettings(Block):
    title: ClassVar[str]
    # Its subclasses of `Analysis` and `Presenter`, imported only when there is work for them.
    analysis: ClassVar[str]
    presenter: ClassVar[str] = "wardhouse.report.presenter:Presenter"
    # A search has one learner, named as the analysis, whose model may have a new name each night.
    is_search: ClassVar[bool] = False
    needs_predictors: ClassVar[bool] = True
    takes_sets: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = False
    # It runs a paper's procedure, so a study with it keeps the defaults under which the paper's figures hold.
    is_of_a_paper: ClassVar[bool] = True
    is_fitted_here: ClassVar[bool] = True
    # Its models learn from the gaps in the predictors, and from no follow-up beyond the user's horizons.
    is_tailored: ClassVar[bool] = False

    def is_timed(self, study: "Study") -> bool:
        """Whether its models take the time to the event, or only yes and no."""
        return False

    def expressions(self) -> dict[str, str]:
        """SQL for numbers that it needs beside the predictors, by names that start with `GIVEN`."""
        return {}

    def files(self) -> list[str]:
        """Those that it reads, from the project's folder."""
        return []

    def named_horizons(self) -> tuple[int, ...]:
        """Those that the user asked for, in days."""
        return ()

    def model_names(self) -> list[str]:
        """Those that no other analysis's may share, as `serve` and the SQL macros go by them."""
        return []

    def check(self, study: "Study") -> None:
        """Raise a ValueError if the rest of the study block does not suit these settings."""

    def products(self, study: "Study") -> list[Product]:
        """The terms that it needs beyond each predictor's own."""
        return []
