"""Drive every cell at one rate and watch the weights (Bush 2008, section 4.6, first experiment).

A pair rule runs twice on the same network and input: once as given, and once with the other kind of
weight dependence. Your own rule runs alone.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity

from hippo_stdp.analysis.activity import window_statistics
from hippo_stdp.engine.job import Job
from hippo_stdp.errors import SettingError
from hippo_stdp.io.result import write_table
from hippo_stdp.models.ca3 import CA3, EXCITATORY, RECURRENT, DriveSettings, NetworkSettings
from hippo_stdp.models.fields import Description, description, number, section, setting
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.models.rules.pair import PairSTDP
from hippo_stdp.protocols.base.experiment import Bench, Experiment, mean_or_none, write_control
from hippo_stdp.protocols.running.entry import main, run_function

WINDOWS, BINS, PROBES = 20, 40, 10_000
NEAR_BOUND = 0.1


@description
class TrainingSettings(Description):
    duration: Quantity = setting("200 s", number("s", least=0.1))


@description
class Settings(CA3):
    # Coincident spikes depress, and at the default time step these amplitudes make up for just that.
    rule: Plasticity = section(Plasticity, PairSTDP(a_plus=0.02, a_minus=0.0195, pairing="all_to_all"))
    network: NetworkSettings = section(NetworkSettings, NetworkSettings(w0=0.5, efficacy="0.3 mV"))
    drive: DriveSettings = section(DriveSettings, DriveSettings(background_rate="10 Hz"))
    training: TrainingSettings = section(TrainingSettings)

    def check(self) -> None:
        super().check()
        self.steps("training.duration")
        if self.network.n_excitatory**2 * self.network.connectivity < 100:
            raise SettingError(
                "network.connectivity", "leaves under 100 synapses, too few for a distribution. Raise it."
            )


class Poisson(Experiment[Settings]):
    name = "poisson"
    defaults = Settings()

    @property
    def steps(self) -> int:
        return self.settings.steps("training.duration")

    def counterpart(self) -> PairSTDP | None:
        """The thesis's multiplicative rule beside an additive one, and an additive one beside any other."""
        rule = self.settings.rule
        if not isinstance(rule, PairSTDP):
            return None
        if rule.weight_dependence != "additive":
            return replace(rule, weight_dependence="additive")
        # Both then potentiate alike at the starting weight.
        a_plus = rule.a_plus * math.exp(min(rule.k * self.settings.network.w0 / rule.w_max, 50))
        return replace(rule, weight_dependence="exponential", a_plus=a_plus)

    def jobs(self, bench: Bench) -> list[Job]:
        probes = np.sort(self.random("probes").choice(len(bench.rows), min(PROBES, len(bench.rows)), replace=False))
        job = self.network_job(getattr(self.settings.rule, "weight_dependence", "custom"), bench, (), probes)
        if (other := self.counterpart()) is None:
            return [job]
        circuit = Poisson(replace(self.settings, rule=other), self.seed).circuit
        return [job, replace(job, name=other.weight_dependence, circuit=circuit, save_weights=False, optional=True)]

    def score(self, bench: Bench, jobs: Sequence[Job], folder: Path) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        w_max = self.settings.rule.w_max
        windows = list(pairwise(np.linspace(0, self.steps, WINDOWS + 1).astype(int).tolist()))
        for job in jobs:
            if failure := job.failure():
                summary["control_stopped"] = str(failure)
                continue
            activity = pd.DataFrame(
                window_statistics(job.spikes(EXCITATORY), windows, self.settings.network.n_excitatory, self.dt_s)
            )
            times, weights = job.probed(RECURRENT)
            edges = np.linspace(0, w_max, BINS + 1)
            shares = [np.histogram(np.clip(row, 0, w_max), edges)[0] / len(row) for row in weights]
            centres = (edges[:-1] + edges[1:]) / 2
            distribution = pd.DataFrame(
                {
                    "time_s": np.repeat(times, BINS),
                    "w": np.tile(centres, len(times)),
                    "fraction": np.ravel(shares),
                }
            )
            if job is jobs[0]:
                write_table(folder / "activity.csv", activity)
                write_table(folder / "distribution.csv", distribution)
            else:
                write_control(folder, job, activity=activity, distribution=distribution)
            prefix, final = "" if job is jobs[0] else "control_", weights[-1]
            summary |= {
                f"{prefix}weight_dependence": job.name,
                f"{prefix}w_mean": float(final.mean()),
                f"{prefix}w_sd": float(final.std()),
                f"{prefix}w_near_bounds": float(np.mean(np.abs(final / w_max - 0.5) > 0.5 - NEAR_BOUND)),
                f"{prefix}initial_rate_hz": float(activity.rate_hz.iloc[0]),
                f"{prefix}final_rate_hz": float(activity.rate_hz.iloc[-1]),
                f"{prefix}isi_cv": mean_or_none(activity.isi_cv.tail(1)),
            }
        return summary


EXPERIMENT = Poisson
run = run_function(EXPERIMENT)

if __name__ == "__main__":
    main(EXPERIMENT)
