"""Do intervals cover the truth, and do verdicts tell sound models from faulty ones?

Each setting draws many cohorts from one simulated population. That goes through the real SQL once,
and each cohort through the real learners, validation and checks. benchmarks/validity.py runs these.
"""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit

from wardhouse.data import trend
from wardhouse.data.cohort import Dropped
from wardhouse.evaluation.evaluate import evaluate
from wardhouse.modelling import validation
from wardhouse.stats.discrimination import auc, concordance

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cohorts import Simulation

N_RUNS = 400
N_POPULATION, N_FRESH = 300_000, 80_000
LOGIT = {"logit": {}}
RATE = {"time_to_event": {"models": "log_rate", "penalty": 0}}
LASSO = {"time_to_event": {"models": "log_rate"}}
TUNED, RIDGE = {"prediction": {}}, {"prediction": {"models": "ridge"}}
NAMES = {"logit": "logit", "prediction": "prediction", "time_to_event": "rate"}


@dataclass(frozen=True)
class Setting:
    analyses: dict
    n: int
    n_predictors: int
    signal: float  # the SD of the true log-odds or log rate, shared by up to five predictors
    rows_each: int = 1
    has_groups: bool = False
    fault: str | None = None
    is_messy: bool = False  # with dates, gaps, and a subgroup that bears on the outcome
    has_time: bool = False
    n_runs: int = N_RUNS

    @property
    def is_timed(self):
        return self.has_time or "time_to_event" in self.analyses

    def __str__(self):
        kind = "lasso rate" if self.analyses == LASSO else NAMES[next(iter(self.analyses))]
        kind = "ridge" if self.analyses == RIDGE else kind
        extras = [f"{self.rows_each} rows each"] * (self.rows_each > 1)
        extras += ["sites and subgroups"] * self.has_groups + [self.fault] * bool(self.fault)
        extras += ["dates and gaps"] * self.is_messy + ["timed"] * self.has_time
        return ", ".join(
            [kind, f"{self.n} x {self.n_predictors}", f"signal {self.signal}", *extras]
        )


def population(setting):
    """With repeats, a person keeps most of their predictors and has a risk of their own."""
    random, n, k = np.random.default_rng(0), N_POPULATION, setting.n_predictors
    person = np.arange(n) // setting.rows_each
    x = 0.9 * random.standard_normal((n, k))[person] + 0.436 * random.standard_normal((n, k))
    effect = setting.signal * x[:, :5].sum(axis=1) / np.sqrt(min(k, 5))
    effect += (setting.rows_each > 1) * random.standard_normal(n)[person]
    frame = pd.DataFrame(x).add_prefix("x")
    columns = {"person": person, "site": random.choice(list("ABCD"), n)}
    columns |= {"sex": random.choice(["f", "m"], n), "band": random.choice(list("abcde"), n)}
    if setting.is_messy:
        columns["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
            random.integers(1826, size=n), "D"
        )
        frame["is_male"] = 1 * (columns["sex"] == "m")
        effect += 0.3 * frame["is_male"].to_numpy()
        frame["x0"] = frame["x0"].mask(random.random(n) < 0.1)
        frame["x1"] = frame["x1"].mask(random.random(n) < expit(x[:, 2] - 2.5))
    if setting.fault == "a trend":
        effect += 0.15 * (columns["seen"] - columns["seen"].max()).days.to_numpy() / 365
    if setting.fault == "a bend":
        effect += 0.3 * (x[:, -1] ** 2 - 1)  # in a predictor with no straight effect
    if setting.fault == "a miscalibrated site":
        effect += 0.8 * (columns["site"] == "A")
    event = random.random(n) < expit(effect - 1.2)
    if setting.is_timed:
        days, limit = random.exponential(900 * np.exp(-effect)), random.uniform(100, 900, n)
        event, columns["days"] = days <= limit, np.minimum(days, limit).clip(0.5)
    keys = {"site": "site", "subgroups": ["sex", "band"]} if setting.has_groups else {}
    keys |= {"patient": "person"} if setting.rows_each > 1 else {}
    keys |= {"at": "seen", "missing": "impute"} if setting.is_messy else {}
    return Simulation(frame, event, setting.analyses, columns=columns, **keys)


def draw(whole, setting, random):
    """A cohort of whole people, none of whom is among the fresh patients."""
    people = random.choice(
        (N_POPULATION - N_FRESH) // setting.rows_each, setting.n // setting.rows_each, replace=False
    )
    rows = (np.sort(people)[:, None] * setting.rows_each + np.arange(setting.rows_each)).ravel()
    # A tenth lack a predictor, or else far more of those with the event do.
    event = whole.labelled.event[rows]
    share = (
        np.where(event, 0.35, 0.05)
        if setting.fault == "biased dropping"
        else 0.1 * (setting.has_groups and not setting.is_messy)
    )
    is_lost = random.random(len(rows)) < share
    days = whole.labelled.days[rows[is_lost]].sum() if setting.is_timed else 0
    rows, dropped = rows[~is_lost], Dropped(is_lost.sum(), event[is_lost].sum(), days)
    labelled = whole.labelled.take(rows)
    outcome_trend = None
    if setting.is_messy:
        labelled = replace(labelled, offset=None)
        if outcome_trend := trend.find(labelled, labelled.at):
            labelled = outcome_trend.applied_to(labelled)
    return replace(
        whole,
        labelled=labelled,
        trend=outcome_trend,
        is_later=np.zeros(len(rows), dtype=bool),
        site=None if whole.site is None else whole.site[rows],
        subgroups={name: levels[rows] for name, levels in whole.subgroups.items()},
        dropped=dropped,
    )


