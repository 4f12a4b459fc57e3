"""A real scheduler and two worker processes, on loopback, with no dashboard."""

import os
import socket
import threading
import time
from dataclasses import replace

import psutil
import pytest
from distributed import Client, LocalCluster

from benchmarks.replicates import map_replicates
from taxodyn import InputError, load_fit
from taxodyn.mcmc import workers
from taxodyn.mcmc.run import sample
from taxodyn.mcmc.settings import RunSettings
from tests.commanding import SHORT, SMALL, run, simulated
from tests.mcmc.killing import die_with_draw, tables
from tests.mcmc.toy import Toy

RUN = RunSettings(seed=3, draws=150)
# Dask serves health and metrics pages even with the dashboard off, by default on every interface.
LOOPBACK = "127.0.0.1:0"


pytestmark = pytest.mark.filterwarnings("ignore:Setting `dashboard`")


def local_cluster(workers, folder):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": LOOPBACK},
        worker_dashboard_address=LOOPBACK,
        dashboard=False,
        local_directory=str(folder),
    )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = local_cluster(2, tmp_path_factory.mktemp("dask"))
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_the_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *(psutil.Process(nanny.pid) for nanny in client.cluster.workers.values())]
    sockets = [link for process in processes for link in process.net_connections() if link.status == "LISTEN"]
    assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}


def test_an_address_gives_the_same_draws_as_threads(client):
    remote = sample(Toy(), replace(RUN, scheduler=client.scheduler.address))
    assert remote.posterior.identical(sample(Toy(), RUN).posterior)
    assert remote.run["cpu_seconds"] > remote.run["diagnostics_cpu_seconds"]


def test_replicates_run_anywhere_and_are_not_repeated(client, tmp_path):
    cases = [{"number": number, "ndigits": 1} for number in (0.11, 0.26, 0.39)]
    assert map_replicates(round, cases[:2], tmp_path, scheduler=client) == [0.1, 0.3]
    assert map_replicates(lambda **case: "new", cases, tmp_path) == [0.1, 0.3, "new"]
    assert map_replicates(round, cases, tmp_path, fresh=True) == [0.1, 0.3, 0.4]


@pytest.mark.parametrize("model", SMALL)
def test_a_real_fit_that_loses_a_worker_has_the_bytes_of_a_local_one(client, model, tmp_path, capsys):
    command = [*simulated(model, tmp_path / "study", capsys), *SHORT, "--draws", 20]
    local, remote, grave = tmp_path / "local", tmp_path / "remote", tmp_path / "grave"
    assert run(*command, "--threads", 1, "--out", local) == 3

    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    client.run(die_with_draw, 10, grave)
    assert run(*command, "--scheduler", client.scheduler.address, "--out", remote) == 3
    assert before - set(client.run(os.getpid).values()) == {int(grave.read_text())}

    assert tables(remote) == tables(local)
    assert load_fit(remote).posterior.identical(load_fit(local).posterior)


def test_an_empty_cluster_and_a_lost_one_are_reported(tmp_path, capsys):
    with local_cluster(0, tmp_path) as cluster, Client(cluster, set_as_default=False) as client:

        def close_once_busy():
            while len(cluster.scheduler.tasks) < RUN.chains:
                time.sleep(0.01)
            cluster.close()

        closer = threading.Thread(target=close_once_busy, daemon=True)
        closer.start()
        with pytest.raises(InputError, match="scheduler was lost"):
            sample(Toy(), replace(RUN, scheduler=client.scheduler.address, progress=True))
        closer.join()
    assert "no workers yet" in capsys.readouterr().err


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            sample(Toy(), replace(RUN, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}"))
