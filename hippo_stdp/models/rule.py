"""A plasticity rule as Brian2 strings: the one form in which every rule is run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from brian2 import Equations, get_dimensions, second
from brian2.utils.stringtools import get_identifiers, word_substitute

from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.models import strings
from hippo_stdp.models.fields import Model, checked, choice, description, number, setting, text
from hippo_stdp.models.strings import Statement
from hippo_stdp.models.units import si_unit

TIMINGS = ("event-driven", "clock-driven")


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
    """A rule's parsed strings without its numbers: all that generated code depends on."""

    variables: tuple[StateVariable, ...]
    on_pre: tuple[Statement, ...]
    on_post: tuple[Statement, ...]
    post_first: bool
    parameters: tuple[tuple[str, tuple[float, ...]], ...]

    @property
    def state_names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def own_names(self) -> set[str]:
        """State variables, parameters and temporary values."""
        temporary = {line.target for line in self.on_pre + self.on_post}
        return {*self.state_names, *temporary, *(name for name, _ in self.parameters)}

    @property
    def outside_names(self) -> set[str]:
        """What it reads besides its own names, units and deterministic functions."""
        expressions = [line.expression for line in self.on_pre + self.on_post]
        expressions += [variable.derivative or "" for variable in self.variables]
        used = get_identifiers("\n".join(expressions))
        return used - self.own_names - (strings.BUILT_IN - strings.RANDOM_FUNCTIONS)

    def handlers(self, weight: str) -> tuple[str, str]:
        """`on_pre` and `on_post` as text that means the same to Python, numpy and C++."""
        pre, post = (
            strings.block(strings.with_float_temporaries(lines, self.state_names, f"0*{weight}"))
            for lines in (self.on_pre, self.on_post)
        )
        return pre, post

    def renamed(self, names: Mapping[str, str]) -> "RuleCode":
        def rename(code: str) -> str:
            return word_substitute(code, names)

        return RuleCode(
            tuple(
                replace(old, name=rename(old.name), derivative=old.derivative and rename(old.derivative))
                for old in self.variables
            ),
            tuple(Statement(*map(rename, line)) for line in self.on_pre),
            tuple(Statement(*map(rename, line)) for line in self.on_post),
            self.post_first,
            tuple((rename(name), dimensions) for name, dimensions in self.parameters),
        )


@description
class Plasticity(Model):
    """Any rule: something that can write itself out as a `Rule`."""

    w_max: float = setting(1.0, number(above=0))

    def as_rule(self) -> "Rule":
        raise NotImplementedError

    @classmethod
    def named(cls, name: str, changes: Mapping[str, Any]) -> "Plasticity":
        from hippo_stdp.models.presets import RULES

        if checked("model", name, choice(("custom", *RULES))) == "custom":
            return Rule(**strings.with_parameters(Rule, changes, {}))
        return RULES[name].updated(changes)


@description
class Rule(Plasticity):
    """Your own rule, as Brian2 strings.

    `equations` declares the synapse's state; `w` is added if it is missing, and every other variable
    starts at zero. `on_pre` and `on_post` run when a spike reaches the synapse, and must keep `w`
    within its bounds. When two spikes coincide, ``coincidence="depress"`` runs `on_post` first and
    ``"potentiate"`` runs `on_pre` first.
    """

    model = "custom"

    equations: str = setting("", text)
    on_pre: str = setting("", text)
    on_post: str = setting("", text)
    parameters: Mapping[str, Any] = setting({}, strings.named_values)
    coincidence: str = setting("depress", choice(("depress", "potentiate")))
    citation: str = setting("", text)

    def check(self) -> None:
        strings.refuse_setting_names(Rule, self.parameters)
        if "w" not in {line.target for line in self.code.on_pre + self.code.on_post} and not any(
            variable.name == "w" and variable.derivative for variable in self.code.variables
        ):
            raise SettingError("on_pre", "or on_post must change w, or the equations must give dw/dt.")

    def as_rule(self) -> "Rule":
        return self

    def updated(self, changes: Mapping[str, Any]) -> Self:
        return super().updated(
            changes if "model" in changes else strings.with_parameters(Rule, changes, self.parameters)
        )

    @property
    def namespace(self) -> dict[str, Any]:
        """Every named number that the strings may use."""
        return {**self.parameters, "w_max": self.w_max}

    @cached_property
    def code(self) -> RuleCode:
        scope = checked("equations", self.equations, self._scope)
        inline = {name: scope.model[name].expr.code for name in scope.model.subexpr_names}

        def parse(code: str) -> tuple[Statement, ...]:
            lines = strings.statements(code)
            scope.check_statements(lines)
            return tuple(line._replace(expression=strings.substitute(line.expression, inline)) for line in lines)

        return RuleCode(
            tuple(
                StateVariable(
                    name,
                    si_unit(equation.dim),
                    equation.expr and strings.substitute(strings.expression(equation.expr.code), inline),
                    "".join(equation.flags),
                )
                for name, equation in sorted(scope.model.items())
                if name not in inline
            ),
            checked("on_pre", self.on_pre, parse),
            checked("on_post", self.on_post, parse),
            self.coincidence == "depress",
            tuple((name, tuple(get_dimensions(value)._dims)) for name, value in sorted(self.namespace.items())),
        )

    def _scope(self, code: str) -> strings.Scope:
        model = strings.equations(code)
        if "w" not in model:
            model += Equations("w : 1")
        if not model["w"].dim.is_dimensionless or "w" in model.subexpr_names:
            raise InputError("must leave w a dimensionless variable ('w : 1'); the network gives it a size in mV.")
        for name, equation in model.items():
            allowed = TIMINGS if name in model.diff_eq_names else ()
            if len(equation.flags) > 1 or set(equation.flags) - set(allowed) or equation.var_type != "float":
                raise InputError(
                    f"gives {name} a flag or type that a rule cannot have. A differential equation may be "
                    "(event-driven) or (clock-driven); constants belong in the parameters."
                )
        values = {**self.namespace, "lastupdate": 0 * second}
        scope = strings.Scope(model, values, outside=lambda name: name.endswith(("_pre", "_post")))
        scope.check_equations()
        return scope

    def held_at(self, w: float) -> "Rule":
        """The same rule acting on a weight that stays at `w`, while its own `w` sums the changes."""

        def handler(lines: tuple[Statement, ...]) -> str:
            moved = word_substitute(strings.block(lines), {"w": "w_moved"})
            return f"w_moved = w_held\n{moved}\nw += w_moved - w_held"

        variables = (
            replace(old, derivative=old.derivative and word_substitute(old.derivative, {"w": "w_held"}))
            for old in self.code.variables
        )
        return replace(
            self,
            equations="\n".join(map(str, variables)),
            on_pre=handler(self.code.on_pre),
            on_post=handler(self.code.on_post),
            parameters={**self.parameters, "w_held": w},
        )


def strings_of(rule: object) -> Rule:
    """The strings of whatever a caller passed as a rule."""
    if not isinstance(rule, Plasticity):
        raise InputError(f"rule must be a rule such as hs.PairSTDP(...), hs.Rule(...) or hs.rule(name), not {rule!r}.")
    return rule.as_rule()
