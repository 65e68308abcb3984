import os
import signal
import warnings

import numpy as np
import pytest
from distributed import Client, LocalCluster

import ader_nb as an
from ader_nb.storage.store import Store
from ader_nb.studies.running import cluster
from tests.storage import released
from tests.storage.common import assert_same, build, journal, python, run


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_bits(client, computed, tmp_path):
    expected = run()  # First, so that the workers find it compiled.
    assert_same(run(client=client), expected)
    assert_same(run(client=client, store=tmp_path / "run.zarr"), expected)
    swept = an.sweep(build, {"horizon": [4, 30]}, curves=True, client=client)
    summary = run(client=client, keep="summary", baseline="OGD", tails="regret")
    assert not computed
    assert_same(summary, run(keep="summary", baseline="OGD", tails="regret"))
    assert_same(swept, an.sweep(build, {"horizon": [4, 30]}, curves=True))


def test_a_lazy_result_is_summarised_and_saved_while_the_client_is_the_default(client, tmp_path):
    lazy = run(store=tmp_path / "run.zarr")
    with Client(client.scheduler.address):
        np.testing.assert_allclose(an.summarize(lazy[["regret"]]).regret, an.summarize(run()).regret)
        for name in ("result.nc", "result.zarr"):
            an.save(lazy, tmp_path / name)
            assert_same(an.load(tmp_path / name), run())
            an.save(run(), tmp_path / name)
            assert_same(an.load(tmp_path / name), run())


def test_workers_warn_once(client):
    game = an.Replay(an.Ball(2), an.LinearLoss(), np.ones((5, 2)), comparator=[0, 0], gradient_bound=1)
    run(learners=an.OGD(), environment=game.replace(gradient_bound=2), horizon=5)
    with pytest.warns(RuntimeWarning, match="exceeds gradient_bound") as caught:
        run(learners=an.OGD(), environment=game, horizon=5, client=client)
    assert len(caught) == 1


def test_a_worker_of_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0")
    with pytest.raises(RuntimeError, match=r"the client has 0\.0"):
        run(client=client)


def test_a_worker_on_another_commit_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "SOURCE_DIGEST", "another")
    with pytest.raises(RuntimeError, match="install the same commit"):
        run(client=client)


def test_a_worker_whose_setup_makes_something_else_is_refused(client, monkeypatch):
    # A worker imports the module anew, and so has its default.
    monkeypatch.setattr(released.ARGS, "lr", 0.5)
    with pytest.raises(RuntimeError, match=r"Parsed\.rate of the learner 'Parsed' is 0\.25 there, and 0\.5 here"):
        run(learners=released.Parsed(), client=client)


def test_bad_clients(client):
    with pytest.raises(TypeError, match=r"client must be a dask\.distributed\.Client"):
        run(client=client.scheduler.address)
    with Client(client.scheduler.address, set_as_default=False) as closed:
        pass
    with pytest.raises(ValueError, match="client is closed"):
        run(client=closed)


IN_MAIN = """
import os, signal, sys
from distributed import Client
import ader_nb as an
from ader_nb.storage.store import Store
from ader_nb.studies.planning import tasks
from tests.storage.common import assert_same, run

RATE = 0.1

class Mine(an.Learner):
    step: float = 1.0

    def update(self, t, loss):
        g = loss.gradient(self.x)
        for j in range(len(g)):
            self.x[j] -= RATE * self.step * g[j]
        self.domain.project_in_place(self.x)

tasks._CHUNK_REPLICATES, write = 16, Store.write
client = Client(sys.argv[1], set_as_default=False)
an.save(run(learners=Mine(0.5), client=client), sys.argv[2])

def dying(store, *arguments):
    write(store, *arguments)
    store.commit()
    os.kill(os.getpid(), signal.SIGKILL)

Store.write = dying
run(client=client, store=sys.argv[3])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_parts_in_main_reach_the_workers_and_a_killed_client_resumes(client, tmp_path):
    store = tmp_path / "run.zarr"
    with python(IN_MAIN, client.scheduler.address, tmp_path / "mine.nc", store) as process:
        assert process.wait() == -signal.SIGKILL
    expected = run(learners=an.OGD(0.05))
    np.testing.assert_allclose(an.load(tmp_path / "mine.nc").regret, expected.regret, atol=1e-12)
    assert len(journal(store)) == 1
    assert_same(run(client=client, store=store), run())
    assert sorted(journal(store)) == [(0, 0, 16), (0, 1, 16), (0, 2, 8)]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_may_die(client, tmp_path, monkeypatch):
    workers, write, killed = client.run(os.getpid), Store.write, []

    def killing(*arguments):
        if not killed:
            held = {address: len(keys) for address, keys in client.has_what().items()}
            killed.append(max(held, key=held.get))
            os.kill(workers[killed[0]], signal.SIGKILL)
        write(*arguments)

    monkeypatch.setattr(Store, "write", killing)
    assert_same(run(replicates=320, client=client, store=tmp_path / "run.zarr"), run(replicates=320))
    assert killed[0] not in client.nthreads()
    assert sorted(journal(tmp_path / "run.zarr")) == [(0, k, 16) for k in range(20)]


def test_a_run_without_workers_says_so_and_goes_on_when_one_comes(monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 0.05)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, processes=False, protocol="tcp://", local_directory=tmp_path, **local) as empty,
        Client(empty, set_as_default=False) as client,
        warnings.catch_warnings(action="always"),
    ):
        said = []
        warnings.showwarning = lambda message, *rest: (said.append(str(message)), empty.scale(1))
        assert_same(run(client=client), run())
    assert sum("the cluster has no workers" in each for each in said) == 1
