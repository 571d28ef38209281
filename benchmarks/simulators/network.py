"""The benchmark network, and what a simulator reports after running it."""

from dataclasses import dataclass
from typing import NamedTuple

RULES = ("nearest", "all_to_all", "pre_centred", "post_centred", "restricted", "triplet")


class Cells(NamedTuple):
    """What sets one population apart from the other."""

    size: int
    a_per_ms: float
    d_mv_per_ms: float
    drive_mv_per_ms: float


@dataclass(frozen=True)
class Network:
    """Izhikevich cells (forward Euler) with plastic E->E and static I->E synapses.

    Each projection is Bernoulli, without autapses. Each presynaptic cell has one axonal delay, uniform on
    the time grid between the two limits. Nothing projects onto the inhibitory cells. Plasticity is additive,
    and a coincident pair depresses (the postsynaptic spike is handled first).
    """

    n_excitatory: int = 10_000
    n_inhibitory: int = 2_500
    connectivity: float = 0.1
    min_delay_ms: float = 1.0
    max_delay_ms: float = 5.0
    dt_ms: float = 0.5
    duration_s: float = 1.5

    # Regular-spiking and fast-spiking cells of Izhikevich 2003. The recovery variable starts at b * v0.
    excitatory_a_per_ms: float = 0.02
    excitatory_d_mv_per_ms: float = 8.0
    inhibitory_a_per_ms: float = 0.1
    inhibitory_d_mv_per_ms: float = 2.0
    b_per_ms: float = 0.2
    c_mv: float = -65.0
    v_peak_mv: float = 30.0
    v0_mv: float = -65.0

    # Each cell's current is redrawn from 0..amplitude. These amplitudes give about 9 Hz and 22 Hz.
    excitatory_drive_mv_per_ms: float = 8.2
    inhibitory_drive_mv_per_ms: float = 7.05
    drive_interval_ms: float = 1.0

    excitatory_jump_mv: float = 0.1  # multiplied by w
    inhibitory_jump_mv: float = -0.2
    w0: float = 0.5
    w_max: float = 1.0

    a_plus: float = 0.01
    a_minus: float = 0.005
    tau_plus_ms: float = 20.0
    tau_minus_ms: float = 20.0

    # Pfister & Gerstner 2006: hippocampus, all-to-all, full model.
    triplet_a2_plus: float = 6.1e-3
    triplet_a3_plus: float = 6.7e-3
    triplet_a2_minus: float = 1.6e-3
    triplet_a3_minus: float = 1.4e-3
    triplet_tau_plus_ms: float = 16.8
    triplet_tau_minus_ms: float = 33.7
    triplet_tau_x_ms: float = 946.0
    triplet_tau_y_ms: float = 27.0

    @property
    def excitatory(self) -> Cells:
        return Cells(
            self.n_excitatory, self.excitatory_a_per_ms, self.excitatory_d_mv_per_ms, self.excitatory_drive_mv_per_ms
        )

    @property
    def inhibitory(self) -> Cells:
        return Cells(
            self.n_inhibitory, self.inhibitory_a_per_ms, self.inhibitory_d_mv_per_ms, self.inhibitory_drive_mv_per_ms
        )

    @property
    def delay_steps(self) -> range:
        """The possible axonal delays, in time steps."""
        return range(round(self.min_delay_ms / self.dt_ms), round(self.max_delay_ms / self.dt_ms) + 1)


@dataclass(frozen=True)
class Measurement:
    """One run. The times are wall-clock, and leave out imports and reading the results back."""

    build_s: float  # generating and compiling code, from an empty folder
    setup_s: float  # creating cells and synapses
    simulation_s: float  # advancing the network by duration_s, recording excitatory spikes
    rate_hz: float  # mean over the excitatory cells and the whole run
    mean_dw: float  # mean of w - w0 at the end of the run
    plastic_synapses: int
    unconverted_dw: float | None = None  # the simulator's own figure, if it times pairs differently
