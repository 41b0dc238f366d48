"""Simulations too long for the tests: do the headline figures tell the truth?

python benchmarks/validity.py [search_noise ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import simulate
from wardhouse.modelling.regression import describe, regress

from wardhouse.learners.classifiers import analysis as classifiers
from wardhouse.learners.logit import pooling
from wardhouse.learners.model_search import analysis as model_search
from wardhouse.learners.time_to_event import analysis as time_to_event
from wardhouse.stats.discrimination import auc, concordance

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cohorts import make_cohort


def area(cohort, fitted, validation):
    found = fitted.predicted(validation)
    rows = cohort.labelled.take(found.rows)
    if rows.days is None:
        return auc(rows.event, found.risks[:, 0], found.fold).value
    return concordance(rows.days, rows.event, found.risks[:, 0], found.fold).value


def search_noise():
    """The search paper's size: 477 patients, 3 numerics, 23 dummies, 22 events."""
    rows = []
    for seed in range(10):
        cohort = make_cohort(*simulate.search_noise(seed), {"model_search": {}})
        started = time.perf_counter()
        models = model_search.analyse(cohort).models
        best = next(model for model in models if model.is_selected)
        rows.append(
            {
                "n_terms": best.n_parameters - 1,
                "apparent": area(cohort, best, "apparent"),
                "headline": area(cohort, best, "cross_validation"),
                "all_finite": all(np.isfinite(m.coefficients.estimate).all() for m in models),
                "all_fitted": all(m.status == "fitted" for m in models),
                "seconds": time.perf_counter() - started,
            }
        )
    return pd.DataFrame(rows).astype(float).agg(["mean", "min", "max"])


def classifier_noise():
    """200 patients and 40 noise variables."""
    rows = []
    for seed in range(10):
        cohort = make_cohort(*simulate.binary(200, 40, seed=seed, n_true=0), {"classifiers": {}})
        models = classifiers.analyse(cohort).models
        row = {model.name: area(cohort, model, "cross_validation") for model in models}
        rows.append(row | {"any_selected": any(model.is_selected for model in models)})
    return pd.DataFrame(rows).astype(float).agg(["mean", "min", "max"])


def rate_noise():
    """The rehospitalisation paper's size and penalty: 151 patients, 402 factors, no censoring."""
    rows = []
    for seed in range(10):
        factors, event, days = simulate.timed(151, 402, seed=seed, n_true=0, is_censored=False)
        settings = {"time_to_event": {"penalty": 0.02, "models": "linear_rate"}}
        cohort = make_cohort(factors, event, settings, days=days)
        [fitted] = time_to_event.analyse(cohort).models
        fits = {
            m["validation"]: m["estimate"] for m in fitted.metrics if m["metric"] == "r_squared"
        }
        rows.append(
            {
                "apparent_r2": fits["apparent"],
                "held_out_r2": fits["cross_validation"],
                "concordance": area(cohort, fitted, "cross_validation"),
            }
        )
    return pd.DataFrame(rows).agg(["mean", "min", "max"])


def coverage():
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
        cohort = make_cohort(frame, y, {"logit": {}}, missing="impute")
        regression = regress(cohort.training, cohort.coding.main_terms())
        fitted = describe("m", cohort, regression, n_candidates=3, is_after_selection=False)
        pooling.pool(cohort, [fitted])
        table, truth = fitted.coefficients.set_index("term"), [-0.5, 0.5, 0.8, 0.7]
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
            found = marts.sql(
                """select model, is_selected, any_value(performance.estimate) as concordance,
                    list_sort(list(term)) as top_8
                from fitted_models join performance using (model) join factor_weights using (model)
                where is_headline and metric = 'concordance' and rank <= 8 group by all"""
            ).df()
        size = (project / "warehouse/reports/returns.html").stat().st_size
    truth = concordance(days, event, factors.iloc[:, :8].sum(axis=1).to_numpy()).value
    return (
        f"{found.to_string()}\ntrue model {truth:.3f}, censored {1 - event.mean():.0%}, "
        f"{seconds:.0f} s, {gigabytes:.1f} GB, report {size / 1e3:.0f} kB"
    )


if __name__ == "__main__":
    simulate.run_named(
        sys.argv[1:], search_noise, classifier_noise, rate_noise, coverage, admissions
    )
