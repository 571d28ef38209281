"""What a protocol provides, and the pieces that all of them use."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hippo_stdp.engine.calibration import calibrate
from hippo_stdp.engine.job import Input, Job, Stimulus
from hippo_stdp.engine.replay.run import fits_single_precision
from hippo_stdp.engine.runner import Runner
from hippo_stdp.engine.streams import generator
from hippo_stdp.io.result import write_table
from hippo_stdp.io.spikes import write_spikes
from hippo_stdp.io.weights import Rows
from hippo_stdp.models.ca3 import CA3, EXCITATORY, INHIBITORY, RECURRENT
from hippo_stdp.models.circuit import Circuit

log = logging.getLogger(__name__)
S = TypeVar("S", bound=CA3)
SAMPLES = 100
PROBES_PER_CLASS = 2000


@dataclass(frozen=True)
class Bench:
    """A network that is ready to run: its folder of wiring, and its calibrated input levels."""

    wiring: Path
    levels: Mapping[str, float]

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.wiring)

    @property
    def starting_weights(self) -> dict[str, Path]:
        """The weights of an earlier run, if this one carries on from it."""
        return {file.name.partition(".")[0]: file for file in sorted(self.wiring.glob("*.w0.npy"))}


class Experiment(Generic[S]):
    """One run of a protocol. Making one checks its settings and costs next to nothing.

    `generation` counts the runs that this one carries on from, so that each gets new input.
    """

    name: ClassVar[str]
    defaults: ClassVar[Any]
    # Whether another run can take over a result's wiring and weights.
    reuses_network: ClassVar[bool] = True

    def __init__(self, settings: S, seed: int, generation: int = 0) -> None:
        self.settings, self.seed, self.generation = settings, seed, generation
        self.dt_s = float(settings.simulation.dt)
        self.patterns: NDArray[np.bool_] | None = None

    @property
    def steps(self) -> int:
        """The length of the main run."""
        raise NotImplementedError

    @property
    def mean_rate_hz(self) -> float:
        """Roughly the excitatory cells' mean rate, for estimating the disk space."""
        return self.settings.drive.rates_hz["background"]

    @property
    def pattern_bytes(self) -> int:
        return 0

    def choose_patterns(self, given: Any) -> None:
        """Set `patterns`, if the protocol has any, from an array or else from the settings."""

    def jobs(self, bench: Bench) -> list[Job]:
        """The simulations, with the main run first. A job's wiring is drawn later if it is not the bench's."""
        raise NotImplementedError

    def main_run(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """The jobs that, one `after` another, last `steps` and give the result its spikes and weights."""
        return jobs[:1]

    def prepare(self, bench: Bench) -> None:
        """Write any files that the jobs need besides the bench's wiring, which is there by now."""

    def score(self, bench: Bench, jobs: Sequence[Job], folder: Path) -> dict[str, Any]:
        """Write the protocol's tables to the result `folder`, and return its summary."""
        raise NotImplementedError

    def random(self, purpose: str) -> np.random.Generator:
        return generator(self.seed, purpose, self.generation)

    @cached_property
    def circuit(self) -> Circuit:
        precision = self.settings.simulation.precision
        rules = [rule.as_rule() for rule in (self.settings.rule, self.settings.inhibition.rule) if rule]
        single = all(map(fits_single_precision, rules)) if precision == "auto" else precision == "single"
        return self.settings.circuit(single=single)

    @property
    def calibrated_circuit(self) -> Circuit:
        """The part of the circuit whose drive is calibrated."""
        return self.circuit

    def drive_levels(self, runner: Runner) -> dict[str, float]:
        """The bench's input levels."""
        log.info("Calibrating the drive.")
        settings = self.settings
        return calibrate(self.calibrated_circuit, settings.drive.rates_hz, float(settings.inhibition.rate), runner)

    def common_scores(self, stages: Sequence[Job]) -> dict[str, Any]:
        """What the summary says of the main run besides the protocol's own scores."""
        spikes = sum(job.spike_counts(INHIBITORY).mean() for job in stages)
        return {"inhibitory_rate_hz": float(spikes / (self.steps * self.dt_s))}

    def network_facts(self, bench: Bench) -> dict[str, Any]:
        network = self.settings.network
        return {
            "n_excitatory": network.n_excitatory,
            "n_inhibitory": network.n_inhibitory,
            "n_synapses": len(bench.rows),
            "w0": None if bench.starting_weights else network.w0,
            "w_max": self.settings.rule.w_max,
        }

    def network_job(self, name: str, bench: Bench, stimuli: Sequence[Stimulus], probes: NDArray[np.int64]) -> Job:
        """The whole run of the network on its background drive, with `probes` sampled along the way."""
        simulation = self.settings.simulation
        return Job(
            name,
            self.circuit,
            bench.wiring,
            self.seed,
            self.steps,
            inputs={
                EXCITATORY: Input(bench.levels["background"], stimuli),
                INHIBITORY: Input(bench.levels[INHIBITORY]),
            },
            record=(EXCITATORY, INHIBITORY) if simulation.record_inhibitory else (EXCITATORY,),
            weights=bench.starting_weights,
            probes={RECURRENT: probes},
            probe_every=max(1, -(-self.steps // SAMPLES)),
            max_rate_hz={EXCITATORY: float(simulation.max_rate)},
            noise=self.generation,
        )

    def choose_probes(self, synapses: pd.DataFrame, classes: NDArray[np.str_]) -> pd.DataFrame:
        """A random sample of each class of synapse to follow: columns ``synapse`` and ``kind``."""
        table = pd.DataFrame({"synapse": synapses.synapse.to_numpy(), "kind": classes})
        shuffled = table.iloc[self.random("probes").permutation(len(table))]
        return shuffled.groupby("kind").head(PROBES_PER_CLASS).sort_values(["kind", "synapse"])


def write_control(folder: Path, job: Job, **tables: pd.DataFrame) -> None:
    """Store a comparison network's spikes and tables apart from the main network's."""
    own = folder / "controls" / job.name
    for name, table in tables.items():
        write_table(own / f"{name}.csv", table)
    write_spikes(own / "spikes.npy", job.spikes(EXCITATORY), job.circuit.dt_s)


def mean_or_none(values: Any) -> float | None:
    """A summary value; None where there was nothing to measure."""
    known = np.asarray(values, dtype=float)
    known = known[~np.isnan(known)]
    return float(known.mean()) if known.size else None
