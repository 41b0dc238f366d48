"""No number in a report or a manuscript gives a small count away."""

import base64
import re
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from leaving import Released
from nights import Nights
from projects import block, clinic

from wardhouse.cli import main
from wardhouse.disclosure.counts import Count, apart, bins, blur, blur_parts, rough_share, smoothed
from wardhouse.disclosure.curves import coarse_roc
from wardhouse.disclosure.marts import QUERIES
from wardhouse.report.subjects import PublishedStudy
from wardhouse.store.marts import open_marts

SMALL = range(1, 11)


def hospital(secret):
    """Whatever the `secret`, it has the same patients to fit, with the same ages and outcomes."""
    kept = clinic(600, seed=8).assign(height=170.0, unit="east", prior=0, is_eligible=True)
    kept["height"] += kept.index % 17
    events, others = (kept.index[kept.result == outcome] for outcome in ("yes", "no"))
    kept.loc[[*events[:secret], *others[:60]], "unit"] = "west"  # a cell of Table 1
    kept.loc[[*events[-secret:], *others[-40:]], "prior"] = 1  # a mean, and a point of the z-scores
    kept["team"] = np.where(kept.index.isin([*events[:secret], *others[: 70 - secret]]), "b", "a")
    spare = kept[:200]
    ineligible = spare[:secret].assign(is_eligible=False)  # a step of the flow
    without_weight = spare[:86].assign(weight=np.nan)
    waiting = spare.assign(
        result=None,
        weight=spare.weight.mask(
            spare.index < secret
        ),  # all who lack it, less the 86 removed for it
        height=spare.height.mask(spare.index < 130),
        age=spare.age.mask(
            spare.index < 130 + secret
        ),  # those who lack it, less those who lack a height
    )
    everyone = pd.concat([kept, without_weight, waiting, ineligible], ignore_index=True)
    return everyone.assign(id=everyone.index.map("MRN{:06}".format))


def everything_shown(folder, secret, **changes):
    """The page with its figures' SVG, and the manuscript with its files, less when they were made."""
    predictors = {"height": "numeric", "unit": "categorical", "prior": "numeric"}
    study = block(
        predictors=predictors,
        where="is_eligible",
        analyses={"logit": {"models": {"main": "age + sex"}}},
    )
    project = Nights(folder, {"ward": study | changes}, has_gate=False)
    project.write("seeds/ward.csv", hospital(secret))
    assert project.night() == {"ward": None}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["export", "ward", "out"]) == 0
    page = re.sub(
        r"base64,([^\"]+)",
        lambda match: base64.b64decode(match[1]).decode(),
        project.report("ward").read_text(),
    )
    files = (zipfile.ZipFile(path) for path in sorted(folder.glob("out/*.docx")))
    manuscript = "".join(file.read("word/document.xml").decode() for file in files)
    figures = [path.read_text() for path in sorted(folder.glob("out/figures/*.svg"))]
    assert len(figures) > 3
    assert 'data-figure="z_scores"' in page and "<path" in page and "MRN" not in page + manuscript
    text = "\n".join([page, manuscript.replace("</w:p>", "\n"), *figures])
    return re.sub(r"(Wardhouse |run )[\w-]+|\d{4}-\d\d-\d\d( \d\d:\d\d)?", "", text).splitlines()


def test_nothing_shown_tells_one_small_count_from_another(tmp_path):
    """If every character is the same for two counts, then no arithmetic on them can recover either."""
    shown = everything_shown(tmp_path / "2", 2)
    assert everything_shown(tmp_path / "10", 10) == shown
    assert any(
        ">Weight missing<" in line and ">86<" in line for line in shown
    )  # a large count shows


def test_nor_do_a_subgroups_counts_and_shares(tmp_path):
    """Its AUC and predicted risk follow which patients it has, and tell no count."""

    def cells(secret):
        shown = everything_shown(tmp_path / str(secret), secret, subgroups=["team"])
        return re.findall(
            r'data-label="(?:Patients|Events|Observed risk|Events reached)"[^>]*>([^<]*)',
            "".join(shown),
        )

    assert "under 11" in (with_three := cells(3)) and cells(9) == with_three


def test_a_hidden_number_of_events_is_not_told_by_a_check_or_an_exported_model(
    tmp_path, monkeypatch
):
    patients = (
        clinic(80, seed=1)
        .sort_values("age")
        .assign(result=["no"] * 60 + ["yes", "yes", "yes", "no"] * 5)
    )
    study = block(min_cell_count=20, analyses={"logit": {"models": {"main": "age"}}})
    project = Nights(tmp_path, {"ward": study}, has_gate=False)
    project.write("seeds/ward.csv", patients)
    assert project.night() == {"ward": None}
    assert "about [hidden] patients are needed" in project.report("ward").read_text()
    monkeypatch.chdir(tmp_path)
    assert main(["export", "ward", "out"]) == 1 and not (tmp_path / "out/model.json").exists()