def runs(setting):
    """A row for each cohort: its headline, the model's figure on fresh patients, and its checks."""
    os.environ["WARDHOUSE_JOBS"] = "1"  # the settings share the cores
    study, rows = population(setting), []
    fresh = study.cohort.labelled.take(slice(-N_FRESH, None))
    for seed in range(setting.n_runs):
        cohort = draw(study.cohort, setting, np.random.default_rng(seed))
        analysis = replace(study.analysis, cohort=cohort)
        judged = [
            evaluate(cohort, fit.fitted, list(validation.predict(cohort, fit, analysis.splits)))
            for fit in analysis.fit()
        ]
        selected = analysis.choose(judged, []).name if len(judged) > 1 else judged[0].name
        [evaluation] = (each for each in judged if each.name == selected)
        risk = evaluation.fitted.model.predict(fresh)[:, 0]
        truth = (
            concordance(fresh.days, fresh.event, risk)
            if setting.is_timed
            else auc(fresh.event, risk)
        )
        headline = evaluation.metric("auc", "concordance")
        concerns = [check for check in evaluation.checks if check.status in ("caution", "failed")]
        rows.append(
            {
                "is_covered": headline["ci_lower"] <= truth.value <= headline["ci_upper"],
                "beats_chance": headline["ci_lower"] > 0.5,
                "is_clear": evaluation.verdict == "no concerns found",
                "has_failed": any(check.status == "failed" for check in concerns),
                "concerns": concerns,
            }
        )
    return pd.DataFrame(rows)


def each(settings):
    pool = joblib.Parallel(n_jobs=-1, batch_size=1)
    return dict(zip(map(str, settings), pool(map(joblib.delayed(runs), settings)), strict=True))


def intervals():
    """The share of headline intervals that hold the model's AUC or concordance on fresh patients."""
    sizes = [(200, 5), (200, 20), (600, 10), (2000, 20)]
    settings = [Setting(LOGIT, *size, signal) for size in sizes for signal in (0, 0.5, 1, 2)]
    settings += [Setting(RATE, *size, signal) for size in sizes[::2] for signal in (0, 0.5, 1.5)]
    settings += [
        Setting(RATE, 2000, 20, 0.3),
        Setting(LASSO, 200, 5, 0),
    ]
    settings += [
        Setting(analyses, 1000, 5, signal, 4) for analyses in (LOGIT, RATE) for signal in (0, 1)
    ]
    runs_by_setting = each(settings)
    table = pd.DataFrame(
        {
            name: cohorts[["is_covered", "beats_chance"]].mean()
            for name, cohorts in runs_by_setting.items()
        }
    ).T
    is_timed, is_noise = (
        [getattr(setting, key) for setting in settings] for key in ("is_timed", "signal")
    )
    covered = table.is_covered.groupby(is_timed).mean()
    noise = table.beats_chance[np.equal(is_noise, 0)]
    return (
        f"{table.round(3).to_string()}\nAUC covers {covered[False]:.1%}, concordance {covered[True]:.1%}; "
        f"noise beats chance in {noise.mean():.1%}, at worst {noise.max():.1%}"
    )


def sound_models():
    """The verdicts on a true model of an adequate cohort, and the checks that raised any concern."""
    settings = [
        Setting(analyses, n, k, signal, has_groups=has_groups)
        for analyses, n, k, signal in [
            (LOGIT, 1500, 5, 1),
            (LOGIT, 5000, 20, 1),
            (RATE, 2000, 5, 0.7),
        ]
        for has_groups in (False, True)
    ]
    settings += [Setting(LASSO, 1500, 5, 0.7, has_groups=True), Setting(LOGIT, 4000, 5, 1, 4)]
    messy = {"has_groups": True, "is_messy": True}
    settings = [
        Setting(TUNED, 2500, 5, 1, n_runs=100, **messy),
        Setting(TUNED, 2000, 5, 0.7, has_time=True, n_runs=100, **messy),
        Setting(RIDGE, 2500, 5, 1, **messy),
        Setting(RIDGE, 2000, 5, 0.7, has_time=True, **messy),
        *settings,
    ]
    lines = []
    for name, cohorts in each(settings).items():
        raised = cohorts.concerns.map(lambda checks: list({c.check_name for c in checks})).explode()
        counts = ", ".join(f"{check} {n}" for check, n in raised.value_counts().items())
        lines.append(
            f"{name}: clear {cohorts.is_clear.mean():.1%}, failed {cohorts.has_failed.mean():.1%} ({counts}), "
            f"covered {cohorts.is_covered.mean():.1%}"
        )
    return "\n".join(lines)


def planted_faults():
    """How often a check names the fault, with its predictor or site."""
    naming = {
        "a bend": ("linearity", "x5 bends"),
        "a miscalibrated site": ("site_calibration", "the site A"),
        "biased dropping": ("dropped_patients", "more often"),
    }
    settings = [
        Setting(analyses, 2000, 6, 0.8, has_groups=True, fault=fault)
        for analyses in (LOGIT, RATE)
        for fault in naming
    ]
    naming["a trend"] = ("calendar", "has risen")
    settings.append(Setting(RIDGE, 3000, 6, 0.8, fault="a trend", is_messy=True, n_runs=100))
    lines = []
    for setting, (name, cohorts) in zip(settings, each(settings).items(), strict=True):
        check, words = naming[setting.fault]
        is_named = [
            any(c.check_name == check and words in c.message for c in row)
            for row in cohorts.concerns
        ]
        lines.append(f"{name}: named in {np.mean(is_named):.1%}")
    return "\n".join(lines)
