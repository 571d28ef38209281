"""Systems consolidation: CA3's own replay teaches a slow cortex, so a lesion spares old memories and loses recent ones.

An episode drives one pattern in the cortex and one in CA3, whose fast synapses bind the two. Between episodes nothing
is driven: acetylcholine falls, CA3's recurrent synapses regain their strength, and its patterns ignite by themselves.
At the end the cortex gets partial cues, with the hippocampus and without it. The control lives the same life with
CA3's recurrent synapses silent at rest, so that there is no replay.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity
from numpy.typing import NDArray

from hippo_stdp.analysis.recall import score_trial
from hippo_stdp.analysis.retrieval import WINDOW_S, windows_by_pattern
from hippo_stdp.engine.job import Job, Stimulus
from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.io.result import write_table
from hippo_stdp.io.settings import resolve
from hippo_stdp.models.ca3 import EXCITATORY, INHIBITORY, RECURRENT
from hippo_stdp.models.fields import Description, description, number, section, setting
from hippo_stdp.models.formation import Formation, Phases
from hippo_stdp.models.modulation import Phase
from hippo_stdp.protocols import autoassoc
from hippo_stdp.protocols.base.experiment import Bench, write_control
from hippo_stdp.protocols.base.phased import PhasedExperiment
from hippo_stdp.protocols.base.staged import BALANCED_CA3, SCORES, Staged, require_learning
from hippo_stdp.protocols.running.entry import main, run_function

CORTEX = "cortex"
LIVES, STATES = ("replay", "no_replay"), ("intact", "lesioned")
# Every episode and every rest keeps its own copy of the weights until the run ends.
MAX_MEMORIES = 100


def _pathway(source: str, target: str, efficacy: str, **others: Any) -> dict[str, Any]:
    return {"source": source, "target": target, "connectivity": 0.5, "efficacy": efficacy, **others}


# The cortex is built like CA3, and its inputs are the levels that CA3's calibration finds.
_CIRCUIT = {
    "network.efficacy": "6 mV",
    "training.sweeps": 1,
    "training.presentation": "3 s",
    "regions": {
        CORTEX: {"size": 600, "cell": "regular_spiking", "background": "3.1 mV", "foreground": "16.3 mV"},
        "basket": {"size": 150, "cell": "fast_spiking", "background": "3.8 mV"},
    },
    "pathways": {
        "cortical": _pathway(CORTEX, CORTEX, "3 mV", rule={"model": "sejnowski1989", "eta": 0.0025}),
        "cortical_feedback": _pathway(CORTEX, "basket", "1 mV"),
        "cortical_inhibition": _pathway("basket", CORTEX, "0.4 mV", sign="inhibitory"),
        "to_hippocampus": _pathway(CORTEX, EXCITATORY, "1.2 mV", rule="ca3"),
        "to_cortex": _pathway(EXCITATORY, CORTEX, "10 mV", rule="ca3"),
    },
    "modulation": {
        RECURRENT: {"ach_suppression": 0.85, "ach_learning": 1},
        "to_cortex": {"ach_suppression": 0.9, "ach_learning": 1},
        "to_hippocampus": {"ach_learning": 1},
    },
}


@description
class Life(Phases):
    episode: Phase = section(Phase, Phase(acetylcholine=1))
    rest: Phase = section(Phase)
    recall: Phase = section(Phase, Phase(acetylcholine=0.6))


@description
class RestSettings(Description):
    duration: Quantity = setting("12 s", number("s", least=1))


@description
class Settings(autoassoc.Settings, Formation):
    phases: Life = section(Life)
    rest: RestSettings = section(RestSettings)

    def check(self) -> None:
        super().check()
        require_learning(self)
        self.steps("rest.duration")


class Consolidation(PhasedExperiment[Settings], Staged):
    name = "consolidation"
    settings: Settings
    defaults = resolve(Settings(), BALANCED_CA3, _CIRCUIT)

    def __init__(self, settings: Settings, seed: int, generation: int = 0) -> None:
        super().__init__(settings, seed, generation)
        if CORTEX not in settings.live_regions:
            raise SettingError(f"regions.{CORTEX}", "cannot be removed: it is where the memories are cued and read.")
        if not settings.training.sweeps:
            raise SettingError("training.sweeps", "must be at least 1, or there are no episodes.")

    @property
    def training_steps(self) -> int:
        return self.lesson_steps(self.count) + (self.count - 1) * self.settings.steps("rest.duration")

    def choose_patterns(self, given: Any) -> None:
        super().choose_patterns(given)
        if self.count > MAX_MEMORIES:
            raise InputError(f"There are {self.count:,} patterns, and the limit is {MAX_MEMORIES}. Use fewer.")
        sizes = self.cortical_patterns.sum(axis=1)
        if not 2 <= sizes.min() <= sizes.max() < self.settings.size(CORTEX):
            raise SettingError(
                f"regions.{CORTEX}.size", "is too small to hold each pattern's share of cells. Raise it."
            )
        self.settings.check_schedule(self.count, np.unique(sizes).tolist())

    @cached_property
    def cortical_patterns(self) -> NDArray[np.bool_]:
        """CA3's patterns, stretched to the cortex's size. Cells with one number are no likelier to be joined."""
        assert self.patterns is not None
        size = self.settings.size(CORTEX)
        return self.patterns[:, np.arange(size) * self.patterns.shape[1] // size]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The cues are cortical cells."""
        trials, rng = super().trials, self.random("cortical cues")
        cells = (np.flatnonzero(self.cortical_patterns[pattern]) for pattern in trials.pattern)
        cues = [np.sort(rng.choice(each, self.settings.cue_size(len(each)), replace=False)) for each in cells]
        return trials.assign(cue=cues)

    def jobs(self, bench: Bench) -> list[Job]:
        phases = self.settings.phases
        rests = {"replay": phases.rest, "no_replay": phases.rest.also(silence=RECURRENT)}
        frozen = phases.recall.also(block=" ".join(self.settings.rules))
        tests = {"intact": frozen, "lesioned": frozen.also(lesion=f"{EXCITATORY} {INHIBITORY}")}
        level, zero = self.settings.regions[CORTEX].level("foreground"), self.training_steps
        cues = [Stimulus(each.start - zero, each.stop - zero, each.cue, level) for each in self.trials.itertuples()]
        jobs: list[Job] = []
        for life in LIVES:
            last = None
            for pattern in range(self.count):
                if last:
                    name, steps = f"{life}_rest{pattern}", self.settings.steps("rest.duration")
                    jobs.append(last := self.phase_job(name, bench, rests[life], steps, {}, last))
                jobs.append(last := self.episode(f"{life}_episode{pattern}", bench, pattern, last))
            for state in STATES:
                jobs.append(
                    self.phase_job(f"{life}_{state}", bench, tests[state], self.test_steps, {CORTEX: cues}, last)
                )
        return jobs

    def episode(self, name: str, bench: Bench, pattern: int, after: Job | None) -> Job:
        """CA3's own drive stands for the mossy fibres, which pick its cells."""
        steps, cortical = self.lesson_steps(1), np.flatnonzero(self.cortical_patterns[pattern])
        stimuli = {
            CORTEX: [Stimulus(0, steps, cortical, self.settings.regions[CORTEX].level("foreground"))],
            EXCITATORY: [Stimulus(0, steps, self.members[pattern], bench.levels["foreground"])],
        }
        return self.rewarded(self.phase_job(name, bench, self.settings.phases.episode, steps, stimuli, after))

    def main_run(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """The life with replay, and its test with the hippocampus intact."""
        return jobs[: 2 * self.count]

    def score(self, bench: Bench, jobs: Sequence[Job], folder: Path) -> dict[str, Any]:
        run, memories = {job.name: job for job in jobs}, []
        summary: dict[str, Any] = {}
        age = np.arange(self.count)[::-1]
        for life in LIVES:
            suffix = "" if life == LIVES[0] else f"_{life}"
            windows = pd.concat(self.retrievals(run[f"{life}_rest{index}"]) for index in range(1, self.count))
            replayed_s = windows_by_pattern(windows, self.count) * WINDOW_S
            for state in STATES:
                job = run[f"{life}_{state}"]
                trials = self.score_trials(job)
                if (life, state) == (LIVES[0], STATES[0]):
                    write_table(folder / "trials.csv", trials)
                    write_table(folder / "replay.csv", windows)
                else:
                    write_control(folder, job, trials=trials)
                scores = trials.groupby("pattern", as_index=False)[SCORES].mean()
                memories.append(scores.assign(life=life, hippocampus=state, age=age, replayed_s=replayed_s))
                summary |= _gradient(scores.auc.to_numpy(), f"{state}{suffix}")
            summary[f"replayed{suffix}_s"] = float(replayed_s.sum())
            summary[f"rest_rate{suffix}_hz"] = float(windows.rate_hz.mean())
        write_table(folder / "memories.csv", pd.concat(memories))
        return summary

    def score_trials(self, job: Job) -> pd.DataFrame:
        trials, duration_s = self.trials, float(self.settings.recall.duration)
        counts = self.counts(job, CORTEX, list(zip(trials.start - job.start, trials.stop - job.start, strict=True)))
        scores = pd.DataFrame(
            score_trial(fired, self.cortical_patterns[trial.pattern], trial.cue, duration_s)
            for trial, fired in zip(trials.itertuples(), counts, strict=True)
        )
        timed = trials.assign(start=trials.start * self.dt_s, stop=trials.stop * self.dt_s)
        return timed.rename(columns={"start": "start_s", "stop": "stop_s"}).join(scores)


def _gradient(auc: NDArray[np.float64], label: str) -> dict[str, float]:
    """The first and the last third of the memories, in the order in which they were learnt."""
    third = max(1, len(auc) // 3)
    old, recent = float(auc[:third].mean()), float(auc[-third:].mean())
    return {f"gradient_{label}": old - recent, f"auc_old_{label}": old, f"auc_recent_{label}": recent}


EXPERIMENT = Consolidation
run = run_function(EXPERIMENT)

if __name__ == "__main__":
    main(EXPERIMENT)
