"""The same results on one core, on several, and on a real Dask cluster on loopback."""

import os
import socket
import subprocess
import threading
import time

import distributed
import numpy as np
import pytest
from cohorts import Simulation, simulated
from commands import BIN

from wardhouse.errors import StudyError
from wardhouse.modelling import parallel
from wardhouse.modelling.cluster import Cluster, released


def risks():
    frame, y = simulated(1500, 0, lambda f: (f.x0 - 65) / 10 + f.d0, 3, 5)
    predictions = Simulation(frame, y, {"model_search": {}})["predictions"]
    return predictions.query("is_headline").risk.to_numpy()


@pytest.fixture(scope="module")
def on_one_core():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARDHOUSE_JOBS", "1")
        return risks()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    address = free_address()
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path]
    commands = [["scheduler", "--port", address.rpartition(":")[2]], worker, worker]
    processes = [
        subprocess.Popen([BIN / "dask", *c, *local], stderr=subprocess.DEVNULL) for c in commands
    ]
    try:
        with distributed.Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            monkeypatch.setenv("WARDHOUSE_SCHEDULER", address)
            with released():
                yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("threshold", ["WORTH_PROCESSES_SECONDS", "THREADS_ABOVE_BYTES"])
def test_processes_and_threads_change_nothing(on_one_core, monkeypatch, threshold):
    monkeypatch.setenv("WARDHOUSE_JOBS", "2")
    monkeypatch.setattr(parallel, threshold, 0)
    assert np.array_equal(risks(), on_one_core)


def test_a_cluster_changes_nothing_even_when_a_worker_is_killed_midway(on_one_core, cluster):
    client, workers = cluster
    assert np.array_equal(risks(), on_one_core)
    was_busy = []

    def kill_when_both_are_busy():
        for _ in range(6000):
            if all(client.processing().values()):
                workers[0].kill()
                return was_busy.append(True)
            time.sleep(0.005)

    killer = threading.Thread(target=kill_when_both_are_busy)
    killer.start()
    assert np.array_equal(risks(), on_one_core)
    killer.join()
    assert was_busy and len(client.nthreads()) == 1


def of_every_analysis():
    frame, y = simulated(1500, 1, lambda f: (f.x0 - 65) / 10 + f.d0, 3, 2)
    analyses = {
        "logit": {"models": {"one": "x0", "two": "x0 + d0"}},
        "classifiers": {},
        "time_to_event": {"models": ["log_rate", "linear_rate", "cox"]},
        "prediction": {"models": ["ridge", "boosted", "points"], "max_predictors": 3},
    }
    days = np.random.default_rng(1).uniform(1, 400, 1500)
    timed = {name: analyses.pop(name) for name in ("time_to_event", "prediction")}
    studies = Simulation(frame, y, analyses), Simulation(frame, y, timed, columns={"days": days})
    return np.concatenate([study["predictions"].risk for study in studies])


def test_every_analysis_gives_the_same_on_a_cluster_and_sends_its_design_once(cluster, monkeypatch):
    _, workers = cluster
    sizes, steps, send, run = [], [], Cluster._send, Cluster.map

    def counting(self, content):
        n_sent, future = len(self.sent), send(self, content)
        sizes.extend([len(content)] * (len(self.sent) - n_sent))
        return future

    def killing(self, *step):
        results = run(self, *step)
        steps.append(step)
        if len(steps) == 3:
            workers[0].kill()
        return results

    monkeypatch.setattr(Cluster, "_send", counting)
    monkeypatch.setattr(Cluster, "map", killing)
    on_the_cluster = of_every_analysis()
    assert len(steps) >= 5 and sizes.count(1500 * 5 * 8) == 2  # one design for each study
    monkeypatch.delenv("WARDHOUSE_SCHEDULER")
    assert np.array_equal(on_the_cluster, of_every_analysis())


def test_the_one_worker_that_holds_the_data_may_die(cluster, tmp_path):
    client, (first, second) = cluster
    second.kill()
    while len(client.nthreads()) > 1:
        time.sleep(0.05)

    def die_once(shared, item):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return shared + item

    def replace_it():
        first.wait()
        spare.append(subprocess.Popen(first.args, stderr=subprocess.DEVNULL))

    spare = []
    threading.Thread(target=replace_it).start()
    try:
        assert parallel.run(die_once, 10, range(4), doing="") == [10, 11, 12, 13]
    finally:
        for process in spare:
            process.kill()
            process.wait()


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("WARDHOUSE_SCHEDULER", free_address())
    monkeypatch.setattr("wardhouse.modelling.cluster.CONNECT_SECONDS", 1)
    with pytest.raises(StudyError, match=r"no Dask scheduler answers at tcp://127\.0\.0\.1"):
        risks()


def test_long_work_logs_its_progress(monkeypatch):
    lines = []
    monkeypatch.setattr(parallel, "LOG_EVERY_SECONDS", -1)
    monkeypatch.setattr(parallel.log, "info", lines.append)
    assert parallel.run(pow, 2, [1, 2, 3], doing="clinic: fits") == [2, 4, 8]
    assert lines[-1] == "clinic: fits: 3 of 3 done"
