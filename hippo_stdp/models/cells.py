"""The built-in cells."""

from dataclasses import fields
from functools import cache, lru_cache
from typing import Any

from brian2 import Quantity, mV

from hippo_stdp.errors import SettingError
from hippo_stdp.models.cell import Cell, CellModel
from hippo_stdp.models.fields import description, number, setting


@description
class BuiltInCell(CellModel):
    """A cell whose fields are the parameters of fixed strings."""

    def as_cell(self) -> Cell:
        return _checked_strings(self)

    def _strings(self) -> Cell:
        raise NotImplementedError

    @property
    def _values(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "refractory"}


@lru_cache(maxsize=256)
def _checked_strings(cell: BuiltInCell) -> Cell:
    # Checking strings takes tens of milliseconds, which a sweep would pay at every point.
    return cell._strings()


@description
class Izhikevich(BuiltInCell):
    """Izhikevich 2003, IEEE Trans Neural Netw 14(6). The defaults are its regular-spiking cell.

    The paper's dimensionless current and recovery variable are in mV here.
    """

    model = "izhikevich"

    a: float = setting(0.02, number(above=0))
    b: float = setting(0.2, number())
    c: Quantity = setting("-65 mV", number("mV", below=30))
    d: Quantity = setting("8 mV", number("mV"))

    def _strings(self) -> Cell:
        return Cell(
            equations="""
                dv/dt = (0.04*v**2/mV + 5*v + 140*mV - u + I)/ms : volt
                du/dt = a*(b*v - u)/ms : volt
                I : volt
            """,
            threshold="v >= 30*mV",
            reset="v = c; u += d",
            parameters=self._values,
            initial={"v": -65 * mV, "u": self.b * -65 * mV},
        )


@description
class LIF(BuiltInCell):
    """The leaky integrate-and-fire cell, with the input as the voltage it would settle at."""

    model = "lif"

    tau: Quantity = setting("20 ms", number("ms", above=0))
    v_rest: Quantity = setting("-65 mV", number("mV"))
    v_threshold: Quantity = setting("-50 mV", number("mV"))
    v_reset: Quantity = setting("-65 mV", number("mV"))
    refractory: Quantity = setting("2 ms", number("ms", least=0))

    def check(self) -> None:
        if self.v_reset >= self.v_threshold:
            raise SettingError("v_reset", "must be below v_threshold, or the cell never stops firing.")

    def _strings(self) -> Cell:
        return Cell(
            equations="""
                dv/dt = (v_rest - v + I)/tau : volt (unless refractory)
                I : volt
            """,
            threshold="v >= v_threshold",
            reset="v = v_reset",
            refractory=self.refractory,
            parameters=self._values,
            initial={"v": self.v_rest},
            method="exact",
        )


@description
class AdEx(BuiltInCell):
    """The adaptive exponential cell (Brette & Gerstner 2005), with the values of Clopath et al. 2010."""

    model = "adex"

    capacitance: Quantity = setting("281 pF", number("pF", above=0))
    g_leak: Quantity = setting("30 nS", number("nS", above=0))
    v_rest: Quantity = setting("-70.6 mV", number("mV"))
    v_threshold: Quantity = setting("-50.4 mV", number("mV"))
    slope: Quantity = setting("2 mV", number("mV", above=0))
    tau_w: Quantity = setting("144 ms", number("ms", above=0))
    a: Quantity = setting("4 nS", number("nS"))
    b: Quantity = setting("80.5 pA", number("pA"))
    v_reset: Quantity = setting("-70.6 mV", number("mV"))

    def _strings(self) -> Cell:
        # Five slope factors above threshold the upswing has about a tenth of a millisecond left to run.
        return Cell(
            equations="""
                upswing = slope*exp(clip((v - v_threshold)/slope, -inf, 20)) : volt
                dv/dt = (g_leak*(v_rest - v + upswing) - adaptation + I)/capacitance : volt
                dadaptation/dt = (a*(v - v_rest) - adaptation)/tau_w : amp
                I : amp
            """,
            threshold="v >= v_threshold + 5*slope",
            reset="v = v_reset; adaptation += b",
            parameters=self._values,
            initial={"v": self.v_rest},
        )


CELLS: dict[str, CellModel] = {
    "izhikevich": Izhikevich(),
    "regular_spiking": Izhikevich(),
    "bursting": Izhikevich(c="-55 mV", d="4 mV"),
    "chattering": Izhikevich(c="-50 mV", d="2 mV"),
    "fast_spiking": Izhikevich(a=0.1, d="2 mV"),
    "lif": LIF(),
    "adex": AdEx(),
}


@cache
def spike_source() -> Cell:
    """Fires in each step with the chance ``I*dt``: a Poisson train on the grid, or given times."""
    return Cell(equations="v : volt\nI : Hz", threshold="rand() < I*dt", initial={"v": 0 * mV})