def test_without_a_limit_those_counts_do_show(tmp_path):
    shown = "".join(everything_shown(tmp_path, 7, min_cell_count=1))
    assert all(f">{count}" in shown for count in ("7 (", "7<", "93<", "137<"))


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        ([11, 50, 0], ["11", "50", "0"]),
        ([10, 90, 50], ["under 11", "90 to 99", "50"]),
        ([1, 1, 2423], ["under 11", "under 11", "2,405 to 2,423"]),
        ([3, 12, 0], ["hidden", "hidden", "0"]),  # 15 in all leaves few ways to split it
    ],
)
def test_a_small_count_is_blurred_with_the_largest_beside_it(counts, shown):
    assert list(map(str, blur(counts, 11))) == shown


@pytest.mark.parametrize("total", [40, 95, 1000])
def test_ranges_do_not_depend_on_the_small_count(total):
    assert len({tuple(blur([few, total - few, 12], 11)) for few in SMALL}) == 1
    assert len({Count.between(few, 0, total, 11) for few in SMALL}) == 1
    assert len({Count.between(total - few, 0, total, 11) for few in SMALL}) == 1


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=2, max_size=5))
@settings(derandomize=True, max_examples=300, deadline=None)
def test_every_range_holds_the_truth_and_no_total_settles_a_small_count(groups):
    parts, wholes = [group[0] for group in groups], [sum(group) for group in groups]
    # Otherwise no total is given either.
    assume(sum(parts) > 10 and sum(wholes) - sum(parts) > 10)
    for counts, shown in ((wholes, blur(wholes, 11)), (parts, blur_parts(parts, wholes, 11))):
        assert all(
            blurred.low <= count <= blurred.high
            for count, blurred in zip(counts, shown, strict=True)
        )
        assert not any(
            blurred.is_exact for count, blurred in zip(counts, shown, strict=True) if count in SMALL
        )
        assert sum(not blurred.is_exact for blurred in shown) != 1


@given(st.integers(0, 150), st.sets(st.integers(11, 150), max_size=4))
@settings(derandomize=True, max_examples=300, deadline=None)
def test_a_count_kept_apart_leaves_ten_ways_to_differ_from_each_given_one(count, given):
    shown = apart(count, given, 11)
    assert shown.low <= count <= shown.high
    if shown.is_exact:
        assert count in given or all(abs(count - other) not in SMALL for other in [0, *given])
    else:
        alike = [n for n in range(200) if apart(n, given, 11) == shown]
        assert len(alike) >= 10


