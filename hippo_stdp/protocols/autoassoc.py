"""Learn patterns with STDP, then complete partial cues (Bush 2008, section 4.6, third experiment).

Plasticity and recurrent excitation stay on throughout. The controls get the same cues and the same
input noise: the untrained network, and the trained weights dealt out at random among the synapses.
A rule that takes rewards gets one at the end of each training presentation.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity

from hippo_stdp.analysis.activity import window_counts
from hippo_stdp.analysis.recall import score_trial, share_recalled
from hippo_stdp.analysis.weights import growth_table, share_a_pattern
from hippo_stdp.engine.job import Job, Stimulus
from hippo_stdp.engine.streams import generator
from hippo_stdp.errors import SettingError
from hippo_stdp.io.arrays import CHUNK, ArrayWriter
from hippo_stdp.io.patterns import check_patterns, read_patterns
from hippo_stdp.io.result import write_table
from hippo_stdp.models.ca3 import CA3, EXCITATORY, RECURRENT, TwoRateDriveSettings
from hippo_stdp.models.fields import Description, choice, description, integer, number, section, setting, text
from hippo_stdp.protocols.base.experiment import Bench, Experiment, mean_or_none, write_control
from hippo_stdp.protocols.running.entry import main, run_function

MAX_PRESENTATIONS = 10**6
WITHIN, BETWEEN = "within a pattern", "out of a pattern"


@description
class PatternSettings(Description):
    kind: str = setting("orthogonal", choice(("orthogonal", "random")))
    count: int = setting(10, integer(1))
    size: int = setting(100, integer(2))
    file: str = setting("", text)


@description
class TrainingSettings(Description):
    sweeps: int = setting(25, integer(0))
    presentation: Quantity = setting("1 s", number("ms", above=0))
    start: str = setting("untrained", choice(("untrained", "ideal")))


@description
class RecallSettings(Description):
    cue_fraction: float = setting(0.5, number(above=0, below=1))
    duration: Quantity = setting("500 ms", number("ms", above=0))
    repeats: int = setting(2, integer(1))
    delay: Quantity = setting("1 s", number("ms", least=0))
    gap: Quantity = setting("500 ms", number("ms", least=0))


@description
class Settings(CA3):
    drive: TwoRateDriveSettings = section(TwoRateDriveSettings)
    patterns: PatternSettings = section(PatternSettings)
    training: TrainingSettings = section(TrainingSettings)
    recall: RecallSettings = section(RecallSettings)

    def check(self) -> None:
        super().check()
        for name in ("training.presentation", "recall.duration", "recall.delay", "recall.gap"):
            self.steps(name)
        patterns, cells = self.patterns, self.network.n_excitatory
        if patterns.file:
            return
        if patterns.size >= cells:
            raise SettingError("patterns.size", f"must be below network.n_excitatory ({cells}), not {patterns.size}.")
        if patterns.kind == "orthogonal" and patterns.count * patterns.size > cells:
            raise SettingError(
                "patterns.count",
                f"x patterns.size is {patterns.count} x {patterns.size}, and so many orthogonal patterns do not fit in "
                f"{cells} excitatory cells. Lower either, raise network.n_excitatory, or set patterns.kind=random.",
            )
        self.check_schedule(patterns.count, [patterns.size])

    def check_schedule(self, count: int, sizes: Sequence[int]) -> None:
        if (presentations := count * (self.training.sweeps + self.recall.repeats)) > MAX_PRESENTATIONS:
            raise SettingError(
                "training.sweeps",
                f"and recall.repeats ask for {presentations:,} presentations; the limit is {MAX_PRESENTATIONS:,}.",
            )
        for size in sizes:
            if not 0 < self.cue_size(size) < size:
                raise SettingError(
                    "recall.cue_fraction",
                    f"of {self.recall.cue_fraction:g} cues {self.cue_size(size)} of a pattern's {size} cells. "
                    "It must cue at least one, and leave at least one to be recalled.",
                )

    def cue_size(self, pattern_size: int) -> int:
        return round(self.recall.cue_fraction * pattern_size)


class Autoassoc(Experiment[Settings]):
    name = "autoassoc"
    defaults = Settings()

    @property
    def count(self) -> int:
        return self.settings.patterns.count if self.patterns is None else len(self.patterns)

    @property
    def training_steps(self) -> int:
        return self.count * self.settings.training.sweeps * self.settings.steps("training.presentation")

    @property
    def steps(self) -> int:
        steps = self.settings.steps
        trials = self.count * self.settings.recall.repeats
        return self.training_steps + steps("recall.delay") + trials * (steps("recall.duration") + steps("recall.gap"))

    @property
    def mean_rate_hz(self) -> float:
        active = min(1, self.settings.patterns.size / self.settings.network.n_excitatory)
        return super().mean_rate_hz + active * self.settings.drive.rates_hz["foreground"]

    @property
    def pattern_bytes(self) -> int:
        return 2 * self.count * self.settings.network.n_excitatory

    def choose_patterns(self, given: Any) -> None:
        wanted, cells = self.settings.patterns, self.settings.network.n_excitatory
        if given is not None:
            self.patterns = check_patterns(given, cells, "The pattern array")
        elif wanted.file:
            self.patterns = read_patterns(wanted.file, cells)
        else:
            self.patterns = np.zeros((wanted.count, cells), dtype=bool)
            rng = generator(self.seed, "patterns", self.generation)
            for index, pattern in enumerate(self.patterns):
                block = np.arange(index * wanted.size, (index + 1) * wanted.size)
                pattern[block if wanted.kind == "orthogonal" else rng.choice(cells, wanted.size, replace=False)] = True
        self.settings.check_schedule(self.count, np.unique(self.patterns.sum(axis=1)).tolist())

    @cached_property
    def members(self) -> list[np.ndarray]:
        assert self.patterns is not None
        return [np.flatnonzero(pattern) for pattern in self.patterns]

    @cached_property
    def lessons(self) -> pd.DataFrame:
        """Each sweep shows every pattern once, in a new order."""
        rng, length = self.random("training"), self.settings.steps("training.presentation")
        order = np.array([rng.permutation(self.count) for _ in range(self.settings.training.sweeps)], dtype=int).ravel()
        start = np.arange(len(order)) * length
        return pd.DataFrame({"pattern": order, "start": start, "stop": start + length})

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Each trial drives a new random part of its pattern."""
        rng, steps = self.random("recall"), self.settings.steps
        order = np.concatenate([rng.permutation(self.count) for _ in range(self.settings.recall.repeats)])
        period = steps("recall.duration") + steps("recall.gap")
        start = self.training_steps + steps("recall.delay") + np.arange(len(order)) * period
        cells = (self.members[pattern] for pattern in order)
        cues = [np.sort(rng.choice(each, self.settings.cue_size(len(each)), replace=False)) for each in cells]
        return pd.DataFrame({"pattern": order, "start": start, "stop": start + steps("recall.duration"), "cue": cues})

    def prepare(self, bench: Bench) -> None:
        """Ideal Hebbian weights are `w_max` between two cells that share a pattern, and zero elsewhere."""
        if self.settings.training.start != "ideal" or bench.starting_weights:
            return
        assert self.patterns is not None
        cells = np.arange(self.patterns.shape[1])
        with ArrayWriter(bench.wiring / f"{RECURRENT}.w0.npy", np.float64) as weights:
            for some in np.array_split(cells, len(bench.rows) // CHUNK + 1):
                synapses = bench.rows.leaving(some)
                shared = share_a_pattern(self.patterns, synapses.pre.to_numpy(), synapses.post.to_numpy())
                weights.append(self.settings.rule.w_max * shared)

    def probes(self, bench: Bench) -> pd.DataFrame:
        assert self.patterns is not None
        synapses = bench.rows.leaving(bench.rows.sample(np.flatnonzero(self.patterns.any(axis=0)), self.random("rows")))
        within = share_a_pattern(self.patterns, synapses.pre.to_numpy(), synapses.post.to_numpy())
        return self.choose_probes(synapses, np.array([BETWEEN, WITHIN], dtype=object)[within.astype(int)])

    def jobs(self, bench: Bench) -> list[Job]:
        level = bench.levels["foreground"]
        training = [
            Stimulus(each.start, each.stop, self.members[each.pattern], level) for each in self.lessons.itertuples()
        ]
        cues = [Stimulus(each.start, each.stop, each.cue, level) for each in self.trials.itertuples()]
        probes = self.probes(bench).synapse.to_numpy()
        length = self.settings.steps("training.presentation")
        trained = replace(
            self.network_job("trained", bench, training + cues, probes),
            snapshot=self.training_steps,
            rewards=range(length - 1, self.training_steps, length),
        )
        control = replace(
            self.network_job("control", bench, cues, probes),
            start=self.training_steps,
            probes={},
            save_weights=False,
            # A control that runs away shows it in its rates, and must not cost the trained network.
            max_rate_hz={},
        )
        learnt = {name: trained.snapshot_weights(name) for name in self.circuit.plastic}
        return [
            trained,
            replace(control, name="untrained", weights={}),
            replace(control, name="shuffled", weights=learnt, shuffle=True),
        ]

    def score(self, bench: Bench, jobs: Sequence[Job], folder: Path) -> dict[str, Any]:
        trained, *controls = jobs
        trials = self.score_trials(trained)
        write_table(folder / "trials.csv", trials)
        summary: dict[str, Any] = {
            name: float(trials[name].mean()) for name in ("auc", "target_rate_hz", "other_rate_hz")
        }
        summary |= {"auc_last": float(trials.auc.tail(self.count).mean()), "recalled": share_recalled(trials)}
        for control in controls:
            scores = self.score_trials(control)
            write_control(folder, control, trials=scores)
            summary[f"auc_{control.name}"] = float(scores.auc.mean())
            summary |= {
                f"{who}_rate_{control.name}_hz": float(scores[f"{who}_rate_hz"].mean()) for who in ("target", "other")
            }
        growth = growth_table(*trained.probed(RECURRENT), self.probes(bench).kind.to_numpy())
        write_table(folder / "growth.csv", growth)
        for name, kind in (("w_within", WITHIN), ("w_between", BETWEEN)):
            summary[name] = mean_or_none(growth[growth.synapses == kind]["mean"].tail(1))
        return summary | self.achieved_rates(trained)

    def score_trials(self, job: Job) -> pd.DataFrame:
        assert self.patterns is not None
        trials, duration_s = self.trials, float(self.settings.recall.duration)
        counts = window_counts(
            job.spikes(EXCITATORY), zip(trials.start, trials.stop, strict=True), self.patterns.shape[1]
        )
        return pd.DataFrame(
            {
                "pattern": trial.pattern,
                "start_s": trial.start * self.dt_s,
                "stop_s": trial.stop * self.dt_s,
                "cue": trial.cue,
            }
            | score_trial(fired, self.patterns[trial.pattern], trial.cue, duration_s)
            for trial, fired in zip(trials.itertuples(), counts, strict=True)
        )

    def achieved_rates(self, job: Job) -> dict[str, float | None]:
        """The driven cells over all of training, and every cell in the later half of each gap between cues."""
        cells, gap = self.settings.network.n_excitatory, self.settings.steps("recall.gap")
        lessons = list(zip(self.lessons.start, self.lessons.stop, strict=True))
        rests = [(stop + gap // 2, stop + gap) for stop in self.trials.stop if gap]
        counts = window_counts(job.spikes(EXCITATORY), lessons + rests, cells)
        driven = [next(counts)[self.members[pattern]].mean() for pattern in self.lessons.pattern]
        return {
            "foreground_rate_hz": mean_or_none(np.array(driven) / float(self.settings.training.presentation)),
            "background_rate_hz": mean_or_none([fired.mean() / ((gap - gap // 2) * self.dt_s) for fired in counts]),
        }


EXPERIMENT = Autoassoc
run = run_function(EXPERIMENT)

if __name__ == "__main__":
    main(EXPERIMENT)
