"""A rule's parsed strings without its numbers: all that generated code depends on."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from brian2.utils.stringtools import get_identifiers

from hippo_stdp.models.equations import strings
from hippo_stdp.models.equations.delivery import without_delivery
from hippo_stdp.models.equations.strings import Statement

DELAYED = ("after_pre", "after_post")
EVENTS = ("on_pre", "on_post", *DELAYED, "on_reward")
Parameters = tuple[tuple[str, tuple[float, ...]], ...]


@dataclass(frozen=True)
class StateVariable:
    """One variable of a synapse. `timing` is Brian2's flag, or empty where the rule gives none."""

    name: str
    unit: str
    derivative: str | None
    timing: str

    def __str__(self) -> str:
        if self.derivative is None:
            return f"{self.name} : {self.unit}"
        flag = f" ({self.timing})" if self.timing else ""
        return f"d{self.name}/dt = {self.derivative} : {self.unit}{flag}"


@dataclass(frozen=True)
class RuleCode:
    """The fields of `Rule`, parsed, with subexpressions written out and parameters reduced to their units.

    The weight is called ``w``. `delivered` are the variables of cells that its lines set, which only
    `hs.synapses` runs. A third factor is a variable of the target cell, so ``plateau`` is read as ``plateau_post``.
    """

    variables: tuple[StateVariable, ...]
    on_pre: tuple[Statement, ...]
    on_post: tuple[Statement, ...]
    after_pre: tuple[Statement, ...]
    after_post: tuple[Statement, ...]
    on_reward: tuple[Statement, ...]
    transmission: str
    w_ceiling: str
    sums: tuple[tuple[str, str], ...]
    drawn: tuple[str, ...]
    post_first: bool
    parameters: Parameters
    delivered: tuple[str, ...] = ()
    declared_factors: tuple[str, ...] = ()

    @property
    def factors(self) -> tuple[str, ...]:
        """The third factors that it reads."""
        read = self.names_read if self.declared_factors else ()
        return tuple(name for name in self.declared_factors if f"{name}_post" in read)

    @property
    def state_names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def lines(self) -> tuple[Statement, ...]:
        return self.on_pre + self.on_post + self.after_pre + self.after_post + self.on_reward

    @property
    def own_names(self) -> set[str]:
        """State variables, parameters, sums and temporary values."""
        targets = {line.target for line in self.lines} - set(self.delivered)
        return {*self.state_names, *targets, *dict(self.parameters), *dict(self.sums)}

    @property
    def names_read(self) -> set[str]:
        expressions = [line.expression for line in self.lines]
        expressions += [variable.derivative or "" for variable in self.variables]
        return get_identifiers("\n".join([*expressions, self.transmission, self.w_ceiling, *dict(self.sums).values()]))

    @property
    def outside_names(self) -> set[str]:
        """What it reads besides its own names, units and deterministic functions."""
        return self.names_read - self.own_names - (strings.BUILT_IN - strings.RANDOM_FUNCTIONS)

    def zero(self, weight: str) -> str:
        """A weight of zero, with its unit."""
        unit = self._unit(weight)
        return "0" if unit == "1" else f"0*({unit})"

    def _unit(self, name: str) -> str:
        return next(each.unit for each in self.variables if each.name == name)

    def handlers(self, weight: str) -> dict[str, str]:
        """Each event's statements as text that means the same to Python, numpy and C++."""
        unit = self._unit(weight)
        zero, stored = f"0*{weight}" if unit == "1" else f"0*{weight}/({unit})", [*self.state_names, *self.delivered]
        return {
            event: strings.block(strings.with_float_temporaries(getattr(self, event), stored, zero)) for event in EVENTS
        }

    def without_delivery(self) -> "RuleCode":
        events: dict[str, Any] = {
            event: without_delivery(getattr(self, event), self.delivered, self.state_names) for event in EVENTS
        }
        return replace(self, **events, delivered=())

    def rewritten(
        self,
        read: Callable[[str], str],
        lines: Callable[[Statement], list[Statement]] = lambda line: [line],
        variable: Callable[[StateVariable], StateVariable] | None = None,
    ) -> "RuleCode":
        """With each statement passed through `lines`, and every other expression through `read` or `variable`."""
        variable = variable or (lambda old: replace(old, derivative=old.derivative and read(old.derivative)))
        events: dict[str, Any] = {
            event: tuple(new for old in getattr(self, event) for new in lines(old)) for event in EVENTS
        }
        return replace(
            self,
            variables=tuple(map(variable, self.variables)),
            transmission=read(self.transmission),
            w_ceiling=read(self.w_ceiling),
            sums=tuple((name, read(term)) for name, term in self.sums),
            **events,
        )

    def renamed(self, names: Mapping[str, str]) -> "RuleCode":
        def rename(code: str) -> str:
            # All at once, so that two names can change places.
            return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), code)

        new = self.rewritten(rename, lambda line: [Statement(*map(rename, line))])
        return replace(
            new,
            variables=tuple(replace(each, name=rename(each.name)) for each in new.variables),
            sums=tuple((rename(name), term) for name, term in new.sums),
            drawn=tuple(map(rename, self.drawn)),
            parameters=tuple((rename(name), dimensions) for name, dimensions in self.parameters),
        )
