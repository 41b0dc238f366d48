"""Settings of the `classifiers` analysis."""

from typing import Literal

from wardhouse.spec.analysis import AnalysisSettings


class Classifiers(AnalysisSettings):
    title = "Classifier comparison"
    analysis = f"{__package__}.analysis:Comparison"
    presenter = f"{__package__}.report:ClassifierPresenter"
    takes_sets = False

    select: bool = True
    kernel: Literal["radial", "polynomial"] = "radial"

    def model_names(self) -> list[str]:
        return ["logistic", "naive_bayes", "svm"]
