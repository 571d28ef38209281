"""Which measures a battery takes, and at what levels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import Quantity

from hippo_stdp.analysis.curves import CURVES
from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.protocols.shared.memory import CalibratedSettings
from hippo_stdp.settings.fields import (
    Check,
    Description,
    choice,
    description,
    integer,
    number,
    optional,
    plain,
    scalar,
    section,
    setting,
)
from hippo_stdp.settings.units import whole_steps

MAX_LEVELS = 50
MAX_PRESENTATIONS = 200_000
GROUPS: Mapping[str, tuple[str, ...]] = {
    "all": tuple(CURVES),
    "none": (),
    "completion": ("cue_size", "cue_noise"),
    "retention": ("rest", "repeated_recall"),
    "degradation": ("lost_cells", "lost_synapses"),
    "stability": ("efficacy_range", "training_range"),
}


def _items(given: Any) -> list[Any]:
    if isinstance(given, str):
        given = [item.strip(" \"'") for item in given.strip().removeprefix("[").removesuffix("]").split(",")]
    items = list(given) if isinstance(given, list | tuple | range) or np.ndim(given) == 1 else [given]
    if not 0 < len(items) <= MAX_LEVELS:
        raise InputError(f"must list from 1 to {MAX_LEVELS} values, parted by commas.")
    return items


def _names(given: Any) -> str:
    words = [choice([*GROUPS, *CURVES])(word) for word in _items(given)]
    chosen = {name for word in words for name in GROUPS.get(word, (word,))}
    return "all" if len(chosen) == len(CURVES) else ", ".join(name for name in CURVES if name in chosen) or "none"


def _levels(check: Check) -> Check:
    """A list is kept as one line of text, which a file, ``--set`` and a sweep's label can all hold."""

    def check_all(given: Any) -> str:
        values = {float(value): value for value in map(check, _items(given))}
        return ", ".join(str(plain(values[key])) for key in sorted(values))

    return check_all


@description
class MeasureSettings(Description):
    run: str = setting("all", _names)
    trials: int = setting(10, integer(1, 1000))
    controls: str = setting("all", choice(("all", "recall", "none")))
    settle: Quantity = setting("500 ms", number("ms", least=100, most=10**5))
    cue_size: str = setting("0.1, 0.2, 0.3, 0.5, 0.7", _levels(number(above=0, below=1)))
    cue_noise: str = setting("0, 0.25, 0.5, 0.75, 1", _levels(number(least=0, most=1)))
    capacity: str = setting("4, 7, 10, 15, 25", _levels(integer(1)))
    capacity_trials: int | None = setting(None, optional(integer(1)), stored_if_empty=False)
    one_shot: str = setting("1, 2, 4", _levels(integer(1)))
    rest: str = setting("0 s, 100 s, 300 s", _levels(number("s", least=0)))
    repeated_recall: str = setting("0, 10, 30", _levels(integer(0)))
    forgetting: str = setting("0, 5, 10", _levels(integer(0)))
    lost_cells: str = setting("0, 0.25, 0.5, 0.75", _levels(number(least=0, below=1)))
    lost_synapses: str = setting("0, 0.25, 0.5, 0.75", _levels(number(least=0, most=1)))
    time_course: Quantity = setting("1 s", number("ms", least=100, most=10**5))
    spurious: str = setting("0.25, 0.5, 1", _levels(number(above=0)))
    morph: int = setting(6, integer(4, MAX_LEVELS))
    efficacy_range: str = setting("0.5, 0.71, 1, 1.41, 2, 2.83", _levels(number(above=0)))
    training_range: str = setting("3, 10, 25, 50", _levels(integer(1)))
    persistence: str = setting("1, 1.41, 2", _levels(number(above=0)))
    persistence_delay: Quantity = setting("500 ms", number("ms", least=0, most=10**5))

    @property
    def names(self) -> tuple[str, ...]:
        return GROUPS.get(self.run, tuple(self.run.split(", ")))

    def levels(self, name: str) -> list[float]:
        """A list's values, with times in seconds."""
        return [float(scalar(item)) for item in _items(getattr(self, name))]


@description
class Settings(CalibratedSettings):
    measures: MeasureSettings = section(MeasureSettings)

    def check(self) -> None:
        super().check()
        for name in ("measures.settle", "measures.time_course", "measures.persistence_delay"):
            self.steps(name)
        for item in _items(self.measures.rest):
            whole_steps(scalar(item), self.simulation.dt, "measures.rest")

    def check_measures(self, count: int, sizes: list[int]) -> None:
        """Refuse what cannot be asked of `count` patterns of these sizes."""
        measures, cells, sweeps = self.measures, self.network.n_excitatory, self.training.sweeps
        presentations = {
            "capacity": sum(measures.levels("capacity")) * (sweeps + 1),
            "one_shot": sum(measures.levels("one_shot")) * count,
            "training_range": sum(measures.levels("training_range")) * count,
            "repeated_recall": max(measures.levels("repeated_recall")) * count,
            "forgetting": max(measures.levels("forgetting")) * max(sweeps, 1),
        }
        problems = {
            name: f"asks for {asked:,.0f} presentations; the limit is {MAX_PRESENTATIONS:,}. Lower it"
            for name, asked in presentations.items()
            if asked > MAX_PRESENTATIONS
        }
        if any(not 0 < round(share * size) < size for share in measures.levels("cue_size") for size in sizes):
            problems["cue_size"] = f"must cue from 1 to {min(sizes) - 1} of a pattern's {min(sizes)} cells. Change it"
        if max(measures.levels("cue_noise")) * self.cue_size(max(sizes)) >= cells - max(sizes):
            problems["cue_noise"] = "needs more wrong cells than there are outside a pattern. Lower it"
        if max(measures.levels("spurious")) * max(sizes) >= cells:
            problems["spurious"] = f"asks for a cue of all the {cells} excitatory cells, or more. Lower it"
        if count < 2:
            problems |= dict.fromkeys(("morph", "hysteresis"), "needs two patterns. Raise patterns.count")
        if not sweeps:
            problems["forgetting"] = "teaches new patterns, and training.sweeps is 0. Raise that"
        for name in measures.names:
            if name in problems:
                raise SettingError(f"measures.{name}", f"{problems[name]}, or leave {name} out of measures.run.")
