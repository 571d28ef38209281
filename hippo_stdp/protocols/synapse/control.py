"""The control of a prediction: the same recording, with its presynaptic spikes jittered."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from hippo_stdp.analysis.jitter import jittered
from hippo_stdp.engine.predict import Predictor
from hippo_stdp.engine.replay.events import Times
from hippo_stdp.engine.streams import generator
from hippo_stdp.errors import InputError
from hippo_stdp.models.fields import checked, integer, number
from hippo_stdp.protocols.synapse.units import Units

SURROGATES = 20


@dataclass(frozen=True)
class Control:
    units: Units
    surrogates: int
    jitter_s: float

    @classmethod
    def of(cls, units: Units, surrogates: Any, jitter: Any) -> "Control":
        count = checked("surrogates", SURROGATES if surrogates is None else surrogates, integer(0, 10**4))
        if count == 1:
            raise InputError("surrogates must be 0, or at least 2 so that the control has a spread.")
        return cls(units, count, float(checked("jitter", jitter, number("ms", above=0))))

    @property
    def draws(self) -> int:
        """None for spikes that do not fill one window, which could not be moved far enough to lose their timing."""
        return self.surrogates if self.units.last_s - self.units.first_s >= self.jitter_s else 0

    def changes(self, predictor: Predictor) -> Iterator[Times]:
        """Each surrogate's change for every pair. A unit has the same surrogates for any rule, beside any others."""
        units = self.units

        def run(draw: int) -> Times:
            rngs = (generator(predictor.conditions.seed, "jitter", draw, str(label)) for label in units.labels)
            trains = [
                jittered(train, self.jitter_s, units.first_s, units.last_s, rng)
                for train, rng in zip(units.trains, rngs, strict=True)
            ]
            return predictor.changes(trains, units.trains, units.pairs, draw)

        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            yield from pool.map(run, range(1, self.draws + 1))
        finally:
            pool.shutdown(cancel_futures=True)

    def notes(self) -> Iterator[str]:
        window = f"{self.jitter_s * 1e3:g} ms"
        if self.draws:
            yield (
                f"Jittered: the mean of {self.draws} runs with the presynaptic spikes moved within {window} windows, "
                "which keeps the rates. timing is dw less that. z is the effect of timing in standard deviations of "
                "those runs, with the changes summed so that no bound hides it."
            )
        elif self.surrogates:
            yield f"There is no jittered control, since the spikes span less than one window of {window}."
