import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.dask_cluster import loopback_cluster
from tieline.capabilities.runner import Runner
from tieline.common.errors import InputError
from tieline.common.workers import Workers

pytest.importorskip("distributed")

from tieline.common import cluster as on_cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with loopback_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def test_results_come_in_order_from_both_workers_with_progress(cluster):
    def work(weights, chunk):
        time.sleep(0.005)
        return weights * chunk, os.getpid(), weights.flags.writeable

    heard = []
    workers = Workers(cluster=cluster.address, progress=lambda *told: heard.append(told))
    products, pids, writable = zip(*workers.map(work, np.ones(3), range(101), "Sums"), strict=True)
    assert [product[0] for product in products] == list(range(101))
    assert set(pids) == {worker.pid for worker in cluster.workers}
    assert all(writable)
    assert heard == sorted(heard)
    assert heard[-1] == ("Sums", 101, 101)


def test_the_case_is_sent_once_a_map_and_unpacked_once_on_each_worker(cluster, tmp_path):
    arrivals = tmp_path / "arrivals"

    def arrive(data):
        with arrivals.open("a") as stream:
            print(os.getpid(), file=stream)
        return data

    class Case:
        def __reduce__(self):
            return arrive, (bytes(3_000_000),)

    def work(case, chunk):
        time.sleep(0.01)
        return len(case)

    def received_bytes(dask_worker):
        return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)

    workers = Workers(cluster=cluster.address)
    assert workers.map(work, Case(), range(30), "") == [3_000_000] * 30
    # One worker had it from the scheduler, and the other from that one.
    received = on_cluster.connect(cluster.address).client.run(received_bytes)
    assert sum(received.values()) // 3_000_000 == 1
    workers.map(work, Case(), range(30), "")
    assert sorted(map(int, arrivals.read_text().split())) == sorted(w.pid for w in cluster.workers)


@pytest.mark.parametrize(
    ("capability", "arguments"),
    [
        ("run_n1_contingency_analysis", {"case": "ieee300"}),
        ("run_n1_1_analysis", {"case": "ieee118", "first": [{"from_bus": 26, "to_bus": 30}]}),
        (
            "run_sensitivity_sweep",
            {"case": "ieee30", "parameter": "all_loads_percent", "start": -10, "stop": 2},
        ),
        (
            "simulate_hydro_policy",
            {"case": "sin4", "stages": 3, "policy": "myopic", "samples": 1200},
        ),
        ("compare_hydro_policies", {"case": "sin4", "stages": 3, "iterations": 5}),
    ],
)
def test_capabilities_give_the_same_on_a_cluster(cluster, capability, arguments):
    def tasks_run(dask_worker):
        return dask_worker.state.executed_count

    client = on_cluster.connect(cluster.address).client
    before = sum(client.run(tasks_run).values())
    remote = Runner(workers=Workers(cluster=cluster.address)).call(capability, arguments).result
    assert sum(client.run(tasks_run).values()) > before
    local = Runner(workers=Workers(threads=1)).call(capability, arguments).result
    assert not local.has_no_solution
    assert without_timings(remote.model_dump_json()) == without_timings(local.model_dump_json())


def test_the_analysts_runs_give_the_same_on_a_cluster(cluster, tieline):
    case = Path(__file__).parents[1] / "cases/hydro/hub/case.toml"
    command = ["hydro", "analyst", case, "--runs", 2, "--max-simulations", 300, "--samples", 20]
    command += ["--sddp-seeds", 1, "--json"]
    remote, local = tieline(*command, "--cluster", cluster.address), tieline(*command)
    assert len(remote.json["runs"]) == 2
    assert without_timings(remote.out) == without_timings(local.out)


def without_timings(text):
    return re.sub(r'seconds":[^,}]+', "", text).split(",")


def test_bad_input_on_a_worker_arrives_as_it_is(cluster):
    def work(_, chunk):
        raise InputError(f"Bus {chunk} is not in the case.")

    with pytest.raises(InputError, match=r"^Bus 119 is not in the case\.$"):
        Workers(cluster=cluster.address).map(work, None, [119], "")


def test_giving_up_drops_the_remaining_work(cluster, tmp_path):
    def work(folder, chunk):
        (folder / str(chunk)).touch()
        time.sleep(0.2)

    def interrupt(label, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Workers(cluster=cluster.address, progress=interrupt).map(work, tmp_path, range(32), "")
    assert Workers(cluster=cluster.address).map(max, 1, [0, 2], "") == [1, 2]
    assert len(list(tmp_path.iterdir())) < 32


def test_a_workers_address_is_not_taken_for_a_schedulers(cluster):
    worker, _ = on_cluster.connect(cluster.address).client.nthreads()
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        Workers(cluster=worker).map(max, 1, [0], "")


def test_a_module_that_the_workers_lack_is_named_and_they_live_on(cluster):
    with pytest.raises(InputError, match="No module named 'tests'"):
        Workers(cluster=cluster.address).map(loopback_cluster, 1, [0], "")
    assert Workers(cluster=cluster.address).count == 2


def test_a_worker_with_other_sources_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(on_cluster, "sources_digest", lambda: "another")
    with pytest.raises(InputError, match="same version of tieline"):
        Workers(cluster=cluster.address).map(max, 1, [0], "")


def test_killing_a_worker_loses_nothing_and_losing_all_is_explained(tmp_path, monkeypatch):
    def work(factor, chunk):
        time.sleep(0.03)
        return factor * chunk, os.getpid()

    with loopback_cluster(tmp_path) as cluster:

        def killing(process):
            def progress(label, done, total):
                if done >= 10:
                    process.kill()

            return Workers(cluster=cluster.address, progress=progress)

        first, second = cluster.workers
        products, pids = zip(*killing(first).map(work, 3, range(60), ""), strict=True)
        assert products == tuple(range(0, 180, 3))
        assert first.wait() < 0
        assert pids.count(first.pid) < pids.count(second.pid)

        monkeypatch.setattr(on_cluster, "_WITHOUT_WORKERS_SECONDS", 0.2)
        with pytest.raises(InputError, match="has no workers"):
            killing(second).map(work, 3, range(60), "")

        monkeypatch.undo()
        workers = Workers(cluster=cluster.address, progress=lambda *_: cluster.scheduler.kill())
        with pytest.raises(InputError, match="was lost"):
            workers.map(work, 3, range(60), "")


@pytest.mark.parametrize(
    ("scheme", "accepts"), [("tcp://", False), ("", True), ("pigeon://", False)]
)
def test_an_address_without_a_scheduler_is_explained(scheme, accepts, monkeypatch):
    monkeypatch.setattr(on_cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        if accepts:
            unused.listen()
        address = f"{scheme}127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            Workers(cluster=address).map(max, 1, [0], "")


def test_without_dask_the_extra_is_named():
    code = (
        "import sys; sys.modules['distributed'] = None\n"
        "from tieline.common.workers import Workers\n"
        "Workers(cluster='unused').map(max, 1, [0], '')"
    )
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "InputError: A cluster needs Dask" in failed.stderr
