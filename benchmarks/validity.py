"""Simulations too long for the tests: do the headline figures tell the truth?

python benchmarks/validity.py [search_noise ...]
"""

import sys
import tempfile
from pathlib import Path

import acting
import duckdb
import honesty
import numpy as np
import pandas as pd
import simulate
from feeds import sound_feeds
from ordinary_nights import ordinary_nights

from wardhouse.stats.discrimination import concordance

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cohorts import Simulation


def summary(rows):
    return pd.DataFrame(rows).astype(float).agg(["mean", "min", "max"])


def estimates(study, metric, validation="cross_validation"):
    rows = study["performance"].query("metric == @metric and validation == @validation")
    return rows.set_index("model").estimate


def search_noise():
    """The search paper's size: 477 patients, 3 numerics, 23 dummies, 22 events."""
    rows = []
    for seed in range(10):
        study = Simulation(*simulate.search_noise(seed), {"model_search": {}})
        best = study.selected
        rows.append(
            {
                "n_terms": best.n_parameters - 1,
                "apparent": estimates(study, "auc", "apparent")[best.model],
                "headline": estimates(study, "auc")[best.model],
                "all_fitted": (study["fitted_models"].status == "fitted").all(),
            }
        )
    return summary(rows)


def classifier_noise():
    """200 patients and 40 noise variables."""
    rows = []
    for seed in range(10):
        study = Simulation(*simulate.binary(200, 40, seed=seed, n_true=0), {"classifiers": {}})
        is_any_selected = study["fitted_models"].is_selected.any()
        rows.append(estimates(study, "auc").to_dict() | {"any_selected": is_any_selected})
    return summary(rows)


def rate_noise():
    """The rehospitalisation paper's size and penalty: 151 patients, 402 factors, no censoring."""
    rows = []
    for seed in range(10):
        factors, event, days = simulate.timed(151, 402, seed=seed, n_true=0, is_censored=False)
        settings = {"time_to_event": {"penalty": 0.02, "models": "linear_rate"}}
        study = Simulation(factors, event, settings, columns={"days": days})
        rows.append(
            {
                "apparent_r2": study.metric("r_squared", "apparent").estimate,
                "held_out_r2": study.metric("r_squared").estimate,
                "concordance": study.metric("concordance").estimate,
            }
        )
    return summary(rows)


def imputation():
    """500 cohorts of 400, in which a number and a level go missing at random, by outcome too."""
    covered = []
    for seed in range(500):
        random = np.random.default_rng(seed)
        x0, noise = random.standard_normal((2, 400))
        x1, level = 0.6 * x0 + 0.8 * noise, random.logistic(size=400) < x0 - 1.5
        y = random.logistic(size=400) < -0.5 + 0.5 * x0 + 0.8 * x1 + 0.7 * level
        frame = pd.DataFrame({"x0": x0, "x1": x1, "level": np.where(level, "yes", "no")})
        for name in ("x1", "level"):
            frame[name] = frame[name].mask(random.logistic(size=400) < 0.5 * x0 + y - 1.5)
        [fitted] = Simulation(frame, y, {"logit": {}}, missing="impute").analysis.describe()
        table = pd.DataFrame(fitted.coefficients.columns, index=["intercept", *frame])
        truth = [-0.5, 0.5, 0.8, 0.7]
        covered.append((table.ci_lower < truth) & (table.ci_upper > truth))
    return pd.DataFrame(covered).mean()


def admissions():
    """A whole build from a table of stays: 5,000 patients, 402 factors of which 8 matter."""
    factors, event, days = simulate.timed(5000, 402)
    days, end = np.ceil(days), pd.Timestamp("2025-12-31")
    # A censored patient left hospital that many days before the end of follow-up.
    left = end - pd.to_timedelta(days + 10 * event, unit="D")
    first = factors.round(4).assign(
        mrn=factors.index, admitted=left - pd.Timedelta(days=4), discharged=left
    )
    back = left + pd.to_timedelta(days, unit="D")
    stays = pd.concat(
        [first, first.assign(admitted=back, discharged=back + pd.Timedelta(days=3))[event]]
    )
    with tempfile.TemporaryDirectory() as folder:
        project = simulate.new_project(folder)
        stays.assign(died="no").to_csv(project / "seeds/stays.csv", index=False)
        call = "ref('stays'), 'mrn', 'admitted', 'discharged', 'died', '2025-12-31'"
        (project / "models/returns.sql").write_text(f"{{{{ wardhouse.readmissions({call}) }}}}")
        study = {
            "id": "stay_id",
            "where": "is_index_stay",
            "outcome": {"column": "return_outcome", "event": "returned", "time": "return_days"},
            "predictors": dict.fromkeys(factors, "numeric"),
            "analyses": {"time_to_event": {}},
        }
        simulate.declare(project, "stays", {"extract": True}, "seeds")
        simulate.declare(project, "returns", {"study": study}, "models")
        seconds, gigabytes = simulate.build(project, "returns")
        with duckdb.connect(project / "warehouse/marts.duckdb", read_only=True) as marts:
            models = marts.sql(
                """select model, is_selected, any_value(performance.estimate) as concordance,
                    list_sort(list(term)) as top_8
                from fitted_models join performance using (model) join factor_weights using (model)
                where is_headline and metric = 'concordance' and rank <= 8 group by all"""
            ).df()
        size = (project / "warehouse/reports/returns.html").stat().st_size
    truth = concordance(days, event, factors.iloc[:, :8].sum(axis=1).to_numpy()).value
    return (
        f"{models.to_string()}\ntrue model {truth:.3f}, censored {1 - event.mean():.0%}, "
        f"{seconds:.0f} s, {gigabytes:.1f} GB, report {size / 1e3:.0f} kB"
    )


if __name__ == "__main__":
    simulate.run_named(
        sys.argv[1:],
        honesty.intervals,
        honesty.sound_models,
        honesty.planted_faults,
        acting.trials,
        acting.drifts,
        acting.whole_nights,
        ordinary_nights,
        sound_feeds,
        search_noise,
        classifier_noise,
        rate_noise,
        imputation,
        admissions,
    )
