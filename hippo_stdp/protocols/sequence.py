"""Asymmetric STDP learns an ordered list of patterns, and a brief cue to the first recalls the rest in order.

Acetylcholine weakens the recurrent synapses during training, and without it they stop learning during recall. The
controls get the same input noise: the untrained network, the trained weights dealt out at random among the synapses,
and the trained network with no cue.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity
from numpy.typing import NDArray

from hippo_stdp.analysis.activity import by_window
from hippo_stdp.analysis.order import item_peaks, order_score, weights_by_lag
from hippo_stdp.engine.job import Input, Job, Stimulus
from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.io.arrays import ArrayFile
from hippo_stdp.io.result import write_table
from hippo_stdp.io.settings import resolve
from hippo_stdp.models.ca3 import EXCITATORY, RECURRENT
from hippo_stdp.models.circuit import Circuit
from hippo_stdp.models.fields import description, number, section, setting
from hippo_stdp.models.formation import Formation, Phases
from hippo_stdp.models.modulation import Phase
from hippo_stdp.protocols import autoassoc
from hippo_stdp.protocols.base.experiment import Bench, mean_or_none, write_control
from hippo_stdp.protocols.base.phased import PhasedExperiment
from hippo_stdp.protocols.base.staged import require_learning
from hippo_stdp.protocols.running.entry import main, run_function

# The cued item is not scored, and fewer than three others have hardly an order.
MIN_ITEMS, MAX_ITEMS = 4, 1000
SCORES = ("rank_correlation", "recalled", "auc")
LAGS = {"w_within": 0, "w_forward": 1, "w_backward": -1}

CHAIN_CA3: dict[str, Any] = {
    "network.efficacy": "8 mV",
    "network.max_delay": "2 ms",
    "synapses.kind": "conductance",
    "synapses.tau_excitatory": "30 ms",
    "synapses.tau_inhibitory": "3 ms",
    "inhibition.kind": "feedback",
    "inhibition.efficacy": "0.5 mV",
    "inhibition.feedback_efficacy": "1 mV",
    "drive.background_rate": "0.1 Hz",
    "drive.foreground_rate": "40 Hz",
    "modulation.recurrent": {"ach_suppression": 0.9, "ach_learning": 1},
}


@description
class TrainingSettings(autoassoc.TrainingSettings):
    presentation: Quantity = setting("100 ms", number("ms", above=0))
    gap: Quantity = setting("500 ms", number("ms", least=0))


@description
class RecallSettings(autoassoc.RecallSettings):
    cue_fraction: float = setting(1.0, number(above=0, most=1))
    cue_duration: Quantity = setting("20 ms", number("ms", above=0))


@description
class Session(Phases):
    training: Phase = section(Phase, Phase(acetylcholine=1))
    recall: Phase = section(Phase)


@description
class Settings(autoassoc.Settings, Formation):
    phases: Session = section(Session)
    training: TrainingSettings = section(TrainingSettings, TrainingSettings(sweeps=20))
    recall: RecallSettings = section(RecallSettings, RecallSettings(repeats=20))

    def check(self) -> None:
        super().check()
        require_learning(self)
        self.steps("training.gap")
        if self.steps("recall.cue_duration") > self.steps("recall.duration"):
            raise SettingError("recall.cue_duration", "must not exceed recall.duration, the trial that it starts.")

    def check_schedule(self, count: int, sizes: Sequence[int]) -> None:
        if not MIN_ITEMS <= count <= MAX_ITEMS:
            raise InputError(
                f"A list needs from {MIN_ITEMS} to {MAX_ITEMS:,} patterns, not {count:,}. Change patterns.count, or "
                "the patterns that you gave."
            )
        super().check_schedule(count, [])
        if not self.cue_size(min(sizes)):
            raise SettingError("recall.cue_fraction", f"cues none of a pattern's {min(sizes)} cells. Raise it.")


class OrderedList(PhasedExperiment[Settings], autoassoc.Autoassoc):
    name = "sequence"
    settings: Settings
    defaults = resolve(Settings(), CHAIN_CA3)

    @property
    def calibrated_circuit(self) -> Circuit:
        return self.gated_core

    @property
    def sweep_steps(self) -> int:
        return self.count * self.settings.steps("training.presentation") + self.settings.steps("training.gap")

    @property
    def training_steps(self) -> int:
        return self.settings.training.sweeps * self.sweep_steps

    @property
    def trial_steps(self) -> int:
        return self.settings.steps("recall.duration") + self.settings.steps("recall.gap")

    @property
    def cued(self) -> list[int]:
        """The pattern that each trial cues."""
        return [0] * self.settings.recall.repeats

    @property
    def steps(self) -> int:
        return self.training_steps + self.settings.steps("recall.delay") + len(self.cued) * self.trial_steps

    @cached_property
    def lessons(self) -> pd.DataFrame:
        """Each sweep shows the patterns back to back in their order, and ends in a gap."""
        sweep, pattern = np.divmod(np.arange(self.settings.training.sweeps * self.count), self.count)
        length = self.settings.steps("training.presentation")
        start = sweep * self.sweep_steps + pattern * length
        return pd.DataFrame({"pattern": pattern, "start": start, "stop": start + length})

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Each trial opens by driving a new random part of its pattern."""
        rng, steps = self.random("recall"), self.settings.steps
        start = self.training_steps + steps("recall.delay") + np.arange(len(self.cued)) * self.trial_steps
        cells = (self.members[pattern] for pattern in self.cued)
        cues = [np.sort(rng.choice(each, self.settings.cue_size(len(each)), replace=False)) for each in cells]
        return pd.DataFrame(
            {"pattern": self.cued, "start": start, "stop": start + steps("recall.duration"), "cue": cues}
        )

    def teach(self, name: str, bench: Bench, lessons: pd.DataFrame) -> Job:
        """A rule that takes rewards gets one as each sweep's last pattern ends."""
        level = bench.levels["foreground"]
        shown = [Stimulus(each.start, each.stop, self.members[each.pattern], level) for each in lessons.itertuples()]
        job = self.phase_job(name, bench, self.settings.phases.training, self.training_steps, {EXCITATORY: shown})
        first = self.sweep_steps - self.settings.steps("training.gap") - 1
        return replace(job, rewards=range(first, self.training_steps, self.sweep_steps))

    def recall(self, name: str, bench: Bench, after: Job) -> Job:
        length, level = self.settings.steps("recall.cue_duration"), bench.levels["foreground"]
        starts = self.trials.start - after.stop
        cues = [Stimulus(at, at + length, cue, level) for at, cue in zip(starts, self.trials.cue, strict=True)]
        phase = self.settings.phases.recall
        return self.phase_job(name, bench, phase, self.steps - after.stop, {EXCITATORY: cues}, after)

    def control(self, name: str, bench: Bench, after: Job, **changes: Any) -> Job:
        """A control that runs away shows it in its rate, and must not cost the trained network."""
        return replace(self.recall(name, bench, after), save_weights=False, max_rate_hz={}, **changes)

    def background(self, bench: Bench) -> Mapping[str, Input]:
        return self.phase_job("background", bench, self.settings.phases.recall, 0, {}).inputs

    def jobs(self, bench: Bench) -> list[Job]:
        training = self.teach("training", bench, self.lessons)
        return [
            training,
            self.recall("recall", bench, training),
            self.control("untrained", bench, training, weights={}),
            self.control("shuffled", bench, training, shuffle=True),
            self.control("uncued", bench, training, inputs=self.background(bench)),
        ]

    def main_run(self, jobs: Sequence[Job]) -> Sequence[Job]:
        return jobs[:2]

    def score(self, bench: Bench, jobs: Sequence[Job], folder: Path) -> dict[str, Any]:
        training, recall, *others = jobs
        times_s = {f"{edge}_s": self.lessons[edge] * self.dt_s for edge in ("start", "stop")}
        write_table(folder / "lessons.csv", self.lessons[["pattern"]].assign(**times_s))
        summary = self.score_recall(recall, [job for job in others if not job.save_weights], folder)
        return summary | self.score_weights(bench, training.final_weights(RECURRENT), folder)

    def score_recall(self, trained: Job, controls: Sequence[Job], folder: Path) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        for job in (trained, *controls):
            trials, items = self.read_trials(job)
            if job is trained:
                write_table(folder / "trials.csv", trials)
                write_table(folder / "items.csv", items)
            else:
                write_control(folder, job, trials=trials, items=items)
            suffix = "" if job is trained else f"_{job.name}"
            summary |= {f"{name}{suffix}": mean_or_none(trials[name]) for name in SCORES if name in trials}
            summary[f"rate{suffix}_hz"] = float(trials.rate_hz.mean())
        return summary

    def score_weights(self, bench: Bench, file: Path, folder: Path) -> dict[str, Any]:
        assert self.patterns is not None
        cells = bench.rows.sample(np.flatnonzero(self.patterns.any(axis=0)), self.random("rows"))
        lags = weights_by_lag(bench.rows.leaving(cells, ArrayFile(file)), self.patterns)
        write_table(folder / "lags.csv", lags)
        return {name: mean_or_none(lags.w[lags.lag == lag]) for name, lag in LAGS.items()}

    def read_trials(self, job: Job) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A row for each trial, and one for each item that follows its cue. Cued cells are driven, so never count."""
        assert self.patterns is not None
        rng, rows, items = self.random("ties"), [], []
        windows = by_window(job.spikes(EXCITATORY), zip(self.trials.start, self.trials.stop, strict=True))
        for trial, pieces in zip(self.trials.itertuples(), windows, strict=True):
            spikes = np.concatenate([np.empty((0, 2), int), *pieces]) - [trial.start, 0]
            later, steps = self.patterns[trial.pattern + 1 :].copy(), trial.stop - trial.start
            later[:, trial.cue] = False
            peaks = item_peaks(spikes, later, steps, self.dt_s, rng)
            items.append(peaks.assign(trial=trial.Index, pattern=trial.pattern + 1 + peaks.index))
            rows.append(
                {
                    "pattern": trial.pattern,
                    "start_s": trial.start * self.dt_s,
                    "stop_s": trial.stop * self.dt_s,
                    "cue": trial.cue,
                    "rank_correlation": order_score(peaks.time_s) if len(peaks) >= MIN_ITEMS - 1 else np.nan,
                    "recalled": peaks.recalled.mean(),
                    **self.other_scores(spikes, trial),
                    "rate_hz": len(spikes) / (self.patterns.shape[1] * steps * self.dt_s),
                }
            )
        return pd.DataFrame(rows), pd.concat(items)

    def other_scores(self, spikes: NDArray[np.integer], trial: Any) -> dict[str, float]:
        return {}


EXPERIMENT = OrderedList
run = run_function(EXPERIMENT)

if __name__ == "__main__":
    main(EXPERIMENT)
