"""Settings of the `classifiers` analysis."""

from typing import TYPE_CHECKING, Literal

from wardhouse.spec.base import Block

if TYPE_CHECKING:
    from wardhouse.spec.study import Study


class Classifiers(Block):
    select: bool = True
    kernel: Literal["radial", "polynomial"] = "radial"

    def check(self, study: "Study") -> None:
        """Any study suits the classifiers."""
