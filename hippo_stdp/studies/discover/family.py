"""A rule with free parameters, as a unit cube in which each point is one rule."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import Quantity

from hippo_stdp.analysis.search_space import Axis, Space, Vector
from hippo_stdp.io.measurements import DataSet
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.synapse.fit import parameters
from hippo_stdp.synapse.scoreboard.run import predictor_for

DIGITS = 4
# Multiplying all of these multiplies every change of the weight.
_AMPLITUDES = {
    "broad": ("a1_pre", "a1_post", "a2_pre", "a2_post", "a3_pre", "a3_post", "a_hetero"),
    "pair": ("a_plus", "a_minus"),
    "symmetric": ("a_plus",),
    "triplet": ("a2_plus", "a3_plus", "a2_minus", "a3_minus"),
}
# In SI units. A rate term acts at each of a protocol's hundreds of spikes, whatever their timing, so its range is
# small. The ratios of every triplet preset lie within the others.
_BROAD_RANGES = {
    **dict.fromkeys(("a1_pre", "a1_post"), (-0.003, 0.003)),
    **dict.fromkeys(("a2_pre", "a2_post", "a3_pre", "a3_post"), (-0.01, 0.01)),
    "a_hetero": (0.0, 0.005),
    **dict.fromkeys(("tau_plus", "tau_minus"), (0.005, 0.15)),
    **dict.fromkeys(("tau_x", "tau_y"), (0.01, 1.0)),
    **dict.fromkeys(("soft_plus", "soft_minus", "saturation", "w_reference"), (0.0, 1.0)),
}


def rounded(value: float, digits: int = DIGITS) -> float:
    """Short enough to read in a model file, and free of the last bits, in which machines may differ."""
    return float(f"{value:.{digits}g}")


def amplitudes_of(rule: Plasticity) -> tuple[str, ...]:
    """None are known for a user's own rule, or for one whose mechanisms may also change the weight."""
    return () if rule.mechanisms else _AMPLITUDES.get(rule.model, ())


def scaled(rule: Plasticity, factor: float) -> Plasticity:
    """The rule with every change of the weight `factor` times as large."""
    if names := amplitudes_of(rule):
        return rule.with_si_values({name: rounded(getattr(rule, name) * factor) for name in names})
    return rule.gained(rounded(factor), before_bounds=True)


class Family:
    """`rule` gives the form and the fixed values, and `axes` the free ones."""

    def __init__(self, rule: Plasticity, axes: Sequence[Axis]) -> None:
        self.rule, self.axes, self._space = rule, list(axes), Space(axes)
        self.names = [axis.name for axis in axes]
        own = amplitudes_of(rule)
        held = any(getattr(rule, name) for name in own if name not in self.names)
        self._scalable = np.array([axis.name in own and not held for axis in axes])

    @classmethod
    def checked(cls, label: str, rule: Plasticity, free: Any, fixed: Any, bounds: Any, sets: list[DataSet]) -> "Family":
        """The options are those of `hs.fit`. Only the protocols of `sets` are used, to find the sizes that matter."""
        names = parameters.free_names(rule, free, fixed)
        ranges = parameters.given_bounds(rule, names, {} if bounds is None else bounds)
        usual = _BROAD_RANGES if rule.model == "broad" else {}
        changes = predictor_for(label, rule, sets).changes
        axes = [
            _broad_axis(rule, name, *ranges.get(name, usual[name]))
            if name in usual
            # The narrower of a fit's two reaches, since a sample must fill this box.
            else parameters.axis_for(rule, name, ranges.get(name), changes, exact=False)
            for name in names
        ]
        return cls(rule, axes)

    def canonical(self, point: Vector) -> Vector:
        """The point whose amplitudes have the same ratios, and are as large as their ranges allow.

        Both scores ignore a rule's overall size, so the search moves only on this surface of the cube.
        """
        values = self._values(point)
        ends = np.where(values < 0, *np.array([(axis.low, axis.high) for axis in self.axes]).T)
        moving = self._scalable & (values != 0)
        if not moving.any():
            return point
        grown = np.where(moving, values * np.min(ends[moving] / values[moving]), values)
        return np.clip((self._space.point(grown) - self._space.low) / (self._space.high - self._space.low), 0, 1)

    def values(self, point: Vector) -> dict[str, float]:
        """The free parameters, in SI units."""
        pairs = zip(self.axes, self._values(point), strict=True)
        return {axis.name: min(max(rounded(value), float(axis.low)), float(axis.high)) for axis, value in pairs}

    def _values(self, point: Vector) -> Vector:
        return self._space.values(self._space.low + point * (self._space.high - self._space.low))

    def member(self, values: Mapping[str, float], scale: float) -> Plasticity:
        """The rule with these free `values`, at this `scale` unless that is zero."""
        rule = self.rule.with_si_values(values).updated(citation="", fitted_on="")
        return scaled(rule, scale) if scale else rule

    def shown(self, values: Mapping[str, float], scale: float) -> dict[str, float]:
        """The free parameters of that member, as columns with their units in their names."""
        own = amplitudes_of(self.rule) if scale else ()
        return {
            column: rounded(values[name] * (scale if name in own else 1) / size)
            for name, (column, size) in self.columns.items()
        }

    @cached_property
    def columns(self) -> dict[str, tuple[str, float]]:
        """Each free parameter's column in a table, and the size of that column's unit."""
        units = {name: parameters.unit_of(self.rule, name) for name in self.names}
        return {name: (f"rule.{name}" + f" ({unit})" * bool(unit), size) for name, (unit, size) in units.items()}


def _broad_axis(rule: Plasticity, name: str, low: float, high: float) -> Axis:
    value = getattr(rule, name)
    if name in _AMPLITUDES["broad"]:
        return Axis(name, float(value), low, high, "soft", max(-low, high))
    return Axis(name, float(value), low, high, "log" if isinstance(value, Quantity) else "linear", high)
