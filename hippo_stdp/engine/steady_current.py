"""The rates of separate cells that are each held at one current."""

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.analysis.activity import steady_rate
from hippo_stdp.engine.job import Input, Job
from hippo_stdp.engine.runner import Runner
from hippo_stdp.engine.wiring import write_wiring
from hippo_stdp.errors import UnstableError
from hippo_stdp.io.folders import scratch_folder
from hippo_stdp.models.cell import Cell
from hippo_stdp.models.circuit import Circuit, Population

_CELLS = "cells"


def steady_rates(cell: Cell, currents: NDArray[np.float64], steps: int, dt_s: float) -> NDArray[np.float64]:
    """Each cell's `steady_rate` in Hz, after the first quarter of the run."""
    circuit = Circuit((Population(_CELLS, len(currents), cell),), (), dt_s)
    with scratch_folder() as scratch:
        wiring = write_wiring(circuit, 0, scratch / "wiring")
        job = Job("steady", circuit, wiring, 0, steps, inputs={_CELLS: Input(currents)}, record=(_CELLS,))
        try:
            # A few thousand steps take less time than compiling them would.
            Runner("numpy").run([job])
        except UnstableError as error:
            raise UnstableError(str(error).replace("simulation.dt", "dt")) from None
        when, who = np.concatenate([np.empty((0, 2), dtype=int), *job.spikes(_CELLS)]).T
    return np.array([steady_rate(when[who == index], steps // 4, steps) for index in range(len(currents))]) / dt_s
