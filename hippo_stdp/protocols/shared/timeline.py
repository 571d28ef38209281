"""Stimuli for the attractor network, laid one after another."""

from typing import Any

import numpy as np
from brian2 import Quantity

import hippo_stdp as hs
from hippo_stdp.circuits.attractor import PLATEAU
from hippo_stdp.circuits.ca3 import EXCITATORY, INHIBITORY
from hippo_stdp.protocols.shared.protocol import Pulse, pulses

Span = tuple[int, int]


class Timeline:
    """Each call takes the next so many steps, and returns their start and stop."""

    def __init__(self, network: hs.Network) -> None:
        self.network, self.now = network, 0
        self._inhibitory = np.arange(network[INHIBITORY].size)
        self._pulses: dict[tuple[str, str], list[Pulse]] = {}

    def wait(self, steps: int) -> Span:
        self.now += steps
        return self.now - steps, self.now

    def drive(self, cells: Any, level: Quantity, steps: int, plateau: bool = False) -> Span:
        span = self._pulse(EXCITATORY, "I", cells, float(level), self.wait(steps))
        return self._pulse(EXCITATORY, PLATEAU, cells, 1.0, span) if plateau else span

    def inhibit(self, level: Quantity, steps: int) -> Span:
        return self._pulse(INHIBITORY, "I", self._inhibitory, float(level), self.wait(steps))

    def _pulse(self, population: str, variable: str, cells: Any, level: float, span: Span) -> Span:
        if span[0] < span[1]:
            self._pulses.setdefault((population, variable), []).append((*span, cells, level))
        return span

    def stimuli(self, start: int, stop: int) -> list[hs.Stimulus]:
        """For a run between those steps."""
        found = []
        for (population, variable), rows in self._pulses.items():
            own = ((first - start, last - start, *rest) for first, last, *rest in rows if start <= first < stop)
            found += pulses(self.network[population], own, variable)  # type: ignore[arg-type]
        return found
