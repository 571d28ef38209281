"""Hand tasks, such as a sweep's points, to a cluster, and collect one outcome for each."""

import itertools
import sys
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
from distributed import KilledWorker, as_completed

from hippo_stdp import __version__
from hippo_stdp.errors import RunError
from hippo_stdp.studies.sweep.cluster import LOST, Cluster
from hippo_stdp.studies.sweep.plan import SweepPlan
from hippo_stdp.studies.sweep.point import failure, run_point
from hippo_stdp.studies.sweep.software import UnfitWorkerError, own_versions

Point = tuple[int, int]
Task = dict[str, Any]
Key = TypeVar("Key")
# How many points the scheduler holds at once, in each round. A point that a machine fails goes on to the
# next round. In the last it runs alone, so that it is not blamed for a neighbour that kills workers.
_ROUNDS = (2000, 2000, 1)
_POLL_S = 0.05


def outcomes(
    cluster: Cluster, plan: SweepPlan, points: Sequence[Point], mode: str
) -> Generator[dict[str, Any], None, None]:
    """The record of each point, which is a condition's index and a seed, as soon as it finishes."""
    packed: dict[str, dict[str, Any]] = {
        key: {"shape": list(patterns.shape), "bits": np.packbits(patterns).tobytes()}
        for key, patterns in plan.patterns.items()
    }
    shared = {"protocol": plan.protocol, "mode": mode, "axes": list(plan.conditions[0]["labels"])}

    def task(point: Point) -> Task:
        index, seed = point
        return shared | {
            "seed": seed,
            "settings": plan.conditions[index]["settings"],
            "patterns": packed.get(plan.conditions[index]["patterns"]),
            "parcels": plan.parcels[:1] + plan.parcels[index + 1 : index + 2],
        }

    largest = max(map(len, [b" ", *plan.parcels, *(each["bits"] for each in packed.values())]))
    with closing(answers(cluster, _entry(), points, task, largest)) as finished:
        for (condition, seed), outcome in finished:
            found = failure(outcome) if isinstance(outcome, BaseException) else outcome
            yield {"condition": condition, "seed": seed, **found}


def answers(
    cluster: Cluster, enter: Callable[[Task], Any], keys: Sequence[Key], task: Callable[[Key], Task], task_bytes: int
) -> Generator[tuple[Key, Any], None, None]:
    """What `enter`, which is `on_worker` of some function, gives for the `task` of each key, as soon as it finishes.

    A task that fails is tried again, and the error of its last try is then its answer.
    """
    # Each task carries its patterns and code, so that no worker's death can lose them; large ones go few at a time.
    most = max(16, 200 * 10**6 // task_bytes)
    for at_once in _ROUNDS:
        again = []
        for key, outcome in _round(cluster, enter, keys, task, min(at_once, most)):
            if outcome is None:
                cluster.check(now=True)
                raise UnfitWorkerError(f"A worker has another Python. Install python {own_versions()['python']} there.")
            if isinstance(outcome, BaseException):
                cluster.check(now=True)
                _refuse_cluster(outcome)
                if at_once > 1:
                    again.append(key)
                    continue
                if isinstance(outcome, KilledWorker):
                    outcome = RunError("Every worker that ran this point died. Check the workers' free memory.")
            yield key, outcome
        keys = again


def _refuse_cluster(error: BaseException) -> None:
    """Stop the sweep for an error that every point would meet."""
    if isinstance(error, UnfitWorkerError):
        raise error
    if isinstance(error, CancelledError):
        raise RunError(LOST)
    if isinstance(error, ImportError):
        raise RunError(
            f"A worker cannot load this sweep's code: {error}. Install hippo_stdp {__version__} on each one, and any "
            "package that your own code uses."
        )


def _entry() -> Callable[[Task], Any]:
    return on_worker(run_point)


def on_worker(function: Callable[[Task], dict[str, Any]]) -> Callable[[Task], Any]:
    """One of our functions as the text of an expression, whose local names are the task. Another Python gives None.

    Compiled code would crash a worker with another Python, and one that cannot import a function that it was sent
    by name dies without a word. This way either fault is the task's own outcome.
    """
    call = f"__import__('importlib').import_module({function.__module__!r}).{function.__name__}(locals())"
    return partial(eval, f"{call} if python == list(__import__('sys').version_info[:2]) else None", {})


def _round(
    cluster: Cluster, enter: Callable[[Task], Any], keys: Sequence[Key], task: Callable[[Key], Task], at_once: int
) -> Iterator[tuple[Key, Any]]:
    client, name = cluster.client, uuid.uuid4().hex
    shared = {"python": list(sys.version_info[:2]), "versions": own_versions()}
    waiting = enumerate(keys)
    running: dict[Any, Key] = {}
    finished = as_completed(loop=client.loop, with_results=True, raise_errors=False)
    try:
        while True:
            if client.status != "running":
                raise RunError(LOST)
            for number, key in itertools.islice(waiting, at_once - len(running)):
                # In order, so that a condition's seeds find its calibration still in the worker's cache.
                future = client.submit(enter, shared | task(key), key=f"point-{name}-{number}", priority=-number)
                running[future] = key
                finished.add(future)
            if not running:
                return
            cluster.check()
            if not finished.has_ready():
                time.sleep(_POLL_S)
            while finished.has_ready():
                future, outcome = next(finished)
                # An error arrives as its type, value and traceback.
                yield running.pop(future), outcome[1] if isinstance(outcome, tuple) else outcome
                future.release()
    finally:
        if running and client.status == "running":
            with suppress(OSError):
                client.cancel(list(running))
