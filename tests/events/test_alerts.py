"""Alerts against a plain loop, and the manual's ward from hour to hour."""

import re
from datetime import datetime, timedelta
from statistics import median

import numpy as np
import pytest
import yaml
from dag import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from in_models import database, rendered
from nights import WithMaps
from projects import LONG_ID

from wardhouse.evaluation.alerts import HOUR, Course

# Each stay's hours since its last moment, with their risks; and whether its event ends it.
MOMENTS = st.lists(
    st.tuples(st.sampled_from([1, 4, 8]), st.sampled_from([0.1, 0.5, 0.9])), min_size=1, max_size=9
)
STAYS = st.lists(st.tuples(MOMENTS, st.booleans()), min_size=1, max_size=6)


def by_loop(stays, cut_off, quiet):
    """`stays` has each one's times in hours, risks, and time of its event or None."""
    n_alerted, n_alerts, leads = 0, 0, []
    for times, risks, onset in stays:
        alerts = []
        for at, risk in zip(times, risks, strict=True):
            if risk >= cut_off and (not alerts or at - alerts[-1] >= quiet):
                alerts.append(at)
        n_alerted, n_alerts = n_alerted + bool(alerts), n_alerts + len(alerts)
        leads += [onset - at for at in alerts if onset is not None and onset - at <= 12][:1]
    n_events, nan = sum(onset is not None for *_, onset in stays), float("nan")
    return {
        "share_of_stays_alerted": n_alerted / len(stays),
        "share_of_events_warned": len(leads) / n_events if n_events else nan,
        "alerts_per_100_days": 100 * n_alerts / (sum(len(times) for times, *_ in stays) * 4 / 24),
        "alerts_per_event_warned": n_alerts / len(leads) if leads else nan,
        "median_lead_hours": median(leads) if leads else nan,
    }


@settings(max_examples=200, deadline=None, derandomize=True)
@given(STAYS, st.sampled_from([0.1, 0.5, 0.9, 1]), st.sampled_from([0, 4, 12]))
def test_alerts_are_a_plain_loops(drawn, cut_off, quiet):
    stays = []
    for moments, has_event in drawn:
        times = np.cumsum([gap for gap, _ in moments])
        stays.append((times, [risk for _, risk in moments], times[-1] + 3 if has_event else None))
    rows = [
        (n, at, risk, onset or np.nan)
        for n, (*course, onset) in enumerate(stays)
        for at, risk in zip(*course, strict=True)
    ]
    stay, at, risk, onset = np.array(rows).T
    lead, ones = HOUR * (onset - at), np.ones(len(at))
    course = Course(
        stay.astype(int),
        HOUR * at,
        risk,
        lead <= 12 * HOUR,
        lead,
        ones,
        None,
        4 * HOUR,
        quiet * HOUR,
    )
    expected, figures = by_loop(stays, cut_off, quiet), course.figures(cut_off)
    assert {name: figures[name] for name in expected} == pytest.approx(expected, nan_ok=True)


PAGE, NOON = (ROOT / "docs/early-warning.md").read_text(), datetime(2025, 6, 2, 12)
MODELS = dict(re.findall(r"```sql\n-- models/(\w+).sql\n(.*?)```", PAGE, re.S))
BLOCK = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", PAGE, re.S)[0])["models"][0]["config"][
    "meta"
]["study"]


class Ward(WithMaps):
    def hour(self, n, block=BLOCK, change=""):
        """The same stays, so many hours after noon."""
        now, self.blocks = NOON + timedelta(hours=n), {"ward": block}
        models = MODELS | {
            "ward_stays": MODELS["ward_stays"].replace(
                "{{ wardhouse.as_of() }}", f"timestamp '{NOON}'", 1
            )
        }
        self.source = database(**{name: rendered(sql, as_of=now) for name, sql in models.items()})
        rows = f"select * replace (printf('{LONG_ID}', stay % 30, stay // 30) as stay) from ward"
        self.source.execute(f"{change}; copy ({rows}) to '{self.folder}/ward.parquet'")
        return self.night(as_of=str(now))["ward"]


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    ward = Ward(tmp_path_factory.mktemp("ward"), {})
    assert ward.hour(0) is None
    return ward


