"""`Workers.map` on a Dask cluster.

Arguments and results travel as pickles of our own. Dask's would give arrays that are read-only
views of a message, and Numba would compile every kernel again for those.
"""

import asyncio
import hashlib
import itertools
import math
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from uuid import uuid4

from tieline.common.clock import not_timed
from tieline.common.errors import InputError
from tieline.common.sources import sources_digest

try:
    with not_timed():
        import cloudpickle
        import distributed
except ImportError as error:
    raise InputError(
        "A cluster needs Dask, which is not installed. Install tieline with its `dask` extra, "
        "or leave out --cluster."
    ) from error

_CONNECT_SECONDS = 3
_WITHOUT_WORKERS_SECONDS = 10  # enough for a worker that was killed to be started again
_POLL_SECONDS = 0.25  # between questions to the scheduler
_GLANCES_PER_POLL = 50  # at a future, which costs no message
# A task costs the scheduler a millisecond or two. This many still share the work out evenly.
_TASKS_PER_THREAD = 16
_SAME_VERSION = "Install the same version of tieline for every worker."


class ClusterError(InputError):
    """The cluster cannot be reached, or cannot finish the work."""


class Cluster:
    def __init__(self, address: str) -> None:
        self.address = address
        self._job: Any = None  # the last one, which stays on the workers for the next map
        try:
            with not_timed():
                # On a thread, since a notebook's has an event loop of its own.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, _probe(address)).result()
                self.client = distributed.Client(address, set_as_default=False, name="tieline")
        except Exception as error:  # what another kind of server sends can fail in any way
            raise ClusterError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
                "prints, as in tcp://HOST:8786, or leave out --cluster."
            ) from error

    def count_threads(self) -> int:
        with self._explained():
            return self._wait_for_threads(lambda: None)

    def map(
        self,
        work: Callable[[Any, Any], Any],
        shared: object,
        chunks: Sequence[Any],
        report: Callable[[int, int], None],
    ) -> list[Any]:
        with self._explained():
            threads = self._wait_for_threads(lambda: report(0, len(chunks)))
            size = math.ceil(len(chunks) / (_TASKS_PER_THREAD * threads))
            batches = [list(chunks[start : start + size]) for start in range(0, len(chunks), size)]
            futures = self._submit(work, shared, batches)
            done: list[Any] = []

            def report_done() -> None:
                report(len(done), len(chunks))

            try:
                for future in futures:
                    done.extend(self._result(future, report_done))
                    report_done()
                return done
            finally:
                for future in futures:
                    future.release()  # what has not started is dropped

    def _submit(self, work: object, shared: object, batches: list[list[Any]]) -> list[Any]:
        def run(batch: bytes, job: bytes, sources: str) -> bytes:
            # A local function travels as code. A worker that lacks tieline then fails the task,
            # where it would shut down over a name that it cannot import.
            from tieline.common import cluster

            return cluster.run_batch(batch, job, sources)

        job = cloudpickle.dumps((work, shared))
        key = f"tieline-job-{hashlib.sha256(job).hexdigest()}"
        with warnings.catch_warnings():
            # As a task and not scattered, the case can be sent again when its workers die.
            warnings.filterwarnings("ignore", "Sending large graph")
            if self._job is None or self._job.key != key:
                self._job = self.client.submit(bytes, job, key=key)
            return list(
                self.client.map(
                    run,
                    [cloudpickle.dumps(batch) for batch in batches],
                    key=f"tieline-{uuid4().hex}",
                    job=self._job,
                    sources=sources_digest(),
                )
            )

    def _result(self, future: Any, waiting: Callable[[], None]) -> Any:
        # A time-out on `result` would also cut short the transfer of a large one.
        for glance in itertools.count(1):
            if future.done():
                break
            time.sleep(_POLL_SECONDS / _GLANCES_PER_POLL)
            if glance % _GLANCES_PER_POLL == 0:
                waiting()
                self._wait_for_threads(waiting)
        return pickle.loads(future.result())

    def _wait_for_threads(self, waiting: Callable[[], None]) -> int:
        deadline = time.monotonic() + _WITHOUT_WORKERS_SECONDS
        while not (threads := sum(self.client.nthreads().values())):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The cluster at {self.address} has no workers. Start some with "
                    f"`dask worker {self.address}`, or leave out --cluster."
                )
            waiting()
            time.sleep(_POLL_SECONDS)
        return int(threads)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        where = f"the cluster at {self.address}"
        try:
            yield
        except distributed.KilledWorker as error:
            raise ClusterError(
                f"Workers of {where} died again and again on one task. Check their memory and logs."
            ) from error
        except Exception as error:
            if isinstance(error, CancelledError) or self.client.status != "running":
                raise ClusterError(
                    f"The connection to {where} was lost. Start it again, or leave out --cluster."
                ) from error
            if isinstance(error, ImportError):
                raise ClusterError(f"On {where}: {error}. {_SAME_VERSION}") from error
            raise


async def _probe(address: str) -> None:
    """Dask's client would wait for ever on a port that accepts and then says nothing."""
    security = distributed.Security().get_connection_args("client")
    async with (
        distributed.rpc(address, connection_args=security) as peer,
        asyncio.timeout(_CONNECT_SECONDS),
    ):
        if (await peer.identity())["type"] != "Scheduler":
            raise ConnectionError("That is a worker.")


_CONNECTED: dict[str, Cluster] = {}
_LOCK = threading.Lock()


def connect(address: str) -> Cluster:
    """One connection for each address, kept for as long as it lasts."""
    with _LOCK:
        if address not in _CONNECTED or _CONNECTED[address].client.status != "running":
            _CONNECTED[address] = Cluster(address)
        return _CONNECTED[address]


def run_batch(batch: bytes, job: bytes, sources: str) -> bytes:
    """Runs on a worker."""
    if sources != sources_digest():
        raise ClusterError(f"A worker of the cluster runs another tieline. {_SAME_VERSION}")
    with _LOCK:  # so that the worker's threads share one copy
        work, shared = _unpickled(job)
    return bytes(cloudpickle.dumps([work(shared, chunk) for chunk in pickle.loads(batch)]))


_unpickled = lru_cache(maxsize=2)(pickle.loads)
