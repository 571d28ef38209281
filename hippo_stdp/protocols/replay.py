"""Precessing place cells teach CA3 a route, which it replays at rest (Molter, Sato & Yamaguchi 2006).

At rest acetylcholine is gone, so the recurrent synapses are strong and frozen, and every cell gets the same background.
The controls get the same noise: the same laps with plasticity blocked, the same laps with input locked to one phase of
theta, and the trained weights dealt out at random among the synapses.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity
from numpy.typing import NDArray

from hippo_stdp.analysis.precession import Precession, precession
from hippo_stdp.analysis.rate_maps import RateMaps
from hippo_stdp.analysis.replay import ALPHA, MIN_BINS, SCORES, bursts, score_event
from hippo_stdp.analysis.weights import growth_table
from hippo_stdp.engine.job import Job
from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.io.extras import optional
from hippo_stdp.io.laps import laps
from hippo_stdp.io.result import write_table
from hippo_stdp.io.settings import resolve
from hippo_stdp.models.ca3 import EXCITATORY, RECURRENT, TwoRateDriveSettings
from hippo_stdp.models.circuit import Circuit
from hippo_stdp.models.fields import Description, description, integer, number, section, setting
from hippo_stdp.models.formation import Formation, Phases
from hippo_stdp.models.modulation import Phase
from hippo_stdp.models.trajectory import TrajectorySettings
from hippo_stdp.protocols.base.experiment import SAMPLES, Bench, mean_or_none, write_control
from hippo_stdp.protocols.base.phased import PhasedExperiment
from hippo_stdp.protocols.base.track import FRAME_S, FieldSettings, Track
from hippo_stdp.protocols.running.entry import main, run_function
from hippo_stdp.protocols.sequence import CHAIN_CA3

# Activity that lasts longer is no sharp wave, and is not decoded.
MAX_EVENT_S = 1.0
MIN_LAP_SPIKES = 3
_NETWORK = {
    "network.efficacy": "19 mV",
    "inhibition": {"efficacy": "1 mV", "feedback_efficacy": "2 mV"},
    "drive.background_rate": "0.3 Hz",
    "modulation.recurrent.ach_suppression": 0.5,
}


@description
class TrainingSettings(Description):
    laps: int = setting(5, integer(1, 200))


@description
class RestSettings(Description):
    duration: Quantity = setting("30 s", number("s", least=1, most=1800))


@description
class DecodingSettings(Description):
    """`cells` is the most that are mapped, scored and decoded; they are chosen at random."""

    cells: int = setting(200, integer(10, 2000))
    threshold: Quantity = setting("2 Hz", number("Hz", above=0))
    bin: Quantity = setting("10 ms", number("ms", least=2, most=50))
    shuffles: int = setting(250, integer(100, 2000))


@description
class Day(Phases):
    training: Phase = section(Phase, Phase(acetylcholine=1, theta=1))
    rest: Phase = section(Phase)


@description
class Settings(Formation):
    drive: TwoRateDriveSettings = section(TwoRateDriveSettings)
    phases: Day = section(Day)
    trajectory: TrajectorySettings = section(TrajectorySettings, TrajectorySettings(source="simulated"))
    fields: FieldSettings = section(FieldSettings)
    training: TrainingSettings = section(TrainingSettings)
    rest: RestSettings = section(RestSettings)
    decoding: DecodingSettings = section(DecodingSettings)

    def check(self) -> None:
        super().check()
        for name in ("rest.duration", "decoding.bin"):
            self.steps(name)
        if self.drive.background_rate >= self.decoding.threshold:
            raise SettingError("decoding.threshold", "must be above drive.background_rate, or all rest is one event.")


class Replay(PhasedExperiment[Settings]):
    name = "replay"
    defaults = resolve(Settings(), CHAIN_CA3, _NETWORK)
    reuses_network = False

    @property
    def calibrated_circuit(self) -> Circuit:
        return self.gated_core

    @cached_property
    def track(self) -> Track:
        settings = self.settings
        optional("pynapple", "space", f"The {self.name} protocol")
        runs = laps(settings.trajectory, settings.training.laps, self.seed)
        return Track(runs, settings.network.n_excitatory, settings.fields.width, float(settings.theta.frequency))

    @property
    def frame_steps(self) -> int:
        return round(FRAME_S / self.dt_s)

    @property
    def steps(self) -> int:
        return len(self.track.frames) * self.frame_steps + self.settings.steps("rest.duration")

    @property
    def mean_rate_hz(self) -> float:
        return 10.0

    @property
    def pattern_bytes(self) -> int:
        return round(3000 / self.settings.fields.width) * self.settings.network.n_excitatory

    @cached_property
    def recorded(self) -> NDArray[np.int64]:
        cells = self.random("recorded cells").permutation(self.settings.network.n_excitatory)
        return np.sort(cells[: self.settings.decoding.cells])

    def network_facts(self, bench: Bench) -> dict[str, Any]:
        return super().network_facts(bench) | {"track_m": self.track.length_m}

    def prepare(self, bench: Bench) -> None:
        np.save(bench.wiring / "positions.npy", self.track.frames.position_m.to_numpy(np.float32))

    def probes(self, bench: Bench) -> pd.DataFrame:
        """Synapses onto cells whose centre is up to half a field ahead or behind, and onto those over a field away."""
        centres = self.track.centres_m / self.track.width_m
        synapses = bench.rows.leaving(bench.rows.sample(np.arange(len(centres)), self.random("rows")))
        ahead = centres[synapses.post] - centres[synapses.pre]
        kinds = np.where(np.abs(ahead) > 1, "far", np.where(ahead > 0, "forward", "backward"))
        kept = (np.abs(ahead) <= 0.5) | (np.abs(ahead) > 1)
        return self.choose_probes(synapses[kept], kinds[kept])

    def run_laps(self, name: str, bench: Bench, phase: Phase, cycles: float) -> Job:
        """A rule that takes rewards gets one at the end of the last lap."""
        job = self.phase_job(name, bench, phase, len(self.track.frames) * self.frame_steps, {})
        signal = self.track.signal(bench.levels["foreground"] - bench.levels["background"], cycles, self.frame_steps)
        inputs = {**job.inputs, EXCITATORY: replace(job.inputs[EXCITATORY], signal=signal)}
        return replace(job, inputs=inputs, rewards=range(job.stop - 1, job.stop))

    def jobs(self, bench: Bench) -> list[Job]:
        before, now = np.load(bench.wiring / "positions.npy"), self.track.frames.position_m
        if len(before) != len(now) or not np.allclose(before, now):
            raise InputError("The trajectory has changed since this run began. Restore it, or start a new run.")
        phases, cycles = self.settings.phases, self.settings.fields.precession

        def rest(name: str, after: Job) -> Job:
            return self.phase_job(name, bench, phases.rest, self.settings.steps("rest.duration"), {}, after)

        trained = self.run_laps("training", bench, phases.training, cycles)
        probes = {RECURRENT: self.probes(bench).synapse.to_numpy()}
        trained = replace(trained, probes=probes, probe_every=-(-trained.stop // SAMPLES))
        # A control that runs away shows it in its rate, and must not cost the trained network.
        blocked, locked = (
            replace(self.run_laps(*each), max_rate_hz={})
            for each in (
                ("blocked_training", bench, phases.training.also(block=RECURRENT), cycles),
                ("locked_training", bench, phases.training, 0.0),
            )
        )
        rests = rest("blocked", blocked), rest("locked", locked), replace(rest("shuffled", trained), shuffle=True)
        controls = (replace(job, max_rate_hz={}, save_weights=False) for job in rests)
        return [trained, rest("rest", trained), blocked, locked, *controls]

    def main_run(self, jobs: Sequence[Job]) -> Sequence[Job]:
        return jobs[:2]

    def score(self, bench: Bench, jobs: Sequence[Job], folder: Path) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        for rest in jobs:
            if (training := rest.needs) is None:
                continue
            located = self.locate(training)
            maps = self.track.maps(located, self.recorded)
            scores, tables = self.score_rest(rest, maps)
            if not rest.shuffle:
                of_fields, more = self.score_fields(located)
                scores, tables = of_fields | scores, tables | more
            if rest is jobs[1]:
                tables["field_spikes"] = located[["cell", "time_s", "lap", "position_m", "offset", "phase"]]
                for name, table in tables.items():
                    write_table(folder / f"{name}.csv", table)
                summary |= scores
            else:
                write_control(folder, rest, **tables)
                summary |= {_of_control(name, rest.name): value for name, value in scores.items()}
        write_table(folder / "trajectory.csv", self.track.frames[["time_s", "lap", "position_m", "running"]][::10])
        growth = growth_table(*jobs[0].probed(RECURRENT), self.probes(bench).kind.to_numpy())
        write_table(folder / "growth.csv", growth)
        for kind in ("forward", "backward", "far"):
            summary[f"w_{kind}"] = mean_or_none(growth[growth.synapses == kind]["mean"].tail(1))
        return summary

    def recorded_spikes(self, job: Job) -> NDArray[np.int32]:
        chunks = (chunk[np.isin(chunk[:, 1], self.recorded)] for chunk in job.spikes(EXCITATORY))
        return np.concatenate([np.empty((0, 2), np.int32), *chunks])

    def locate(self, job: Job) -> pd.DataFrame:
        steps, cells = self.recorded_spikes(job).T
        return self.track.locate(cells, steps // self.frame_steps, steps * self.dt_s)

    def score_fields(self, located: pd.DataFrame) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        """Precession within half a field of the centre, and each lap's centre of mass within a whole field of it."""
        inner = self.track.inner(self.recorded)
        near = located[located.cell.isin(inner) & (located.offset.abs() <= 1)]
        own = (near[(near.cell == cell) & (near.offset.abs() <= 0.5)] for cell in inner)
        fits = [precession(each.offset.to_numpy(), each.phase.to_numpy()) for each in own]
        cells = pd.DataFrame(fits, columns=Precession._fields).assign(cell=inner, centre_m=self.track.centres_m[inner])
        # Weighting by speed undoes the extra spikes that a cell fires where the rat is slow.
        sums = near.assign(moment=near.offset * near.speed_m_s, spikes=1).groupby(["lap", "cell"]).sum()
        centres_cm = (100 * self.track.width_m * sums.moment / sums.speed_m_s)[sums.spikes >= MIN_LAP_SPIKES]
        by_lap = centres_cm.unstack().reindex(range(len(self.track.laps)))
        shifts_cm = (by_lap - by_lap.iloc[0]).mean(axis=1)
        scores = {
            "precession_slope": mean_or_none(cells.slope),
            "precession_correlation": mean_or_none(cells.correlation),
            "precessing": mean_or_none((cells.slope < 0) & (cells.p < ALPHA)) if cells.p.notna().any() else None,
            "field_shift_cm": mean_or_none(shifts_cm.iloc[1:].tail(1)),
        }
        return scores, {"cells": cells, "shifts": shifts_cm.rename_axis("lap").reset_index(name="shift_cm")}

    def find_events(self, job: Job) -> NDArray[np.int64]:
        """Rows of start and stop, in steps, from the rate of all the cells."""
        decoding, counts = self.settings.decoding, np.zeros((job.stop - job.start) // self.frame_steps + 1)
        for chunk in job.spikes(EXCITATORY):
            counts += np.bincount((chunk[:, 0] - job.start) // self.frame_steps, minlength=len(counts))
        rate_hz = counts / (FRAME_S * self.settings.network.n_excitatory)
        frames = bursts(rate_hz, FRAME_S, float(decoding.threshold), MIN_BINS * float(decoding.bin))
        return job.start + frames * self.frame_steps

    def score_rest(self, job: Job, maps: RateMaps) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        """Each event is decoded twice: as it is, and with its cells swapped at random, which gives the false alarms."""
        bin_s, bin_steps = float(self.settings.decoding.bin), self.settings.steps("decoding.bin")
        spikes, rng = self.recorded_spikes(job), self.random("shuffles")
        steps, columns = spikes[:, 0].copy(), np.searchsorted(self.recorded, spikes[:, 1])
        rows, paths = [], []
        for event, (start, stop) in enumerate(self.find_events(job)):
            row = {"start_s": start * self.dt_s, "stop_s": stop * self.dt_s, "direction": 0, "direction_swapped": 0}
            if row["stop_s"] - row["start_s"] <= MAX_EVENT_S:
                counts = np.zeros(((stop - start) // bin_steps, len(self.recorded)), dtype=int)
                own = slice(*np.searchsorted(steps, [start, start + len(counts) * bin_steps]))
                np.add.at(counts, ((steps[own] - start) // bin_steps, columns[own]), 1)
                test = (bin_s, self.settings.decoding.shuffles, rng)
                real, path_m = score_event(maps, counts, *test)
                swapped, _ = score_event(maps, rng.permutation(counts, axis=1), *test)
                row |= real | {"direction_swapped": swapped["direction"]}
                paths += [(event, row["start_s"] + (k + 0.5) * bin_s, place) for k, place in enumerate(path_m)]
            rows.append(row)
        events = pd.DataFrame(rows, columns=["start_s", "stop_s", *SCORES, "direction_swapped"])
        running_m_s = self.track.frames.speed_m_s[self.track.frames.running].mean()
        scores = {
            "events": len(events),
            "forward": int((events.direction > 0).sum()),
            "reverse": int((events.direction < 0).sum()),
            "false_alarms": int((events.direction_swapped != 0).sum()),
            "compression": mean_or_none(events.speed_m_s[events.direction != 0].abs() / running_m_s),
            "rest_rate_hz": float(job.spike_counts(EXCITATORY).mean() / float(self.settings.rest.duration)),
        }
        return scores, {"events": events, "decoded": pd.DataFrame(paths, columns=["event", "time_s", "position_m"])}


def _of_control(score: str, control: str) -> str:
    """The unit stays last."""
    stem, _, unit = score.rpartition("_")
    return f"{stem}_{control}_{unit}" if unit in ("cm", "hz") else f"{score}_{control}"


EXPERIMENT = Replay
run = run_function(EXPERIMENT)

if __name__ == "__main__":
    main(EXPERIMENT)
