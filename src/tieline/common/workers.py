"""Parallel work: a map over chunks, on threads or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tieline.common.cluster import Cluster


Progress = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and the total where that is known."""


def available_cores() -> int:
    return os.process_cpu_count() or 1


def _silent(label: str, done: int, total: int | None) -> None:
    """Progress that nobody watches."""


def _connect(address: str) -> Cluster:
    from tieline.common.cluster import connect  # Dask takes a second to import

    return connect(address)


@dataclass(frozen=True)
class Workers:
    """Where long work runs, and who hears of its progress."""

    threads: int = field(default_factory=available_cores)
    cluster: str | None = None
    progress: Progress = _silent

    @property
    def local(self) -> Workers:
        """The same without the cluster, for work that is over before a message would arrive."""
        return replace(self, cluster=None)

    @property
    def count(self) -> int:
        """How many chunks run at once, here or on the cluster."""
        return _connect(self.cluster).count_threads() if self.cluster else self.threads

    def map[Shared, Chunk, Done](
        self,
        work: Callable[[Shared, Chunk], Done],
        shared: Shared,
        chunks: Sequence[Chunk],
        label: str,
    ) -> list[Done]:
        """Return `work(shared, chunk)` for each chunk, in order.

        A cluster pickles all three, and sends `shared` once to each worker: `work` must leave it
        unchanged. Ctrl-C acts between chunks: keep each to a fraction of a second.
        """
        if self.cluster and chunks:
            return _connect(self.cluster).map(work, shared, chunks, partial(self.progress, label))
        with ExitStack() as stack:
            outcomes: Iterable[Done]
            if self.threads == 1 or len(chunks) == 1:
                outcomes = map(partial(work, shared), chunks)
            else:
                pool = ThreadPoolExecutor(self.threads)
                stack.callback(pool.shutdown, cancel_futures=True)
                outcomes = pool.map(partial(work, shared), chunks)
            done = []
            for outcome in outcomes:
                done.append(outcome)
                self.progress(label, len(done), len(chunks))
            return done


ONE_THREAD = Workers(threads=1)
