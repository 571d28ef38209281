"""Experiments in which CA3 is taught patterns, and then cued with a part of each."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from brian2 import Quantity
from numpy.typing import NDArray

import hippo_stdp as hs
from hippo_stdp.analysis.activity import window_counts
from hippo_stdp.analysis.recall import score_trial
from hippo_stdp.analysis.weights import share_a_pattern
from hippo_stdp.circuits.ca3 import CA3, EXCITATORY, RECURRENT, NetworkSettings, TwoRateDriveSettings
from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.io.patterns import check_patterns, read_patterns
from hippo_stdp.protocols.shared.protocol import Pulse
from hippo_stdp.settings.fields import Description, choice, description, integer, number, section, setting, text

Patterns = NDArray[np.bool_]
Cells = NDArray[np.int64]
MAX_PRESENTATIONS = 10**6
SCORES = ["auc", "target_rate_hz", "other_rate_hz"]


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
class MemorySettings(CA3):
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

    def training_steps(self, patterns: int) -> int:
        return patterns * self.training.sweeps * self.steps("training.presentation")

    def trial_count(self, patterns: int) -> int:
        return patterns * self.recall.repeats

    @property
    def trial_steps(self) -> int:
        return self.steps("recall.duration") + self.steps("recall.gap")

    def test_steps(self, trials: int) -> int:
        return self.steps("recall.delay") + trials * self.trial_steps

    @property
    def mean_rate_hz(self) -> float:
        """Roughly what the drive asks of the excitatory cells."""
        rates_hz, active = self.drive.rates_hz, min(1, self.patterns.size / self.network.n_excitatory)
        return rates_hz["background"] + active * rates_hz["foreground"]

    def require_learning(self) -> None:
        if self.training.start != "untrained":
            raise SettingError(
                "training.start", "must be untrained: this protocol is about when each pattern is learnt."
            )


def _by_seed(given: Any) -> dict[int, tuple[float, float]]:
    """From text such as ``"101: 1.2, 0.9; 102: 0.8, 1.1"``."""
    try:
        entries = (re.split("[:,]", entry) for entry in text(given).split(";") if entry.strip())
        factors = {int(seed): (float(gain), float(efficacy)) for seed, gain, efficacy in entries}
        if all(0 < each < math.inf for pair in factors.values() for each in pair):
            return factors
    except ValueError:
        pass
    raise InputError(
        "must give seeds a positive factor on the gain and one on the efficacy, as in '101: 1.2, 0.9; 102: 1, 2'."
    )


def seed_factors(factors: Mapping[int, Sequence[float]]) -> str:
    """As the setting of that name holds them."""
    return "; ".join(f"{seed}: {float(gain)!r}, {float(efficacy)!r}" for seed, (gain, efficacy) in factors.items())


@description
class CalibratedNetwork(NetworkSettings):
    """`seed_factors` holds a comparison's calibration of each seed. Any other seed runs the values as they are."""

    seed_factors: str = setting("", lambda given: seed_factors(_by_seed(given)), stored_if_empty=False)


@description
class SuppressingTraining(TrainingSettings):
    suppression: float = setting(0.0, number(least=0, most=1), stored_if_empty=False)


@description
class CalibratedSettings(MemorySettings):
    """Those of `autoassoc` and `battery`, which are the protocols that a comparison runs."""

    network: CalibratedNetwork = section(CalibratedNetwork)
    training: SuppressingTraining = section(SuppressingTraining)

    @property
    def suppression(self) -> float:
        return self.training.suppression

    def for_seed(self, seed: int) -> Self:
        if not (factors := _by_seed(self.network.seed_factors).get(seed)):
            return self
        network = {"efficacy": self.network.efficacy * factors[1], "w0": self.network.w0}
        return self.updated({"rule": self.rule.gained(factors[0]), "network": network})


