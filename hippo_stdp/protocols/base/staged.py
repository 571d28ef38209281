"""Experiments in which something befalls a network's memories: stages that learn, and tests that branch off them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hippo_stdp.analysis.retrieval import retrievals
from hippo_stdp.engine.job import Job, Stimulus
from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.models.ca3 import EXCITATORY, INHIBITION, RECURRENT
from hippo_stdp.models.circuit import Circuit
from hippo_stdp.models.modulation import gated
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols import autoassoc
from hippo_stdp.protocols.base.experiment import Bench

# Feedback inhibition that is faster than the excitation holds this network even with every weight at its bound.
BALANCED_CA3: dict[str, Any] = {
    "network.n_excitatory": 600,
    "network.connectivity": 0.5,
    "network.max_delay": "2 ms",
    "synapses.kind": "conductance",
    "synapses.tau_excitatory": "40 ms",
    "synapses.tau_inhibitory": "3 ms",
    "inhibition.kind": "feedback",
    "inhibition.rate": "30 Hz",
    "inhibition.efficacy": "0.4 mV",
    "inhibition.feedback_efficacy": "1 mV",
    "drive.foreground_rate": "40 Hz",
    "patterns.count": 6,
    "training.sweeps": 4,
    "recall.duration": "1 s",
    "recall.repeats": 1,
}
SCORES = ["auc", "target_rate_hz", "other_rate_hz"]


def require_learning(settings: autoassoc.Settings) -> None:
    if settings.training.start != "untrained":
        raise SettingError("training.start", "must be untrained: this protocol is about when each pattern is learnt.")


class Staged(autoassoc.Autoassoc):
    """`training_steps` is all that comes before the main run's test.

    Every other test starts at that same step, whichever stage it takes its weights from, so all get the same noise.
    """

    reuses_network = False

    def choose_patterns(self, given: Any) -> None:
        super().choose_patterns(given)
        if self.count < 2:
            raise InputError(f"{self.name} compares patterns with each other, and has only one. Give it at least two.")

    @property
    def test_steps(self) -> int:
        return super().steps - self.training_steps

    def lesson_steps(self, patterns: int) -> int:
        return patterns * self.settings.training.sweeps * self.settings.steps("training.presentation")

    def rewarded(self, lessons: Job) -> Job:
        """A rule that takes rewards gets one at the end of each presentation."""
        length = self.settings.steps("training.presentation")
        return replace(lessons, rewards=range(lessons.start + length - 1, lessons.stop, length))

    def retrievals(self, job: Job) -> pd.DataFrame:
        assert self.patterns is not None
        return retrievals(job.spikes(EXCITATORY), job.start, job.stop, self.patterns, self.dt_s)


class StagedCA3(Staged):
    """The same, in CA3 by itself. Its stages differ only in numbers, so they share one program."""

    @cached_property
    def circuit(self) -> Circuit:
        """Every rule gains a factor on its changes, which is 1 until a stage alters it."""
        return self._with_rules(super().circuit, self.settings.rule, 1.0)

    def altered(self, *, learning: float = 1.0, strength: float = 1.0, rule: Plasticity | None = None) -> Circuit:
        """With all plasticity scaled by `learning`, and another `strength` or `rule` for the recurrent synapses."""
        circuit = self._with_rules(self.circuit, rule or self.settings.rule, learning)
        recurrent, *others = circuit.projections
        return replace(circuit, projections=(replace(recurrent, efficacy_v=strength * recurrent.efficacy_v), *others))

    def _with_rules(self, circuit: Circuit, recurrent: Plasticity, learning: float) -> Circuit:
        rules = {RECURRENT: recurrent, INHIBITION: self.settings.inhibition.rule}
        projections = (
            replace(each, rule=gated(rule, learning)) if (rule := rules.get(each.name)) else each
            for each in circuit.projections
        )
        return replace(circuit, projections=tuple(projections))

    def stage(
        self, name: str, bench: Bench, after: Job | None, steps: int, stimuli: Iterable[Stimulus] = (), **changes: Any
    ) -> Job:
        """`steps` from where `after` ends, or from time zero. The `stimuli` count from the start of the stage."""
        start = after.stop if after else 0
        shifted = [each._replace(start=start + each.start, stop=start + each.stop) for each in stimuli]
        job = self.network_job(name, bench, shifted, np.arange(0))
        return replace(job.after(after) if after else job, **{"stop": start + steps, "probes": {}, **changes})

    def teach(self, name: str, bench: Bench, after: Job | None, patterns: Sequence[int]) -> Job:
        """The training sweeps, with only some of the patterns."""
        length, level = self.settings.steps("training.presentation"), bench.levels["foreground"]
        order = self.lessons.pattern[self.lessons.pattern.isin(patterns)]
        shown = [Stimulus(k * length, (k + 1) * length, self.members[each], level) for k, each in enumerate(order)]
        return self.rewarded(self.stage(name, bench, after, self.lesson_steps(len(patterns)), shown))

    def measure(
        self, name: str, bench: Bench, of: Job, steps: int, stimuli: Iterable[Stimulus] = (), strength: float = 1.0
    ) -> Job:
        """A branch with the weights frozen as the stage `of` left them."""
        frozen = self.altered(learning=0, strength=strength)
        job = self.stage(name, bench, replace(of, stop=self.training_steps), steps, stimuli, circuit=frozen)
        return replace(job, save_weights=False)

    def test(self, name: str, bench: Bench, of: Job, *, cue: float = 1.0, strength: float = 1.0) -> Job:
        """Cue every pattern, with the share `cue` of the input that training added to the background."""
        level = (1 - cue) * bench.levels["background"] + cue * bench.levels["foreground"]
        zero = self.training_steps
        cues = [Stimulus(each.start - zero, each.stop - zero, each.cue, level) for each in self.trials.itertuples()]
        return self.measure(name, bench, of, self.test_steps, cues, strength)