@given(st.lists(st.integers(0, 12), min_size=2, max_size=40), st.integers(0, 10**6))
@settings(derandomize=True, max_examples=200, deadline=None)
def test_a_smoothed_count_stays_near_and_is_the_same_for_any_in_the_same_elevens(steps, seed):
    counts = np.cumsum(steps)
    others = np.sort(counts // 11 * 11 + np.random.default_rng(seed).integers(0, 11, len(counts)))
    line = smoothed(counts, 11)
    assert np.abs(line - counts).max() <= 11 and (np.diff(line) >= 0).all()
    assert smoothed(others, 11).tolist() == line.tolist()


@pytest.mark.parametrize("total", [60, 1719, 100_000])
def test_a_rough_share_is_the_same_for_every_small_count_and_the_next_few(total):
    assert len({rough_share(few / total, total, 11) for few in range(1, 16)}) == 1
    assert len({rough_share(1 - few / total, total, 11) for few in range(1, 16)}) == 1
    assert rough_share(0.3, total, 11) == pytest.approx(0.3, abs=0.001 + 6 / total)


def test_a_page_can_reach_no_mart_that_disclosure_does_not_let_through(tmp_path):
    project = Nights(tmp_path, {"ward": block()}, has_gate=False)
    project.write("seeds/ward.csv", clinic())
    assert project.night() == {"ward": None}
    with open_marts(project.warehouse) as marts:
        [study] = PublishedStudy.all_in(marts, project.warehouse).values()
        with study.results(study.in_service()) as results:
            columns = {
                name for mart in QUERIES for name in results.frame(f"from {results.of(mart)}")
            }
            with pytest.raises(duckdb.CatalogException):
                results.rows("from attrition")
    assert "ci_lower" in columns and not columns & {
        "n_patients",
        "n_events",
        "patient_id",
        "std_error",
    }


def test_bins_hold_enough_of_every_kind_and_the_rest_joins_the_last():
    assert bins(11, [20, 5, 6, 11, 3], [11, 20, 0, 11, 50]).tolist() == [0, 1, 1, 2, 2]


def test_no_step_of_a_roc_curve_is_a_few_patients():
    random = np.random.default_rng(0)
    y = random.random(1000) < np.linspace(0.7, 0.02, 1000)
    points = pd.DataFrame(
        {"sensitivity": y.cumsum() / y.sum(), "specificity": 1 - (~y).cumsum() / (~y).sum()}
    )
    x, height = coarse_roc(points, y.sum(), (~y).sum(), 11)
    steps = np.concatenate([np.diff(x) * (~y).sum(), np.diff(height) * y.sum()]).round()
    assert len(x) > 10 and not ((steps > 0) & (steps < 11)).any()


def page_of(folder, patients, **changes):
    project = Nights(folder, {"ward": block(**changes)}, has_gate=False)
    project.write("seeds/ward.csv", patients)
    assert project.night() == {"ward": None}
    said = project.command("export", "ward", "out").output
    assert "Wrote manuscript" in said
    return Released(project.report("ward"), folder / "out")


def test_table_1s_shares_and_the_missing_count_allow_for_a_few_gaps(tmp_path):
    patients = clinic(600, seed=8)
    events, others = (patients.index[patients.result == outcome] for outcome in ("yes", "no"))
    patients.loc[[events[0], *others[:28]], "sex"] = None
    released = page_of(
        tmp_path,
        patients,
        missing="impute",
        analyses={"logit": {"models": {"main": "age + weight"}}},
    )
    assert released.tables("Variable")[0][0][:2] == ["Sex", "29 to 38"]
    n_with_sex = patients.sex[events].value_counts()
    for level, cell, *_ in released.tables("Predictor", f"Event (n = {len(events)})")[0][-2:]:
        ends = [int(percent) for percent in re.findall(r"(\d+)%", cell)]
        assert ends[0] - 0.5 <= 100 * n_with_sex[level.strip()] / n_with_sex.sum() <= ends[-1] + 0.5


@pytest.mark.parametrize(
    "changes",
    [
        {"analyses": {"prediction": {"models": "lasso"}}},
        {"train_where": "is_early"},
        {"analyses": {"logit": {"models": {"main": "age + is_early * unit"}}}},
    ],
    ids=["a strong effect under a tuned penalty", "few in training", "few in a product"],
)
def test_a_thin_cell_withholds_a_model_wherever_it_is(tmp_path, changes):
    patients = clinic(900, seed=2).assign(is_early=lambda rows: rows.index < 600, unit="east")
    events, others = (patients.index[patients.result == outcome] for outcome in ("yes", "no"))
    is_alone = "prediction" in changes.get("analyses", {})
    patients.loc[
        [*events[:3], *others[:60], *others[-40:], *events[-30 : -30 * is_alone or None]], "unit"
    ] = "west"
    predictors = {"unit": "categorical", "is_early": "train_where" not in changes and "categorical"}
    released = page_of(tmp_path, patients, predictors=predictors, **changes)
    assert (
        re.search(
            "formula is withheld, as the effect of (a level of unit|unit|is early)", released.page
        )
        and not released.model
    )


def test_a_study_of_a_points_score_alone_has_a_manuscript(tmp_path):
    assert page_of(tmp_path, clinic(400), analyses={"existing": {"years": {"score": "age"}}}).files


def test_a_thin_level_costs_only_its_own_row_and_nothing_where_a_penalty_hides_it(tmp_path):
    patients = clinic(900, seed=2).assign(unit="east")
    events, others = (patients.index[patients.result == outcome] for outcome in ("yes", "no"))
    patients.loc[[*events[:9], *others[:11]], "unit"] = "west"
    patients.loc[[*events[-150:], *others[-40:]], "unit"] = "north"  # which triples the odds
    analyses = {"logit": {}, "prediction": {"models": "ridge"}}
    released = page_of(
        tmp_path,
        patients,
        predictors={"unit": "categorical"},
        analyses=analyses,
        serve={"model": "ridge"},
    )
    [logit, *_] = released.tables("Predictor", "Odds ratio (95% interval)")
    assert [row[0] for row in logit if row[0].startswith("Unit")] == ["Unit: north (against east)"]
    assert released.model and [calculator["model"] for calculator in released.calculators] == [
        "ridge"
    ]
