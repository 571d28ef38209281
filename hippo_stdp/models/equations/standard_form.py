"""From a rule as it was written to the form that runs: a weight with no unit or sign, and state that starts at zero."""

import ast
from dataclasses import replace
from functools import lru_cache
from typing import Any

from brian2 import Quantity, get_dimensions, get_unit
from brian2.utils.stringtools import word_substitute

from hippo_stdp.models.equations.rule_code import EVENTS, RuleCode, StateVariable
from hippo_stdp.models.equations.strings import Statement


def literal(value: Quantity | float) -> str:
    """A value as Brian2's strings write it."""
    dimensions = get_dimensions(value)
    return f"({float(value)!r})" if dimensions.is_dimensionless else f"({float(value)!r}*({get_unit(dimensions)!r}))"


@lru_cache(maxsize=512)
def from_zero(code: RuleCode, starts: tuple[tuple[str, str], ...]) -> RuleCode:
    """The same rule with every variable starting at zero, though these ones read as if they began at their starts.

    A variable that flows holds its distance from its start. Any other gets a flag that says whether it has been set:
    subtracting the start would round a stored time, which the rule may then compare with ``t``.
    """
    start = dict(starts)
    flags = {v.name: f"{v.name}_was_set" for v in code.variables if v.name in start and not v.derivative}
    offsets = {name: f"(1 - {flags[name]})*{value}" if name in flags else value for name, value in starts}

    def read(text: str) -> str:
        return word_substitute(text, {name: f"({name} + {offset})" for name, offset in offsets.items()})

    def lines(old: Statement) -> list[Statement]:
        if old.target in flags:
            return [Statement(old.target, "=", read(old.value)), Statement(flags[old.target], "=", "1")]
        if old.target not in start or old.operator in ("+=", "-="):
            return [old._replace(expression=read(old.expression))]
        return [Statement(old.target, "=", f"({read(old.value)}) - {start[old.target]}")]

    new = code.rewritten(read, lines)
    return replace(new, variables=(*new.variables, *(StateVariable(flag, "1", None, "") for flag in flags.values())))


def in_units_of(code: RuleCode, scale: Quantity | float) -> RuleCode:
    """The same rule for ``w/scale``. Sums and clips keep their shape, by which other code knows an additive rule."""
    size = literal(scale)

    def read(text: str) -> str:
        return word_substitute(text, {"w": f"(w*{size})"})

    def divided(text: str) -> str:
        match ast.parse(text, mode="eval").body:
            case ast.Name(id="w"):
                return "w"
            case ast.BinOp(left, ast.Add() | ast.Sub() as operator, right):
                sign = "+" if isinstance(operator, ast.Add) else "-"
                return f"{divided(ast.unparse(left))} {sign} ({divided(ast.unparse(right))})"
            case ast.Call(ast.Name(id="clip"), [value, *ends]):
                parts = [value, *(ends if float(scale) > 0 else ends[::-1])]
                return f"clip({', '.join(divided(ast.unparse(each)) for each in parts)})"
        return f"({read(text)})/{size}"

    def lines(old: Statement) -> list[Statement]:
        is_weight = old.target == "w" and old.operator in ("=", "+=", "-=")
        return [old._replace(expression=(divided if is_weight else read)(old.expression))]

    def variable(old: StateVariable) -> StateVariable:
        flow = old.derivative and (divided if old.name == "w" else read)(old.derivative)
        return replace(old, derivative=flow, unit="1" if old.name == "w" else old.unit)

    sent, ceiling = divided(code.transmission), code.w_ceiling and divided(code.w_ceiling)
    # A script may deliver a negative weight as w, as -w or as abs(w).
    sent = f"abs({sent})" if float(scale) < 0 and sent != "w" else sent
    return replace(code.rewritten(read, lines, variable), transmission=sent, w_ceiling=ceiling)


def as_fields(code: RuleCode) -> dict[str, Any]:
    """The fields of a `Rule` that hold code."""
    factors = code.factors
    code = code.renamed({f"{name}_post": name for name in factors}) if factors else code
    return {
        "factors": ", ".join(factors),
        "equations": "\n".join(map(str, code.variables)),
        **{event: "\n".join(map(str, getattr(code, event))) for event in EVENTS},
        "transmission": "" if code.transmission == "w" else code.transmission,
        "w_ceiling": code.w_ceiling,
        "sums": "\n".join(f"{name} = {term}" for name, term in code.sums),
        "drawn": " ".join(code.drawn),
    }
