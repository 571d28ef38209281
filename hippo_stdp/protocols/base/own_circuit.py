"""Experiments whose circuit is not the CA3 network, and whose input is given and not calibrated."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from hippo_stdp.engine.job import Input, Job
from hippo_stdp.engine.runner import Runner
from hippo_stdp.io.weights import Rows
from hippo_stdp.models.ca3 import EXCITATORY, INHIBITORY, RECURRENT
from hippo_stdp.models.circuit import Circuit
from hippo_stdp.models.fields import Description
from hippo_stdp.protocols.base.experiment import Bench, Experiment

D = TypeVar("D", bound=Description)


class OwnCircuit(Experiment[Any], Generic[D]):
    """The settings need only ``simulation.dt``. The cells that the result is about are called ``excitatory``."""

    reuses_network = False
    settings: D

    def build(self) -> Circuit:
        raise NotImplementedError

    @cached_property
    def circuit(self) -> Circuit:
        return self.build()

    @property
    def mean_rate_hz(self) -> float:
        return 10.0

    def drive_levels(self, runner: Runner) -> dict[str, float]:
        return {}

    def common_scores(self, stages: Sequence[Job]) -> dict[str, Any]:
        return {}

    def network_facts(self, bench: Bench) -> dict[str, Any]:
        sizes = {population.name: population.size for population in self.circuit.populations}
        recurrent = next((each for each in self.circuit.projections if each.name == RECURRENT), None)
        return {
            "n_excitatory": sizes[EXCITATORY],
            "n_inhibitory": sizes.get(INHIBITORY, 0),
            "n_synapses": len(Rows(bench.wiring)) if recurrent else 0,
            "w0": recurrent.w0 if recurrent and not recurrent.profile else None,
            "w_max": recurrent.rule.w_max if recurrent and recurrent.rule else None,
        }

    def job(self, name: str, bench: Bench, stop: int, inputs: Mapping[str, Input], **options: Any) -> Job:
        """The circuit from time zero, with the excitatory cells recorded. `options` are other fields of the job."""
        usual: dict[str, Any] = {"circuit": self.circuit, "wiring": bench.wiring, "record": (EXCITATORY,)}
        return Job(name, seed=self.seed, stop=stop, inputs=inputs, **(usual | options))
