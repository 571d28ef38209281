"""Make one rule's strings from another's. Mechanisms and the bench are built on these."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

from brian2.utils.stringtools import get_identifiers, word_substitute

from hippo_stdp.errors import InputError
from hippo_stdp.models.equations import strings
from hippo_stdp.models.equations.rule_code import EVENTS
from hippo_stdp.models.equations.standard_form import as_fields
from hippo_stdp.models.equations.strings import Statement
from hippo_stdp.models.rule import Rule

_FLOW = re.compile(r"\bdw\s*/\s*dt\s*=([^:]*):[^\n]*|^\s*w\s*:[^\n]*", re.MULTILINE)


def extended(
    rule: Rule,
    what: str,
    parameters: Mapping[str, Any],
    *,
    equations: str = "",
    flow: Callable[[str], str] | None = None,
    before: Mapping[str, str] | None = None,
    after: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
    **others: Any,
) -> Rule:
    """The rule with more strings, which belong to `what`.

    `flow` makes a new ``dw/dt`` from the old one, which is empty if there is none. `before` and `after` add
    statements to each event. `names` are replaced in the rule's own strings.
    """
    before, after = before or {}, after or {}
    own = rule.code.own_names | strings.equations(rule.equations).names
    added = {line.target for code in (*before.values(), *after.values()) for line in strings.statements(code)}
    added -= set(rule.code.state_names)
    added |= {*parameters, *(strings.equations(equations).names if equations else ())}
    if shared := sorted(own & added - {"w"}):
        raise InputError(f"The rule and {what} both use the name {shared[0]}. Rename it in the rule.")
    text = {
        name: word_substitute(strings.without_comments(old), names or {}) for name, old in rule.source._asdict().items()
    }
    if flow:
        found = _FLOW.search(text["equations"])
        new = flow(" ".join((found[1] or "").split()) if found else "")
        text["equations"] = _lines(_FLOW.sub("", text["equations"]), new and f"dw/dt = {new} : 1 (clock-driven)")
    text["equations"] = _lines(text["equations"], equations)
    for event in EVENTS:
        text[event] = _lines(before.get(event, ""), text[event], after.get(event, ""))
    return replace(rule, **(text | others), parameters={**rule.parameters, **parameters})


def _lines(*blocks: str) -> str:
    return "\n".join(line.strip() for block in blocks for line in block.splitlines() if line.strip())


def _unclipped(line: Statement) -> tuple[str, list[str]]:
    """The value that a statement gives, without its outer clip; and the bounds of that clip, if it has one."""
    value = ast.parse(line.value, mode="eval").body
    is_clip = isinstance(value, ast.Call) and ast.unparse(value.func) == "clip"
    inner, *bounds = map(ast.unparse, value.args if isinstance(value, ast.Call) and is_clip else [value])
    return inner, bounds


def has_separate_steps(rule: Rule) -> bool:
    """Whether each change of `w` at an event is a step of its own, and none can be a correction of an earlier one."""
    for event in EVENTS:
        copies, moved = set[str](), False
        for line in getattr(rule.code, event):
            inner, bounds = _unclipped(line)
            if line.target != "w":
                copies |= {line.target} if get_identifiers(line.value) & {"w", *copies} else set()
            elif inner != "w":
                if moved and (not bounds or get_identifiers(inner) & copies):
                    return False
                moved = True
    return True


def with_scaled_steps(rule: Rule, factor: str) -> Rule:
    """The rule with each step of `w` at an event multiplied by the parameter `factor`, inside any clip of its own."""

    def scaled(line: Statement) -> str:
        inner, bounds = _unclipped(line)
        if line.target != "w" or inner == "w":
            return str(line)
        step = f"w + {factor}*(({inner}) - w)"
        return f"w = clip({', '.join([step, *bounds])})" if bounds else f"w = {step}"

    events: dict[str, Any] = {
        event: "\n".join(map(scaled, strings.statements(getattr(rule, event)))) for event in EVENTS
    }
    return replace(rule, **events)


def _rebuilt(rule: Rule, handler: Callable[[tuple[Statement, ...]], str], weight: str = "w", **others: Any) -> Rule:
    """The rule with each event's statements passed through `handler`, and `weight` read between events."""
    code = rule.code.rewritten(lambda text: word_substitute(text, {"w": weight}))
    text: dict[str, Any] = as_fields(code) | {"w_ceiling": ""}
    text |= {event: handler(lines) for event in EVENTS if (lines := getattr(code, event))}
    # The code holds the starting values already.
    return replace(rule, **text, **others, initial={})


def at_levels(rule: Rule, levels: Mapping[str, float]) -> Rule:
    """The rule with each of its third factors as a constant."""
    if not (factors := rule.code.factors):
        return rule
    fields: dict[str, Any] = as_fields(rule.code) | {"factors": ""}
    return replace(
        rule, **fields, parameters={**rule.parameters, **{name: levels[name] for name in factors}}, initial={}
    )


def held_at(rule: Rule, w: float) -> Rule:
    """The same rule acting on a weight that stays at `w`, while its own `w` sums the changes."""
    taken = rule.code.own_names
    held, moved = (next(name for n in count() if (name := f"{stem}{n}") not in taken) for stem in ("w_held", "w_moved"))

    def handler(lines: tuple[Statement, ...]) -> str:
        return f"{moved} = {held}\n{word_substitute(strings.block(lines), {'w': moved})}\nw += {moved} - {held}"

    return _rebuilt(rule, handler, held, parameters={**rule.parameters, held: w})


@lru_cache(maxsize=64)
def unbounded(rule: Rule) -> Rule | None:
    """The rule without its clipping of `w`; None if its changes depend on `w`, so that the bounds are part of it."""
    code = rule.code
    constants = {*rule.namespace, *strings.BUILT_IN - strings.RANDOM_FUNCTIONS}
    steps = {line: _step(line, constants) for line in code.lines}
    between = [*(variable.derivative or "" for variable in code.variables), *dict(code.sums).values()]
    read = get_identifiers(" ".join([*between, *(step.expression for step in steps.values())]))
    scaled = any(step.target == "w" and step.operator not in ("+=", "-=") for step in steps.values())
    if "w" in read or scaled or get_identifiers(code.w_ceiling) - constants:
        return None
    return _rebuilt(rule, lambda lines: "\n".join(str(steps[line]) for line in lines))


def _step(line: Statement, constants: set[str]) -> Statement:
    """``w = clip(w + x, 0, w_max)`` as ``w += 0 + x``; any other statement as it is."""
    if line.target != "w" or line.operator != "=":
        return line
    value = ast.parse(line.expression, mode="eval").body
    if isinstance(value, ast.Call) and ast.unparse(value.func) == "clip":
        if not all(get_identifiers(ast.unparse(bound)) <= constants for bound in value.args[1:]):
            return line
        value = value.args[0]
    weights = [term for term in _summands(value) if isinstance(term, ast.Name) and term.id == "w"]
    if not weights:
        return line
    weights[0].id = "0"
    return Statement("w", "+=", ast.unparse(value))


def _summands(node: ast.expr) -> list[ast.expr]:
    """The terms of a sum that are added, not subtracted."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _summands(node.left) + (_summands(node.right) if isinstance(node.op, ast.Add) else [])
    return [node]