def chosen_patterns(setup: hs.Setup[Any], network: hs.Network, *, needs_two: bool = False) -> Patterns:
    """From an array, a file or the settings. A far too large run is refused before they are drawn."""
    settings: MemorySettings = setup.settings
    wanted, cells = settings.patterns, settings.network.n_excitatory

    def admit(count: int) -> None:
        duration = (settings.training_steps(count) + settings.test_steps(settings.trial_count(count))) * network.dt
        setup.admit(network, duration, 2 * count * cells, settings.mean_rate_hz * cells * float(duration))

    if setup.patterns is not None:
        patterns = check_patterns(setup.patterns, cells, "The pattern array")
    elif wanted.file:
        patterns = setup.patterns = read_patterns(wanted.file, cells)
    else:
        admit(wanted.count)
        patterns, rng = np.zeros((wanted.count, cells), dtype=bool), setup.random("patterns")
        for index, pattern in enumerate(patterns):
            block = np.arange(index * wanted.size, (index + 1) * wanted.size)
            pattern[block if wanted.kind == "orthogonal" else rng.choice(cells, wanted.size, replace=False)] = True
    settings.check_schedule(len(patterns), np.unique(patterns.sum(axis=1)).tolist())
    admit(len(patterns))
    if needs_two and len(patterns) < 2:
        raise InputError("This protocol compares patterns with each other, and has only one. Give it at least two.")
    return patterns


def ideal_weights(settings: MemorySettings, patterns: Patterns) -> dict[str, Any]:
    """Hebbian weights: `w_max` between two cells that share a pattern, and zero elsewhere."""
    return {RECURRENT: lambda pre, post: settings.rule.w_max * share_a_pattern(patterns, pre, post)}


def starting_weights(setup: hs.Setup[Any], patterns: Patterns) -> dict[str, Any] | None:
    """The `weights` of the first run."""
    is_ideal = setup.settings.training.start == "ideal" and not setup.carries_on
    return ideal_weights(setup.settings, patterns) if is_ideal else None


def lessons_of(setup: hs.Setup[Any], count: int) -> pd.DataFrame:
    """Each sweep shows every pattern once, in a new order. `start` and `stop` are in steps."""
    rng, length = setup.random("training"), setup.settings.steps("training.presentation")
    order = np.array([rng.permutation(count) for _ in range(setup.settings.training.sweeps)], dtype=int).ravel()
    start = np.arange(len(order)) * length
    return pd.DataFrame({"pattern": order, "start": start, "stop": start + length})


def parts_of(settings: MemorySettings, sets: Iterable[Cells], rng: np.random.Generator) -> list[Cells]:
    """A cue for each set of cells."""
    return [np.sort(rng.choice(cells, settings.cue_size(len(cells)), replace=False)) for cells in sets]


def trials_of(setup: hs.Setup[Any], patterns: Patterns, after: int, order: Cells | None = None) -> pd.DataFrame:
    """Each trial drives a new random part of its pattern. They follow the step `after`, shuffled by default."""
    rng, settings = setup.random("recall"), setup.settings
    if order is None:
        order = np.concatenate([rng.permutation(len(patterns)) for _ in range(settings.recall.repeats)])
    start = after + settings.steps("recall.delay") + np.arange(len(order)) * settings.trial_steps
    cues = parts_of(settings, (np.flatnonzero(patterns[pattern]) for pattern in order), rng)
    return pd.DataFrame(
        {"pattern": order, "start": start, "stop": start + settings.steps("recall.duration"), "cue": cues}
    )


def shown(lessons: pd.DataFrame, patterns: Patterns, level: float) -> list[Pulse]:
    members = [np.flatnonzero(pattern) for pattern in patterns]
    return [(each.start, each.stop, members[each.pattern], level) for each in lessons.itertuples()]


def cued(trials: pd.DataFrame, level: float, since: int = 0, length: int | None = None) -> list[Pulse]:
    """Their steps count from the step `since`. Each lasts its whole trial, unless it has a `length`."""
    stops = trials.stop if length is None else trials.start + length
    return [
        (start - since, stop - since, cue, level)
        for start, stop, cue in zip(trials.start, stops, trials.cue, strict=True)
    ]


def in_seconds(trials: pd.DataFrame, dt_s: float) -> pd.DataFrame:
    """The trials as a result has them."""
    return trials.assign(start=trials.start * dt_s, stop=trials.stop * dt_s).rename(
        columns={"start": "start_s", "stop": "stop_s"}
    )


def scored_trials(
    output: hs.Output, trials: pd.DataFrame, patterns: Patterns, population: str = EXCITATORY
) -> pd.DataFrame:
    counts = window_counts(output.spikes(population), zip(trials.start, trials.stop, strict=True), patterns.shape[1])
    scores = pd.DataFrame(
        score_trial(fired, patterns[trial.pattern], trial.cue, (trial.stop - trial.start) * output.dt_s)
        for trial, fired in zip(trials.itertuples(), counts, strict=True)
    )
    return in_seconds(trials, output.dt_s).join(scores)
