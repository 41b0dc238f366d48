"""What a study's page holds, in the order of the TRIPOD+AI reporting items."""

from typing import Any

from wardhouse.report import cohort, curves, models, prose
from wardhouse.report.results import Results


def of(results: Results) -> dict[str, Any]:
    baseline = cohort.Baseline(results)
    table = cohort.missing(results)
    missing = [cohort.filled(results), table and prose.missing_data(results), table]
    analyses = [(results.presenters[leader["analysis"]], leader) for leader in results.leaders]
    return {
        "study": results.study,
        "limit": results.limit,
        "in_service": prose.in_service(results),
        "against_existing": prose.against_existing(results),
        "who": prose.who(results),
        "answers": [prose.answer(results, model) for model in results.leaders],
        "flow": [cohort.flow(results)],
        "missing": missing if any(missing) else ["No value was missing."],
        "patients": [baseline.table(), cohort.z_scores(baseline), cohort.correlations(results)],
        "models": {
            presenter.settings.title: [prose.why(leader), *presenter.model(leader, baseline.masked)]
            for presenter, leader in analyses
        },
        "leaderboard": [models.leaderboard(results)],
        "performance": {
            presenter.settings.title: presenter.performance(leader)
            for presenter, leader in analyses
        },
        "past_runs": curves.past_runs(results),
        "concerns": list(prose.concerns(results)),
        "limits": list(prose.general_limits(results)),
        "methods": prose.methods(results),
    }
