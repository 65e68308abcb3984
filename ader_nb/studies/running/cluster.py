"""Run the chunks of a plan on a Dask cluster. Their numbers come back to this process, so workers need no disk."""

import itertools
import secrets
import time
import warnings
from typing import Any

from ader_nb.compiler.sources import SOURCE_DIGEST
from ader_nb.engine.runner import Report, Runner
from ader_nb.language.bindings import restored
from ader_nb.storage.blueprint import Chunk
from ader_nb.storage.common import require_extra
from ader_nb.storage.run_folder import difference
from ader_nb.studies.planning.plan import Plan
from ader_nb.studies.planning.tasks import Task, tasks
from ader_nb.studies.running.chunks import Outcome
from ader_nb.studies.running.shipping import PackedWork, pack
from ader_nb.studies.running.sinks import Sink
from ader_nb.version import __version__

# So many tasks are on offer even to a cluster without workers, which lets an adaptive one grow.
_FEWEST_IN_FLIGHT = 16
_PATIENCE_SECONDS = 60.0


def check_client(client: Any) -> None:
    """Refuse what is not a live, blocking client."""
    require_extra("client=", "dask", "distributed")
    from distributed import Client

    if not isinstance(client, Client):
        raise TypeError(f"client must be a dask.distributed.Client, as in Client(cluster), not {client!r:.80}")
    if client.asynchronous or client.status != "running":
        state = "asynchronous" if client.asynchronous else client.status
        raise ValueError(f"client is {state}: give a running Client that was not made with asynchronous=True")


def run_on_cluster(plan: Plan, sink: Sink, report: Report, client: Any) -> None:
    """Keep every worker busy, with only a few finished tasks waiting to be fetched. Dask redoes a lost worker's."""
    from distributed import as_completed

    if not sink.chunks:
        return

    def capacity() -> int:
        return max(_FEWEST_IN_FLIGHT, 2 * sum(client.nthreads().values()))

    run, waiting = secrets.token_hex(8), enumerate(tasks(plan, sink.chunks, capacity()))
    # As a task, so that the data travel to each worker once, and outlive it.
    packed = client.submit(PackedWork, pack(plan.work), key=f"study-{run}")
    running: dict[Any, Task] = {}
    finished = as_completed(loop=client.loop)
    try:
        while True:
            for number, task in itertools.islice(waiting, max(capacity() - len(running), 0)):
                places = [(*chunk, plan.studies[chunk.point]._made_by_setup()) for chunk in task]
                future = client.submit(_run, packed, places, __version__, SOURCE_DIGEST, key=f"chunks-{run}-{number}")
                running[future] = task
                finished.add(future)
            if not running:
                return
            future = _next_finished(finished, client)
            outcomes, task = future.result(), running.pop(future)
            future.release()
            for chunk, outcome in zip(task, outcomes, strict=True):
                sink.take(chunk, outcome)
                report(plan.rounds(chunk))
    finally:
        if client.status == "running":
            client.cancel([*running, packed])


def _next_finished(finished: Any, client: Any) -> Any:
    """Dask waits in silence for workers that may never come: it gives up on one that is slow to restart."""
    began, warned = time.monotonic(), False
    while not finished.has_ready():
        time.sleep(0.005)
        if time.monotonic() - began > _PATIENCE_SECONDS:
            began = time.monotonic()
            if not client.nthreads() and not warned:
                warned = True
                warnings.warn(
                    "the cluster has no workers, and the run is waiting for some. If none is queued, scale the cluster "
                    "up, or stop the run: with store=, the same call resumes",
                    stacklevel=1,
                )
    return next(finished)


def _run(
    packed: PackedWork, places: list[tuple[int, range, dict[str, Any]]], version: str, source: str
) -> list[Outcome]:
    if version != __version__:
        raise RuntimeError(f"a worker has ader_nb {__version__}, and the client has {version}: install the same")
    if source != SOURCE_DIGEST:
        raise RuntimeError(f"a worker has other code of ader_nb {version} than the client: install the same commit")
    work = packed.open()
    for point, _, made in places:
        with restored(work.changed[point]):
            found = difference(work.studies[point]._made_by_setup(), made)
        if found:
            raise RuntimeError(
                f"a worker has another study than the client here: after setup, {found}. Give the part what it reads "
                "as an argument"
            )
    return work.run([Chunk(point, replicates) for point, replicates, _ in places], Runner())
