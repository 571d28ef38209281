"""The upper bound at which a rule's strings clip the weight, which has to be `w_max`."""

import ast
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import lru_cache
from typing import Any

from brian2.core.namespace import DEFAULT_UNITS
from brian2.utils.stringtools import get_identifiers, word_substitute

from hippo_stdp.errors import InputError
from hippo_stdp.models.arithmetic import constant_value
from hippo_stdp.models.fields import Description
from hippo_stdp.models.rule import Plasticity, Rule
from hippo_stdp.models.rule_code import DELAYED, RuleCode


@lru_cache(maxsize=512)
def ceilings(code: RuleCode) -> tuple[str, ...]:
    """The upper bounds of the clips that `w` last passes through, at each spike and after each step."""
    found = [code.w_ceiling] if code.w_ceiling else []
    for event in ("on_pre", "on_post", *DELAYED):
        clipped: dict[str, list[str]] = {}
        for line in getattr(code, event):
            value = ast.parse(line.expression, mode="eval").body
            clipped[line.target] = list(dict.fromkeys(_upper_bounds(value, clipped))) if line.operator == "=" else []
        found += clipped.get("w", [])
    return tuple(bound for bound in dict.fromkeys(found) if bound != "inf")


def _upper_bounds(value: ast.expr, clipped: Mapping[str, list[str]]) -> Iterator[str]:
    match value:
        case ast.Name(id=name):
            yield from clipped.get(name, ())
        case ast.Call(func=ast.Name(id="clip"), args=[inner, _, upper]):
            yield ast.unparse(upper)
            yield from _upper_bounds(inner, clipped)


def check_ceilings(described: Any) -> None:
    """For a rule, or for every rule within some settings. It is done before a run, so that any stored rule opens."""
    if isinstance(described, Plasticity):
        _check_ceiling(described.own_strings())
    elif isinstance(described, Description):
        check_ceilings({item.name: getattr(described, item.name) for item in fields(described)})
    elif isinstance(described, Mapping):
        for each in described.values():
            check_ceilings(each)


def _check_ceiling(rule: Rule) -> None:
    """Starting weights, efficacies and scores are all shares of `w_max`, so another bound would falsify them."""
    known, w_max = _constants(rule), rule.w_max
    constant = [(value, bound) for bound in ceilings(rule.code) if (value := _value(bound, known)) is not None]
    lowest, bound = min(constant, default=(w_max, "w_max"))
    # A share of w_max is deliberate, and leaves room for the usual starting weight.
    deliberate = "w_max" in get_identifiers(bound) and w_max / 2 < lowest < w_max
    if math.isclose(lowest, w_max, rel_tol=1e-9) or deliberate:
        return
    # A clip far above does no harm where a soft bound, or one that varies, is what holds the weight.
    if lowest > w_max and (len(constant) < len(ceilings(rule.code)) or _fades_at_w_max(rule.code, known)):
        return
    named = f"{bound} = {lowest:.12g}" if get_identifiers(bound) else bound
    raise InputError(
        f"The rule clips w at {named}, but its w_max is {w_max:.12g}, and starting weights, efficacies and scores "
        f"are shares of w_max. Write w_max in place of {bound}, and give the rule w_max = {lowest:.12g} beside its "
        "parameters."
    )


def _fades_at_w_max(code: RuleCode, known: Mapping[str, Any]) -> bool:
    """Whether some sum, such as ``1 - w``, is zero there and not for a weight of zero."""
    changes = [*(line.expression for line in code.lines), *filter(None, (each.derivative for each in code.variables))]
    nodes = (node for change in changes for node in ast.walk(ast.parse(change, mode="eval")))
    sums = (node for node in nodes if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub))
    ends = ([_value(ast.unparse(each), {**known, "w": w}) for w in (0, known["w_max"])] for each in sums)
    return any(low and high is not None and abs(high) < 1e-9 * abs(low) for low, high in ends)


def _constants(rule: Rule) -> dict[str, Any]:
    """The parameters, and the temporary names that are only ever given one constant."""
    known, lines = rule.namespace, set(rule.code.lines)
    times_set = Counter(line.target for line in lines) + Counter(each.name for each in rule.code.variables)
    for line in rule.code.lines:
        if times_set[line.target] == 1:
            known[line.target] = _value(line.expression, known)
    return known


def bound_names(code: RuleCode, namespace: Mapping[str, Any]) -> set[str]:
    """The parameters that make up a constant bound, and so cannot change by themselves."""
    return get_identifiers(" ".join(bound for bound in ceilings(code) if _value(bound, namespace) is not None))


def _value(bound: str, namespace: Mapping[str, Any]) -> float | None:
    """None if the bound varies."""
    numbers = {name: namespace.get(name, DEFAULT_UNITS.get(name)) for name in get_identifiers(bound)}
    known = {name: f"({float(value)!r})" for name, value in numbers.items() if value is not None}
    return constant_value(word_substitute(bound, known))
