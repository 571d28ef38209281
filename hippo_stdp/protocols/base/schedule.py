"""Pieces of a schedule: when things happen in a job, and how jobs follow from each other."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Any

from hippo_stdp.engine.job import Input, Job


def spaced(count: int, length: int, gap: int) -> list[tuple[int, int]]:
    """The start and stop of `count` windows, with a gap before each."""
    return [(k * (gap + length) + gap, (k + 1) * (gap + length)) for k in range(count)]


def delayed(given: Input, steps: int) -> Input:
    if not steps:
        return given
    stimuli = [each._replace(start=each.start + steps, stop=each.stop + steps) for each in given.stimuli]
    signal = given.signal and replace(given.signal, start=given.signal.start + steps)
    return Input(given.level, stimuli, signal)


def rewarded(job: Job, every: int | None = None) -> Job:
    """A rule that takes rewards gets one at the end of the job, or of `every` so many steps."""
    every = every or max(1, job.stop - job.start)
    return replace(job, rewards=range(job.start + every - 1, job.stop, every))


def unguarded(control: Job, **changes: Any) -> Job:
    """A control that runs away shows it in its scores, and must not cost the main run."""
    return replace(control, max_rate_hz={}, **changes)


def untrained(test: Job) -> Job:
    """The control that has the same test, with the weights as they began."""
    return replace(test, name="untrained", weights={}, needs=None)


def shuffled(test: Job) -> Job:
    """The control that has the same test, with the weights dealt out at random among the synapses."""
    return replace(test, name="shuffled", shuffle=True)


def main_run(jobs: Sequence[Job]) -> list[Job]:
    """What gives a result its spikes and weights: the first jobs, for as long as each goes on from the last."""
    links = takewhile(lambda pair: pair[1].needs and pair[1].needs.name == pair[0].name, pairwise(jobs))
    return [jobs[0], *(later for _, later in links)]
