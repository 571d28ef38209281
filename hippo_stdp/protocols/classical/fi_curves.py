"""Firing rate against a steady current."""

import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from brian2 import DimensionMismatchError, Equations, Quantity, get_dimensions, ms, mV, pA
from brian2.units.fundamentalunits import get_unit
from scipy.special import expit

from hippo_stdp.engine.steady_current import steady_rates
from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.models.cell import CellModel
from hippo_stdp.models.cells import CELLS, FitzHughNagumo, HodgkinHuxley, RateUnit
from hippo_stdp.models.fields import Description, checked, choice, description, number, section, setting
from hippo_stdp.models.units import whole_steps
from hippo_stdp.models.levels import Levels, levels
from hippo_stdp.protocols.classical.demonstration import Demonstration, Finding, Outcome, stacked

MAX_STEPS, MAX_CURRENTS = 10**6, 1000
_TIME = number("ms", above=0)


def _steps(cell: CellModel, duration: Quantity, dt: Quantity) -> int:
    cell.check_dt(dt, "dt")
    if (steps := whole_steps(duration, dt, "duration")) > MAX_STEPS:
        raise SettingError("duration", f"is {steps:,} steps; the limit is {MAX_STEPS:,}. Shorten it, or lengthen dt.")
    return steps


def fi_curve(cell: Any, currents: Quantity, duration: Any = 400 * ms, dt: Any = 0.05 * ms) -> np.ndarray:
    """The rate in Hz of a cell, or of the built-in one of this name, at each of the `currents`.

    Each is switched on at the start. The rate is that of the last three quarters, and is 0 with under two spikes there.
    """
    model = cell if isinstance(cell, CellModel) else CELLS[checked("cell", cell, choice(CELLS))]
    duration, dt = checked("duration", duration, _TIME), checked("dt", dt, _TIME)
    steps, strings = _steps(model, duration, dt), model.as_cell()
    unit = Equations(strings.code.equations)["I"].dim
    try:
        given = Quantity(currents, dtype=float)
    except (TypeError, ValueError, DimensionMismatchError):
        given = Quantity([])
    values = np.atleast_1d(np.asarray(given))
    if values.ndim > 1 or not 0 < len(values) <= MAX_CURRENTS or not np.isfinite(values).all():
        raise InputError(f"currents must list 1 to {MAX_CURRENTS:,} finite quantities, such as [0, 500, 1000] * pA.")
    if get_dimensions(given) != unit:
        raise InputError(f"currents need the unit of this cell's input I, which is {get_unit(unit)!r}.")
    return steady_rates(strings, values, steps, float(dt))


@description
class Curve(Description):
    """A cell and how it is tested. `currents` are in its `unit`."""

    unit: ClassVar[Quantity] = mV

    cell: CellModel = section(CellModel)
    currents: Levels = setting("0 to 40 by 1 mV", levels("mV"))
    duration: Quantity = setting("800 ms", _TIME)
    dt: Quantity = setting("0.25 ms", _TIME)

    def check(self) -> None:
        _steps(self.cell, self.duration, self.dt)

    def rates(self) -> pd.DataFrame:
        rates = fi_curve(self.cell, self.currents.each * self.unit, self.duration, self.dt)
        return pd.DataFrame({"current": self.currents.each, "unit": str(self.unit), "rate_hz": rates})


@description
class SquidCurve(Curve):
    unit = pA

    cell: HodgkinHuxley = section(HodgkinHuxley)
    currents: Levels = setting("0 to 2000 by 20 pA", levels("pA"))
    duration: Quantity = setting("250 ms", _TIME)
    dt: Quantity = setting("0.05 ms", _TIME)


@description
class ReducedCurve(Curve):
    cell: FitzHughNagumo = section(FitzHughNagumo)
    currents: Levels = setting("0 to 35 by 0.25 mV", levels("mV"))

    def hopf_currents(self) -> np.ndarray:
        """Between these the resting state is unstable."""
        cell = self.cell
        x = np.array([-1, 1]) * (math.sqrt(1 - cell.epsilon * cell.b) if cell.epsilon * cell.b < 1 else math.nan)
        return ((x + cell.a) / cell.b - x + x**3 / 3) * float(cell.scale / mV)


@description
class RateCurve(Curve):
    cell: RateUnit = section(RateUnit)
    duration: Quantity = setting("5 s", _TIME)
    dt: Quantity = setting("1 ms", _TIME)

    def sigmoid(self, currents: pd.Series) -> pd.Series:
        cell = self.cell
        return float(cell.max_rate) * expit((currents * 1e-3 + float(cell.v_rest - cell.v_half)) / float(cell.slope))


def _firing_range(curve: pd.DataFrame) -> tuple[float, float]:
    """The lowest and highest currents that make the cell fire. Either is NaN unless a silent one lies beyond it."""
    firing = curve.current[curve.rate_hz > 0]
    inner = firing.where(firing.between(curve.current.min(), curve.current.max(), inclusive="neither"))
    return inner.get(firing.index.min(), math.nan), inner.get(firing.index.max(), math.nan)


@description
class FiCurves(Demonstration):
    hodgkin_huxley: SquidCurve = section(SquidCurve)
    fitzhugh_nagumo: ReducedCurve = section(ReducedCurve)
    rate_unit: RateCurve = section(RateCurve)

    def measure(self, rng: np.random.Generator) -> Outcome:
        curves = {name: getattr(self, name).rates() for name in ("hodgkin_huxley", "fitzhugh_nagumo", "rate_unit")}
        squid, reduced, smooth = (own[own.rate_hz > 0] for own in curves.values())
        squid_onset, _ = _firing_range(curves["hodgkin_huxley"])
        first, last = _firing_range(curves["fitzhugh_nagumo"])
        onset, block = self.fitzhugh_nagumo.hopf_currents()
        # Rinzel & Miller 1980.
        published = 626 if self.hodgkin_huxley.cell == HodgkinHuxley() else math.nan
        findings = [
            Finding("hodgkin_huxley_onset_pa", squid_onset, published),
            Finding("hodgkin_huxley_lowest_rate_hz", squid.rate_hz.min()),
            Finding("fitzhugh_nagumo_onset_mv", first, onset),
            Finding("fitzhugh_nagumo_last_firing_mv", last, block),
            Finding("fitzhugh_nagumo_lowest_rate_hz", reduced.rate_hz.min()),
            Finding("rate_unit_error_hz", (smooth.rate_hz - self.rate_unit.sigmoid(smooth.current)).abs().max(), 0),
        ]
        notes = ["A rate needs two spikes after the first quarter of the duration, and is 0 otherwise."]
        if np.isnan([squid_onset, first, last]).any():
            notes.append("A blank onset or last firing lies outside that cell's currents. Widen them.")
        return Outcome(findings, {"rates": stacked("cell", curves)}, notes)