def test_the_mart_is_that_loop_over_the_held_out_risks(ward):
    risks = ward.frame("from predictions where model = 'ridge' and validation = 'cross_validation'")
    moments = ward.source.sql(
        "select moment_id as patient_id, stay, epoch(moment) / 3600 as hour, epoch(worse_at) / 3600 as onset from ward"
    ).df()
    moments = moments.merge(risks).sort_values("hour")
    stays = [
        (s.hour, s.risk, None if s.onset.isna().all() else s.onset.max())
        for _, s in moments.groupby("stay")
    ]
    rows = ward.frame("from alerts where model = 'ridge' and is_headline").to_dict("records")
    assert len(rows) > 20 and moments.groupby("stay").fold.nunique().max() == 1
    for row in rows[::4]:
        expected = by_loop(stays, row["cut_off"], 12)
        assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True)
    tenth = ward.frame("from capacity_decisions where model = 'ridge' and capacity = 0.1").squeeze()
    expected = by_loop(stays, tenth.cutoff, 12)
    assert (tenth.n_patients, tenth.sensitivity) == (
        len(stays),
        pytest.approx(expected["share_of_events_warned"]),
    )
    assert expected["share_of_stays_alerted"] == pytest.approx(0.1, abs=0.002)


def test_an_existing_score_is_met_at_its_own_workload(ward):
    pairs = ward.rows(
        """select ours.n_alerts, theirs.n_alerts from alerts as ours inner join alerts as theirs
        on (ours.matched_model, ours.matched_cut_off) = (theirs.model, theirs.cut_off) and theirs.is_headline
        where ours.model = 'ridge'"""
    )
    assert len(pairs) > 3 and all(theirs - 3 <= ours <= theirs for ours, theirs in pairs)
    page = ward.report("ward").read_text()
    assert "would alert 10% of stays" in page and "at the same number of alerts" in page
    assert {"events_warned", "lead_time"} <= {*re.findall('data-figure="(\\w+)"', page)}


def test_each_open_stay_is_listed_once_and_every_moment_is_recorded(ward, tmp_path):
    ward, serve = ward.copy(tmp_path), {"model": "ridge", "version": 1, "flag": {"risk": 0.01}}
    alerts = []
    for hour in (4, 8, 12, 16, 40):
        assert ward.hour(hour, BLOCK | {"serve": serve}) is None
        listed = ward.frame("from ward.worklist").set_index("patient_id")
        latest = "select arg_max(moment_id, moment) from ward where left_ward is null group by stay"
        assert {*listed.index} == {id for (id,) in ward.source.sql(latest).fetchall()}
        alerts += [(row.stay, hour) for row in listed.itertuples() if row.is_alert]
        risks = dict(ward.rows("select patient_id, risk from scores where is_in_service"))
        for row in listed.itertuples():
            before = datetime.fromisoformat(row.moment) - timedelta(hours=4)
            assert row.previous_risk == pytest.approx(
                risks.get(f"{row.Index.split()[0]} {before}", np.nan), nan_ok=True
            )
    gaps = {b - a for stay, a in alerts for other, b in alerts if stay == other and a < b}
    assert min(gaps) == 12
    since_noon = ward.source.sql(f"select moment_id from ward where moment > '{NOON}'").fetchall()
    assert {*since_noon} <= {
        *ward.rows("select patient_id from first_scores where is_prospective and was_in_service")
    }


def test_moments_after_the_event_and_overlapping_stays_are_counted(tmp_path):
    ward = Ward(tmp_path, {})
    change = """alter table ward add mrn integer; update ward set mrn = if(stay = 101, 100, stay);
        update ward set worse_at = worse_at - interval 4 hours where stay = 70"""
    assert (
        ward.hour(
            0, BLOCK | {"patient": "mrn", "analyses": {"logit": {"models": {"m": "age"}}}}, change
        )
        is None
    )
    warned = dict(
        ward.rows("select expectation, observed from quality_checks where status = 'warning'")
    )
    assert warned == {"moments_precede_events": 1, "stays_do_not_overlap": 1}
    assert ward.one("select n_removed from attrition where reason = 'at or after the event'") == 1


def test_moments_without_a_stay_get_no_workload(tmp_path):
    ward = Ward(tmp_path, {})
    block = {key: value for key, value in BLOCK.items() if key != "stay"}
    assert (
        ward.hour(0, block | {"patient": "stay", "analyses": {"prediction": {"models": "ridge"}}})
        is None
    )
    assert ward.one("select count(*) from capacity_decisions") == 0
    assert "cannot be said until the study names its" in ward.report("ward").read_text()
