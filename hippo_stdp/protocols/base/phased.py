"""Experiments on CA3 among other regions, whose run is a chain of phases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.analysis.activity import window_counts
from hippo_stdp.engine.job import Input, Job, Stimulus
from hippo_stdp.engine.replay.run import fits_single_precision
from hippo_stdp.models.ca3 import EXCITATORY, INHIBITORY
from hippo_stdp.models.circuit import Circuit
from hippo_stdp.models.formation import Formation
from hippo_stdp.models.modulation import Phase, gated
from hippo_stdp.protocols.base.experiment import Bench, Experiment

F = TypeVar("F", bound=Formation)


class PhasedExperiment(Experiment[F]):
    """A subclass makes each job with `phase_job`, and says in `main_run` which of them are the run itself."""

    @cached_property
    def single(self) -> bool:
        """Whether 32 bits hold every rule's changes, at the lowest gain that acetylcholine gives it."""
        settings = self.settings
        if settings.simulation.precision != "auto":
            return settings.simulation.precision == "single"
        phases = settings.phases.by_name().values()
        gains = {name: [settings.modulation_of(name).learning_gain(each) for each in phases] for name in settings.rules}
        slowest = (gated(rule, min(filter(None, gains[name]), default=1.0)) for name, rule in settings.rules.items())
        return all(map(fits_single_precision, slowest))

    @cached_property
    def circuit(self) -> Circuit:
        return self.settings.circuit(single=self.single)

    @property
    def calibrated_circuit(self) -> Circuit:
        return self.settings.core(single=self.single)

    @property
    def gated_core(self) -> Circuit:
        """CA3 by itself, with the structure that it has in the run, so that calibrating it may save a compile."""
        core = self.settings.core(single=self.single)
        return replace(core, projections=self.circuit.projections[: len(core.projections)])

    def phase_job(
        self,
        name: str,
        bench: Bench,
        phase: Phase,
        steps: int,
        stimuli: Mapping[str, Sequence[Stimulus]],
        after: Job | None = None,
    ) -> Job:
        """`steps` of the circuit in `phase`, from time zero or from the step and weights at which `after` ends.

        `stimuli` are by population, and count their steps from the start of this job.
        """
        settings, start = self.settings, after.stop if after else 0
        levels = {EXCITATORY: bench.levels["background"], INHIBITORY: bench.levels[INHIBITORY]}
        levels |= {label: region.level("background") for label, region in settings.live_regions.items()}
        shifted = {
            label: [each._replace(start=start + each.start, stop=start + each.stop) for each in schedule]
            for label, schedule in stimuli.items()
        }
        learners = {EXCITATORY, *(pathway.target for pathway in settings.live_pathways.values() if pathway.rule)}
        job = Job(
            name,
            settings.circuit(single=self.single, phase=phase),
            bench.wiring,
            self.seed,
            start + steps,
            inputs={label: Input(level, shifted.get(label, ())) for label, level in levels.items()},
            record=tuple(label for label in levels if label != INHIBITORY or settings.simulation.record_inhibitory),
            weights=bench.starting_weights,
            max_rate_hz=dict.fromkeys(learners - {INHIBITORY}, float(settings.simulation.max_rate)),
            noise=self.generation,
        )
        return job.after(after) if after else job

    def counts(self, job: Job, population: str, windows: Sequence[tuple[int, int]]) -> NDArray[np.int64]:
        """Window x cell: the spikes in some sorted, separate windows, counted from the start of the job."""
        size = self.settings.size(population)
        shifted = ((job.start + start, job.start + stop) for start, stop in windows)
        return np.array(list(window_counts(job.spikes(population), shifted, size))).reshape(-1, size)
