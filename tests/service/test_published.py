"""What stands in the output folder: a version's evidence, the list's file, and what the commands leave."""

import os
import re
import shutil
from unittest.mock import patch

import pytest
from ward import N_A_DAY, N_WAITING, serving, stays

from wardhouse.cli import main
from wardhouse.report import content, pages
from wardhouse.store import folder


class Killed(BaseException):
    pass


def command(ward, *words):
    with patch.object(pages, "refresh", lambda _: []), pytest.MonkeyPatch.context() as context:
        context.chdir(ward.folder)
        return main(list(words))


def text_of(page):
    return re.sub(r"<[^>]*>", " ", page.read_text())


def test_the_approved_versions_evidence_is_frozen_and_outlives_prune(approved, later, tmp_path):
    evidence = """select * exclude (run_id) from {}
        where model = 'main' and model_version = 1 and {} <> 'prospective' order by all"""
    queries = [
        evidence.format("performance", "validation"),
        evidence.format("model_checks", "check_name"),
    ]
    first = approved.copy(tmp_path / "first")
    as_fitted = (first.report("ward").parent / "ward/version-1.html").read_text()
    assert later.morning(7, is_full_refresh=True) is None
    assert command(later, "prune", "--older-than", "0", "--yes") == 0
    assert (
        [later.rows(query) for query in queries]
        == [first.rows(query) for query in queries]
        != [[], []]
    )

    page = later.report("ward")
    assert (page.parent / "ward/version-1.html").read_text() == as_fitted
    assert "The study has 540 patients" in text_of(page) and "version 1, is in service" in text_of(
        page
    )
    assert (
        "Whom it would flag" in text_of(page) and 'href="ward/version-3.html"' in page.read_text()
    )
    assert "The study has 750 patients" in text_of(page.parent / "ward/version-3.html")

    # Version 2 has lost its patients, and can still be approved and read.
    assert not later.file("ward", 3, "predictions.parquet").exists()
    assert later.morning(8, serving(2)) is None
    assert "The study has 690 patients" in text_of(later.report("ward"))


def test_a_night_renews_the_record_on_the_page_without_drawing_it_again(later, monkeypatch):
    copy = later.report("ward").with_name("ward for the board.html")
    shutil.copy(later.report("ward"), copy)
    monkeypatch.setattr(content, "sections", None)
    assert later.morning(7) is None
    n = later.one(
        "select distinct n_patients from prospective_performance where model = 'main' and model_version = 1"
    )
    assert f"on the {n} patients whom it scored in advance" in text_of(later.report("ward"))
    assert n == 6 * N_A_DAY and copy.exists()  # two of those days had no list


def test_withdrawing_the_served_version_takes_it_out_of_service_at_once(later, capsys):
    run_id = later.one("select distinct run_id from model_versions where version = 1")
    assert command(later, "withdraw", "ward", run_id, "--yes") == 0
    assert later.one("select model, is_stale from service, studies") == (None, True)
    assert (
        later.rows("from scores where model_version = 1")
        == later.rows("from stored_models where is_in_service")
        == []
    )
    assert later.listed().count("no model is in service") == N_WAITING and set(
        later.risks().values()
    ) == {None}
    assert later.rows("from duckdb_functions() where function_name = 'risk_in_service'") == []
    assert (
        command(later, "export", "ward", "out") == 1
        and "no model is in service" in capsys.readouterr().err
    )
    assert "the run that fitted it was withdrawn" in later.morning(7)
    assert later.morning(7, serving(2)) is None


def test_withdrawing_a_challenger_leaves_the_lists_that_it_did_not_make(later):
    before, run_id = (
        later.risks(),
        later.one("select distinct run_id from model_versions where version = 2"),
    )
    assert command(later, "withdraw", "ward", run_id, "--yes") == 0
    assert later.risks() == before and later.one("select status, n_patients from studies") == (
        "published",
        540,
    )
    assert later.rows("select distinct model_version from scores") == [(1,)]
    assert later.morning(7) is None


@pytest.mark.parametrize(
    "words",
    [["withdraw", "ward"], ["remove", "ward"], ["prune", "--older-than", "0"]],
    ids=lambda words: words[0],
)
def test_a_command_that_is_killed_is_finished_by_running_it_again(challenged, tmp_path, words):
    def outcome(ward):
        files = [
            path.relative_to(ward.warehouse)
            for path in ward.warehouse.rglob("*.*")
            if path.is_file()
        ]
        return (
            sorted(files),
            ward.rows("select run_id, is_withdrawn, is_pruned from runs"),
            ward.rows("from scores order by all"),
        )

    whole, replace, n_kills = challenged.copy(tmp_path / "whole"), os.replace, 0
    assert command(whole, *words, "--yes") == 0
    for step in (1, 2, 4):
        ward, calls = challenged.copy(tmp_path / str(step)), iter(range(1, 100))

        def or_die(*paths, calls=calls, step=step):
            replace(*paths)
            if next(calls) == step:
                raise Killed

        with patch.object(os, "replace", or_die), pytest.raises(Killed):
            command(ward, *words, "--yes")
        assert command(ward, *words, "--yes") == 0 and outcome(ward) == outcome(whole)
        n_kills += 1
    assert n_kills == 3


def test_a_copy_of_the_list_is_left_alone(ward):
    copy = shutil.copy(
        ward.warehouse / "worklists/ward.csv", ward.warehouse / "worklists/ward monday.csv"
    )
    assert ward.morning(2) is None and command(ward, "remove", "ward", "--yes") == 0
    assert list((ward.warehouse / "worklists").iterdir()) == [copy]


def test_a_list_that_cannot_be_replaced_gets_tonights_beside_it(ward):
    before, move = ward.listed(), folder.move_into_place

    def unless_held(finished, target, **how):
        if target.name == "ward.csv":
            raise PermissionError(13, "Permission denied")
        move(finished, target, **how)

    with patch.object(folder, "move_into_place", unless_held):
        message = ward.morning(2)
    [beside] = (ward.warehouse / "worklists").glob("ward.new-*.csv")
    assert (
        "worklists/ward.csv could not be replaced" in message
        and f"Tonight's is worklists/{beside.name}" in message
    )
    assert ward.listed() == before and stays(2).id.iloc[-1] in beside.read_text()
    assert ward.morning(2) is None and os.listdir(beside.parent) == ["ward.csv"]
