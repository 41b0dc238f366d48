"""A page's calculator against `scores`, for patients with any values at all."""

import numpy as np
import pandas as pd
import pytest
from browser import needs_chromium
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from nights import WithMaps
from sets import SETS, patients

pytestmark = needs_chromium
PREDICTORS = SETS | {
    "pressure": {"type": "numeric", "missing": [0]},
    "weight": {"type": "numeric", "range": [30, 250]},
    "unit": "categorical",
    "labs": {"type": "measures", "missing": [99]},
}
BLOCK = {
    "id": "id",
    "outcome": {"column": "result", "event": ["yes"]},
    "predictors": PREDICTORS,
    "analyses": {"prediction": {"models": ["ridge", "additive"]}},
    "serve": {"model": "ridge"},
}


def fitted_patients():
    frame, event = patients(1200, 6)
    random = np.random.default_rng(1)
    return frame.assign(
        pressure=random.integers(60, 121, 1200) + 10.0 * event,
        weight=random.integers(50, 120, 1200) + 5.0 * event,
        unit=np.where(frame.index < 3, "annexe", random.choice(["east", "west"], 1200)),
        result=np.where(event, "yes", "no"),
        id=frame.index.astype(str),
    )


def mostly(usual, *odd):
    """So that about half of the patients have no odd value."""
    return st.integers(0, 7).flatmap(lambda k: usual if k else st.one_of(*odd))


def tenths(low, high):
    return st.integers(10 * low, 10 * high).map(lambda n: n / 10)


PATIENT = st.fixed_dictionaries(
    {
        "age": mostly(tenths(30, 100), st.sampled_from([650, -400, None])),
        # Its limits are three spans beyond 60 to 130.
        "pressure": mostly(tenths(50, 150), st.sampled_from([0, -150, -150.1, 340, 340.1, None])),
        "weight": mostly(tenths(40, 140), st.sampled_from([29.9, 30, 250, 250.1])),
        "unit": mostly(st.sampled_from(["east", "west"]), st.sampled_from(["annexe", "new", None])),
        "dx": st.dictionaries(
            st.sampled_from(["C0", "C1", "C5", "Z9"]), tenths(1, 1) | st.just(9.0)
        ),
        "labs": st.fixed_dictionaries(
            {},
            optional={
                "sodium": mostly(tenths(115, 160), tenths(0, 300), st.sampled_from([1315.0, 99.0])),
                "lactate": mostly(tenths(0, 6), tenths(-40, 400)),
            },
        ),
    }
)


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    project = WithMaps(tmp_path_factory.mktemp("ward"), {"ward": BLOCK}, has_gate=False)
    assert project.night_of(fitted_patients()) is None
    return project


def test_it_gives_the_risk_of_scores_and_refuses_what_they_refuse(ward, read):
    report, seen = read(ward.report("ward")), set()

    @given(st.lists(PATIENT, min_size=40, max_size=40))
    @settings(
        derandomize=True,
        max_examples=4,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def check(new):
        table = pd.DataFrame(new).assign(id=[f"new {k}" for k in range(len(new))])
        assert ward.night_of(pd.concat([fitted_patients(), table], ignore_index=True)) is None
        scores = ward.frame("from scores where model = 'ridge'").set_index("patient_id")
        for patient, score in zip(new, scores.loc[table.id].itertuples(), strict=True):
            features = {
                f"{name}[{key}]": value
                for name in ("dx", "labs")
                for key, value in patient[name].items()
            }
            risks = report.calculate("ridge", patient | features)
            is_complete = not (
                score.has_missing_value or 99 in patient["labs"].values()
            ) and pd.isna(score.reason)
            assert risks == pytest.approx([score.risk] * is_complete, abs=1e-9), patient
            seen.add(
                "a risk" if is_complete else "a gap" if pd.isna(score.reason) else score.reason
            )

    check()
    assert seen >= {"a risk", "a gap", "age is far beyond any training patient's"}
    assert seen >= {
        "labs[sodium] has a result that cannot be true",
        "weight is outside its `range`",
    }


def test_codes_are_searched_for_and_what_matters_most_comes_first(ward, read):
    report = read(ward.report("ward")).unfold()
    visible = "label:not([hidden]) > [data-input]"
    assert report.each(visible, "element.dataset.input")[:2] == ["labs[sodium]", "pressure"]
    assert not any(name.startswith("dx") for name in report.each(visible, "element.dataset.input"))
    patient = {"age": 65, "pressure": 90, "weight": 80, "unit": "east"}
    with_code, without = (report.calculate("ridge", patient | code) for code in ({"dx[C0]": 1}, {}))
    assert "not measured: Labs: sodium" in report.text(".absent")
    report.page.fill("[type=search]", report.each("datalist option[value*=C0]", "element.value")[0])
    assert report.page.is_visible("[data-input='dx[C0]']")
    assert report.page.get_attribute("output", "data-risks") == str(with_code) != str(without)
    report.page.fill("[data-input=pressure]", "0")
    assert (
        report.text(".warnings") == "Pressure is 0, which in this study means that it is missing."
    )
